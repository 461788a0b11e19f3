#include "doctor/software_rules.hpp"

#include <unistd.h>

#include "compile/toolkit_program.hpp"
#include "cuda/shared_library.hpp"
#include "io/host.hpp"
#include "io/log.hpp"
#include "io/python_folders.hpp"
#include "run/case.hpp"

namespace cudaprobe {
namespace {

std::optional<std::string> users_nvcc() {
  if (const auto program = find_on_path("nvcc")) return *program;
  std::error_code ignored;
  for (const auto& root : toolkit_roots()) {
    std::string program = root / "bin/nvcc";
    if (std::filesystem::is_regular_file(program, ignored) && ::access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

}  // namespace

void add_nvcc_facts(Software& software) {
  constexpr double patience_seconds = 3;
  software.nvcc_path = users_nvcc();
  try {
    if (software.nvcc_path) software.nvcc_version = toolkit_program_release(*software.nvcc_path, patience_seconds);
  } catch (const CaseFailure& failure) {
    log::debug(std::string("nvcc --version ") + failure.what());
  }
}

}  // namespace cudaprobe
