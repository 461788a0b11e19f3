// The codes of a profile's fixes and findings. Scripts rely on them, so they never change.
#pragma once

#include "model/finding_codes.hpp"

namespace cudaprobe::fix_code {

CUDAPROBE_CODE(allocation_in_loop);
CUDAPROBE_CODE(jit_compilation);
CUDAPROBE_CODE(launch_bound);
CUDAPROBE_CODE(page_faults);
CUDAPROBE_CODE(pageable_copies);
CUDAPROBE_CODE(repeated_copies);
CUDAPROBE_CODE(slow_kernel);
CUDAPROBE_CODE(small_copies);
CUDAPROBE_CODE(sync_in_loop);

}  // namespace cudaprobe::fix_code

namespace cudaprobe::finding_code {

CUDAPROBE_CODE(fixes_unpriced);
CUDAPROBE_CODE(kernel_failed);
CUDAPROBE_CODE(page_faults_unseen);
CUDAPROBE_CODE(profile_incomplete);
CUDAPROBE_CODE(trial_changed_output);

}  // namespace cudaprobe::finding_code
