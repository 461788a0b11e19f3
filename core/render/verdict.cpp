#include "render/verdict.hpp"

#include <fmt/format.h>

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/finding_codes.hpp"
#include "model/labels.hpp"
#include "render/fleet_sections.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

Note list_gpus(const std::vector<DeviceInfo>& devices) {
  std::set<std::string> models;
  for (const DeviceInfo& device : devices) models.insert(device.name.value_or("unknown"));
  const std::string which = models.size() == 1 ? *models.begin() : format_count(models.size(), "model");
  return {fmt::format("Found {} ({}). Nothing was measured.", format_count(devices.size(), "GPU"), which)};
}

std::optional<Note> failed_cases_verdict(const Report& report, const Views& views) {
  if (views.succeeded(report)) return std::nullopt;
  const auto failed = std::ranges::count_if(report.results, is_failure, &Result::status);
  if (failed == 0) return Note{"Failed: nothing was measured, since the cases were skipped.", Tone::bad};
  return Note{fmt::format("Failed: {} of {} gave no figure.", failed, format_count(report.results.size(), "case")),
              Tone::bad};
}

std::optional<Note> low_figures_verdict(const Report& report) {
  std::vector<const Result*> low;
  for (const Result& result : report.results) {
    if (result.expectation && result.expectation->standing == Normality::low) low.push_back(&result);
  }
  if (low.empty()) return std::nullopt;
  std::erase_if(low, [&](const Result* result) {
    return std::ranges::any_of(report.findings, [&](const Finding& finding) {
      return finding.code == finding_code::gpu_shared && finding.device == result->device;
    });
  });
  if (low.empty()) return Note{"No verdict: figures are low, but another process was using the GPU.", Tone::warning};
  const auto of_host = std::ranges::stable_partition(
      low, [](const Result* result) { return !result->expectation.value().depends_on_host; });
  const bool blames_host = of_host.size() == low.size();
  return Note{fmt::format("Below normal: {}{}{}.", result_label(*low.front()),
                          low.size() > 1 ? fmt::format(" and {} more", low.size() - 1) : "",
                          blames_host ? ", set by the host" : ""),
              blames_host ? Tone::warning : Tone::bad};
}

// For a run in which nothing went wrong.
Note judge_by_references(const Report& report, const std::vector<ResultGroup>& groups, const Views& views) {
  std::set<std::optional<int64_t>> gpus;
  std::set<std::optional<int64_t>> judged_gpus;
  size_t figures = 0;
  size_t judged = 0;
  for (const Result& result : report.results) {
    gpus.insert(result.device);
    if (!is_measured(result)) continue;
    ++figures;
    if (!result.expectation) continue;
    ++judged;
    judged_gpus.insert(result.device);
  }
  if (judged_gpus == gpus) {
    return {judged == 1 ? "Normal for this model, in the one figure that has a reference."
                        : fmt::format("Normal for this model, in all {} figures that have a reference.", judged),
            Tone::good};
  }
  if (judged > 0) {
    return {
        fmt::format("No figure is low on {} of {} GPUs. The rest have no reference.", judged_gpus.size(), gpus.size())};
  }
  const std::vector<Headline> lines = headlines(report, groups.front().device, views);
  const auto main = std::ranges::find_if(lines, [](const Headline& line) { return !line.column.empty(); });
  if (groups.size() == 1 && main != lines.end())
    return {fmt::format("{}: {}, with no reference to judge it.", main->label, format_value(*main->result))};
  return {fmt::format("Measured {}, with no reference to judge by.", format_count(figures, "figure"))};
}

// What the user asked of a lone probe or a program, where that is not whether the GPU is normal.
std::optional<Note> own_answer(const Report& report, const std::vector<ResultGroup>& groups, const Views& views) {
  const auto is_other_probe = [&](const ResultGroup& group) { return group.probe != groups.front().probe; };
  if (!groups.empty() && std::ranges::none_of(groups, is_other_probe)) {
    if (auto answer = views.probes.of(groups.front().probe).answer(report)) return answer;
  }
  return report.program ? program_verdict(*report.program, report.findings) : std::nullopt;
}

}  // namespace

Section closing_verdict(Note line) {
  return {.title = std::move(line.text), .prominence = Prominence::verdict, .tone = line.tone, .title_last = true};
}

std::string count_and_name(const Report& report, Severity severity) {
  std::vector<std::string> codes;
  size_t count = 0;
  for (const Finding& finding : report.findings) {
    // A drift is about the runs before this one.
    if (finding.severity != severity || finding.code == finding_code::drift) continue;
    ++count;
    if (std::ranges::count(codes, finding.code) == 0) codes.push_back(finding.code);
  }
  if (count == 0) return "";
  if (codes.size() > 2) codes = {codes.front(), "others"};
  return fmt::format("{} ({})", format_count(count, severity == Severity::error ? "problem" : "warning"),
                     join_words(codes));
}

std::optional<Note> failure_verdict(const Report& report) {
  if (report.error) return Note{"The run ended with " + report.error->code, Tone::bad};
  const std::string problems = count_and_name(report, Severity::error);
  return problems.empty() ? std::nullopt : std::optional(Note{fmt::format("Failed: {}.", problems), Tone::bad});
}

std::optional<Note> slow_gpus_verdict(const Fleet& survey) {
  std::set<std::pair<std::string, std::optional<std::string>>> slow;
  for (const Outlier& outlier : survey.outliers)
    slow.emplace(describe_origin(outlier.origin.value()), outlier.origin->uuid);
  if (slow.empty()) return std::nullopt;
  const Outlier& worst = survey.outliers.front();
  return Note{fmt::format("Slow: {} falls to {} of the median speed{}.", describe_origin(worst.origin.value()),
                          format_percent(speed_of(worst), 0),
                          slow.size() > 1 ? fmt::format(", the worst of {} GPUs", slow.size()) : ""),
              Tone::bad};
}

std::optional<Note> judge_report(const Report& report, const Views& views) {
  if (auto failure = failure_verdict(report)) return failure;
  if (auto failure = failed_cases_verdict(report, views)) return failure;
  const std::vector<ResultGroup> groups = group_results(report.results);
  const Fleet survey = report.devices.size() > 1 && !groups.empty() ? views.survey({&report}) : Fleet{};
  if (auto slow = slow_gpus_verdict(survey)) return slow;
  if (auto low = low_figures_verdict(report)) return low;

  const std::string warnings = count_and_name(report, Severity::warning);
  if (auto answer = own_answer(report, groups, views)) {
    if (warnings.empty()) return answer;
    const auto count = static_cast<size_t>(count_findings(report, Severity::warning));
    return Note{fmt::format("{} See {}.", answer->text, format_count(count, "warning")), Tone::warning};
  }
  if (!warnings.empty()) return Note{fmt::format("Found {}.", warnings), Tone::warning};
  if (std::ranges::count(survey.failed, incomplete_code, &FleetFailure::code) > 0)
    return Note{"Partial: some GPUs lack results that the others have.", Tone::warning};
  if (!groups.empty()) return judge_by_references(report, groups, views);
  return report.devices.empty() ? std::nullopt : std::optional(list_gpus(report.devices));
}

Note sum_up_verdicts(const std::vector<Tone>& tones) {
  std::vector<std::string> parts;
  for (const auto& [tone, words] : {std::pair{Tone::bad, "failed or slow"},
                                    {Tone::warning, "with a warning"},
                                    {Tone::good, "good"},
                                    {Tone::plain, "not judged"}}) {
    if (const auto count = std::ranges::count(tones, tone)) parts.push_back(fmt::format("{} {}", count, words));
  }
  const Tone gravest = std::ranges::max(tones);
  return {fmt::format("{}: {}.", format_count(tones.size(), "run"), join(parts, ", ")),
          gravest == Tone::good ? std::ranges::min(tones) : gravest};
}

}  // namespace cudaprobe
