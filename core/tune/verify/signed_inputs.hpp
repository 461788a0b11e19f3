// Default floats are all positive, and on those a ReLU equals a copy. So two versions must agree on signed ones too.
#pragma once

#include <string>
#include <vector>

#include "tune/verify/kernel_runner.hpp"

namespace cudaprobe {

// Fails the rows that then differ from the runner's reference, which `against` names. Buffers for which the reference
// itself takes no negative values stay as they are. Returns the names of the others, if a row failed.
std::optional<std::string> compare_on_signed_inputs(KernelRunner& runner, std::vector<Result>& rows,
                                                    const std::string& against);

}  // namespace cudaprobe
