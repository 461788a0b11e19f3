// The parts that a page is put together from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/run_history.hpp"
#include "model/comparison.hpp"
#include "model/fleet.hpp"
#include "render/charts/chart.hpp"
#include "render/parts/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// The changes that come nearest to their tolerances, or go furthest past them. Nothing for fewer than two.
std::optional<Chart> plot_changes(const Comparison& comparison);

// One for each figure that changed, or for each that did not, against the runs' labels or else their times.
std::vector<Chart> plot_history(const RunHistory& history, bool changed);

// A row for each node and a column for each of its GPUs. Nothing when no GPU could be set beside others.
std::optional<Chart> plot_nodes(const Fleet& fleet);

// One for each headline figure of each model.
std::vector<Chart> plot_distributions(const Fleet& fleet);

// A card for each headline, with every run's figure in it. Of many, only the main and the low ones are large.
std::string headline_cards(const std::vector<PlottedRun>& runs, const Views& views);

// Each probe's charts, with the runs overlaid, and a roofline for each GPU model that has the figures for one.
std::vector<Chart> plot_results(const std::vector<PlottedRun>& runs, const Views& views);

// The account as one bar, and the timelines.
std::string profile_figures(const Profile& profile);

// A bar that is filled to `share`.
std::string html_meter(double share);
std::string html_notes(const std::vector<Note>& notes);
std::string html_section(const Section& section, const std::string& more_html = "");

}  // namespace cudaprobe
