#include "doctor/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "doctor/checkup_rules.hpp"
#include "doctor/finding_codes.hpp"
#include "doctor/health_rules.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

int64_t count_coded(const Report& report, std::string_view code) {
  return std::count_if(report.findings.begin(), report.findings.end(),
                       [&](const Finding& finding) { return finding.code == code; });
}

std::vector<std::string> unread_parts(const Report& report) {
  const auto& gpus = report.checkup->checkups;
  std::vector<std::string> parts;
  if (std::any_of(gpus.begin(), gpus.end(), [](const GpuCheckup& gpu) { return !gpu.health; }))
    parts.emplace_back("health");
  if (std::ranges::any_of(gpus, [](const GpuCheckup& gpu) { return gpu.health && lacks_ecc_counts(*gpu.health); }))
    parts.emplace_back("ECC counts");
  if (count_coded(report, finding_code::remap_unchecked) > 0) parts.emplace_back("row remapping");
  if (count_coded(report, finding_code::xid_unchecked) > 0) parts.emplace_back("the kernel log");
  if (count_coded(report, finding_code::topology_unchecked) > 0) parts.emplace_back("the links");
  return parts;
}

// What a pass does not cover, or nothing.
std::string describe_gaps(const Report& report) {
  std::vector<std::string> gaps;
  const int64_t unlisted =
      std::ranges::count_if(report.checkup->checkups, [](const GpuCheckup& gpu) { return !gpu.device; });
  if (unlisted > 0) gaps.push_back(fmt::format("no kernel ran on {} that CUDA omits", format_count(unlisted, "card")));
  if (const auto unread = unread_parts(report); !unread.empty())
    gaps.push_back(fmt::format("{} could not be read", join_words(unread)));
  return join(gaps, ", and ");
}

// Never in the middle of a character.
std::string cut_short(std::string text, size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  while ((text[most_bytes] & 0xC0) == 0x80) --most_bytes;
  return text.erase(most_bytes) + "...";
}

}  // namespace

Note verdict_note(const Report& report) {
  const bool failed_gate = report.comparison && !report.comparison->passed;
  std::vector<std::string> found{count_and_name(report, Severity::error), failed_gate ? "a failed gate" : "",
                                 count_and_name(report, Severity::warning)};
  std::erase(found, "");
  const std::string counts = join_words(found);
  if (report.error) return {fmt::format("The checks did not finish ({}).", report.error->code), Tone::bad};
  if (failed_gate || count_findings(report, Severity::error) > 0) return {fmt::format("Found {}.", counts), Tone::bad};
  const std::string gaps = describe_gaps(report);
  if (!found.empty()) return {fmt::format("Found {}{}{}.", counts, gaps.empty() ? "" : "; ", gaps), Tone::warning};
  if (gaps.empty()) return {"No problem was found.", Tone::good};
  return {fmt::format("No problem was found, but {}.", gaps)};
}

std::string one_line_verdict(const Report& report) {
  constexpr size_t longest_cause_bytes = 160;
  const int64_t problems = count_findings(report, Severity::error);
  const int64_t alarms = problems + count_findings(report, Severity::warning);
  if (report.error && problems == 0) {
    return fmt::format("FAIL: {}: {}", report.error->code, cut_short(report.error->message, longest_cause_bytes));
  }
  const std::string gaps = problems > 0 ? "" : describe_gaps(report);
  if (alarms > 0) {
    // That CUDA did not start says less than why it did not.
    const auto weight = [&](const Finding& one) {
      return std::pair(one.severity, !report.error || one.code != report.error->code);
    };
    const Finding& first = *std::max_element(report.findings.begin(), report.findings.end(),
                                             [&](const Finding& a, const Finding& b) { return weight(a) < weight(b); });
    return fmt::format(
        "{}: {}{}: {}{}{}", problems > 0 ? "FAIL" : "WARN", first.device ? fmt::format("GPU {}: ", *first.device) : "",
        first.code, cut_short(first.message, longest_cause_bytes),
        alarms > 1 ? fmt::format(" (and {} more)", alarms - 1) : "", gaps.empty() ? "" : " Also, " + gaps + ".");
  }
  std::string line = "OK: " + format_count(report.devices.size(), "GPU");
  if (const int64_t busy = count_coded(report, finding_code::gpu_busy))
    line += fmt::format(", {} too busy to run a kernel", busy);
  return gaps.empty() ? line : line + "; " + gaps;
}

}  // namespace cudaprobe
