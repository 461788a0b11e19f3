// Plans the replays of a captured launch, with the program's own code or with the user's source. It needs no GPU.
#pragma once

#include "probes/sweep/file/file_plan.hpp"

namespace cudaprobe {

// Throws a usage error for what a capture already settles. `has_source` is true under --from.
void check_capture_options(const FileSweepOptions& options, bool has_source);

// `shown` stands for its path in messages.
KernelFile captured_code(const Capture& capture, const std::string& shown);

// For sources that have a capture. Its code is their `against` under --from, and otherwise their `file`.
FilePlan plan_capture_sweep(const SweptSources& sources, const FileSweepOptions& options, const DeviceInfo& device,
                            const NameSweep& name_sweep);

}  // namespace cudaprobe
