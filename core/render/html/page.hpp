#pragma once

#include <string>
#include <vector>

#include "model/report.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// One page with no scripts that fetches nothing: any history and verdict, the headline figures, the findings, the
// plots, and then the tables. `all` gives those every row and field.
std::string render_html(const std::vector<Report>& reports, const Views& views, bool all);

}  // namespace cudaprobe
