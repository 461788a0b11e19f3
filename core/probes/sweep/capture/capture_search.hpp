// The launches that are tried in the place of a captured one.
#pragma once

#include <vector>

#include "launch_spec/capture.hpp"
#include "probes/sweep/file/search.hpp"

namespace cudaprobe {

// The launch's threads along each of its axes, which is the size in its ids.
Shape captured_threads(const Capture& capture);

Configuration original_configuration(const Capture& capture);

// Each block with the grid scaled to the same threads and with it kept, and the shared memory likewise, unless the
// options give those. `integers` are the kernel's, for formulas.
std::vector<Configuration> plan_capture_search(const Capture& capture, const FileSweepOptions& options,
                                               NamedIntegers integers);

}  // namespace cudaprobe
