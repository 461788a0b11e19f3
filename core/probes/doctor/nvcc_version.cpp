#include "probes/doctor/nvcc_version.hpp"

#include <fcntl.h>

#include <array>

#include "cuda/shared_library.hpp"
#include "io/descriptor.hpp"
#include "io/host.hpp"
#include "model/text.hpp"
#include "run/process.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {
namespace {

std::optional<std::string> users_nvcc() {
  std::vector<std::filesystem::path> folders;
  for (const std::string& folder : split(environment_variable("PATH").value_or(""), ":")) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  for (const auto& root : toolkit_roots()) folders.push_back(root / "bin");
  std::error_code ignored;
  for (const auto& folder : folders) {
    const auto program = folder / "nvcc";
    if (std::filesystem::is_regular_file(program, ignored) && ::access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::string version_banner(const std::string& program) {
  constexpr double patience_seconds = 3;
  constexpr size_t longest_banner = 4096;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const Descriptor output(ends[0]);
  Descriptor far_end(ends[1]);
  const Process process({{program, "--version"}, {}, {{STDOUT_FILENO, ends[1]}, {STDERR_FILENO, ends[1]}}});
  far_end = {};
  std::string banner;
  for (const double deadline = seconds_now() + patience_seconds; banner.size() < longest_banner;) {
    const std::string more = read_before(output.get(), deadline).value_or("");
    if (more.empty()) break;
    banner += more;
  }
  return banner;
}

}  // namespace

void add_nvcc_facts(Software& software) {
  software.nvcc_path = users_nvcc();
  if (!software.nvcc_path) return;
  // "Cuda compilation tools, release 13.0, V13.0.88"
  const auto parts = split(version_banner(*software.nvcc_path), ", release ");
  if (parts.size() > 1) software.nvcc_version = parts[1].substr(0, parts[1].find_first_of(", \n"));
}

}  // namespace cudaprobe
