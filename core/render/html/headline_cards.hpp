#pragma once

#include <string>
#include <vector>

#include "render/views.hpp"

namespace cudaprobe {

// A card for each headline, with every run's figure in it.
std::string headline_cards(const std::vector<PlottedRun>& runs, const Views& views);

}  // namespace cudaprobe
