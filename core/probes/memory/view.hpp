#pragma once

#include "render/views.hpp"

namespace cudaprobe {

ProbeView memory_view();

}  // namespace cudaprobe
