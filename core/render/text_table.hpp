// A table as aligned text that fits the line.
#pragma once

#include <string>

#include "render/document.hpp"
#include "render/text_format.hpp"

namespace cudaprobe {

// Until it fits: the last column wraps or its bars shrink, the bars go, long labels in the first column take lines of
// their own, and the further columns go on in another table.
std::string render_table(const Table& table, const TextStyle& style);

}  // namespace cudaprobe
