// Tables that suit any probe.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"
#include "model/result_group.hpp"
#include "render/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

Section device_section(const DeviceInfo& device, const Environment& environment, bool all);

// One row per result, with its method. `shows_peak` says for which the share of the peak means something.
Section detail_section(const ResultGroup& group, bool (*shows_peak)(const Result&) = nullptr);

// A row for each named step, with what it means.
Section explained_section(std::string title, const ResultGroup& group,
                          const std::map<std::string, std::string>& meanings);

// Every metric of every result. Nothing when there is none.
std::optional<Section> metrics_section(const ResultGroup& group);

// For a model without recorded runs.
std::optional<Note> no_reference_note(const DeviceInfo& device);

// The figures that have a recorded range, each marked normal or low. For a model without one, a note that says so.
Section expectation_section(const Report& report, const DeviceInfo& device);

Section summary_section(const DeviceInfo& device, const std::vector<Headline>& lines);

}  // namespace cudaprobe
