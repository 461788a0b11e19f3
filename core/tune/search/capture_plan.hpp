// Plans the replays of a captured launch, with the program's own code or with the user's source. It needs no GPU.
#pragma once

#include <vector>

#include "launch/capture.hpp"
#include "tune/search/file_plan.hpp"
#include "tune/search/search.hpp"

namespace cudaprobe {

// Throws a usage error for what a capture already settles. `has_source` is true under --from.
void check_capture_options(const FileSweepOptions& options, bool has_source);

// `shown` stands for its path in messages.
KernelFile captured_code(const Capture& capture, const std::string& shown);

// For sources that have a capture. Its code is their `against` under --from, and otherwise their `file`.
FilePlan plan_capture_sweep(const SweptSources& sources, const FileSweepOptions& options, const DeviceInfo& device,
                            const NameSweep& name_sweep);

// With the names and the types that these builds give them.
KernelInputs captured_inputs(const Capture& capture, const KernelBuilds& builds, const FileSweepOptions& options);

// The launch's threads along each of its axes, which is the size in its ids.
Shape captured_threads(const Capture& capture);

Configuration original_configuration(const Capture& capture);

// Each block with the grid scaled to the same threads and with it kept, and the shared memory likewise, unless the
// options give those. `integers` are the kernel's, for formulas.
std::vector<Configuration> plan_capture_search(const Capture& capture, const FileSweepOptions& options,
                                               NamedIntegers integers);

}  // namespace cudaprobe
