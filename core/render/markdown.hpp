#pragma once

#include <string>

#include "render/document.hpp"

namespace cudaprobe {

// GitHub-flavoured. Whatever the document's text holds stays text.
std::string render_markdown(const Document& document);

}  // namespace cudaprobe
