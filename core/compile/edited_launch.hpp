// Works out the launch that host code would make, in the place of one that it made, with other values of its constants.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/launch_sites.hpp"

namespace cudaprobe {

struct MadeLaunch {
  std::string kernel;  // without namespaces
  LaunchGeometry geometry;
  std::vector<std::optional<int64_t>> arguments;  // those that are known to be these integers
};

// False if a formula without unknowns gives another launch. `constants` has every constant's value, by its name.
bool may_have_made(const LaunchSite& site, const MadeLaunch& launch, const NamedIntegers& constants);

// Nothing if the site's block depends on an unknown, or is none.
std::optional<Dim3> block_at(const LaunchSite& site, const NamedIntegers& constants);

// The unknowns are narrowed down by the launch itself. Nothing unless all that they can still be, and all the sites
// that may have made it, give one answer.
std::optional<LaunchGeometry> edited_launch(const std::vector<LaunchSite>& sites, const MadeLaunch& launch,
                                            const NamedIntegers& before, const NamedIntegers& after);

}  // namespace cudaprobe
