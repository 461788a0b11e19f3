// What `sweep --explain` counted on each source line of one launch.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fields.hpp"

namespace cudaprobe {

// Of some instructions. All but the samples are exact, and for one launch. What was not read is 0.
struct LineCounts {
  std::map<std::string, double> samples;  // of warps that were there, by Nsight Compute's name for their state
  double warp_instructions = 0;
  double thread_instructions = 0;
  double unpredicated_thread_instructions = 0;
  double global_sectors = 0;
  double ideal_global_sectors = 0;
  double shared_wavefronts = 0;
  double ideal_shared_wavefronts = 0;
  double local_sectors = 0;
  double global_atomics = 0;  // warp instructions
  CUDAPROBE_FIELDS(samples, warp_instructions, thread_instructions, unpredicated_thread_instructions, global_sectors,
                   ideal_global_sectors, shared_wavefronts, ideal_shared_wavefronts, local_sectors, global_atomics)
};

struct FileLine {
  std::string file;
  int64_t line = 0;
  CUDAPROBE_FIELDS(file, line)

  auto operator<=>(const FileLine&) const = default;
};

// A line of an inlined function has one of these for each line of the kernel that leads to it.
struct CountedLine {
  FileLine place;
  std::optional<FileLine> inlined_at;
  LineCounts counts;
  CUDAPROBE_FIELDS(place, inlined_at, counts)
};

// How a file stands to the one that was compiled. One that is `saved_later` has the same size.
enum class SourceState { same, saved_later, changed, unreadable };
constexpr std::array<std::string_view, 4> enum_names(SourceState /*tag*/) {
  return {"same", "saved_later", "changed", "unreadable"};
}

struct SourceText {
  int64_t line = 0;
  std::string text;
  CUDAPROBE_FIELDS(line, text)
};

struct SourceExcerpt {
  std::string file;
  SourceState state = SourceState::same;
  std::vector<SourceText> lines;  // those that were counted and their neighbours; none if changed or unreadable
  CUDAPROBE_FIELDS(file, state, lines)
};

struct SourceProfile {
  std::optional<FileLine> kernel;  // none without line information
  LineCounts total;                // with the instructions that have no line
  std::vector<CountedLine> lines;
  std::vector<SourceExcerpt> sources;
  CUDAPROBE_FIELDS(kernel, total, lines, sources)
};

// Marks the result that is explained in full.
struct ExplainFacts {
  bool explained = true;
  std::optional<SourceProfile> source_profile;  // none for a built-in kernel
  CUDAPROBE_FIELDS(explained, source_profile)
};

}  // namespace cudaprobe
