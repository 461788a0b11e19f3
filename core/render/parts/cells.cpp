#include "render/parts/cells.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/labels.hpp"

namespace cudaprobe {
namespace {

struct Mark {
  char sign;
  const char* meaning;
  bool (*applies)(const Result&);
};

constexpr std::array<Mark, 4> footnote_marks{{
    {'!', "above the physical peak", [](const Result& result) { return result.share_of_peak > 1; }},
    {'?', "output unchecked", [](const Result& result) { return result.verified != true; }},
    // Over the link, or when arithmetic is the limit, a cache does not explain the figure.
    {'*', "cached: the data may fit in L2", [](const Result& result) { return is_cached(result) && !result.peak; }},
    {'~', "the time budget ended before the median was stable",
     [](const Result& result) { return result.method.stop == stop_reason::budget; }},
}};

}  // namespace

Cell value_cell(const Result& result) {
  if (result.status != Status::ok) {
    return {std::string(name_of(result.status)), is_failure(result.status) ? Tone::bad : Tone::quiet};
  }
  if (!result.value) return unknown_cell();
  Cell cell{format_number(*result.value), result.share_of_peak > 1 ? Tone::warning : Tone::plain};
  for (const Mark& mark : footnote_marks) {
    if (mark.applies(result)) cell.marks += mark.sign;
  }
  return cell;
}

Cell unknown_cell() { return {"-", Tone::quiet}; }

Cell percent_cell(std::optional<double> share, int decimals) {
  return share ? Cell{format_percent(*share, decimals)} : unknown_cell();
}

Cell count_cell(std::optional<int64_t> count) { return count ? Cell{std::to_string(*count)} : unknown_cell(); }

std::optional<double> relative_speed(const Result& result, const Result* fastest) {
  if (fastest == nullptr || !is_measured(result) || *result.value <= 0 || fastest->value <= 0) return std::nullopt;
  return result.better == Better::higher ? *result.value / *fastest->value : *fastest->value / *result.value;
}

Cell bar_cell(const Result& result, const Result* fastest) { return {.bar = relative_speed(result, fastest)}; }

std::string marks_in(const std::vector<Table>& tables) {
  std::string marks;
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      for (const Cell& cell : row) marks += cell.marks;
    }
  }
  return marks;
}

std::optional<Note> explain_marks(const std::vector<const Result*>& results, std::string_view marks) {
  const auto any_measured = [&](const auto& predicate) {
    return std::any_of(results.begin(), results.end(),
                       [&](const Result* result) { return is_measured(*result) && predicate(*result); });
  };
  std::vector<std::string> parts;
  for (const Mark& mark : footnote_marks) {
    if (marks.find(mark.sign) != std::string_view::npos)
      parts.push_back(fmt::format("{} {}.", mark.sign, mark.meaning));
  }
  const bool any_stable = any_measured([](const Result& result) { return result.method.stop == stop_reason::stable; });
  if (any_stable && !any_measured(footnote_marks.back().applies)) parts.emplace_back("Every median was stable.");
  if (parts.empty()) return std::nullopt;
  return Note{join(parts, " "), Tone::quiet};
}

std::vector<Note> explain_statuses(const std::vector<const Result*>& results, const Labeller& label) {
  std::vector<std::pair<const Result*, std::vector<std::string>>> causes;
  for (const Result* result : results) {
    if (result->status == Status::ok) continue;
    auto same = std::find_if(causes.begin(), causes.end(), [&](const auto& cause) {
      return cause.first->status == result->status && cause.first->reason == result->reason;
    });
    if (same == causes.end()) same = causes.insert(same, {result, {}});
    same->second.push_back(label(*result));
  }
  std::vector<Note> notes;
  for (const auto& [result, labels] : causes) {
    constexpr size_t most_named = 6;
    const bool has_commas = join(labels, "").find(',') != std::string::npos;
    const std::string which = labels.size() <= most_named
                                  ? join(labels, has_commas ? "; " : ", ")
                                  : fmt::format("{} rows from {} to {}", labels.size(), labels.front(), labels.back());
    notes.push_back(
        {fmt::format("{} {}: {}", which, name_of(result->status), result->reason.value_or("no reason given")),
         is_failure(result->status) ? Tone::bad : Tone::quiet});
  }
  return notes;
}

Finding with_subject(Finding finding) {
  if (finding.severity == Severity::info && finding.subject) finding.message.insert(0, *finding.subject + ": ");
  return finding;
}

std::vector<Note> finding_notes(const Finding& finding) {
  if (finding.severity == Severity::info) {
    std::vector<Note> notes{{finding.message}};
    if (finding.line_text) notes.push_back({*finding.line_text, Tone::plain, true});
    // Advice that ends like a statement is code.
    if (finding.advice) notes.push_back({*finding.advice, Tone::plain, finding.advice->ends_with(';')});
    return notes;
  }
  const bool severe = finding.severity == Severity::error;
  std::vector<Note> notes{{(severe ? "Problem: " : "Warning: ") + finding.message, severe ? Tone::bad : Tone::warning}};
  if (finding.advice) notes.push_back({*finding.advice});
  return notes;
}

std::string with_labels(std::string message, const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    const size_t at = message.find(id);
    if (at == std::string::npos) continue;
    // One id may be the start of another.
    const size_t end = at + id.size();
    if (end == message.size() || message[end] == ' ' || message[end] == ':')
      message.replace(at, id.size(), label_of(id));
  }
  return message;
}

std::string short_id(const Result& result) { return with_peer(result.id.substr(result.id.find('/') + 1), result.peer); }

}  // namespace cudaprobe
