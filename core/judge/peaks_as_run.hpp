// A peak is rated at a clock and a link width, and a healthy GPU may run at others.
#pragma once

#include <optional>
#include <vector>

#include "judge/criteria.hpp"

namespace cudaprobe {

struct Link {
  std::optional<int64_t> generation;
  std::optional<int64_t> width;
};

// An idle link drops its generation and its width, so only readings taken during a large copy count.
Link link_under_load(const std::vector<Result>& results, int64_t device, const Criteria& criteria);

// Cloud hosts wire some cards with eight of their lanes, and a guest can neither see that nor change it.
bool is_narrowed_by_host(const DeviceInfo& device, const Link& loaded);

// The result's peak, raised to the clock that it ran at if that was higher. Nothing when it has none, or when it is
// past the peak of a GPU that is known to outrun its reported clock and that clock was not read.
std::optional<double> peak_at_measured_clock(const Result& result, const DeviceInfo* device);

// Gives each result the peak of the clock and the link that it had.
void set_peaks_as_run(Report& report, const Criteria& criteria);

}  // namespace cudaprobe
