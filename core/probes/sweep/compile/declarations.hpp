// Finds __global__ functions in source text, for what a cubin cannot tell: parameter names, and templates that nothing
// instantiates. It runs no preprocessor, so what it finds is a hint that the compiler confirms.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cudaprobe {

struct KernelDeclaration {
  std::string name;  // with its namespaces
  bool is_template = false;
  std::vector<std::string> parameter_names;  // empty where one has none
  bool uses_dynamic_shared = false;
};

std::vector<KernelDeclaration> find_kernel_declarations(std::string_view source);

// Whether a #define of this macro comes before any #if, #ifdef or #ifndef that names it.
bool defines_without_guard(std::string_view source, const std::string& macro);

bool is_identifier(std::string_view text);

}  // namespace cudaprobe
