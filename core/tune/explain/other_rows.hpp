// The explained launch beside the sweep's other rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "counters/causes.hpp"
#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

// "Block 256", "The program's block 32", "naive at block 32x8"
std::string launch_as_subject(const Result& row);
std::string as_sentence_start(std::string text);
// "L2", "latency"
std::string limiter_name(const Limiter& limiter);

// What the sweep's table shows of one row's prospects. A measurement outranks what counters suggest.
class OtherRows {
 public:
  OtherRows(const Report& report, const ResultGroup& ranking, const Result& row);

  // The one that the sweep would choose, if it is measurably faster. Otherwise null.
  const Result* faster() const { return faster_among(table_); }
  // "In the sweep, block 256 is 3.1 times as fast."
  std::string describe_gain(const Result& faster, const std::string& lead = "In the sweep") const;
  // The cause's own advice, unless rows have followed it. Then it is what came of them.
  std::string advice_for(const SlowdownCause& cause) const;

 private:
  const Result* faster_among(const std::vector<const Result*>& rows) const;

  const Result* row_;
  std::vector<const Result*> table_;         // the rows that do the same work, measured or not
  std::optional<std::string> checked_best_;  // the label of the one that the check in the program chose
};

// One line for a row that is not explained in full. It takes the diagnosis of the first of `diagnosed` that it is like,
// or else joins them. `lists_changes` holds it against the first of them, if that one is explained in full.
Finding describe_other_row(const KernelProfile& other, std::vector<KernelProfile>& diagnosed, bool lists_changes);

}  // namespace cudaprobe
