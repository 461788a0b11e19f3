#include "compile/toolkit_program.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "compile/build_cache.hpp"
#include "io/host.hpp"
#include "io/python_folders.hpp"
#include "io/wheels.hpp"
#include "run/case.hpp"
#include "run/process.hpp"

namespace cudaprobe {
namespace {

CompilerOutput capture_output(ProcessSetup setup, double timeout_seconds) {
  auto [succeeded, log] = run_for_output(std::move(setup), timeout_seconds);
  return {.succeeded = succeeded, .log = std::move(log)};
}

}  // namespace

std::filesystem::path find_toolkit_program(const std::string& name) {
  std::vector<std::filesystem::path> folders;
  for (const auto& root : toolkit_roots()) folders.push_back(root / "bin");
  for (const std::string& folder : split(environment_variable("PATH").value_or(""), ":")) folders.emplace_back(folder);
  // CUDA 12's wheel has only ptxas, whose code suits more drivers.
  for (const auto& packages : {own_package_folders(), active_package_folders()}) {
    for (const int major : {12, 13}) {
      for (const auto& program : find_in_wheels(packages, "cuda-nvcc", major, "bin/" + name)) {
        folders.push_back(program.parent_path());
      }
    }
  }
  for (const auto& folder : folders) {
    if (folder.empty() || ::access((folder / name).c_str(), X_OK) != 0) continue;
    // nvcc finds its headers from the path that it is run by, so a link, such as conda's, is followed. One that leads
    // to another program, such as ccache, is not.
    std::error_code ignored;
    const std::filesystem::path target = std::filesystem::canonical(folder / name, ignored);
    return target.filename() == name ? target : folder / name;
  }
  const bool has_wheel = name == "nvcc" || name == "ptxas" || name == "nvlink";
  throw Refusal(Status::skipped,
                name + " was not found" +
                    (has_wheel ? fmt::format(" ('{}' brings CUDA 13's)", pip_command({"cuda-nvcc"}, 13)) : ""));
}

CompilerOutput run_toolkit_program(const std::string& name, std::vector<std::string> arguments,
                                   const std::filesystem::path& scratch, double timeout_seconds) {
  const std::filesystem::path program = find_toolkit_program(name);
  // A toolkit from conda keeps its host compiler beside nvcc.
  const std::string path =
      program.parent_path().string() + ":" + environment_variable("PATH").value_or("/usr/bin:/bin");
  arguments.insert(arguments.begin(), program);
  // The log is read, so it must not be translated.
  CompilerOutput output =
      capture_output({arguments, {{"TMPDIR", scratch}, {"PATH", path}, {"LC_ALL", "C"}}}, timeout_seconds);
  output.compiler = trim(name + " " + toolkit_program_release(program, timeout_seconds).value_or(""));
  return output;
}

std::optional<std::string> toolkit_program_release(const std::filesystem::path& program, double timeout_seconds) {
  const auto parts = split(capture_output({{program, "--version"}}, timeout_seconds).log, "release");
  return parts.size() > 1 ? std::optional(split(parts[1], ",")[0]) : std::nullopt;
}

std::string toolkit_program_stamp(const std::string& name) {
  const std::filesystem::path program = find_toolkit_program(name);
  std::string stamp = file_stamp(program);
  for (const char* part : {"ptxas", "../nvvm/bin/cicc", "../nvvm/libdevice/libdevice.10.bc"}) {
    stamp += file_stamp(program.parent_path() / part);
  }
  // These choose the host compiler, or add flags.
  for (const char* variable : {"PATH", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS"}) {
    stamp += environment_variable(variable).value_or("") + "\n";
  }
  return stamp;
}

}  // namespace cudaprobe
