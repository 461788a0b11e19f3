// NVIDIA's wheels are found in hand-made Python environments.
#include "io/wheels.hpp"

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <map>

#include "cupti/library.hpp"
#include "io/python_folders.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

class Wheels : public ::testing::Test {
 protected:
  using Path = std::filesystem::path;

  void SetUp() override {
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONNOUSERSITE", "PATH", "CUDA_HOME"}) {
      set(name, "");
      ::unsetenv(name);
    }
    set("HOME", scratch.path("home"));
  }

  void TearDown() override {
    std::filesystem::current_path(first_folder_);
    for (const auto& [name, value] : earlier_) {
      if (value) {
        ::setenv(name.c_str(), value->c_str(), 1);
      } else {
        ::unsetenv(name.c_str());
      }
    }
  }

  void set(const char* name, const std::string& value) {
    earlier_.try_emplace(name, environment_variable(name));
    ::setenv(name, value.c_str(), 1);
  }

  std::string site(const std::string& prefix) const { return scratch.path(prefix + "/lib/python3.12/site-packages"); }

  void make_python(const std::string& prefix) const {
    std::filesystem::permissions(scratch.write(prefix + "/bin/python3.12", ""), std::filesystem::perms::owner_all);
    for (const char* name : {"/bin/python", "/bin/python3"}) {
      std::filesystem::create_symlink("python3.12", scratch.path(prefix + name));
    }
  }

  Path install_ourselves(const std::string& prefix) const {
    scratch.write(site(prefix) + "/cudaprobe-1.0.dist-info/RECORD", "");
    return scratch.write(prefix + "/bin/cudaprobe", "");
  }

  Path add_cublas(const std::string& prefix) const { return scratch.write(site(prefix) + "/nvidia/cu13/lib/blas", ""); }

  static std::vector<Path> cublas_in(const std::vector<Path>& packages) {
    return find_in_wheels(packages, "cublas", 13, "lib/blas");
  }

  // No real toolkit has these major versions. The driver's stand-in has none of CUPTI's functions.
  std::string add_cupti(const std::string& folder, int major, bool is_too_old = false) const {
    return scratch.write(
        folder + "/libcupti.so." + std::to_string(major),
        contents_of(build_path(is_too_old ? "standins/libcuda.so.1" : "standins/cupti/libcupti.so.1")));
  }

  // In a child, since a process keeps the CUPTI that it has opened.
  void expect_cupti(const ::testing::Matcher<const std::string&>& path_or_error) const {
    const auto open_and_exit = [&] {
      const ErrorInfo error = error_from([&] {
        std::cerr << open_cupti({{99, 98}, {site("own")}, "cuptiRangeProfilerEnable"}).string() << "\n";
      });
      std::cerr << error.message << " " << error.advice.value_or("");
      std::_Exit(0);
    };
    EXPECT_EXIT(open_and_exit(), ::testing::ExitedWithCode(0), path_or_error);
  }

  Scratch scratch;

 private:
  Path first_folder_ = std::filesystem::current_path();
  std::map<std::string, std::optional<std::string>> earlier_;
};

TEST_F(Wheels, Cuda12sHaveAFolderEachAndLaterOnesShareOne) {
  const std::string older = scratch.write(site("env") + "/nvidia/cuda_nvrtc/lib/file", "");
  const std::string newer = scratch.write(site("env") + "/nvidia/cu13/lib/file", "");
  EXPECT_THAT(find_in_wheels({site("none"), site("env")}, "cuda-nvrtc", 12, "lib/file"), ElementsAre(older));
  EXPECT_THAT(find_in_wheels({site("env")}, "cuda-nvrtc", 13, "lib/file"), ElementsAre(newer));
  EXPECT_THAT(find_in_wheels({site("env")}, "cublas", 12, "lib/file"), IsEmpty());
}

TEST_F(Wheels, OurOwnEnvironmentIsFoundThroughAToolsLink) {
  make_python("tool");
  scratch.write("tool/pyvenv.cfg", "include-system-site-packages = false\n");
  std::filesystem::create_symlink(install_ourselves("tool"), scratch.path("cudaprobe"));
  const Path library = add_cublas("tool");
  add_cublas("home/.local");
  // As a cluster's `module load` sets it.
  add_cublas("module");
  set("PYTHONPATH", site("module"));
  EXPECT_THAT(cublas_in(own_package_folders(scratch.path("cudaprobe"))), ElementsAre(library));
}

TEST_F(Wheels, AUsersInstallTakesThoseOfItsOwnPython) {
  const Path library = add_cublas("home/.local");
  scratch.write("home/.local/lib/python3.10/site-packages/nvidia/cu13/lib/blas", "");
  EXPECT_THAT(cublas_in(own_package_folders(install_ourselves("home/.local"))), ElementsAre(library));
}

TEST_F(Wheels, AProgramThatPipDidNotInstallHasNoEnvironment) {
  add_cublas("usr");
  EXPECT_THAT(own_package_folders(scratch.write("usr/bin/cudaprobe", "")), IsEmpty());
}

TEST_F(Wheels, TheActiveEnvironmentIsAVirtualOneOrCondasOrThatOnPath) {
  for (const char* prefix : {"system", "conda", "venv"}) make_python(prefix);
  scratch.write("venv/pyvenv.cfg", "include-system-site-packages = false\n");
  const Path users = add_cublas("home/.local");
  set("PATH", scratch.path("system/bin"));
  const Path systems = add_cublas("system");
  EXPECT_THAT(cublas_in(active_package_folders()), ElementsAre(users, systems));
  set("CONDA_PREFIX", scratch.path("conda"));
  const Path condas = add_cublas("conda");
  EXPECT_THAT(cublas_in(active_package_folders()), ElementsAre(users, condas));
  set("VIRTUAL_ENV", scratch.path("venv"));
  const Path virtual_ones = add_cublas("venv");
  EXPECT_THAT(cublas_in(active_package_folders()), ElementsAre(virtual_ones));
}

TEST_F(Wheels, NothingIsTakenThroughTheCurrentFolder) {
  make_python("here");
  make_python("system");
  add_cublas("here");
  std::filesystem::current_path(scratch.path("here"));
  set("PATH", "bin");
  EXPECT_THAT(cublas_in(active_package_folders()), IsEmpty());
  set("PATH", scratch.path("system/bin"));
  set("PYTHONPATH", "lib/python3.12/site-packages");
  EXPECT_THAT(cublas_in(active_package_folders()), IsEmpty());
  set("PYTHONPATH", site("here"));
  EXPECT_THAT(cublas_in(active_package_folders()), ::testing::SizeIs(1));
}

TEST_F(Wheels, NothingIsTakenThatAnotherUserPutInASharedFolder) {
  const Path library = add_cublas("shared");
  constexpr uid_t stranger = 54321;
  if (::chown(scratch.path("shared/lib").c_str(), stranger, stranger) != 0) GTEST_SKIP() << "needs root";
  // As in an environment that an administrator keeps.
  EXPECT_TRUE(is_safe_to_load(library));
  std::filesystem::permissions(scratch.path("shared"),
                               std::filesystem::perms::all | std::filesystem::perms::sticky_bit);
  EXPECT_THAT(cublas_in({site("shared")}), IsEmpty());
  std::filesystem::create_symlink(library, scratch.path("own-link"));
  EXPECT_FALSE(is_safe_to_load(scratch.path("own-link")));
  ASSERT_EQ(::chown(scratch.path("shared/lib").c_str(), ::geteuid(), stranger), 0);
  EXPECT_TRUE(is_safe_to_load(library));
  std::filesystem::permissions(library, std::filesystem::perms::others_write, std::filesystem::perm_options::add);
  EXPECT_FALSE(is_safe_to_load(library));
}

TEST_F(Wheels, Cuda12sHeadersAreSpreadOverThree) {
  make_python("conda");
  set("CONDA_PREFIX", scratch.path("conda"));
  std::vector<Path> folders;
  for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "cu13"}) {
    folders.push_back(Path(scratch.write(site("conda") + "/nvidia/" + wheel + "/include/a.h", "")).parent_path());
  }
  EXPECT_THAT(wheel_include_folders(12), ElementsAre(folders[0], folders[1], folders[2]));
  EXPECT_THAT(wheel_include_folders(13), ElementsAre(folders[3]));
}

TEST_F(Wheels, PipIsGivenEachMajorVersionsOwnNames) {
  EXPECT_EQ(pip_command({"cublas", "cuda-crt"}, 12), "pip install nvidia-cublas-cu12 nvidia-cuda-nvcc-cu12");
  EXPECT_EQ(pip_command({"cublas", "cuda-crt"}, 13), "pip install nvidia-cublas~=13.0 nvidia-cuda-crt~=13.0");
}

TEST_F(Wheels, CuptiIsOursOrAToolkitsOrTheActiveEnvironments) {
  make_python("conda");
  set("CONDA_PREFIX", scratch.path("conda"));
  set("CUDA_HOME", scratch.path("toolkit"));
  expect_cupti(AllOf(HasSubstr("libcupti.so.99 was not found"), HasSubstr("'pip install nvidia-cuda-cupti~=99.0'")));
  expect_cupti(HasSubstr(add_cupti(site("own") + "/nvidia/cu98/lib", 98)));
  expect_cupti(HasSubstr(add_cupti(site("conda") + "/nvidia/cu99/lib", 99)));
  expect_cupti(HasSubstr(add_cupti("toolkit/lib64", 99)));
  expect_cupti(HasSubstr(add_cupti(site("own") + "/nvidia/cu99/lib", 99)));
}

TEST_F(Wheels, ACuptiThatIsTooOldIsPassedOverOrNamed) {
  const std::string old = add_cupti(site("own") + "/nvidia/cu98/lib", 98, true);
  expect_cupti(AllOf(HasSubstr(old + " is too old"), HasSubstr("nvidia-cuda-cupti~=99.0 --upgrade")));
  set("CUDA_HOME", scratch.path("toolkit"));
  expect_cupti(AllOf(HasSubstr(add_cupti("toolkit/lib64", 98)), Not(HasSubstr("too old"))));
}

}  // namespace
}  // namespace cudaprobe::test
