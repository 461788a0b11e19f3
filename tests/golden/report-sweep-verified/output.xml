<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe sweep" hostname="vm" tests="3" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=128x1x1/size=67108864"><system-out>320 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=256x1x1/size=67108864"><system-out>204 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=512x1x1/size=67108864"><system-out>221 us</system-out></testcase>
  </testsuite>
</testsuites>
