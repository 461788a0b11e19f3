<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe doctor" timestamp="2026-12-25T11:35:40" hostname="vm" time="0" tests="7" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2d/bytes=268435456/memory=device" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="context" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="kernel" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memory" time="0"></testcase>
    <system-out>cudaprobe.gpu0 memcpy/h2d/bytes=268435456/memory=pinned: 35.0 GB/s
cudaprobe.gpu0 memcpy/d2h/bytes=268435456/memory=pinned: 31.2 GB/s
cudaprobe.gpu0 memcpy/d2d/bytes=268435456/memory=device: 2988 GB/s
cudaprobe.gpu0 matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096: 49.7 TFLOP/s
cudaprobe.gpu0 context: ok
cudaprobe.gpu0 kernel: ok
cudaprobe.gpu0 memory: ok
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
