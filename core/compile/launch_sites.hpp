// The launches that host code makes, as formulas, and what else it does with the constants in them.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/host_code.hpp"
#include "launch/formula.hpp"

namespace cudaprobe {

// One <<< >>>, for one way of reaching its function. In its formulas, a constant is named by constant_name, and any
// other name is a number that is known only when the program runs.
struct LaunchSite {
  std::string kernel;  // without namespaces
  SourcePlace place;
  std::vector<Formula> geometry;  // the grid's three extents, the block's, and the shared bytes
  std::vector<std::optional<Formula>> arguments;
  std::set<size_t> template_constants;
};

inline constexpr size_t first_block_formula = 3;

std::string constant_name(size_t constant);
std::set<size_t> constants_in(const Formula& formula);

// A token that the formulas account for.
struct FollowedToken {
  size_t at = 0;
  // If it names a variable or a function: where that is declared, and the constants that its value depends on.
  size_t declaration = 0;
  std::set<size_t> constants;
};

struct HostLaunches {
  std::vector<LaunchSite> sites;
  std::vector<FollowedToken> followed;
};

HostLaunches read_launches(const HostCode& code);

// How far a change of some constants goes.
struct ConstantReach {
  // The first use by host code that neither shapes a launch, nor defines another constant, nor only prints the value.
  std::optional<SourcePlace> other_use;
  std::set<std::string> global_names;  // of the constants and the functions that depend on them
  bool reaches_device_code = false;
};

ConstantReach follow_constants(const HostCode& code, const HostLaunches& launches, const std::set<size_t>& constants);

}  // namespace cudaprobe
