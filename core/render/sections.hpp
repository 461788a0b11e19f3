// Tables that suit any probe.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "judge/run_history.hpp"
#include "model/program.hpp"
#include "model/report.hpp"
#include "model/result_group.hpp"
#include "render/parts/document.hpp"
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

// "normal" or "low"
Cell normality_cell(const Expectation& expected);

// "633 or more". Nothing for a result without a reference.
std::optional<std::string> normal_range(const Report& report, const Result& result, const Views& views);

// The figures that have a reference, each marked normal or low. For a model without one, a note that says so. `all`
// adds the recorded runs.
Section expectation_section(const Report& report, const DeviceInfo& device, const Views& views, bool all);

// What labels stand for in --tolerance, --min and --max.
Section ids_section(const std::vector<std::string>& ids);

Section summary_section(const DeviceInfo& device, const std::vector<Headline>& lines);

// Many runs of one GPU.
struct HistorySections {
  Section verdict;
  Section figures;  // those that changed, or all if none did
  Section steady;   // the others, if there are any
};
// The verdict of one among several says whose it is.
HistorySections history_sections(const RunHistory& history, bool is_one_of_several, bool all);

// The reports that no history stands for, and the last run of each.
std::vector<const Report*> reports_beside(const std::vector<RunHistory>& histories, const std::vector<Report>& reports);

// By their share of the GPU's time.
Section kernel_list_section(const ProgramRun& program, bool all);

// One line for each kernel that was to be swept. Nothing if none was.
std::optional<Section> gains_section(const ProgramRun& program);

// What the program's sweeps gain, or else which kernel takes its time. Nothing if it has no kernel.
std::optional<Note> program_verdict(const ProgramRun& program, const std::vector<Finding>& findings);

// A row for each GPU in the reports, marked where `survey`, which is of those reports, found it slow.
Section overview_section(const std::vector<const Report*>& reports, const Fleet& survey, const Views& views);

}  // namespace cudaprobe
