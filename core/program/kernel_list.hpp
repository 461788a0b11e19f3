// What the traces of one run of a program say of its kernels.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/capture.hpp"
#include "model/report.hpp"
#include "trace/injection.hpp"
#include "trace/reader.hpp"

namespace cudaprobe {

// Launches of one kernel, with the same geometry and about the same duration.
struct LaunchTally {
  LaunchGeometry geometry;
  bool in_graph = false;
  int64_t calls = 0;
  double seconds = 0;
  // The first of them, counted from 1 among the kernel's launches, and among those with this geometry and `in_graph`.
  int64_t first_launch = 0;
  int64_t first_with_geometry = 0;
  bool is_superseded = false;  // by another version of the kernel, as a tuner's trials are
};

struct ShapeTotal {
  int64_t calls = 0;
  double seconds = 0;
};

class KernelList {
 public:
  explicit KernelList(const std::vector<ProcessTrace>& traces);

  // Each with a typical launch: of its costliest geometry, the first that took the time that costs most in all.
  ProgramRun describe() const;
  // The way to ask another run for that launch. Nothing for a kernel that was not timed.
  std::optional<WantedLaunch> typical_launch(const std::string& symbol) const;
  // Puts the captured launch in the place of the typical one.
  void describe_captured(const Capture& capture, ProgramKernel& kernel) const;

  bool is_empty() const { return tallies_.empty(); }
  bool has(const std::string& symbol) const { return tallies_.contains(symbol); }
  // Whether it has the typical launch's geometry, and about its duration.
  bool is_first_launch_typical(const std::string& symbol) const;
  // By their first launches.
  bool comes_before(const std::string& one, const std::string& other) const;
  // The launches that the check applies to.
  std::map<LaunchGeometry, ShapeTotal> shapes_of(const WantedCheck& check) const;

  // A warning, if the program made launches that were not timed.
  std::optional<Finding> find_gap() const;

 private:
  void add_process(const ProcessTrace& trace);
  const LaunchTally* typical_tally(const std::string& symbol, const std::optional<LaunchGeometry>& geometry) const;
  void describe_launch(const LaunchTally& tally, ProgramKernel& kernel) const;

  std::map<std::string, std::vector<LaunchTally>> tallies_;
  double seconds_ = 0;
  int64_t untimed_launches_ = 0;
  int64_t unfinished_launches_ = 0;
  std::map<std::string, int64_t> first_starts_;
  std::map<std::string, std::string> launchers_;
  bool was_cut_short_ = false;
  bool has_child_launches_ = false;
  std::optional<std::string> cupti_failure_;
};

}  // namespace cudaprobe
