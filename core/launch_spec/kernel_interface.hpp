// What a kernel takes.
#pragma once

#include <string>
#include <vector>

#include "launch_spec/cubin.hpp"
#include "launch_spec/symbols.hpp"

namespace cudaprobe {

struct Parameter {
  std::string name;  // empty when it is not known
  ValueType type;    // its text is empty when it is not known
  int64_t bytes = 0;
};

struct Variable {
  std::string name;
  CubinVariable stored;
  ValueType type;
};

// What is the same in every build.
struct KernelInterface {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Variable> variables;
  bool uses_dynamic_shared = false;
};

}  // namespace cudaprobe
