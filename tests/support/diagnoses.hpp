#pragma once

#include <set>
#include <string>

#include "base/text.hpp"
#include "support/expectations.hpp"
#include "support/sweeps.hpp"

namespace cudaprobe::test {

// "memory_bound uncoalesced headroom": the codes of a report, without those that any sweep may have.
inline std::string diagnosis_codes(const Report& report) {
  const std::set<std::string> usual{"best_block", "speedup", "measured_work", "single_voter", "hot_line"};
  Words codes;
  for (const Finding& finding : report.findings) {
    const bool is_wanted = finding.severity == Severity::info || finding.code == "counters_unavailable";
    if (is_wanted && !usual.contains(finding.code)) codes.push_back(finding.code);
  }
  return join(codes, " ");
}

// The code of the first finding whose line ends in that code, as the slow lines of kernels/slow_lines.cu do.
inline std::string code_on_marked_line(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (finding.line_text.value_or("").ends_with("// " + finding.code)) return finding.code;
  }
  return "";
}

}  // namespace cudaprobe::test
