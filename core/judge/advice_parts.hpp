// What lines of advice are made from.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "model/params.hpp"
#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

using Advice = std::optional<std::string>;

// The last measured row that has all of these parameters, or null.
const Result* row_with(const ResultGroup& group, const Record auto& params, const std::string& name = "") {
  const Params wanted = to_params(params);
  const auto found = std::find_if(group.results.rbegin(), group.results.rend(), [&](const Result* row) {
    return is_measured(*row) && (name.empty() || row->name == name) &&
           std::includes(row->params.begin(), row->params.end(), wanted.begin(), wanted.end());
  });
  return found == group.results.rend() ? nullptr : *found;
}

// Adds the finding, if there is one, as being about these rows.
inline void add_about(const ResultGroup& rows, std::optional<Finding> finding, std::vector<Finding>& findings) {
  if (!finding) return;
  finding->device = rows.device;
  finding->subject = rows.subject;
  findings.push_back(std::move(*finding));
}

inline double seconds_of(const Result& row) { return median_seconds(row).value_or(0); }

// "0.98 times", "5.5 times", "31 times"
inline std::string times(double ratio) {
  return fmt::format("{:.{}f} times", ratio, ratio < 1.95 ? 2 : ratio < 9.95 ? 1 : 0);
}

// A block is recommended only if it was right on every launch that was checked.
inline std::string right_on_launches(int64_t checked, int64_t launches) {
  if (checked >= launches) return fmt::format("right on {0} of {0} launches", checked);
  return fmt::format("right on the {} {} checked, of {}", checked,
                     checked == 1 ? "launch that was" : "launches that were", launches);
}

// Differences within 5% come and go between runs.
inline bool differs(const Result& a, const Result& b) { return std::abs(std::log(*a.value / *b.value)) > 0.05; }

}  // namespace cudaprobe
