// What people call a result. Scripts, filters and the formats that programs read use its id.
#pragma once

#include <string>

#include "model/result.hpp"

namespace cudaprobe {

// "Pinned copy to the GPU, 256 MiB" for "memcpy/h2d/bytes=268435456/memory=pinned". It needs only the id, which is all
// that a saved comparison or survey has. An id of a new kind gets a plain label from its own words.
std::string label_of(const std::string& id, std::optional<int64_t> peer = std::nullopt);

inline std::string result_label(const Result& result) { return label_of(result.id, result.peer); }

}  // namespace cudaprobe
