// `sweep FILE` as far as it goes without a GPU.
#include "support/npy_writer.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {
namespace {

constexpr const char* fill_kernel =
    "__global__ void fill(float* out, int n) { if (threadIdx.x < n) out[threadIdx.x] = VALUE; }\n";

TEST(DryRun, SaxpyHasItsArgumentsInferred) {
  const Report report = dry_run(example_kernel("saxpy.cu"), "--size 1000003 --block 32,256");
  Words values;
  for (const InputDescription& input : swept(report).inputs) values.push_back(input.name.value() + "=" + input.value);
  EXPECT_THAT(values,
              ElementsAre("n=1000003", "a=1.5", "x=1000003 x f32, random 0..1", "y=1000003 x f32, random 0..1"));
  const Result& small = report.results.at(0);
  EXPECT_EQ(small.id, "sweep/saxpy/block=32x1x1/size=1000003");
  EXPECT_FALSE(small.value || small.verified || small.sweep->rank);
  EXPECT_EQ(small.sweep->occupancy, 0.5);
  EXPECT_EQ(small.sweep->occupancy_limiter, "blocks");
  EXPECT_EQ(small.sweep->spill_bytes, 0);
  EXPECT_EQ(report.results.at(1).sweep->launch, "saxpy<<<3907, 256>>>(n, a, x, y);");
}

TEST(DryRun, AWholeProgramGoesThroughNvcc) {
  const Report report = dry_run(example_kernel("whole_program.cu"), "--size 1e7 --block 64");
  EXPECT_THAT(swept(report).compiler.value(), HasSubstr("nvcc"));
  EXPECT_EQ(swept(report).inputs.at(0).value, "10000000 x u8, random 0..255");
}

TEST(DryRun, ATemplateKeepsToItsLaunchBounds) {
  const Report report = dry_run(example_kernel("templated.cu"),
                                "--kernel ops::negate<__half,4> --items-per-thread 4 --size 1e7 --block 256,288");
  EXPECT_EQ(statuses_of(report), "ok skipped");
  EXPECT_THAT(swept(report).compiler.value(), HasSubstr("NVRTC"));
  EXPECT_THAT(report.results[0].sweep->grid.value(), ElementsAre(9766, 1, 1));
  EXPECT_THAT(report.results[1].reason.value(), HasSubstr("launch bounds allow at most 256"));
  EXPECT_THAT(refusal_of(example_kernel("templated.cu"), ""), HasSubstr("ops::negate<...>"));
}

TEST(DryRun, BlurIsBuiltForEachBlock) {
  const Report report = dry_run(example_kernel("blur.cu"),
                                "--size 8192x8192 --block 8x8,16x16,32x4,64x32 --block-macros BLOCK_X,BLOCK_Y");
  ASSERT_EQ(statuses_of(report), "ok ok ok skipped");
  EXPECT_EQ(report.results[0].sweep->shared_bytes, 10 * 10 * 4);
  EXPECT_EQ(report.results[2].sweep->shared_bytes, 34 * 6 * 4);
  EXPECT_THAT(report.results[3].reason.value(), HasSubstr("2048 threads"));
  EXPECT_THAT(refusal_of(example_kernel("blur.cu"), "--size 64x64"),
              AllOf(HasSubstr("blur.cu(3)"), HasSubstr("BLOCK_Y")));
}

TEST(DryRun, MisbehaviourDoesNotShowBeforeARun) {
  const Report report =
      dry_run(example_kernel("misbehaving.cu"), "--size 1000003 --block 32,64,128,192,256,384,512 --timeout 3");
  EXPECT_EQ(statuses_of(report), "ok ok ok ok ok ok ok");
}

TEST(DryRun, AnyKindOfKernelCanBeChosen) {
  const Scratch scratch;
  const std::string path = scratch.write("many.cu", R"(
      namespace lib { extern "C" __global__ void in_c(short* out) { *out = 1; } }
      static __global__ void local(int* out) { *out = 1; }
      namespace { __global__ void hidden(char* out) { *out = 1; } }
      __global__ void twice(float* out) { *out = 1; }
      __global__ void twice(double* out) { *out = 1; }
      template <class T> struct Box { using type = T; };
      template <class T> __global__ void used(typename Box<T>::type* out) { *out = 1; }
      template __global__ void used<long>(long*);)");
  const std::map<std::string, std::string> types{{"in_c", "short*"},  {"local", "int*"},
                                                 {"hidden", "char*"}, {"twice(double*)", "double*"},
                                                 {"used", "long*"},   {"used<bool>", "bool*"}};
  for (const auto& [name, type] : types) EXPECT_EQ(swept(dry_run(path, "--kernel " + name)).inputs.at(0).type, type);
  EXPECT_THAT(refusal_of(path, ""),
              AllOf(HasSubstr("several kernels"), HasSubstr("  in_c\n"), HasSubstr("twice(float*)")));
  EXPECT_THAT(refusal_of(path, "--kernel twice"), HasSubstr("fits several"));
  EXPECT_THAT(refusal_of(path, "--kernel thrice"), AllOf(HasSubstr("no kernel 'thrice'"), HasSubstr("used<long>")));
}

TEST(DryRun, SourceIsReadHoweverItWasSaved) {
  const Scratch scratch;
  const std::string plain = std::string("// comment\r\n") + fill_kernel;
  std::string wide = "\xFF\xFE";
  for (const char c : plain) wide += std::string{c, '\0'};
  // The last is Shift JIS, whose comment ends in the byte for a backslash.
  for (const std::string& text :
       {"\xEF\xBB\xBF" + plain, wide, "// caf\xE9\n" + plain, std::string("// \x95\x5C\n") + fill_kernel}) {
    EXPECT_EQ(swept(dry_run(scratch.write("k.cu", text), "-D VALUE=1")).kernel, "fill");
  }
}

TEST(DryRun, PathsAndMacrosMeetNoShell) {
  const Scratch scratch;
  const std::string folder = "a b,\"$(false)`false`;";
  scratch.write(folder + "/near.h", "#define NEAR 1\n");
  scratch.write(folder + "/include/far.h", "#define VALUE (NEAR + sizeof(TEXT))\nstatic_assert(VALUE == 14, \"\");\n");
  const std::string path = scratch.write(folder + "/src/k $HOME.cu",
                                         std::string("#include \"../near.h\"\n#include <far.h>\n") + fill_kernel);
  for (const char* compiler : {"nvrtc", "nvcc"}) {
    const Words flags{"--compiler", compiler, "-I", scratch.path(folder + "/include"), "-D", "TEXT=\"$(false), `'\""};
    EXPECT_EQ(statuses_of(dry_run(path, "--block 32", flags, {{"TMPDIR", scratch.path(folder)}})), "ok");
  }
}

TEST(DryRun, ASweptMacroMustReachTheCode) {
  const Scratch scratch;
  const std::string overriding = scratch.write("a.cu", std::string("#undef VALUE\n#define VALUE 1.5f\n") + fill_kernel);
  EXPECT_THAT(refusal_of(overriding, "-D VALUE=1,2"), HasSubstr("overrides the swept macro VALUE"));
  EXPECT_THAT(refusal_of(scratch.write("b.cu", std::string("#define VALUE 1\n") + fill_kernel), "--block-macros VALUE"),
              HasSubstr("overrides the swept macro VALUE"));
  const std::string tidy = std::string("#define VALUE 1\n") + fill_kernel + "#undef VALUE\n";
  EXPECT_THAT(refusal_of(scratch.write("d.cu", tidy), "-D VALUE=1,2"), HasSubstr("overrides the swept macro VALUE"));
  EXPECT_THAT(dry_run(scratch.write("e.cu", "#ifndef VALUE\n#define VALUE 1\n#endif\n" + tidy.substr(16)),
                      "--size 8 -D VALUE=1,2")
                  .findings,
              IsEmpty());
  EXPECT_NE(finding_text(dry_run(overriding, "-D VALUE=1"), "macro_overridden"), "");

  const std::string with_default =
      scratch.write("c.cu", std::string("#ifndef VALUE\n#define VALUE 1\n#endif\n") + fill_kernel);
  const Report report = dry_run(with_default, "--size 8 --block 32 -D VALUE=1,2 -D TYPO=1,2");
  EXPECT_EQ(report.results.at(1).id, "sweep/fill/TYPO=2/VALUE=1/block=32x1x1/size=8");
  EXPECT_THAT(finding_text(report, "macro_has_no_effect"), HasSubstr("TYPO"));
  EXPECT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(refusal_of(with_default, "--block 32..1024 -D A=1,2,3,4,5,6 -D B=1,2,3,4,5,6"),
              HasSubstr("1152 configurations are over the limit of 1024"));
}

TEST(DryRun, AVariantThatDoesNotBuildCostsOnlyItsRows) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(template <class T, int N> __global__ void k(T* out) {
      static_assert(N > 1, "too small");
      __shared__ T tile[N];
      tile[threadIdx.x] = *out;
      __syncthreads();
      *out = tile[blockIdx.x];
    })");
  const Report report = dry_run(path, "--kernel k<float,COUNT> --block 32 --compiler nvrtc -D COUNT=1,64,20000");
  ASSERT_EQ(statuses_of(report), "failed ok skipped");
  EXPECT_THAT(report.results[0].reason.value(), AllOf(HasSubstr("k.cu(2)"), HasSubstr("too small")));
  EXPECT_EQ(report.results[0].name, "k<float,COUNT>");
  EXPECT_THAT(refusal_of(path, "--kernel k<TYPE,64> -D TYPE=float,double"), HasSubstr("takes (float*)"));
}

TEST(DryRun, ShowsSpillsAndSharedMemoryOnEachArchitecture) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(__global__ void __launch_bounds__(1024) k(volatile float* data) {
      __shared__ float fixed[100];
      extern __shared__ float more[];
      float held[90];
      for (int i = 0; i < 90; ++i) held[i] = data[i];
      fixed[threadIdx.x] = more[blockIdx.x];
      __syncthreads();
      for (int i = 0; i < 90; ++i) data[i] = held[i] + fixed[0];
    })");
  const std::map<std::string, std::string> outcomes{{"sm_75", "ok skipped"}, {"8.0", "ok ok"}, {"sm_90a", "ok ok"}};
  for (const auto& [architecture, statuses] : outcomes) {
    const Report report =
        sweep_file(path, "--dry-run --block 32,1024 --shared 16 --shared-per-thread 100 --arch " + architecture)
            .report();
    ASSERT_EQ(statuses_of(report), statuses);
    EXPECT_EQ(report.results[0].sweep->shared_bytes, 400 + 16 + 3200) << architecture;
    EXPECT_GT(report.results[0].sweep->spill_bytes, 0);
    EXPECT_GT(report.results[0].sweep->local_bytes, 0);
  }
  EXPECT_NE(finding_text(dry_run(path, ""), "no_dynamic_shared"), "");
}

TEST(DryRun, VariablesAreSetByTypeOrWarnedOf) {
  const Scratch scratch;
  const std::string path = scratch.write("k.cu", R"(namespace filter { __constant__ float taps[3]; }
      static __device__ int offset;
      __device__ int ready = 1;
      __device__ int* alias = &ready;
      __global__ void k(float* out) { *out = filter::taps[offset++] * *alias; printf("%f", sinf(*out)); })");
  const Report report = dry_run(path, "--symbol filter::taps=0.5");
  EXPECT_EQ(swept(report).inputs.at(1).value, "3 x f32, all 0.5");
  EXPECT_THAT(finding_text(report, "symbol_is_zero"), ::testing::StartsWith("offset is left at zero."));
  EXPECT_THAT(refusal_of(path, "--symbol offset=0.5"), HasSubstr("i32 needs a whole number"));
  EXPECT_THAT(refusal_of(path, "--symbol filter::taps=1,2,3,4"), HasSubstr("it has 12 bytes"));
  EXPECT_THAT(refusal_of(path, "--symbol tap=1"), HasSubstr("filter::taps"));
}

TEST(DryRun, PtxAndCubinsTakeArgumentsByHand) {
  const std::string ptx = source_path("tests/data/increment.ptx");
  EXPECT_THAT(refusal_of(ptx, ""), AllOf(HasSubstr("parameter 0 (8 bytes)"), HasSubstr("--arg 0=")));
  const std::string arguments = "--size 100 --block 32 --arg 0=u32:iota --arg 1=u32:100";
  EXPECT_THAT(swept(dry_run(ptx, arguments)).compiler.value(), HasSubstr("ptxas"));
  const std::string cubin = build_path("tests/increment.cubin");
  EXPECT_EQ(swept(dry_run(cubin, arguments)).kernel, "increment");
  EXPECT_THAT(refusal_of(cubin, "--dry-run --arch sm_80 " + arguments), HasSubstr("is for sm_90"));
  EXPECT_THAT(refusal_of(cubin, "-D N=1,2"), HasSubstr("already compiled"));
  const Scratch scratch;
  EXPECT_EQ(swept(dry_run(scratch.write("k.ptx", "// caf\xC3\xA9\r\n" + contents_of(ptx)), arguments)).kernel,
            "increment");
  const std::string bytes = contents_of(cubin);
  for (const size_t length : {size_t{10}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_THAT(refusal_of(scratch.write("cut.cubin", bytes.substr(0, length)), arguments), HasSubstr("truncated"));
  }
}

TEST(DryRun, WarnsOfASizeThatIsNotTheProblems) {
  const Scratch scratch;
  const std::string saxpy = example_kernel("saxpy.cu");
  const std::string matrix = "--arg x=@" + scratch.write("m.npy", npy_bytes("<f4", "(2, 3)", std::string(24, 'a')));
  EXPECT_EQ(swept(dry_run(saxpy, matrix)).inputs.at(0).value, "6");
  EXPECT_THAT(finding_text(dry_run(saxpy, matrix + " --size 100"), "size_contradicted"), HasSubstr("x has 6 elements"));
  EXPECT_THAT(finding_text(dry_run(saxpy, "--size 100 --arg n=1e8"), "size_contradicted"), HasSubstr("n is 100000000"));
  EXPECT_THAT(finding_text(dry_run(saxpy, "--size 64x64"), "grid_axis_unused"), HasSubstr("blockIdx.y"));
}

TEST(DryRun, KeepsToWhatTheMachineCodeRequires) {
  const Scratch scratch;
  const Report clustered = dry_run(scratch.write("k.cu", R"(extern __shared__ float tile[];
      __global__ void __cluster_dims__(2, 1, 1) k(float* out) { *out = tile[threadIdx.x] * X; })"),
                                   "--size 96 --block 32 -D X=3 --fast-math");
  EXPECT_EQ(clustered.results.at(0).sweep->launch, "/* --use_fast_math -DX=3 */ k<<<4, 32>>>(out);");
  EXPECT_NE(finding_text(clustered, "no_dynamic_shared"), "");
  EXPECT_THAT(sweep_file(example_kernel("saxpy.cu"), "--dry-run --arch sm_75 --size 8").report().findings, IsEmpty());
  const std::string ptx =
      replace_all(contents_of(source_path("tests/data/increment.ptx")), "count)\n", "count) .reqntid 128\n");
  EXPECT_EQ(statuses_of(dry_run(scratch.write("k.ptx", ptx), "--block 64,128 --arg 0=u32:iota --arg 1=u32:1")),
            "skipped ok");
}

TEST(DryRun, BadInputIsNamed) {
  const Scratch scratch;
  const std::string saxpy = example_kernel("saxpy.cu");
  const std::string floats = scratch.write("f.npy", npy_of({1, 2, 3}));
  EXPECT_THAT(refusal_of(scratch.path("absent.cu"), ""), HasSubstr("absent.cu"));
  EXPECT_THAT(refusal_of(floats, ""), HasSubstr("is a binary file"));
  EXPECT_THAT(refusal_of(build_path("standins/libcuda.so.1"), ""), HasSubstr("binary for the CPU"));
  EXPECT_THAT(refusal_of(scratch.write("none.cu", "constexpr int x = 1;"), ""), HasSubstr("has no kernel"));
  EXPECT_THAT(refusal_of(saxpy, "--arg x=@" + scratch.write("cut.npy", npy_of({1, 2}).substr(0, 130))),
              HasSubstr("truncated"));
  EXPECT_THAT(refusal_of(saxpy, "--arg x=@" + scratch.write("d.npy", npy_bytes("<f8", "(1,)", "12345678"))),
              HasSubstr("holds f64, where f32 is needed"));
  EXPECT_THAT(refusal_of(saxpy, "--size 4 --expect y=@" + floats), HasSubstr("has 3 elements, and the buffer has 4"));
  EXPECT_THAT(refusal_of(saxpy, "--size 1024 --block 16x16"), HasSubstr("more dimensions"));
  EXPECT_THAT(refusal_of("triad", "--dry-run"), HasSubstr("--dry-run applies to a file"));
}

TEST(DryRun, CompilationHasADeadlineAndLeavesNoFiles) {
  const Scratch scratch;
  for (const std::string compiler : {"nvrtc", "nvcc"}) {
    const Finished run =
        sweep_file(example_kernel("saxpy.cu"), "--dry-run --arch 90 --compile-timeout 1ms --compiler " + compiler, {},
                   {{"TMPDIR", scratch.path()}});
    EXPECT_EQ(run.status, 4);
    EXPECT_THAT(run.err, HasSubstr("--compile-timeout"));
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  }
}

}  // namespace
}  // namespace cudaprobe::test
