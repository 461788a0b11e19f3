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

// The name of a macro that takes arguments includes them: "F(a,b)".
using Macros = std::map<std::string, std::string>;

struct Questions {
  Macros macros;
  std::optional<FunctionName> kernel;
  std::vector<std::string> variables;
  bool is_for_linking = false;  // so nothing is asked, since the answers would mix with the kernel's own
};

struct Answers {
  std::vector<std::string> overridden_macros;
  std::optional<CubinKernel> kernel;
  std::vector<std::string> parameter_types;
  std::map<std::string, std::string> variable_types;
};

std::string wrap_source(const std::string& path, const std::string& source, const Questions& questions);

// Makes the next line the first of this file.
std::string line_directive(const std::string& path);

// nvcc leaves the macros in `#pragma unroll N` unexpanded, where NVRTC expands them. This makes both do so.
std::string expand_unroll_pragmas(const std::string& text);

Answers read_answers(const Cubin& cubin, const KernelFile& file, const Questions& questions);

// The cubin's kernels, without the wrapper's own and those that CUB and Thrust bring.
std::vector<CubinKernel> users_kernels(const Cubin& cubin);

}  // namespace cudaprobe
