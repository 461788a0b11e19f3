// The headline figures of one GPU, or of a pool of one model, over many runs.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// A lasting change for the worse.
struct Decline {
  bool is_step = false;  // or else a drift
  size_t began = 0;      // the first run that has it
  double before = 0;
  double after = 0;

  // Half the rate and twice the time are equally large. It is rounded, so that figures that moved together keep their
  // order.
  double size() const { return std::round(100 * std::abs(std::log(after / before))); }
};

struct FigureHistory {
  std::string label;
  std::string unit;
  std::vector<std::optional<double>> values;  // one for each run
  std::optional<Decline> decline;
  std::optional<Decline> gain;  // the same kind of change, for the better
};

struct HistoryRun {
  const Report* report;
  const DeviceInfo* device;
  bool is_summed_up = false;  // whether the history has all of its figures, and so can stand for it

  // Its label, or else its time or its file. A commit's hash is cut short, as git shows it.
  std::string name() const;
};

// It points into the reports.
struct RunHistory {
  std::vector<HistoryRun> runs;  // oldest first
  std::vector<FigureHistory> figures;
  std::vector<Finding> findings;
  bool is_pooled = false;  // its runs were on several GPUs
};

}  // namespace cudaprobe
