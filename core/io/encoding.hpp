#pragma once

#include <string>

namespace cudaprobe {

// Text as editors and shells save it, as UTF-8 without a byte-order mark. UTF-16 and UTF-32 are recognised with or
// without their mark. Bytes that are not UTF-8 are read as Latin-1, which leaves every ASCII character as it was.
std::string decode_text(std::string bytes);

}  // namespace cudaprobe
