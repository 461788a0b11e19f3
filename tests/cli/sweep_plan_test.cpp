// The launches that `sweep FILE` plans, and the files that it compiles, without a GPU.
#include "support/npy_writer.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

std::string inputs_of(const Report& report) {
  Words values;
  for (const InputDescription& input : swept(report).inputs) values.push_back(input.value);
  return join(values, "; ");
}

TEST(SweepPlan, ParamsReachTemplatesAndFormulas) {
  const std::string tiles = test_kernel("tile_rule.cu");
  const std::string flags = "--param T=16,32 --param P=1,4 --block T*T/P --grid dim3(w/T,h/T)";
  const Report report = dry_run(tiles, flags + " --size 64x32 --shared 4*blockDim.x --bytes 8*w*h");
  ASSERT_EQ(statuses_of(report), "ok ok ok ok");
  EXPECT_EQ(report.results[3].sweep->launch, "copy_tiles<32,4><<<2, 256, 1024>>>(out, in, w, h);");
  EXPECT_EQ(find_param<int64_t>(report.results[3].params, "T"), 32);
  EXPECT_EQ(report.results[3].work.bytes, 8 * 64 * 32);
  EXPECT_EQ(statuses_of(dry_run(tiles, flags + " --where blockDim.x==256 --where T<w")), "ok ok");
  EXPECT_THAT(refusal_of(tiles, flags + " --where T>99"), HasSubstr("leaves no configuration"));
  EXPECT_THAT(refusal_of(tiles, flags + " --size 16x16"), AllOf(HasSubstr("--grid: this is 0"), HasSubstr("T=32")));
  EXPECT_THAT(refusal_of(tiles, flags + " --flops T"), HasSubstr("differs between configurations"));
  // A macro of that name would break the template.
  EXPECT_EQ(statuses_of(dry_run(tiles, "-D TILE=16,32 -D PER=1 --block TILE*TILE")), "ok ok");
}

TEST(SweepPlan, TheSizeFollowsWhatIsGiven) {
  const Scratch scratch;
  const Report saxpy = dry_run(example_kernel("saxpy.cu"), "--arg n=4000000 --block 256");
  EXPECT_THAT(saxpy.results.at(0).sweep->grid.value(), ElementsAre(15625, 1, 1));
  const std::string points = scratch.write("points.npy", npy_bytes("<f4", "(3, 4)", std::string(48, 'a')));
  EXPECT_THAT(inputs_of(dry_run(test_kernel("vectors.cu"), "--arg x=@" + points)), ::testing::EndsWith("; 3"));
  const std::string product = scratch.write("k.cu", R"(__global__ void k(int M, int N, int K, float* a, float* c) {
      c[blockIdx.y * blockDim.y + threadIdx.y] = a[blockIdx.x * blockDim.x + threadIdx.x]; })");
  const Report report = dry_run(product, "--size 64x32x8 --block 8x8 --arg a=random:M*K");
  EXPECT_EQ(inputs_of(report), "64; 32; 8; 512 x f32, random 0..1; 2048 x f32, random 0..1");
  EXPECT_THAT(report.results.at(0).sweep->grid.value(), ElementsAre(8, 4, 1));
  EXPECT_EQ(statuses_of(dry_run(example_kernel("saxpy.cu"), "--size 1e3,1e4,1000 --block 32")), "ok ok");
}

TEST(SweepPlan, BuffersTakeFormulasOffsetsAndRawBits) {
  const std::string rows = test_kernel("warp_per_row.cu");
  EXPECT_THAT(inputs_of(dry_run(rows, "--size 100 --arg v=random:32*rows")),
              HasSubstr("101 x i32, rising from 0 to 3200"));
  EXPECT_THAT(
      inputs_of(dry_run(rows, "--size 100 --arg offsets=rising=rows/2 --arg total=zeros:cdiv(rows,blockDim.x)")),
      AllOf(HasSubstr("4 x f32, all 0"), HasSubstr("rising from 0 to 50")));
  EXPECT_THAT(refusal_of(rows, "--arg v=randm"), HasSubstr("'randm' is not a value"));
  EXPECT_THAT(refusal_of(rows, "--arg v=rising"), HasSubstr("integer type"));
  EXPECT_THAT(refusal_of(rows, "--check rows=sum"), HasSubstr("not a buffer"));
  const Scratch scratch;
  scratch.write("b.npy", npy_bytes("<i2", "(2,)", "aabb"));
  scratch.write("e.npy", npy_bytes("<f1", "(2,)", "ab"));
  const std::string narrow = scratch.write(
      "k.cu", "struct __nv_bfloat16; struct __nv_fp8_e5m2; __global__ void k(__nv_bfloat16* b, __nv_fp8_e5m2* e) {}");
  EXPECT_THAT(inputs_of(dry_run(narrow, "--arg b=@~/b.npy --arg e=@~/e.npy", {}, {{"HOME", scratch.path()}})),
              AllOf(HasSubstr("2 x bf16 from"), HasSubstr("2 x e5m2 from")));
}

TEST(SweepPlan, KnowsWhatTheCodeExpects) {
  EXPECT_THAT(finding_text(dry_run(test_kernel("baked_block.cu"), ""), "block_is_fixed"),
              AllOf(HasSubstr("never reads blockDim"), HasSubstr("--block-macros LANES")));
  EXPECT_EQ(
      finding_text(dry_run(test_kernel("baked_block.cu"), "--block 32,64 --block-macros LANES"), "block_is_fixed"), "");
  EXPECT_THAT(refusal_of(test_kernel("texture.cu"), "--size 1024x1024 --arg h=1024"),
              AllOf(HasSubstr("tex)"), HasSubstr("texture object")));
  EXPECT_THAT(dry_run(test_kernel("grid_sync.cu"), "--size 8192").results.at(0).sweep->launch.value(),
              HasSubstr("cudaLaunchCooperativeKernel"));
}

TEST(SweepPlan, AnotherVersionNeedsTheSameParameters) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(__global__ void before(float* x, int n) { x[threadIdx.x] = n; }
      __global__ void after(float* x, int n) { x[threadIdx.x] = n * STEP; })");
  const Report report = dry_run(path, "--against before -D STEP=1,2 --block 64 --against-block 32 --against-grid n");
  ASSERT_EQ(statuses_of(report), "ok ok ok");
  EXPECT_EQ(report.results[0].id, "sweep/after/STEP=1/against=before/block=32x1x1/size=67108864");
  EXPECT_THAT(refusal_of(example_kernel("saxpy.cu"), "--against " + test_kernel("two_versions.cu")),
              HasSubstr("same parameters"));
}

TEST(SweepPlan, AKernelThatIsNoLongerVerifiedFailsTheGate) {
  const Finished run = run_cudaprobe({"compare", source_path("tests/data/sweeps/sweep-verified.json"),
                                      source_path("tests/data/sweeps/sweep-broken.json"), "--json"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("no longer verified"));
}

TEST(SweepCompile, LeavesOutHostCodeAndKeepsLineNumbers) {
  EXPECT_THAT(finding_text(dry_run(test_kernel("host_wrapper.cu"), ""), "host_code_left_out"),
              HasSubstr("torch/extension.h"));
  const Scratch scratch;
  scratch.write("torch/extension.h", "#error too slow to read\n");
  scratch.write("util.h", R"(#pragma once
      #include <torch/extension.h>
      #define HD __host__ __device__
      namespace util { enum class Mode { a, b }; template <class T> struct Pair { T x, y; }; constexpr int scale = 3; }
      HD inline float mix(util::Pair<float> p) { return p.x * util::scale + p.y; }
      inline void check(torch::Tensor t) { TORCH_CHECK(t.is_cuda(), "}"); })");
  const std::string source = R"(#include "util.h"
      #include <cutil.h>
      using namespace torch::indexing;
      static std::vector<torch::Tensor> kept;
      __global__ void other(torch::PackedTensorAccessor32<float, 2> a) {}
      PYBIND11_MODULE(name, m) { m.def("k", [] { cudaThreadSynchronize(); }); }
      __global__ void k(float* x) { *x = mix({*x, SECOND}); })";
  const std::string path = scratch.write("k.cu", source);
  const std::string flags = "--kernel k --compiler nvrtc -I " + scratch.path();
  EXPECT_THAT(finding_text(dry_run(path, flags + " -D SECOND=1"), "host_code_left_out"), HasSubstr("cutil.h"));
  EXPECT_THAT(refusal_of(path, flags), AllOf(HasSubstr("k.cu(7)"), HasSubstr("SECOND")));
}

TEST(SweepCompile, AnOldProgramKeepsItsStandardHeaders) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(#include <stdint.h>
      __global__ void k(uint32_t* x) { *x = UINT32_MAX; }
      int main() { cutilSafeCall(cudaThreadSynchronize()); })");
  EXPECT_EQ(finding_text(dry_run(path, ""), "host_code_left_out"), "The host code was left out. ");
}

TEST(SweepCompile, ChoosesTheTargetThatHopperCodeNeeds) {
  const Scratch scratch;
  const std::string arguments = "--arg 0=f32:random --arg 1=f32:zeros --arg 2=i32:100 --arg 3=null --arg 4=null";
  const std::string with_nul = scratch.write("k.ptx", contents_of(test_kernel("sm90a.ptx")) + '\0');
  for (const std::string& path : {test_kernel("sm90a.ptx"), with_nul}) {
    EXPECT_EQ(swept(dry_run(path, arguments)).architecture, "sm_90a");
  }
  const std::string source = R"(__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); })";
  EXPECT_EQ(swept(dry_run(scratch.write("k.cu", source), "")).architecture, "sm_90a");
}

TEST(SweepCompile, BlamesOnlyTheRealCause) {
  EXPECT_THAT(refusal_of(test_kernel("one_typo.cu"), ""),
              AllOf(HasSubstr("\"idx\""), Not(HasSubstr("one_typo.cu(2)"))));
  const Scratch scratch;
  scratch.write("lib/box.h", "template <int Width> struct Box {};\n");
  const std::string path = scratch.write("k.cu", "#include <box.h>\n__global__ void k(int* x) { *x = Width; }");
  EXPECT_THAT(refusal_of(path, "--compiler nvrtc -D Width=1,2 -I " + scratch.path("lib")),
              HasSubstr("the macro Width clashes with the name Width in"));
}

TEST(SweepCompile, AMacroReachesAnUnrollPragma) {
  const Report report = dry_run(test_kernel("unroll_host.cu"), "-D UNROLL=1,4,16 --block 128");
  EXPECT_EQ(statuses_of(report), "ok ok ok");
  EXPECT_EQ(finding_text(report, "macro_has_no_effect"), "");
}

TEST(SweepCompile, TakesTheFlagsOfNvcc) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(__global__ void k(volatile float* data) {
      float held[60];
      for (int i = 0; i < 60; ++i) held[i] = data[i];
      for (int i = 0; i < 60; ++i) data[i] = F(held[i]); })");
  const std::string flags = "-D F(a)=(a+1) --block 32 -O3 -std=c++17 -arch=sm_90 --use_fast_math -lcublas -lineinfo ";
  EXPECT_GT(dry_run(path, flags).results.at(0).sweep->registers, 32);
  for (const char* limit :
       {"-maxrregcount=32", "--maxrregcount 32", "-Xptxas -v,-maxrregcount=32", "-maxrregcount 32 -Xcompiler -fPIC"}) {
    EXPECT_LE(dry_run(path, flags + limit).results.at(0).sweep->registers, 32) << limit;
  }
  EXPECT_THAT(refusal_of(path, flags + "-nonsense"), HasSubstr("-nonsense"));
  EXPECT_THAT(refusal_of(path, "--blok 32"), HasSubstr("--blok"));
}

TEST(SweepCompile, LinksDeviceCodeFromOtherFiles) {
  const Scratch scratch;
  const std::string path =
      scratch.write("k.cu", "__device__ float f(float);\n__global__ void k(float* x) { *x = f(*x); }");
  const std::string other = scratch.write("f.cu", "__device__ float f(float x) { return x * SCALE; }");
  EXPECT_THAT(refusal_of(path, "--compiler nvrtc"), HasSubstr("--link"));
  EXPECT_EQ(statuses_of(dry_run(path, "--block 32 -D SCALE=2,3 --link " + other)), "ok ok");
  EXPECT_THAT(refusal_of(path, "--compiler nvrtc --link " + other), HasSubstr("f.cu(1)"));
}

TEST(SweepCompile, TheCacheFollowsHeadersAndSurvivesDamageAndRivals) {
  const Scratch scratch;
  scratch.write("size.h", "#define SIZE 10\n");
  const std::string path = scratch.write("k.cu", R"(#include "size.h"
#include "support/expectations.hpp"
      __global__ void k(float* x) { __shared__ volatile float s[SIZE]; *x = s[threadIdx.x] * V; })");
  Variables variables{{"XDG_CACHE_HOME", scratch.path("cache")}};
  const Words command =
      cudaprobe_command({"sweep", path, "--dry-run", "--arch=90", "-DV=2,3", "--block=32", "--json", "-v"});
  const auto compiles = [&](int64_t shared_bytes) {
    const Finished run = Running(command, variables).finish();
    EXPECT_EQ(run.report().results.at(1).sweep->shared_bytes, shared_bytes);
    return run.err.find("compiled with") != std::string::npos;
  };
  Running rival(command, variables);
  compiles(40);
  EXPECT_EQ(rival.finish().status, 0);
  EXPECT_FALSE(compiles(40));
  scratch.write("size.h", "#define SIZE 20\n");
  EXPECT_TRUE(compiles(80));
  const auto entries = [&] { return std::filesystem::directory_iterator(scratch.path("cache/cudaprobe/builds")); };
  for (const auto& entry : entries()) std::filesystem::resize_file(entry, entry.file_size() - 1);
  variables["CUDAPROBE_CACHE_SIZE"] = "12000";
  EXPECT_TRUE(compiles(80));
  uintmax_t bytes = 0;
  for (const auto& entry : entries()) bytes += entry.file_size();
  EXPECT_THAT(bytes, AllOf(::testing::Gt(0U), ::testing::Le(12000U)));
}

}  // namespace
}  // namespace cudaprobe::test
