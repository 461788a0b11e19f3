// `cudaprobe sweep FILE`, where the file is code or a capture.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/search/file_plan.hpp"
#include "tune/search/nomination.hpp"

namespace cudaprobe {

class FileSweep {
 public:
  // Reads the file and checks all that needs no compiler.
  explicit FileSweep(FileSweepOptions options);
  // For a capture that has just been made. `shown` stands for its path.
  FileSweep(FileSweepOptions options, Capture capture, const std::string& shown);
  FileSweep(const FileSweep&) = delete;
  FileSweep& operator=(const FileSweep&) = delete;

  // What its workers need in their environment.
  std::map<std::string, std::string> worker_variables() const;

  void run(Supervisor& supervisor, const DeviceInfo& device);
  // For a capture that has been run: what is worth checking in its program.
  std::optional<Nomination> nomination(const Report& report, const DeviceInfo& device) const;

  // Compiles and plans, and launches nothing. `device` is null where only the architecture is known.
  void dry_run(Report& report, const DeviceInfo* device);

  // Whether --arch or the file itself names one.
  bool knows_architecture() const { return options_.architecture || machine_code() != nullptr; }

  // For a machine without a GPU: throws what a run would have thrown for a mistake in the file or the arguments.
  void check_input();

 private:
  void use_capture(Capture capture, const std::string& shown);
  void link_to_program(Report& report) const;
  DeviceInfo assumed_device() const;
  const KernelFile* machine_code() const;
  // Compiles only the first time.
  const std::vector<SweepPlan>& plan_for(const DeviceInfo& device, const Report& report);

  FileSweepOptions options_;
  SweptSources sources_;
  std::optional<std::string> name_;  // the same on every GPU

  std::map<int64_t, FilePlan> plans_;
  ReplayFacts replay_facts_;
};

}  // namespace cudaprobe
