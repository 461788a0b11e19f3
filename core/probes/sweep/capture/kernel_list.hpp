// What the logs of one run of a program say of its kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch_spec/capture.hpp"
#include "launch_spec/injection.hpp"
#include "model/report.hpp"

namespace cudaprobe {

class KernelList {
 public:
  // One for each process.
  explicit KernelList(const std::vector<ProcessLog>& logs);

  // Each with a typical launch: of its costliest extents, the first that took the time that costs most in all.
  ProgramRun describe() const;
  // The way to ask another run for that launch. Nothing for a kernel that ran only in graphs.
  std::optional<WantedLaunch> typical_launch(const std::string& symbol) const;
  // Puts the captured launch in the place of the typical one.
  void describe_captured(const Capture& capture, ProgramKernel& kernel) const;

  // A warning, if the program made launches that were not timed.
  std::optional<Finding> find_gap() const;

 private:
  const LaunchTally* typical_tally(const std::string& symbol, const std::optional<LaunchExtents>& extents) const;
  void describe_launch(const LaunchTally& tally, ProgramKernel& kernel) const;

  std::map<std::string, std::vector<LaunchTally>> tallies_;
  double seconds_ = 0;
  int64_t untimed_launches_ = 0;
  bool was_cut_short_ = false;
};

}  // namespace cudaprobe
