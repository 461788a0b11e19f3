// `sweep FILE` builds what nvcc would: from the cache, and without host code.
#include <filesystem>

#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

// Its shared memory shows the N that it was built with.
constexpr const char* tile_kernel = R"(
__global__ void k(char* y) { __shared__ volatile char s[N]; s[threadIdx.x] = 1; *y = s[blockIdx.x]; }
)";

int64_t shared_bytes_of(const Report& report) { return report.results.at(0).sweep->shared_bytes.value(); }

// A kernel with headers, swept again and again with one cache.
class CachedProject {
 public:
  explicit CachedProject(const std::string& head) : path_(scratch.write("k.cu", head + tile_kernel)) {}

  void define(const std::string& header, int value) const {
    scratch.write(header, "#define N " + std::to_string(value) + "\n");
  }

  // "100 compiled" or "100 cached"
  std::string sweep(const std::string& flags = "", Variables variables = {}) const {
    variables["XDG_CACHE_HOME"] = scratch.path("cache");
    const Finished run = sweep_file(
        path_, "--dry-run --arch sm_90 --block 64 -v " + replace_all(flags, "@", scratch.path()), {}, variables);
    if (run.status != 0) return run.err;
    const bool compiled = run.err.find("compiled with") != std::string::npos;
    return std::to_string(shared_bytes_of(run.report())) + (compiled ? " compiled" : " cached");
  }

  Scratch scratch;

 private:
  std::string path_;
};

TEST(BuildCache, AHeaderSavedDuringASweepLeavesNoStaleBuild) {
  const CachedProject project("#include \"cfg.h\"");
  project.define("cfg.h", 100);
  project.define("saved.h", 200);
  // The real nvcc, around which the header is saved and then restored.
  const std::string script = project.scratch.write("bin/nvcc", R"(#!/bin/sh
cd "$CUDA_HOME"
case "$*" in *-cubin*) mv cfg.h old.h; cp saved.h cfg.h; trap 'mv old.h cfg.h' EXIT;; esac
"$REAL_NVCC" "$@"
)");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const Variables variables{{"CUDA_HOME", project.scratch.path()}, {"REAL_NVCC", CUDAPROBE_NVCC}};
  EXPECT_EQ(project.sweep("--compiler nvcc", variables), "100 compiled");
  EXPECT_EQ(project.sweep("--compiler nvcc", variables), "100 cached");
}

TEST(WithoutNvcc, CommonStandardNamesHaveTheirUsualValues) {
  const CachedProject project(R"(#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
constexpr bool are_right = int8_t(-1) < 0 && uint8_t(-1) == 255 && sizeof(int16_t) == 2 && uint16_t(-1) == 65535 &&
    sizeof(int32_t) == 4 && uint32_t(-1) == UINT_MAX && uint(-1) == UINT_MAX && sizeof(int64_t) == 8 &&
    uint64_t(-1) > UINT_MAX && sizeof(intptr_t) == 8 && uintptr_t(-1) > UINT_MAX && INT_MAX == 0x7fffffff &&
    INT_MIN + INT_MAX == -1 && FLT_MAX == 0x1.fffffep127f && FLT_MIN == 0x1p-126f && FLT_EPSILON == 0x1p-23f &&
    DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52 && INFINITY > DBL_MAX &&
    NAN != NAN && M_PI == 0x1.921fb54442d18p1;
constexpr int N = are_right ? 100 : 200;)");
  for (const std::string compiler : {"nvrtc", "nvcc"})
    EXPECT_EQ(project.sweep("--compiler " + compiler), "100 compiled");
}

TEST(BuildCache, HeadersAreFoundWhereNvccFindsThem) {
  for (const std::string compiler : {"nvrtc", "nvcc"}) {
    // Neither <> nor another folder's header looks beside the source.
    const CachedProject project("#include <cfg.h>\n#include \"a.h\"\nstatic_assert(M == N);");
    project.define("cfg.h", 100);
    project.define("inc/cfg.h", 300);
    project.scratch.write("a.h", "#include <b.h>\n");
    project.scratch.write("inc/b.h", "#include \"c.h\"\n");
    project.scratch.write("c.h", "#define M 100\n");
    project.scratch.write("more/c.h", "#define M 300\n");
    const std::string flags = "-I @inc -I @more --compiler " + compiler;
    EXPECT_EQ(project.sweep(flags), "300 compiled");
    project.define("cfg.h", 200);
    EXPECT_EQ(project.sweep(flags), "300 cached");
  }
}

TEST(BuildCache, SeesAHeaderAppear) {
  const CachedProject project(
      "#define NAME \"cfg.h\"\n#if __has_include(\"local.h\")\n#include \"local.h\"\n#else\n#include NAME\n#endif");
  project.define("inc/cfg.h", 100);
  EXPECT_EQ(project.sweep("-I @inc"), "100 compiled");
  EXPECT_EQ(project.sweep("-I @inc"), "100 cached");
  project.define("cfg.h", 200);
  EXPECT_EQ(project.sweep("-I @inc"), "200 compiled");
  EXPECT_EQ(project.sweep("-I @inc --compiler nvcc"), "200 compiled");
  project.define("local.h", 300);
  EXPECT_EQ(project.sweep("-I @inc"), "300 compiled");
}

TEST(BuildCache, FollowsSystemHeadersAndFlagsInTheEnvironment) {
  for (const std::string variable : {"CPLUS_INCLUDE_PATH", "NVCC_PREPEND_FLAGS"}) {
    const CachedProject project("#include <mylib/all.h>");
    project.scratch.write("inc/mylib/all.h", "#include \"cfg.h\"\n");
    project.define("inc/mylib/cfg.h", 100);
    const Variables variables{{variable, (variable.starts_with("NVCC") ? "-I" : "") + project.scratch.path("inc")}};
    EXPECT_EQ(project.sweep("", variables), "100 compiled");
    project.define("inc/mylib/cfg.h", 200);
    EXPECT_EQ(project.sweep("", variables), "200 compiled");
  }
}

TEST(BuildCache, KeepsNothingThatAFileOfOptionsDecides) {
  const CachedProject project("#ifndef N\n#define N 100\n#endif");
  const Variables variables{{"NVCC_APPEND_FLAGS", "--options-file " + project.scratch.write("options", "-DN=200")}};
  EXPECT_EQ(project.sweep("", variables), "200 compiled");
  EXPECT_FALSE(std::filesystem::exists(project.scratch.path("cache/cudaprobe/builds")));
}

TEST(BuildCache, FollowsAProjectsOwnFolderNamedTorch) {
  const CachedProject project("#include \"torch/ops.cuh\"");
  project.scratch.write("torch/ops.cuh", "#include \"cfg.h\"\n");
  project.define("torch/cfg.h", 100);
  EXPECT_EQ(project.sweep(), "100 compiled");
  project.define("torch/cfg.h", 200);
  EXPECT_EQ(project.sweep(), "200 compiled");
}

TEST(HostCode, SpecializationsStay) {
  const std::string path = test_kernel("specializations.cu");
  EXPECT_EQ(shared_bytes_of(dry_run(path, "--block 64 --kernel by_variable")), 800);
  EXPECT_EQ(shared_bytes_of(dry_run(path, "--block 64 --kernel by_macro --compiler nvrtc")), 800);
}

TEST(HostCode, WhateverShapesTheKernelStays) {
  const std::string head = R"cu(#include <torch/extension.h>
      #define PACK _Pragma("pack(push, 1)")
      #define SIZE(name) name##_size
      PACK torch::Tensor before(torch::Tensor t) { return t; }
      struct Packed { char c; int i; };
      const char* text = (const char*)u8R"x(" } { {)x";
      template <class T> struct Is { static constexpr int pointer = 0; };
      template <class T> struct Is<T*> { static constexpr int pointer = 20; };
      template <bool B> struct If { using type = int; };
      template <int I> __device__ typename If<I == 1>::type one() { return I; }
      __global__ void other(at::Half* x) {}
      constexpr int tile_size = 300;
      __host__ __device__ constexpr int operator""_k(unsigned long long n) { return n * 1000; }
      void after(torch::Tensor t) { before(t); }
      constexpr int N = sizeof(Packed) + Is<int*>::pointer + SIZE(tile) + 4_k;)cu";
  const CachedProject project(head);
  EXPECT_EQ(project.sweep("--kernel k"), "4325 compiled");
  EXPECT_EQ(project.sweep("--kernel k"), "4325 cached");
  EXPECT_EQ(project.sweep("--kernel k --compiler nvrtc"), "4325 compiled");
}

TEST(HostCode, MacrosAndConditionsAreThePreprocessors) {
  for (const char* name : {"kernel_macro.cu", "two_mains.cu"}) {
    EXPECT_EQ(swept(dry_run(test_kernel(name), "--block 64 --compiler nvrtc")).kernel, "k");
  }
}

TEST(HostCode, WhatCompilesStays) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(#include <cutil.h>
      template <class T> __global__ void k(T* x) { *x = 1; }
      void launch(short* x) { k<<<1, 1>>>(x); }
      int main() {
        CUT_CHECK_ERROR("none");
      })");
  EXPECT_EQ(swept(dry_run(path, "--block 64")).inputs.at(0).type, "short*");
}

TEST(HostCode, WhatMayChangeTheKernelIsAnError) {
  const CachedProject specialized(R"(#include <torch/extension.h>
      template <class T> constexpr int tile = 100;
      template <> constexpr int tile<float> = at::kTile;
      constexpr int N = tile<float>;)");
  EXPECT_THAT(specialized.sweep("--compiler nvrtc"), HasSubstr("k.cu(3)"));
  const CachedProject with_default("#include \"cfg.h\"\n#ifdef VERBOSE\n#endif\n#ifndef N\n#define N 100\n#endif");
  EXPECT_THAT(with_default.sweep("--compiler nvrtc"), HasSubstr("macro N, which a missing header may define: cfg.h"));
  EXPECT_THAT(with_default.sweep("--compiler nvrtc -UN"), ::testing::StartsWith("100 "));
}

TEST(HostCode, ALargeFrameworkGivesOnlyItsMacros) {
  const CachedProject project(R"(#include <torch/extension.h>
      #if V == 1
      #define N 100
      #else
      #define N C10_TILE
      #endif)");
  std::string header = "#define C10_TILE 200\nstatic_assert(false, \"too slow to compile\");\n";
  for (int i = 0; i < 2000; ++i) header += "extern int " + std::string(300, 'x') + ";\n";
  project.scratch.write("inc/torch/extension.h", header);
  const Report report = dry_run(project.scratch.path("k.cu"), "--block 64 -D V=1,2 -I " + project.scratch.path("inc"));
  EXPECT_EQ(shared_bytes_of(report), 100);
  EXPECT_EQ(report.results.at(1).sweep->shared_bytes, 200);
  EXPECT_THAT(finding_text(report, "host_code_left_out"), HasSubstr("torch/extension.h"));
}

TEST(Variables, OnlyTheToolkitsOwnAreDropped) {
  EXPECT_THAT(finding_text(dry_run(test_kernel("namespaced_variables.cu"), "--block 64"), "symbol_is_zero"),
              AllOf(HasSubstr("img::cubic_weights"), HasSubstr("img::linear_weights"), HasSubstr("app::cuda::table")));
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(#include <cuda/std/utility>
      namespace cuda { __device__ int table[2]; }
      static __device__ int hidden;
      __global__ void k(int* x) { *x = cuda::table[*x] + hidden++; })");
  const std::string zeros = finding_text(dry_run(path, "--block 64 -rdc=true"), "symbol_is_zero");
  EXPECT_THAT(zeros,
              AllOf(HasSubstr("cuda::table"), HasSubstr("hidden"), Not(HasSubstr("std::")), Not(HasSubstr("__nv"))));
}

TEST(Formulas, APowerOrAChainIsRefusedWithWhatToWrite) {
  const std::string saxpy = example_kernel("saxpy.cu");
  EXPECT_THAT(refusal_of(saxpy, "--flops 2*n^3"), HasSubstr("n*n*n"));
  EXPECT_THAT(refusal_of(saxpy, "--param T=8,32 --where 16<T<64"), HasSubstr("Write 16<T && T<64."));
}

}  // namespace
}  // namespace cudaprobe::test
