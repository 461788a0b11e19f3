#pragma once

#include "model/report.hpp"
#include "render/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

ProbeView links_view();

// The topology, the copies with the host and a matrix for each variant. Requires a report with a topology.
Document links_sections(const Report& report);

// Each GPU's place in the machine.
Section topology_section(const Report& report);

// Whether these are the first of the report's results from `links`, which stand for the whole machine.
bool leads_links(const Report& report, const ResultGroup& group);

}  // namespace cudaprobe
