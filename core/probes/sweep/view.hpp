#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView sweep_view();

}  // namespace cudaprobe
