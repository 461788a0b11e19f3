// Each probe's view of its results.
#pragma once

#include "model/report.hpp"
#include "render/document.hpp"

namespace cudaprobe {

Section device_section(const DeviceInfo& device, const Environment& environment, bool all);

Section init_cost_section(const ResultGroup& group, const Report& report);
std::vector<Section> memcpy_sections(const ResultGroup& group);
Section launch_section(const ResultGroup& group);
std::vector<Section> matmul_sections(const ResultGroup& group);
std::vector<Section> memory_sections(const ResultGroup& group, const Report& report, bool all);
Section sweep_section(const ResultGroup& group, bool all);
// One of pattern_groups.
Section pattern_section(const ResultGroup& pattern);
std::string pattern_title(const Result& result);
Section swept_file_section(const SweptFile& file);

// One row per result, with its method. It suits any probe.
Section detail_section(const ResultGroup& group);

Section summary_section(const Report& report, const DeviceInfo& device);

}  // namespace cudaprobe
