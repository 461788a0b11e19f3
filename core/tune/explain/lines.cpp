#include "tune/explain/lines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tune/finding_codes.hpp"

namespace cudaprobe {
namespace {

std::optional<Finding> flag_stale_source(const SourceExcerpt& source) {
  const auto flag = [&](const char* what, const char* advice) {
    return Finding{finding_code::source_changed, Severity::info, fmt::format("{} {}.", source.file, what), advice};
  };
  switch (source.state) {
    case SourceState::same:
      break;
    case SourceState::saved_later:
      return flag("has been saved or copied since the build, with the same size", "If you edited it, rebuild.");
    case SourceState::changed:
      return flag("has changed since the build, so its lines may have moved", "Rebuild to see their text.");
    case SourceState::unreadable:
      return flag("cannot be read here, so its lines have no text", "Run this where the kernel was built.");
  }
  return std::nullopt;
}

}  // namespace

const SourceProfile* source_profile_of(const Result& row) {
  return row.explain && row.explain->source_profile ? &*row.explain->source_profile : nullptr;
}

void place_cause(Finding& finding, const Result& row, std::optional<LineCost> cost) {
  const SourceProfile* const source = source_profile_of(row);
  if (source == nullptr) return;
  if (cost) {
    name_slow_line(finding, *source, *cost);
  } else if (source->kernel) {
    finding.file = source->kernel->file;
    finding.line = source->kernel->line;
  }
}

void add_line_findings(std::vector<Finding>& findings, const Result& row) {
  const SourceProfile* const source = source_profile_of(row);
  if (source == nullptr) return;
  if (source->lines.empty()) {
    findings.push_back(
        {finding_code::no_line_information, Severity::info,
         "Its machine code has no line information, so no source line is named.",
         "Compile it with -lineinfo. NVCC_APPEND_FLAGS=-lineinfo adds that to any build that uses nvcc."});
    return;
  }
  Finding hot{finding_code::hot_line, Severity::info};
  if (name_slow_line(hot, *source, LineCost::time)) {
    const auto is_told = [&](const Finding& one) { return one.message.ends_with(hot.message); };
    const auto shows_text = [&](const Finding& one) {
      return one.line_text && one.file == hot.file && one.line == hot.line;
    };
    if (std::ranges::any_of(findings, shows_text)) hot.line_text.reset();
    if (std::ranges::none_of(findings, is_told)) findings.push_back(std::move(hot));
  }
  for (const SourceExcerpt& excerpt : source->sources) {
    const bool is_named = std::ranges::count(findings, excerpt.file, &Finding::file) > 0;
    if (auto stale = flag_stale_source(excerpt); stale && is_named) findings.push_back(std::move(*stale));
  }
}

}  // namespace cudaprobe
