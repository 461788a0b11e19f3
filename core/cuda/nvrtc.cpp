#include "cuda/nvrtc.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "compile/build_cache.hpp"
#include "compile/compiled.hpp"
#include "cuda/toolkit_library.hpp"
#include "io/files.hpp"
#include "io/host.hpp"
#include "io/wheels.hpp"
#include "run/case.hpp"

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>

namespace cudaprobe {
namespace {

const SharedLibrary& nvrtc_library() {
  static const SharedLibrary library = [] {
    // NVRTC 12's wheel has an empty entry in its RUNPATH, so the loader would look for these in the current folder.
    for (const char* name : {"libpthread.so.0", "librt.so.1", "libdl.so.2"}) const SharedLibrary part_of_glibc(name);
    return open_toolkit_library(toolkit_nvrtc);
  }();
  return library;
}

#define NVRTC_CALL(function, ...) check_nvrtc(CUDAPROBE_REQUIRE(nvrtc_library(), function)(__VA_ARGS__), #function)

void check_nvrtc(nvrtcResult result, const char* call) {
  if (result == NVRTC_SUCCESS) return;
  const char* const cause = CUDAPROBE_REQUIRE(nvrtc_library(), nvrtcGetErrorString)(result);
  throw CaseFailure(Status::failed, fmt::format("{}: {}", call, cause));
}

// NVRTC brings no headers. Those that came the same way as the library match it best.
std::vector<std::string> toolkit_include_options(int major) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path library = nvrtc_library().path().value_or("");
  std::vector<std::vector<fs::path>> choices;
  if (!is_in_wheel(library))
    choices.push_back({fs::weakly_canonical(library, ignored).parent_path().parent_path() / "include"});
  for (const fs::path& root : toolkit_roots()) choices.push_back({root / "include"});
  choices.insert(is_in_wheel(library) ? choices.begin() : choices.end(), wheel_include_folders(major));
  const auto has_headers = [&](const fs::path& folder) { return fs::exists(folder / "cuda_fp16.h", ignored); };
  for (const std::vector<fs::path>& folders : choices) {
    if (std::ranges::none_of(folders, has_headers)) continue;
    std::vector<std::string> options;
    for (const fs::path& folder : folders) {
      options.insert(options.end(), {"-I" + folder.string(), "-I" + (folder / "cccl").string()});
    }
    return options;
  }
  return {};
}

}  // namespace

CompilerOutput compile_with_nvrtc(const NvrtcRequest& request) {
  int major = 0;
  int minor = 0;
  NVRTC_CALL(nvrtcVersion, &major, &minor);
  std::vector<std::string> options = request.options;
  for (std::string& option : toolkit_include_options(major)) options.push_back(std::move(option));
  // Its own cache would load the driver, and without one NVRTC 12.9's wheel would look for that in the current folder.
  if (std::pair(major, minor) >= std::pair(12, 9)) options.emplace_back("-no-cache");
  const bool only_preprocesses = !request.preprocessed_path.empty();
  // NVRTC has no option of its own for this, but its front end has.
  if (only_preprocesses)
    options.insert(options.end(), {"-Xcudafe=-E", "-Xcudafe=--output=" + request.preprocessed_path});
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  // After a failed call the worker is replaced, which frees the program.
  nvrtcProgram program = nullptr;
  const std::string source = read_file(request.source_path, INT32_MAX);
  NVRTC_CALL(nvrtcCreateProgram, &program, source.c_str(), request.name.c_str(), 0, nullptr, nullptr);
  const auto compile = CUDAPROBE_REQUIRE(nvrtc_library(), nvrtcCompileProgram);
  CompilerOutput output{compile(program, static_cast<int>(pointers.size()), pointers.data()) == NVRTC_SUCCESS,
                        fmt::format("NVRTC {}.{}", major, minor)};
  size_t bytes = 0;
  NVRTC_CALL(nvrtcGetProgramLogSize, program, &bytes);
  output.log.resize(bytes);
  NVRTC_CALL(nvrtcGetProgramLog, program, output.log.data());
  std::erase(output.log, '\0');
  output.stamp = file_stamp(nvrtc_library().path().value_or(""));
  if (only_preprocesses) {
    // It makes no code, and so always reports a failure.
    output.succeeded = std::filesystem::exists(request.preprocessed_path) && !log_shows(output.log, LogSign::any_error);
  } else if (output.succeeded) {
    NVRTC_CALL(nvrtcGetCUBINSize, program, &bytes);
    std::string cubin(bytes, '\0');
    NVRTC_CALL(nvrtcGetCUBIN, program, cubin.data());
    write_file_atomically(request.cubin_path, cubin);
    NVRTC_CALL(nvrtcGetPTXSize, program, &bytes);
    std::string ptx(bytes, '\0');
    NVRTC_CALL(nvrtcGetPTX, program, ptx.data());
    write_file_atomically(request.ptx_path, ptx);
  }
  NVRTC_CALL(nvrtcDestroyProgram, &program);
  return output;
}

}  // namespace cudaprobe
#else
cudaprobe::CompilerOutput cudaprobe::compile_with_nvrtc(const NvrtcRequest& /*request*/) {
  throw Refusal(Status::skipped, "this cudaprobe was built without nvrtc.h");
}
#endif
