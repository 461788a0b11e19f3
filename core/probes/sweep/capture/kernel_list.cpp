#include "probes/sweep/capture/kernel_list.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch_spec/symbols.hpp"
#include "model/format.hpp"

namespace cudaprobe {

KernelList::KernelList(const std::vector<ProcessLog>& logs) {
  for (const ProcessLog& log : logs) {
    int64_t untimed = log.launches;
    for (const KernelTallies& kernel : log.kernels) {
      for (const LaunchTally& tally : kernel.tallies) {
        tallies_[kernel.symbol].push_back(tally);
        seconds_ += tally.seconds;
        untimed -= tally.in_graph ? 0 : tally.calls;
      }
    }
    untimed_launches_ += std::max<int64_t>(0, untimed);
    was_cut_short_ = was_cut_short_ || (!log.is_complete && log.launches > 0);
  }
}

const LaunchTally* KernelList::typical_tally(const std::string& symbol,
                                             const std::optional<LaunchExtents>& extents) const {
  const auto kernel = tallies_.find(symbol);
  if (kernel == tallies_.end()) return nullptr;
  const auto key_of = [](const LaunchTally& tally) {
    return std::tuple(tally.in_graph, tally.extents.grid, tally.extents.block, tally.extents.dynamic_shared_bytes);
  };
  std::map<std::tuple<bool, Shape, Shape, int64_t>, double> seconds;
  for (const LaunchTally& tally : kernel->second) seconds[key_of(tally)] += tally.seconds;
  const LaunchTally& typical = *std::ranges::max_element(kernel->second, {}, [&](const LaunchTally& tally) {
    return std::tuple(extents == tally.extents, !tally.in_graph, seconds.at(key_of(tally)), tally.seconds);
  });
  return extents.value_or(typical.extents) == typical.extents ? &typical : nullptr;
}

void KernelList::describe_launch(const LaunchTally& tally, ProgramKernel& kernel) const {
  kernel.grid = tally.extents.grid;
  kernel.block = tally.extents.block;
  kernel.dynamic_shared_bytes = tally.extents.dynamic_shared_bytes;
  if (!tally.in_graph) kernel.launch = tally.first_launch;
  kernel.launch_seconds = tally.seconds / static_cast<double>(tally.calls);
  kernel.shape_share = 0;
  for (const LaunchTally& other : tallies_.at(kernel.symbol)) {
    if (other.extents == tally.extents && seconds_ > 0) kernel.shape_share += other.seconds / seconds_;
  }
}

ProgramRun KernelList::describe() const {
  ProgramRun run{.kernel_seconds = seconds_};
  for (const auto& [symbol, tallies] : tallies_) {
    ProgramKernel& kernel = run.kernels.emplace_back(ProgramKernel{parse_function_name(demangle(symbol)).name, symbol});
    for (const LaunchTally& tally : tallies) {
      kernel.calls += tally.calls;
      kernel.calls_in_graphs += tally.in_graph ? tally.calls : 0;
      kernel.seconds += tally.seconds;
    }
    if (seconds_ > 0) kernel.share = kernel.seconds / seconds_;
    describe_launch(*typical_tally(symbol, std::nullopt), kernel);
  }
  std::ranges::stable_sort(run.kernels, std::greater(), &ProgramKernel::seconds);
  return run;
}

std::optional<WantedLaunch> KernelList::typical_launch(const std::string& symbol) const {
  const LaunchTally* const tally = typical_tally(symbol, std::nullopt);
  if (tally == nullptr || tally->in_graph) return std::nullopt;
  return WantedLaunch{symbol, tally->extents, tally->first_with_extents};
}

void KernelList::describe_captured(const Capture& capture, ProgramKernel& kernel) const {
  const LaunchExtents extents{capture.grid, capture.block, capture.dynamic_shared_bytes};
  kernel.launch_seconds.reset();
  kernel.shape_share = 0;
  if (const LaunchTally* const tally = typical_tally(capture.symbol, extents)) describe_launch(*tally, kernel);
  kernel.grid = extents.grid;
  kernel.block = extents.block;
  kernel.dynamic_shared_bytes = extents.dynamic_shared_bytes;
  kernel.launch = capture.launch;
  kernel.captured = true;
}

std::optional<Finding> KernelList::find_gap() const {
  if (was_cut_short_) {
    return Finding{"list_incomplete", Severity::warning,
                   "A process ended without running its exit handlers, so its last launches may be missing."};
  }
  if (untimed_launches_ == 0) return std::nullopt;
  return Finding{"list_incomplete", Severity::warning,
                 fmt::format("The list lacks {} of the program's launches.", untimed_launches_),
                 "A kernel failed, or the program took CUPTI for itself. Turn off its own profiler, if it has one."};
}

}  // namespace cudaprobe
