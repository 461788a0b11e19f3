<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe compare" time="0" tests="49" failures="18" errors="0" skipped="3">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="init-cost/driver" time="0"><failure type="slower" message="init-cost/driver is slower: 97.2 to 102 ms (+5.5%), beyond the tolerance of 5% and the noise of 4.6%">init-cost/driver is slower: 97.2 to 102 ms (+5.5%), beyond the tolerance of 5% and the noise of 4.6%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context" time="0"><failure type="slower" message="init-cost/context is slower: 93.8 to 112 ms (+19.2%), beyond the tolerance of 5% and the noise of 2.6%">init-cost/context is slower: 93.8 to 112 ms (+19.2%), beyond the tolerance of 5% and the noise of 2.6%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-malloc" time="0"><failure type="slower" message="init-cost/first-malloc is slower: 0.101 to 0.129 ms (+27.1%), beyond the tolerance of 5% and the noise of 10.3%">init-cost/first-malloc is slower: 0.101 to 0.129 ms (+27.1%), beyond the tolerance of 5% and the noise of 10.3%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-launch" time="0"><failure type="slower" message="init-cost/first-launch is slower: 0.101 to 0.122 ms (+20.6%), beyond the tolerance of 5% and the noise of 3.7%">init-cost/first-launch is slower: 0.101 to 0.122 ms (+20.6%), beyond the tolerance of 5% and the noise of 3.7%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/warm-launch" time="0"><failure type="slower" message="init-cost/warm-launch is slower: 0.00954 to 0.0112 ms (+17.3%), beyond the tolerance of 5% and the noise of 2.2%">init-cost/warm-launch is slower: 0.00954 to 0.0112 ms (+17.3%), beyond the tolerance of 5% and the noise of 2.2%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/reset" time="0"><failure type="slower" message="init-cost/reset is slower: 55.7 to 60.3 ms (+8.2%), beyond the tolerance of 5% and the noise of 0.8%">init-cost/reset is slower: 55.7 to 60.3 ms (+8.2%), beyond the tolerance of 5% and the noise of 0.8%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context-again" time="0"><failure type="slower" message="init-cost/context-again is slower: 92.7 to 107 ms (+15.4%), beyond the tolerance of 5% and the noise of 2.6%">init-cost/context-again is slower: 92.7 to 107 ms (+15.4%), beyond the tolerance of 5% and the noise of 2.6%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-first-call" time="0"><failure type="slower" message="init-cost/implicit-first-call is slower: 194 to 216 ms (+11.4%), beyond the tolerance of 5% and the noise of 4.5%">init-cost/implicit-first-call is slower: 194 to 216 ms (+11.4%), beyond the tolerance of 5% and the noise of 4.5%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-second-call" time="0"><failure type="slower" message="init-cost/implicit-second-call is slower: 0.00330 to 0.00373 ms (+12.9%), beyond the tolerance of 5% and the noise of 7.0%">init-cost/implicit-second-call is slower: 0.00330 to 0.00373 ms (+12.9%), beyond the tolerance of 5% and the noise of 7.0%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=4096/memory=pageable" time="0"><skipped message="memcpy/h2d/bytes=4096/memory=pageable is inconclusive: 1.82 to 1.69 GB/s (-7.3%), beyond the tolerance of 5% but within the noise of 10.5%">memcpy/h2d/bytes=4096/memory=pageable is inconclusive: 1.82 to 1.69 GB/s (-7.3%), beyond the tolerance of 5% but within the noise of 10.5%</skipped></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=1048576/memory=pageable" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=pageable" time="0"><failure type="slower" message="memcpy/h2d/bytes=268435456/memory=pageable is slower: 8.96 to 6.25 GB/s (-30.2%), beyond the tolerance of 5% and the noise of 7.2%">memcpy/h2d/bytes=268435456/memory=pageable is slower: 8.96 to 6.25 GB/s (-30.2%), beyond the tolerance of 5% and the noise of 7.2%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=4096/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=1048576/memory=pinned" time="0"><skipped message="memcpy/h2d/bytes=1048576/memory=pinned is inconclusive: 47.7 to 44.4 GB/s (-6.9%), beyond the tolerance of 5% but within the noise of 8.5%">memcpy/h2d/bytes=1048576/memory=pinned is inconclusive: 47.7 to 44.4 GB/s (-6.9%), beyond the tolerance of 5% but within the noise of 8.5%</skipped></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=4096/memory=managed" time="0"><failure type="slower" message="memcpy/h2d/bytes=4096/memory=managed is slower: 0.0929 to 0.0564 GB/s (-39.3%), beyond the tolerance of 5% and the noise of 36.5%">memcpy/h2d/bytes=4096/memory=managed is slower: 0.0929 to 0.0564 GB/s (-39.3%), beyond the tolerance of 5% and the noise of 36.5%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=1048576/memory=managed" time="0"><skipped message="memcpy/h2d/bytes=1048576/memory=managed is inconclusive: 8.30 to 6.32 GB/s (-23.9%), beyond the tolerance of 5% but within the noise of 28.4%">memcpy/h2d/bytes=1048576/memory=managed is inconclusive: 8.30 to 6.32 GB/s (-23.9%), beyond the tolerance of 5% but within the noise of 28.4%</skipped></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=managed" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=4096/memory=managed-prefetch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=1048576/memory=managed-prefetch" time="0"><failure type="slower" message="memcpy/h2d/bytes=1048576/memory=managed-prefetch is slower: 21.6 to 20.5 GB/s (-5.3%), beyond the tolerance of 5% and the noise of 5.0%">memcpy/h2d/bytes=1048576/memory=managed-prefetch is slower: 21.6 to 20.5 GB/s (-5.3%), beyond the tolerance of 5% and the noise of 5.0%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/h2d/bytes=268435456/memory=managed-prefetch" time="0"><failure type="slower" message="memcpy/h2d/bytes=268435456/memory=managed-prefetch is slower: 50.6 to 44.9 GB/s (-11.2%), beyond the tolerance of 5% and the noise of 9.0%">memcpy/h2d/bytes=268435456/memory=managed-prefetch is slower: 50.6 to 44.9 GB/s (-11.2%), beyond the tolerance of 5% and the noise of 9.0%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=4096/memory=pageable" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=1048576/memory=pageable" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=pageable" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=4096/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=1048576/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=pinned" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=4096/memory=managed" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=1048576/memory=managed" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=managed" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=4096/memory=managed-prefetch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=1048576/memory=managed-prefetch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2h/bytes=268435456/memory=managed-prefetch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2d/bytes=4096/memory=device" time="0"><failure type="slower" message="memcpy/d2d/bytes=4096/memory=device is slower: 4.22 to 3.95 GB/s (-6.4%), beyond the tolerance of 5% and the noise of 1.4%">memcpy/d2d/bytes=4096/memory=device is slower: 4.22 to 3.95 GB/s (-6.4%), beyond the tolerance of 5% and the noise of 1.4%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2d/bytes=1048576/memory=device" time="0"><failure type="slower" message="memcpy/d2d/bytes=1048576/memory=device is slower: 989 to 913 GB/s (-7.7%), beyond the tolerance of 5% and the noise of 1.3%">memcpy/d2d/bytes=1048576/memory=device is slower: 989 to 913 GB/s (-7.7%), beyond the tolerance of 5% and the noise of 1.3%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="memcpy/d2d/bytes=268435456/memory=device" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/enqueue" time="0"><failure type="slower" message="launch/enqueue is slower: 3.36 to 4.15 us (+23.6%), beyond the tolerance of 5% and the noise of 7.7%">launch/enqueue is slower: 3.36 to 4.15 us (+23.6%), beyond the tolerance of 5% and the noise of 7.7%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/round-trip" time="0"><failure type="slower" message="launch/round-trip is slower: 8.68 to 9.68 us (+11.5%), beyond the tolerance of 5% and the noise of 2.3%">launch/round-trip is slower: 8.68 to 9.68 us (+11.5%), beyond the tolerance of 5% and the noise of 2.3%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/back-to-back" time="0"><failure type="slower" message="launch/back-to-back is slower: 3.26 to 4.08 us (+25.1%), beyond the tolerance of 5% and the noise of 6.5%">launch/back-to-back is slower: 3.26 to 4.08 us (+25.1%), beyond the tolerance of 5% and the noise of 6.5%</failure></testcase>
    <testcase classname="cudaprobe.gpu0" name="launch/graph-node" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/naive/dtype=fp32/k=4096/m=4096/n=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/tiled/dtype=fp32/k=4096/m=4096/n=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="matmul/cublas/dtype=fp32/k=4096/m=4096/n=4096" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/triad/block=64x1x1/size=268435456" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/triad/block=128x1x1/size=268435456" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/triad/block=256x1x1/size=268435456" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/triad/block=512x1x1/size=268435456" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="sweep/triad/block=1024x1x1/size=268435456" time="0"></testcase>
    <system-out>cudaprobe.gpu0 memcpy/h2d/bytes=1048576/memory=pageable: memcpy/h2d/bytes=1048576/memory=pageable is same: 15.9 GB/s (+2.7%), within 5%
cudaprobe.gpu0 memcpy/h2d/bytes=4096/memory=pinned: memcpy/h2d/bytes=4096/memory=pinned is same: 1.51 GB/s (-1.0%), within 5%
cudaprobe.gpu0 memcpy/h2d/bytes=268435456/memory=pinned: memcpy/h2d/bytes=268435456/memory=pinned is same: 52.9 GB/s (-4.4%), within 5%
cudaprobe.gpu0 memcpy/h2d/bytes=268435456/memory=managed: memcpy/h2d/bytes=268435456/memory=managed is same: 10.8 GB/s (+1.1%), within 5%
cudaprobe.gpu0 memcpy/h2d/bytes=4096/memory=managed-prefetch: memcpy/h2d/bytes=4096/memory=managed-prefetch is same: 0.219 GB/s (+0.7%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=4096/memory=pageable: memcpy/d2h/bytes=4096/memory=pageable is same: 0.525 GB/s (+0.6%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=1048576/memory=pageable: memcpy/d2h/bytes=1048576/memory=pageable is same: 8.26 GB/s (+0.3%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=268435456/memory=pageable: memcpy/d2h/bytes=268435456/memory=pageable is same: 14.0 GB/s (-1.0%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=4096/memory=pinned: memcpy/d2h/bytes=4096/memory=pinned is same: 2.41 GB/s (+0.6%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=1048576/memory=pinned: memcpy/d2h/bytes=1048576/memory=pinned is same: 50.6 GB/s (-0.5%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=268435456/memory=pinned: memcpy/d2h/bytes=268435456/memory=pinned is same: 55.1 GB/s (-0.1%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=4096/memory=managed: memcpy/d2h/bytes=4096/memory=managed is same: 0.274 GB/s (+0.2%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=1048576/memory=managed: memcpy/d2h/bytes=1048576/memory=managed is same: 6.22 GB/s (-1.6%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=268435456/memory=managed: memcpy/d2h/bytes=268435456/memory=managed is same: 7.01 GB/s (-0.9%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=4096/memory=managed-prefetch: memcpy/d2h/bytes=4096/memory=managed-prefetch is same: 0.285 GB/s (-1.0%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=1048576/memory=managed-prefetch: memcpy/d2h/bytes=1048576/memory=managed-prefetch is same: 10.9 GB/s (-0.2%), within 5%
cudaprobe.gpu0 memcpy/d2h/bytes=268435456/memory=managed-prefetch: memcpy/d2h/bytes=268435456/memory=managed-prefetch is same: 15.3 GB/s (+3.6%), within 5%
cudaprobe.gpu0 memcpy/d2d/bytes=268435456/memory=device: memcpy/d2d/bytes=268435456/memory=device is same: 3000 GB/s (-0.1%), within 5%
cudaprobe.gpu0 launch/graph-node: launch/graph-node is same: 0.790 us (+0.1%), within 5%
cudaprobe.gpu0 matmul/naive/dtype=fp32/k=4096/m=4096/n=4096: matmul/naive/dtype=fp32/k=4096/m=4096/n=4096 is same: 5.28 TFLOP/s (+0.4%), within 5%
cudaprobe.gpu0 matmul/tiled/dtype=fp32/k=4096/m=4096/n=4096: matmul/tiled/dtype=fp32/k=4096/m=4096/n=4096 is same: 8.41 TFLOP/s (+0.6%), within 5%
cudaprobe.gpu0 matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096: matmul/tuned/dtype=fp32/k=4096/m=4096/n=4096 is same: 49.8 TFLOP/s (+0.1%), within 5%
cudaprobe.gpu0 matmul/cublas/dtype=fp32/k=4096/m=4096/n=4096: matmul/cublas/dtype=fp32/k=4096/m=4096/n=4096 is same: 51.7 TFLOP/s (+0.1%), within 5%
cudaprobe.gpu0 sweep/triad/block=64x1x1/size=268435456: sweep/triad/block=64x1x1/size=268435456 is same: 3100 GB/s (0.0%), within 5%
cudaprobe.gpu0 sweep/triad/block=128x1x1/size=268435456: sweep/triad/block=128x1x1/size=268435456 is same: 3101 GB/s (-0.1%), within 5%
cudaprobe.gpu0 sweep/triad/block=256x1x1/size=268435456: sweep/triad/block=256x1x1/size=268435456 is same: 3101 GB/s (-0.1%), within 5%
cudaprobe.gpu0 sweep/triad/block=512x1x1/size=268435456: sweep/triad/block=512x1x1/size=268435456 is same: 3103 GB/s (-0.1%), within 5%
cudaprobe.gpu0 sweep/triad/block=1024x1x1/size=268435456: sweep/triad/block=1024x1x1/size=268435456 is same: 3105 GB/s (0.0%), within 5%
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
