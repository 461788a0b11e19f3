#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView matmul_view();

}  // namespace cudaprobe
