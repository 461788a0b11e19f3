// From counts on instructions to counts on the user's source lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "counters/instruction_counts.hpp"

namespace cudaprobe {

// An instruction of an inlined function counts for that function's line, but one of the toolkit's headers counts for
// the user's line that leads to it. Reads the source files, which are taken as unchanged if `is_just_compiled`.
SourceProfile profile_source(std::string_view cubin, const std::string& kernel_symbol,
                             const std::vector<CountedInstruction>& instructions, bool is_just_compiled);

void add_counts(LineCounts& to, const LineCounts& more);

}  // namespace cudaprobe
