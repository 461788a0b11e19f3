#include "analysis/memory_kinds.hpp"

#include "analysis/advice_parts.hpp"
#include "analysis/transfer_curve.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

// The largest copy of this kind against one of another kind, in the same direction and of the same size.
Advice rate_against(const ResultGroup& copies, const std::string& direction, const std::string& memory,
                    const std::string& other) {
  const Result* const ours = row_with(copies, {{"memory", memory}}, direction);
  if (ours == nullptr) return std::nullopt;
  const Result* const theirs =
      row_with(copies, {{"memory", other}, {"bytes", transfer_bytes(*ours)}}, direction.substr(0, 3));
  return theirs == nullptr ? std::nullopt
                           : Advice(fmt::format("{} the {} rate", times(*ours->value / *theirs->value), other));
}

Advice advise_on_registering(const ResultGroup& copies) {
  const Result* const pinning = row_with(copies, {{"memory", "registered"}}, "allocation");
  if (pinning == nullptr) return std::nullopt;
  const int64_t bytes = transfer_bytes(*pinning);
  const std::string cost = fmt::format("Registering {} and releasing it takes {}", format_exact_bytes(bytes),
                                       format_seconds(seconds_of(*pinning)));
  for (const char* direction : {"h2d", "d2h"}) {
    const Result* const fast = row_with(copies, {{"memory", "registered"}, {"bytes", bytes}}, direction);
    const Result* const slow = row_with(copies, {{"memory", "pageable"}, {"bytes", bytes}}, direction);
    if (fast == nullptr || slow == nullptr) continue;
    const double saving = seconds_of(*slow) - seconds_of(*fast);
    if (saving <= 0 || !differs(*fast, *slow)) return cost + ", and makes copies of that size no faster.";
    const double copies_needed = std::ceil(seconds_of(*pinning) / saving);
    return fmt::format("{}, which is repaid after {:.0f} {} {}.", cost, copies_needed, direction,
                       copies_needed > 1 ? "copies" : "copy");
  }
  return cost + ".";
}

}  // namespace

std::vector<Finding> advise_on_memory_kinds(const ResultGroup& copies) {
  std::vector<Finding> findings;
  const auto add = [&](const char* code, const std::string& message) {
    findings.push_back({code, Severity::info, message, std::nullopt, copies.device, copies.subject});
  };
  const auto compare = [&](const char* code, const std::string& subject, const char* memory, const char* other,
                           const std::string& suffix, const char* remark) {
    std::vector<std::string> parts;
    for (const std::string direction : {"h2d", "d2h"}) {
      if (const Advice rate = rate_against(copies, direction + suffix, memory, other))
        parts.push_back(*rate + " " + direction);
    }
    if (!parts.empty()) add(code, fmt::format("{} {}{}.", subject, join_words(parts), remark));
  };
  if (const Advice advice = advise_on_registering(copies)) add("registering", *advice);
  compare("write_combined", "Write-combined memory gives", "write-combined", "pinned", "",
          ", and is slow for the host to read");
  compare("mapped", "A kernel that copies mapped memory gets", "mapped", "pinned", "", ", and occupies SMs meanwhile");
  compare("staged", "Where you cannot pin, staging through pinned buffers on several threads gives", "staged",
          "pageable", "", "");
  compare("both_directions", "Copies in both directions at once, on two streams, keep", "pinned", "pinned", "-both",
          "");
  return findings;
}

}  // namespace cudaprobe
