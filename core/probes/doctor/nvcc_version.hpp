#pragma once

#include "model/checkup.hpp"

namespace cudaprobe {

// Adds the path and the version of the nvcc that a build here would use: the one on PATH, or else a toolkit's.
void add_nvcc_facts(Software& software);

}  // namespace cudaprobe
