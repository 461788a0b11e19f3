<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe sweep" timestamp="2026-12-25T12:31:01" hostname="vm" time="0" tests="14" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=1x1x1/blocks=1/size=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=32x1x1/blocks=1/size=131072" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=1/size=1048576" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=4/size=4194304" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=16/size=16777216" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=64/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=128/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=256/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=512/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=1024/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=2048/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=4096/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=8192/size=67108864" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=16384/size=67108864" time="0"></testcase>
    <system-out>cudaprobe.gpu0 sweep/scaling/block=1x1x1/blocks=1/size=4096: 0.264 GB/s
cudaprobe.gpu0 sweep/scaling/block=32x1x1/blocks=1/size=131072: 3.20 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=1/size=1048576: 25.4 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=4/size=4194304: 94.1 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=16/size=16777216: 371 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=64/size=67108864: 1207 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=128/size=67108864: 1968 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=256/size=67108864: 2498 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=512/size=67108864: 2829 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=1024/size=67108864: 2702 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=2048/size=67108864: 2717 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=4096/size=67108864: 2776 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=8192/size=67108864: 2827 GB/s
cudaprobe.gpu0 sweep/scaling/block=256x1x1/blocks=16384/size=67108864: 2880 GB/s
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
