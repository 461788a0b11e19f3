#pragma once

#include "model/report.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// `all` shows every row and field instead of the short view.
Document lay_out(const Report& report, bool all);

}  // namespace cudaprobe
