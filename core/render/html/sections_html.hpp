// A document's parts as HTML.
#pragma once

#include <string>
#include <vector>

#include "render/document.hpp"

namespace cudaprobe {

// A bar that is filled to `share`.
std::string html_meter(double share);
std::string html_notes(const std::vector<Note>& notes);
std::string html_section(const Section& section);

}  // namespace cudaprobe
