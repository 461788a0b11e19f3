// Gives every parameter a value: the user's, or one inferred from its type.
#pragma once

#include <vector>

#include "launch_spec/kernel_interface.hpp"
#include "launch_spec/launch_spec.hpp"
#include "launch_spec/value_spec.hpp"
#include "model/swept_file.hpp"

namespace cudaprobe {

struct ArgumentOptions {
  std::vector<Assignment> arguments;
  std::vector<Assignment> symbols;
  std::vector<Assignment> expectations;
};

struct PlannedArguments {
  KernelInputs inputs;
  std::vector<InputDescription> descriptions;
};

// Throws a usage error that names the parameter and how to supply it.
PlannedArguments plan_arguments(const KernelInterface& kernel, const Shape& size, const ArgumentOptions& options);

}  // namespace cudaprobe
