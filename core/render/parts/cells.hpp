// The cells and footnotes that every probe's table has in common.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/parts/document.hpp"

namespace cudaprobe {

// The value without its unit, with footnote marks; or the status.
Cell value_cell(const Result& result);
Cell percent_cell(std::optional<double> share, int decimals = 1);
Cell count_cell(std::optional<int64_t> count);
// The result's speed as a share of the fastest one's.
Cell bar_cell(const Result& result, const Result* fastest);
Cell unknown_cell();

std::optional<double> relative_speed(const Result& result, const Result* fastest);

using Labeller = std::function<std::string(const Result&)>;

// Why any result is not ok.
std::vector<Note> explain_statuses(const std::vector<const Result*>& results, const Labeller& label);

std::string marks_in(const std::vector<Table>& tables);

// What those of value_cell's marks mean, and whether all the results were stable. It is said once in a document.
std::optional<Note> explain_marks(const std::vector<const Result*>& results, std::string_view marks);

// Advice that is shown away from its table says what it is about.
Finding with_subject(Finding finding);

// The message, followed by the advice.
std::vector<Note> finding_notes(const Finding& finding);

// A saved message names results by id, for scripts. This shows each of these ids in it as its label.
std::string with_labels(std::string message, const std::vector<std::string>& ids);

// The id without its probe: "h2d/bytes=4096/memory=pinned".
std::string short_id(const Result& result);

}  // namespace cudaprobe
