<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe doctor" hostname="vm" tests="7" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=pinned"><system-out>35.0 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=pinned"><system-out>31.2 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2d/bytes=268435456/memory=device"><system-out>2988 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096"><system-out>49.7 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="context"><system-out>ok</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="kernel"><system-out>ok</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="memory"><system-out>ok</system-out></testcase>
  </testsuite>
</testsuites>
