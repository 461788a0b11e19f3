// Replays and times the rows of a RebuiltBlock, in a sweep whose other rows have had their turn.
#pragma once

#include <vector>

#include "tune/search/rebuilt_block.hpp"
#include "tune/verify/capture_check.hpp"

namespace cudaprobe {

// `cases` are those of the program's own code, with its launch among them. The rebuilt ones join them.
void try_rebuilds(Supervisor& supervisor, const DeviceInfo& device, KernelRunner& runner, CaptureCheck& check,
                  RebuiltBlock& rebuilt, std::vector<Case>& cases);

// Takes the rows whose edit is in doubt out of the ranking, and notes that in `kernel`, which may be null.
std::vector<Finding> rule_out_unproven_edits(Supervisor& supervisor, const std::vector<const Result*>& rows,
                                             const CaptureCheck& check, const RebuiltBlock& rebuilt,
                                             ProgramKernel* kernel);

}  // namespace cudaprobe
