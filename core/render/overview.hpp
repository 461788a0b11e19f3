// Several GPUs side by side.
#pragma once

#include <vector>

#include "render/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// A row for each GPU in the reports, marked where `survey`, which is of those reports, found it slow.
Section overview_section(const std::vector<const Report*>& reports, const Fleet& survey, const Views& views);

}  // namespace cudaprobe
