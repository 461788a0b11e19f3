<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="14" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe sweep" hostname="vm" tests="14" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=1x1x1/blocks=1/size=4096"><system-out>0.264 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=32x1x1/blocks=1/size=131072"><system-out>3.20 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=1/size=1048576"><system-out>25.4 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=4/size=4194304"><system-out>94.1 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=16/size=16777216"><system-out>371 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=64/size=67108864"><system-out>1207 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=128/size=67108864"><system-out>1968 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=256/size=67108864"><system-out>2498 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=512/size=67108864"><system-out>2829 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=1024/size=67108864"><system-out>2702 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=2048/size=67108864"><system-out>2717 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=4096/size=67108864"><system-out>2776 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=8192/size=67108864"><system-out>2827 GB/s</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/scaling/block=256x1x1/blocks=16384/size=67108864"><system-out>2880 GB/s</system-out></testcase>
  </testsuite>
</testsuites>
