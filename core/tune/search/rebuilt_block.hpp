// Adds rows to the sweep of a capture whose block is compiled in: its kernel, rebuilt with other values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/capture.hpp"
#include "tune/plan.hpp"
#include "tune/search/edit_effects.hpp"
#include "tune/search/options.hpp"

namespace cudaprobe {

struct BlockEdit {
  std::string text;  // "set WIDTH to 256 at halve.cu:4"
  EditEffects effects;
};

struct RebuiltCases {
  // At the program's values, where that did not give the program's machine code. It must then give its output.
  std::optional<Case> own;
  std::vector<Case> cases;
  std::map<std::string, LaunchConfiguration> launches;
};

// Planning needs no GPU. The capture must outlive it, and the cubins last as long as it does.
class RebuiltBlock {
 public:
  // `blocks` are those that the user asked for, if any.
  RebuiltBlock(const Capture& capture, const KernelInterface& kernel, SourceOptions source, ProgramLaunches program,
               SweepSubject subject, DeviceInfo device, std::vector<Formula> blocks);

  // Compiles the first time. Trouble with the source leaves no cases, and `findings` says why.
  const RebuiltCases& plan();
  // Null for any other row.
  const BlockEdit* edit_of(const std::string& id) const;

  // What the own case showed. False if the others are not to be tried.
  bool accept_own(const Result& rebuilt, const Result& original);
  // Why this timed row cannot be recommended, even if it holds in the program.
  std::optional<std::string> doubt_about(const Result& row, const Result& original) const;

  // About all rows of the sweep, while those in doubt still have their times. `seems_fixed` says that the program's own
  // code was wrong at the other blocks.
  std::vector<Finding> findings(const std::vector<const Result*>& rows, bool seems_fixed) const;
  // Whether it stays open what another block is worth.
  bool is_unsettled() const { return obstacle_ || common_doubt(); }
  bool is_asked_for() const { return options_.file.has_value(); }

 private:
  void build();
  void build_own();
  void add_rows(const EditedBuilds& builds);
  Case plan_row(const Compiled& build, const CubinKernel* kernel, const LaunchGeometry& geometry, const Params& params);
  Params params_of(const ConstantValues& values, const std::set<size_t>& named) const;
  Finding differs(const std::string& how) const;
  // The first, if every edit has one.
  std::optional<std::string> common_doubt() const;

  const Capture* capture_;
  MadeLaunch launch_;
  SourceOptions options_;
  ProgramLaunches program_;
  SweepSubject subject_;
  DeviceInfo device_;
  std::vector<Formula> blocks_;

  std::optional<KernelSource> source_;
  Compiled own_build_;
  bool adds_fast_math_ = false;
  std::optional<RebuiltCases> planned_;
  std::map<std::string, BlockEdit> edits_;
  std::optional<Finding> obstacle_;
  double seconds_saved_by_flags_ = 0;  // by the own case, against the program's code
};

}  // namespace cudaprobe
