<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite package="cudaprobe" id="0" name="cudaprobe init-cost" timestamp="2026-12-25T11:35:44" hostname="vm" time="0" tests="23" failures="0" errors="0" skipped="0">
    <properties/>
    <testcase classname="cudaprobe.gpu0" name="init-cost/driver" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-malloc" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-launch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/warm-launch" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/reset" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/context-again" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-first-call" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/implicit-second-call" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=runtime/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-load/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-handle/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-first-product/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-second-product/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=runtime/loading=eager" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-load/loading=eager" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-handle/loading=eager" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-first-product/loading=eager" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/cublas-second-product/loading=eager" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/first-kernel/api=driver/loading=lazy" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/code=cubin" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/cache=cold/code=ptx" time="0"></testcase>
    <testcase classname="cudaprobe.gpu0" name="init-cost/module-load/cache=warm/code=ptx" time="0"></testcase>
    <system-out>cudaprobe.gpu0 init-cost/driver: 115 ms
cudaprobe.gpu0 init-cost/context: 139 ms
cudaprobe.gpu0 init-cost/first-malloc: 0.307 ms
cudaprobe.gpu0 init-cost/first-launch: 0.171 ms
cudaprobe.gpu0 init-cost/warm-launch: 0.0133 ms
cudaprobe.gpu0 init-cost/reset: 74.9 ms
cudaprobe.gpu0 init-cost/context-again: 131 ms
cudaprobe.gpu0 init-cost/implicit-first-call: 251 ms
cudaprobe.gpu0 init-cost/implicit-second-call: 0.00678 ms
cudaprobe.gpu0 init-cost/first-kernel/api=runtime/loading=lazy: 256 ms
cudaprobe.gpu0 init-cost/cublas-load/loading=lazy: 83.4 ms
cudaprobe.gpu0 init-cost/cublas-handle/loading=lazy: 4.04 ms
cudaprobe.gpu0 init-cost/cublas-first-product/loading=lazy: 132 ms
cudaprobe.gpu0 init-cost/cublas-second-product/loading=lazy: 0.0992 ms
cudaprobe.gpu0 init-cost/first-kernel/api=runtime/loading=eager: 254 ms
cudaprobe.gpu0 init-cost/cublas-load/loading=eager: 84.0 ms
cudaprobe.gpu0 init-cost/cublas-handle/loading=eager: 2529 ms
cudaprobe.gpu0 init-cost/cublas-first-product/loading=eager: 164 ms
cudaprobe.gpu0 init-cost/cublas-second-product/loading=eager: 0.0806 ms
cudaprobe.gpu0 init-cost/first-kernel/api=driver/loading=lazy: 254 ms
cudaprobe.gpu0 init-cost/module-load/code=cubin: 0.261 ms
cudaprobe.gpu0 init-cost/module-load/cache=cold/code=ptx: 139 ms
cudaprobe.gpu0 init-cost/module-load/cache=warm/code=ptx: 0.721 ms
</system-out>
    <system-err/>
  </testsuite>
</testsuites>
