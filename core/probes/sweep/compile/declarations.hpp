// Finds __global__ functions in source text, for what a cubin cannot tell: parameter names, and templates that nothing
// instantiates. It runs no preprocessor, so what it finds is a hint that the compiler confirms.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace cudaprobe {

struct DeclaredParameter {
  std::string name;  // empty where it has none
  std::string type;  // its last word, before any typedef is resolved
  bool has_default = false;
  bool bounds_ranges = false;  // the body uses it as CSR offsets
};

struct KernelDeclaration {
  std::string name;  // with its namespaces
  bool is_template = false;
  std::vector<DeclaredParameter> parameters;
  std::vector<DeclaredParameter> template_parameters;
  bool uses_dynamic_shared = false;
  std::array<std::string, 3> block_strides;  // what blockIdx is multiplied by on each axis, if not by blockDim
};

std::vector<KernelDeclaration> find_kernel_declarations(std::string_view source);

// Whether a #define of this macro comes before any #if, #ifdef or #ifndef that names it.
bool defines_without_guard(std::string_view source, const std::string& macro);

}  // namespace cudaprobe
