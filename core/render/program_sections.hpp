// The kernels of the user's program.
#pragma once

#include <optional>

#include "model/program.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// By their share of the GPU's time.
Section kernel_list_section(const ProgramRun& program, bool all);

// One line for each kernel that was to be swept. Nothing if none was.
std::optional<Section> gains_section(const ProgramRun& program);

}  // namespace cudaprobe
