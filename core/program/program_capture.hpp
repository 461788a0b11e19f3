// Runs a program with our library in it: to list its kernels, to capture launches of some, and to check other blocks.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/capture.hpp"
#include "model/report.hpp"
#include "program/check_outcome.hpp"
#include "program/injected_run.hpp"

namespace cudaprobe {

struct CaptureOptions {
  std::vector<std::string> command;
  std::optional<std::string> pattern;
  std::optional<int64_t> launch;  // from 1
  int64_t most_bytes = int64_t{8} << 30;
};

// It fills in `report.program`. What went wrong with the program or a capture becomes a finding.
class ProgramRuns {
 public:
  enum class Purpose { list, save, sweep };

  ProgramRuns(CaptureOptions options, Purpose purpose, Report& report);

  void list();
  // The costliest first: `most` of them, or all that the pattern names in full. Their files are in `folder`.
  std::vector<Capture> capture(size_t most, const std::filesystem::path& folder);
  // One for each. It fills in their launches and their time.
  std::vector<CheckOutcome> check(std::vector<WantedCheck> checks);

 private:
  InjectedRun run(const InjectionConfig& config);
  bool run_and_list(const InjectionConfig& config);
  void take_list(KernelList list);
  std::vector<std::string> matching_kernels() const;
  std::vector<std::string> own_kernels() const;
  std::vector<std::string> costliest_kernels(size_t most) const;
  std::vector<std::string> run_again_for_costliest(InjectionConfig config, size_t most);
  void run_again_for_typical(InjectionConfig config, const std::vector<std::string>& symbols);
  InjectedRun run_to_capture(const InjectionConfig& config);
  std::vector<Capture> collect(const std::vector<std::string>& symbols);
  Capture finish(const std::string& path, ProgramKernel& kernel) const;
  void run_after_fatal_trial(const std::string& kernel, const std::string& reason);

  const std::string& program_name() const { return options_.command.front(); }
  ProgramKernel& kernel_of(const std::string& symbol) const;
  void note_attempts(const InjectedRun& run);
  void note_failures(const InjectedRun& run, const std::string& when) const;
  void note_library_kernels() const;
  void explain_empty_list(const InjectedRun& run) const;
  std::string why_not_met(const ProgramKernel& kernel) const;

  CaptureOptions options_;
  Purpose purpose_;
  Report* report_;
  Injector injector_;
  int runs_ = 0;
  double seconds_of_last_run_ = 0;
  std::optional<KernelList> list_;
  std::map<std::string, CaptureAttempt> attempts_;
  bool was_stopped_ = false;  // by someone, who would not want it to start again
};

// Captures one launch to this path, where it may replace only another capture.
void save_program_capture(const CaptureOptions& options, const std::filesystem::path& path, Report& report);

}  // namespace cudaprobe
