// A sweep's tables and plots.
#pragma once

#include <vector>

#include "model/result_group.hpp"
#include "render/charts/plots.hpp"
#include "render/charts/roofline.hpp"
#include "render/views.hpp"

namespace cudaprobe {

ProbeView sweep_view();

// The row that the report advises, of one kernel at one size. Null for a reference, and for rows left unranked.
const Result* advised_row(const Report& report, const ResultGroup& sweep);

std::optional<Note> sweep_answer(const Report& report);

// A sweep's charts, and its place on the roofline.
void sweep_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts);
void sweep_roofs(const PlottedRun& run, const ResultGroup& group, Roofs& roofs);

}  // namespace cudaprobe
