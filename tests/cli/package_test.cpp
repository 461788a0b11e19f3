// What is shipped: the binary's needs and contents, `cmake --install`, and the packages.
#include <gnu/libc-version.h>

#include <cstring>
#include <set>

#include "base/text.hpp"
#include "io/python_folders.hpp"
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

class Package : public ::testing::Test {
 protected:
  void SetUp() override {
    if (CUDAPROBE_IS_SANITIZED) GTEST_SKIP() << "a build with sanitizers is not shipped";
  }

  static std::string output_of(const Words& command) {
    const Finished run = Running(command).finish();
    EXPECT_EQ(run.status, 0) << join(command, " ") << "\n" << run.out << run.err;
    return run.out;
  }

  static Finished check_glibc(Words arguments) {
    arguments.insert(arguments.begin(), source_path("scripts/check-glibc.sh"));
    return Running(arguments).finish();
  }

  // Returns the package's path.
  std::string pack(const std::string& generator) const {
    output_of({CUDAPROBE_CPACK, "--config", build_path("CPackConfig.cmake"), "-G", generator, "-B", scratch.path(),
               "-D", "CPACK_PACKAGE_FILE_NAME=packed"});
    return scratch.path(generator == "DEB" ? "packed.deb" : "packed.tar.gz");
  }

  // Returns the virtual environment that pip has installed it into.
  std::string install_wheel(const std::string& python) const {
    const std::string wheel = trim(
        output_of({source_path("scripts/make-wheel.sh"), build_path(""), ::gnu_get_libc_version(), scratch.path()}));
    std::string environment = scratch.path("my env");
    output_of({python, "-m", "venv", environment});
    output_of({environment + "/bin/python", "-m", "pip", "--isolated", "install", "--no-index", wheel});
    return environment;
  }

  // Puts the toolkit's NVRTC where pip would, with a header that only this copy has.
  void add_nvrtc_wheel(const std::string& environment) const {
    namespace fs = std::filesystem;
    const std::string major = std::to_string(CUDAPROBE_TOOLKIT_VERSION / 100);
    const fs::path site =
        trim(output_of({environment + "/bin/python", "-c", "import site; print(site.getsitepackages()[0])"}));
    const auto folder_of = [&](const char* part) { return site / "nvidia" / (major == "12" ? part : "cu" + major); };
    scratch.write(folder_of("cuda_runtime") / "include/cuda_fp16.h", "#define FROM_THE_WHEEL 1\n");
    fs::create_directories(folder_of("cuda_nvrtc") / "lib");
    for (const fs::path& file : entries_of(fs::path(CUDAPROBE_NVRTC).parent_path())) {
      if (file.filename().string().starts_with("libnvrtc")) {
        fs::create_symlink(file, folder_of("cuda_nvrtc") / "lib" / file.filename());
      }
    }
  }

  static void check_installed(const std::string& prefix, const std::string& zsh_folder = "site-functions") {
    const std::string program = prefix + "/bin/cudaprobe";
    const std::string share = prefix + "/share/";
    const std::string examples = share + "doc/cudaprobe/examples/";
    EXPECT_THAT(output_of({"/usr/bin/env", "readelf", "--dynamic", program}), Not(HasSubstr("PATH)")));
    EXPECT_THAT(output_of({program, "report", examples + "h200.json"}), HasSubstr("H200"));
    EXPECT_THAT(output_of({program, "sweep", examples + "kernels/saxpy.cu", "--dry-run", "--arch", "sm_90"}),
                HasSubstr("saxpy"));
    EXPECT_THAT(contents_of(share + "doc/cudaprobe/LICENSE"), HasSubstr("Apache License"));
    const Variables generated{{"man", "man/man1/cudaprobe.1"},
                              {"bash", "bash-completion/completions/cudaprobe"},
                              {"zsh", "zsh/" + zsh_folder + "/_cudaprobe"},
                              {"fish", "fish/vendor_completions.d/cudaprobe.fish"}};
    for (const auto& [kind, file] : generated) {
      EXPECT_EQ(contents_of(share + file), output_of({program, "generate", kind})) << kind;
    }
  }

  Scratch scratch;
};

template <class Integer>
Integer integer_at(const std::string& bytes, size_t offset) {
  Integer value = 0;
  std::memcpy(&value, bytes.substr(offset, sizeof value).data(), sizeof value);
  return value;
}

// For each file of kernels, its images, such as "sm_90" and "compute_90". `section` is a run of fat binaries.
std::vector<std::set<std::string>> gpu_images_in(const std::string& section) {
  constexpr std::string_view magic = "\x50\xed\x55\xba";
  constexpr uint16_t ptx_kind = 1;
  std::vector<std::set<std::string>> files;
  for (size_t at = section.find(magic); at != std::string::npos; at = section.find(magic, at)) {
    const auto images_bytes = integer_at<uint64_t>(section, at + 8);
    at += integer_at<uint16_t>(section, at + 6);
    files.emplace_back();
    for (const size_t end = at + images_bytes; at < end;) {
      files.back().insert((integer_at<uint16_t>(section, at) == ptx_kind ? "compute_" : "sm_") +
                          std::to_string(integer_at<uint32_t>(section, at + 28)));
      at += integer_at<uint32_t>(section, at + 4) + integer_at<uint64_t>(section, at + 8);
    }
  }
  return files;
}

TEST_F(Package, BinaryAndInjectedLibraryNeedOnlyTheCLibrary) {
  const Finished run =
      check_glibc({::gnu_get_libc_version(), build_path("cudaprobe"), build_path("core/libcudaprobe_injected.so")});
  EXPECT_EQ(run.status, 0) << run.err;
}

TEST_F(Package, GlibcCheckNamesEachFileThatIsTooNew) {
  const Finished run = check_glibc({"2.5", build_path("cudaprobe"), build_path("core/libcudaprobe_injected.so")});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("cudaprobe needs GLIBC_2."), HasSubstr("injected.so needs GLIBC_2.")));
}

TEST_F(Package, GlibcCheckAllowsUpToItsVersionAndNoOtherLibraryOrFolder) {
  TOOL_OR_SKIP(compiler, "g++", "clang++");
  const std::string source = scratch.write("new.cpp", R"(#include <sys/random.h>
long draw() { return getrandom(new char, 1, 0); })");
  const std::string library = scratch.path("new.so");
  output_of({compiler, "-shared", "-fPIC", source, "-Wl,-rpath,/elsewhere", "-o", library});
  EXPECT_THAT(check_glibc({"2.24", library}).err, HasSubstr("needs GLIBC_2.25, for getrandom"));
  const Finished run = check_glibc({"2.25", library});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(Not(HasSubstr("GLIBC_")), HasSubstr("needs libstdc++.so.6"), HasSubstr("needs GLIBCXX_"),
                             HasSubstr("/elsewhere")));
}

TEST_F(Package, GlibcCheckRefusesWhatItCannotRead) {
  for (const std::string& file : {scratch.write("text", "no ELF"), build_path("tests/increment.cubin")}) {
    const Finished run = check_glibc({"2.28", file});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("error: " + file));
  }
}

TEST_F(Package, BinaryHoldsMachineCodeForEachFamilyAndPtx) {
  if (!CUDAPROBE_HAS_DEFAULT_ARCHITECTURES) GTEST_SKIP() << "CMAKE_CUDA_ARCHITECTURES replaces the default list";
  std::set<std::string> expected{"sm_75", "sm_80", "sm_86", "sm_90", "compute_90"};
  if (CUDAPROBE_TOOLKIT_VERSION < 1300) expected.insert({"sm_60", "sm_70"});
  if (CUDAPROBE_TOOLKIT_VERSION >= 1208) expected.insert({"sm_100", "sm_120"});

  TOOL_OR_SKIP(objcopy, "objcopy");
  output_of({objcopy, "-O", "binary", "--only-section=.nv_fatbin", build_path("cudaprobe"), scratch.path("section")});
  const auto files = gpu_images_in(contents_of(scratch.path("section")));
  const std::set<std::string> wgmma_only{"sm_90"};
  EXPECT_THAT(files, AllOf(Contains(expected), Contains(wgmma_only).Times(2)));
  EXPECT_THAT(files, ::testing::Each(::testing::AnyOf(expected, wgmma_only)));
}

TEST_F(Package, InstallsUnderAnyPrefix) {
  output_of({CUDAPROBE_CMAKE, "--install", build_path(""), "--prefix", scratch.path("my tools")});
  check_installed(scratch.path("my tools"));
}

TEST_F(Package, CarriesEachLibrarysNoticeOrSaysThatItDoesNot) {
  const Finished run = Running({CUDAPROBE_CMAKE, "--install", build_path(""), "--prefix", scratch.path()}).finish();
  for (const std::string library : {"CLI11", "nlohmann_json", "fmt", "spdlog"}) {
    if (run.err.find("-DCUDAPROBE_" + library + "_NOTICE") != std::string::npos) continue;
    EXPECT_THAT(contents_of(scratch.path("share/doc/cudaprobe/notices/" + library + ".txt")), HasSubstr("Copyright"));
  }
}

TEST_F(Package, TarballRunsWhereItIsUnpacked) {
  TOOL_OR_SKIP(tar, "tar");
  output_of({tar, "-xf", pack("TGZ"), "-C", scratch.path()});
  check_installed(scratch.path("packed"));
}

TEST_F(Package, DebHoldsTheSameAndDependsOnLibcAlone) {
  TOOL_OR_SKIP(dpkg_deb, "dpkg-deb");
  const std::string deb = pack("DEB");
  EXPECT_THAT(output_of({dpkg_deb, "--field", deb, "Depends"}), ::testing::MatchesRegex("libc6[^,]*"));
  output_of({dpkg_deb, "--extract", deb, scratch.path("root")});
  check_installed(scratch.path("root/usr"), "vendor-completions");
}

TEST_F(Package, WheelInstallsWithPipAndCompilesWithTheWheelsBesideIt) {
  TOOL_OR_SKIP(python, "python3");
  const std::string environment = install_wheel(python);
  check_installed(environment);

  add_nvrtc_wheel(environment);
  const auto sweep_with = [&](const std::string& header, const std::string& value) {
    const std::string source =
        "#include <" + header + ">\n__global__ void fill(int* out, int n) { *out = " + value + "; }\n";
    return Running({environment + "/bin/cudaprobe", "sweep", scratch.write("fill.cu", source), "--dry-run", "--arch",
                    "sm_90", "--compiler", "nvrtc"})
        .finish();
  };
  const Finished found = sweep_with("cuda_fp16.h", "FROM_THE_WHEEL");
  EXPECT_EQ(found.status, 0) << found.err;
  const Finished missing = sweep_with("cooperative_groups.h", "cooperative_groups::this_thread_block().size()");
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.err, AllOf(HasSubstr("cooperative_groups.h was not found"), HasSubstr("nvidia-cuda-cccl")));
}

TEST_F(Package, WheelIsNotMadeForAGlibcThatTheProgramOutgrows) {
  const Finished run = Running({source_path("scripts/make-wheel.sh"), build_path(""), "2.5", scratch.path()}).finish();
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("only glibc 2.5"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

}  // namespace
}  // namespace cudaprobe::test
