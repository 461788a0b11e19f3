// What is wrong with the driver's installation and the environment.
#pragma once

#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// Missing modules and device nodes count only when CUDA has not started, since sandboxes and WSL work without them.
std::vector<Finding> judge_software(const Software& software, const Environment& environment);

}  // namespace cudaprobe
