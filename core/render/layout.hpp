#pragma once

#include "model/report.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// Says where and when, so that a saved run cannot pass for a live one.
std::string describe_run(const Environment& environment);

// `all` shows every row and field instead of the short view.
Document lay_out(const Report& report, bool all);

}  // namespace cudaprobe
