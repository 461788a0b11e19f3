<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe sweep" hostname="vm" tests="6" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=1/size=4194304"><system-out>56.8 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=2/size=4194304"><system-out>29.2 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=4/size=4194304"><system-out>14.8 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=8/size=4194304"><system-out>7.47 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=16/size=4194304"><system-out>3.75 TFLOP/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/divergence/block=256x1x1/paths=32/size=4194304"><system-out>1.88 TFLOP/s</system-out></testcase>
  </testsuite>
</testsuites>
