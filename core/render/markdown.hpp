#pragma once

#include <string>

#include "render/document.hpp"

namespace cudaprobe {

// GitHub-flavoured. Whatever the document's text holds stays text.
std::string render_markdown(Document document);

}  // namespace cudaprobe
