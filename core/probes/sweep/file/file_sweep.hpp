// `cudaprobe sweep FILE`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/sweep/file/file_plan.hpp"

namespace cudaprobe {

class FileSweep {
 public:
  // Reads the file and checks all that needs no compiler.
  explicit FileSweep(FileSweepOptions options);
  FileSweep(const FileSweep&) = delete;
  FileSweep& operator=(const FileSweep&) = delete;

  void run(Supervisor& supervisor, const DeviceInfo& device);

  // Compiles and plans, and launches nothing. `device` is null where only the architecture is known.
  void dry_run(Report& report, const DeviceInfo* device);

  // Whether --arch or the file itself names one.
  bool knows_architecture() const { return options_.architecture || sources_.file.kind == KernelFile::Kind::cubin; }

  // For a machine without a GPU: throws what a run would have thrown for a mistake in the file or the arguments.
  void check_input();

 private:
  DeviceInfo assumed_device() const;
  // Compiles only the first time.
  const std::vector<SpecSweep>& plan_for(const DeviceInfo& device, const Report& report);

  FileSweepOptions options_;
  SweptSources sources_;
  std::optional<std::string> name_;  // the same on every GPU

  std::map<int64_t, FilePlan> plans_;
};

}  // namespace cudaprobe
