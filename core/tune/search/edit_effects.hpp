// All that another value of a block's constant would change in a program, and how each part of that can be checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/kernel_source.hpp"
#include "trace/launch_check.hpp"

namespace cudaprobe {

struct LaunchedKernel {
  std::string symbol;
  LaunchGeometry typical;              // the captured one, if there is one
  std::vector<LaunchGeometry> shapes;  // of its launches with that block
  bool has_other_blocks = false;
};

struct ProgramLaunches {
  std::vector<LaunchedKernel> kernels;
  bool is_complete = false;
};

// A kernel's launches after the edit, as the check in the program tries them.
struct EditedKernel {
  std::string symbol;
  LaunchGeometry typical;
  CandidateLaunch launch;
};

struct EditEffects {
  // Why checking those kernels would not show that the edit is right.
  std::optional<std::string> doubt;
  std::vector<EditedKernel> kernels;  // the swept one first
};

// One build of the source at the program's values, and one at others.
struct EditedBuilds {
  const KernelSource* source;
  const Compiled* own;
  const Compiled* edited;
  ConstantValues values;

  // What becomes of a kernel of the program. Null if the source has none of that name, or it is not clear.
  const CubinKernel* own_kernel(const std::string& symbol) const;
  const CubinKernel* edited_kernel(const std::string& symbol) const;
  bool changes_code_of(const std::string& symbol) const;
  std::optional<LaunchGeometry> edited_geometry(const MadeLaunch& launch) const;
};

// `captured` is a launch of the kernel `symbol`.
EditEffects find_edit_effects(const EditedBuilds& builds, const std::string& symbol, const MadeLaunch& captured,
                              const ProgramLaunches& program);

// "halve", from any instance's symbol.
std::string base_name_of(const std::string& symbol);

}  // namespace cudaprobe
