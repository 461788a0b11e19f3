#include "render/html/page_parts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/parts/cells.hpp"
#include "render/parts/markup.hpp"
#include "render/sections.hpp"

namespace cudaprobe {
namespace {

struct Card {
  std::string title;
  std::vector<std::pair<const PlottedRun*, Headline>> figures;
};

std::string value_html(const Result& result) {
  const Cell value = value_cell(result);
  return fmt::format("<b>{}</b> {}", escape_markup(value.text), escape_markup(trim(result.unit + " " + value.marks)));
}

std::string headline_figure(const PlottedRun& run, const Headline& line, const Views& views) {
  const Result& result = *line.result;
  const auto share = line.share_of_peak();
  std::vector<std::string> details;
  if (share && result.peak) {
    details.push_back(fmt::format("{} of {} peak", format_percent(*share, 0), format_number(*result.peak)));
  }
  if (!line.detail.empty()) details.push_back(line.detail);
  if (!run.label.empty()) details.push_back(run.label);
  std::vector<Note> notes;
  if (!details.empty()) notes.push_back({join(details, ", "), Tone::quiet});
  if (const auto range = normal_range(*run.report, result, views)) {
    const bool is_low = result.expectation->standing == Normality::low;
    notes.push_back({(is_low ? "Low: normal is " : "Normal: ") + *range, normality_cell(*result.expectation).tone});
  }
  return fmt::format(R"(<div class="{}"><p>{}</p>{}{}</div>)", pen_classes(run.pen), value_html(result),
                     share ? html_meter(*share) : "", html_notes(notes));
}

// Many titles end in a size, which should stay with its unit.
std::string title_html(const Card& card) {
  std::string title = escape_markup(card.title);
  if (const size_t space = title.rfind(' '); space != std::string::npos) title.replace(space, 1, "&nbsp;");
  return title;
}

std::string large_card(const Card& card, const Views& views) {
  std::string figures;
  for (const auto& [run, line] : card.figures) figures += headline_figure(*run, line, views);
  return fmt::format("<div class=\"card\"><h3>{}</h3>{}</div>\n", title_html(card), figures);
}

std::string minor_row(const Card& card) {
  std::string figures;
  for (const auto& [run, line] : card.figures) {
    figures += fmt::format("<p>{}{}{}</p>", line.detail.empty() ? "" : escape_markup(line.detail + ": "),
                           value_html(*line.result), run->label.empty() ? "" : " " + draw_swatch(run->pen));
  }
  return fmt::format("<div><h3>{}</h3><div>{}</div></div>\n", title_html(card), figures);
}

bool is_main(const Card& card) {
  return std::ranges::any_of(card.figures, [](const auto& figure) {
    const auto& expected = figure.second.result->expectation;
    return !figure.second.column.empty() || (expected && expected->standing == Normality::low);
  });
}

}  // namespace

std::string headline_cards(const std::vector<PlottedRun>& runs, const Views& views) {
  std::vector<Card> cards;
  for (const PlottedRun& run : runs) {
    for (const Headline& line : headlines(*run.report, run.device, views))
      find_or_add(cards, &Card::title, line.label).figures.emplace_back(&run, line);
  }
  if (cards.empty()) return "";
  std::ranges::stable_partition(
      cards, [](const Card& card) { return card.figures.front().second.share_of_peak().has_value(); });
  constexpr size_t most_alike = 8;
  const bool all_are_large = cards.size() <= most_alike || std::ranges::none_of(cards, is_main);
  std::string large;
  std::string minor;
  for (const Card& card : cards) {
    if (all_are_large || is_main(card)) {
      large += large_card(card, views);
    } else {
      minor += minor_row(card);
    }
  }
  return fmt::format("<div class=\"headlines\">\n{}</div>\n", large) +
         (minor.empty() ? "" : fmt::format("<div class=\"card minor\">\n{}</div>\n", minor));
}

}  // namespace cudaprobe
