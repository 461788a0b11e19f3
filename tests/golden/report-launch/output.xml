<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe launch" timestamp="2026-12-25T12:30:59" hostname="vm" time="0" tests="22" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="launch/enqueue" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/round-trip" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/back-to-back" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/graph-node" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/api/api=runtime" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/api/api=driver" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=16" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=512" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1024" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=32768" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1048576" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=plain" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=cooperative" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=cluster" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=stream" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=event" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=device" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=32" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=256" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=1024" time="0"></testcase>
    <system-out>cudaprobe.gpu0 launch/enqueue: 4.05 us
cudaprobe.gpu0 launch/round-trip: 9.70 us
cudaprobe.gpu0 launch/back-to-back: 4.04 us
cudaprobe.gpu0 launch/graph-node: 0.788 us
cudaprobe.gpu0 launch/api/api=runtime: 4.01 us
cudaprobe.gpu0 launch/api/api=driver: 3.85 us
cudaprobe.gpu0 launch/arguments/bytes=16: 4.15 us
cudaprobe.gpu0 launch/arguments/bytes=512: 4.23 us
cudaprobe.gpu0 launch/arguments/bytes=4096: 5.29 us
cudaprobe.gpu0 launch/grid/blocks=1: 4.11 us
cudaprobe.gpu0 launch/grid/blocks=1024: 4.10 us
cudaprobe.gpu0 launch/grid/blocks=32768: 21.5 us
cudaprobe.gpu0 launch/grid/blocks=1048576: 634 us
cudaprobe.gpu0 launch/kind/kind=plain: 4.10 us
cudaprobe.gpu0 launch/kind/kind=cooperative: 4.27 us
cudaprobe.gpu0 launch/kind/kind=cluster: 4.13 us
cudaprobe.gpu0 launch/wait/on=stream: 9.73 us
cudaprobe.gpu0 launch/wait/on=event: 9.77 us
cudaprobe.gpu0 launch/wait/on=device: 9.77 us
cudaprobe.gpu0 launch/syncthreads/threads=32: 7.24 ns
cudaprobe.gpu0 launch/syncthreads/threads=256: 14.4 ns
cudaprobe.gpu0 launch/syncthreads/threads=1024: 38.7 ns
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
