<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="23" failures="0" errors="0" skipped="0">
  <testsuite name="cudaprobe init-cost" hostname="vm" tests="23" failures="0" errors="0" skipped="0">
    <testcase classname="cudaprobe.gpu0" name="init-cost/driver"><system-out>115 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context"><system-out>139 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-malloc"><system-out>0.307 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-launch"><system-out>0.171 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/warm-launch"><system-out>0.0133 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/reset"><system-out>74.9 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context-again"><system-out>131 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-first-call"><system-out>251 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-second-call"><system-out>0.00678 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=runtime/loading=lazy"><system-out>256 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-load/loading=lazy"><system-out>83.4 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-handle/loading=lazy"><system-out>4.04 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-first-product/loading=lazy"><system-out>132 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-second-product/loading=lazy"><system-out>0.0992 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=runtime/loading=eager"><system-out>254 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-load/loading=eager"><system-out>84.0 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-handle/loading=eager"><system-out>2529 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-first-product/loading=eager"><system-out>164 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-second-product/loading=eager"><system-out>0.0806 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=driver/loading=lazy"><system-out>254 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/code=cubin"><system-out>0.261 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/cache=cold/code=ptx"><system-out>139 ms</system-out></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/cache=warm/code=ptx"><system-out>0.721 ms</system-out></testcase>
  </testsuite>
</testsuites>
