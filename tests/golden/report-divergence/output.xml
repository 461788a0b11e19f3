<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe sweep" timestamp="2026-12-25T12:31:01" hostname="vm" time="0" tests="6" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=1/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=2/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=4/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=8/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=16/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=32/size=4194304" time="0"></testcase>
    <system-out>cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=1/size=4194304: 56.8 TFLOP/s
cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=2/size=4194304: 29.2 TFLOP/s
cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=4/size=4194304: 14.8 TFLOP/s
cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=8/size=4194304: 7.47 TFLOP/s
cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=16/size=4194304: 3.75 TFLOP/s
cudaprobe.gpu0 sweep/divergence/block=256x1x1/paths=32/size=4194304: 1.88 TFLOP/s
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
