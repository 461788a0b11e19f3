#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView init_cost_view();

}  // namespace cudaprobe
