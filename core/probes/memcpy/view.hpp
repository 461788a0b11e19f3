#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView memcpy_view();

}  // namespace cudaprobe
