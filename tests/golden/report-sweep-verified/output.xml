<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe sweep" timestamp="2026-12-25T15:49:02" hostname="vm" time="0" tests="3" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=128x1x1/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=256x1x1/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scale/block=512x1x1/size=67108864" time="0"></testcase>
    <system-out>cudaprobe.gpu0 sweep/scale/block=128x1x1/size=67108864: 320 us
cudaprobe.gpu0 sweep/scale/block=256x1x1/size=67108864: 204 us
cudaprobe.gpu0 sweep/scale/block=512x1x1/size=67108864: 221 us
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
