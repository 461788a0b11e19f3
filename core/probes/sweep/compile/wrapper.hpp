// Surrounds the user's source with empty kernel templates whose mangled names answer our questions, so that types come
// from the compiler and no C++ is parsed here. Macros go in as #define lines, and so never meet a shell.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch_spec/cubin.hpp"
#include "launch_spec/symbols.hpp"
#include "probes/sweep/compile/kernel_file.hpp"

namespace cudaprobe {

using Macros = std::map<std::string, std::string>;

struct Questions {
  Macros macros;
  std::optional<FunctionName> kernel;
  std::vector<std::string> variables;
};

struct Answers {
  std::vector<std::string> overridden_macros;
  std::optional<CubinKernel> kernel;
  std::vector<std::string> parameter_types;
  std::map<std::string, std::string> variable_types;
};

std::string wrap_source(const KernelFile& file, const Questions& questions);

Answers read_answers(const Cubin& cubin, const KernelFile& file, const Questions& questions);

// The cubin's kernels, without the wrapper's own and those that CUB and Thrust bring.
std::vector<CubinKernel> users_kernels(const Cubin& cubin);

}  // namespace cudaprobe
