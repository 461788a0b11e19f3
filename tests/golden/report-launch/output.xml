<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="22" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe launch" hostname="vm" tests="22" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="launch/enqueue"><system-out>4.05 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/round-trip"><system-out>9.70 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/back-to-back"><system-out>4.04 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/graph-node"><system-out>0.788 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/api/api=runtime"><system-out>4.01 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/api/api=driver"><system-out>3.85 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=16"><system-out>4.15 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=512"><system-out>4.23 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/arguments/bytes=4096"><system-out>5.29 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1"><system-out>4.11 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1024"><system-out>4.10 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=32768"><system-out>21.5 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/grid/blocks=1048576"><system-out>634 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=plain"><system-out>4.10 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=cooperative"><system-out>4.27 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/kind/kind=cluster"><system-out>4.13 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=stream"><system-out>9.73 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=event"><system-out>9.77 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/wait/on=device"><system-out>9.77 us</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=32"><system-out>7.24 ns</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=256"><system-out>14.4 ns</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/syncthreads/threads=1024"><system-out>38.7 ns</system-out></testcase>
  </testsuite>
</testsuites>
