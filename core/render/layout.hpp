#pragma once

#include <string>

#include "model/report.hpp"
#include "render/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// Says where and when, so that a saved run cannot pass for a live one.
std::string describe_run(const Environment& environment);

// For a report that has an error, in formats that are read far from stderr.
Section error_section(const Report& report);

// `all` shows every row and field instead of the short view.
Document lay_out(const Report& report, const Views& views, bool all);

}  // namespace cudaprobe
