#pragma once

#include <string>

namespace cudaprobe {

// Text as UTF-8 without a byte-order mark. The mark alone tells UTF-16 and UTF-32; any other bytes stay as they are.
// Throws a bad_input error for text that is not what its mark says.
std::string decode_text(std::string bytes);

}  // namespace cudaprobe
