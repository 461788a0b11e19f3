#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView launch_view();

}  // namespace cudaprobe
