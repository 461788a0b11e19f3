// What showing a report needs to know of a probe.
#pragma once

#include <optional>
#include <vector>

#include "base/by_probe.hpp"
#include "judge/headline.hpp"
#include "judge/run_history.hpp"
#include "model/result_group.hpp"
#include "render/charts/plots.hpp"
#include "render/charts/roofline.hpp"
#include "render/parts/document.hpp"

namespace cudaprobe {

// Rows that are shown together. The advice about their subject follows the sections.
struct Topic {
  ResultGroup rows;
  std::vector<Section> sections;
  bool lists_metrics = true;  // false where the sections show the main ones of many
};

// Each part is given the probe's results on one GPU.
struct ProbeView {
  Part<std::vector<Topic>(const Report&, const ResultGroup&, bool all)> tables;
  Part<std::vector<Headline>(const Report&, const ResultGroup&)> headlines;
  Part<void(const PlottedRun&, const ResultGroup&, std::vector<Chart>&)> plots;
  Part<void(const PlottedRun&, const ResultGroup&, Roofs&)> roofline;
  // The verdict on a report of this probe alone. Without one, the verdict says whether the figures are normal.
  Part<std::optional<Note>(const Report&)> answer = nothing;
};

struct Views {
  ByProbe<ProbeView> probes;
  // The whole of a report that has a checkup.
  Part<Document(const Report&, const Views&, bool all)> checkup;
  // For a report that has a topology, what spans its GPUs.
  Part<Document(const Report&)> topology;
  // What judging finds among several GPUs, and among many runs of one.
  Part<Fleet(const std::vector<const Report*>&)> survey;
  Part<std::vector<RunHistory>(const std::vector<Report>&)> histories;
  // Whether every case that had to work did, and the worst figure that is normal for a result with an expectation.
  Part<bool(const Report&)> succeeded;
  Part<double(const Report&, const Result&)> normal_limit;
};

ProbeView view_of_unknown_probe();

// The sections, and then a row for each result if there are none or `all` asks for it.
Topic topic_with_detail(const ResultGroup& rows, std::vector<Section> sections, bool all,
                        bool (*shows_peak)(const Result&) = nullptr);

// A row and a bar for each result.
std::vector<Topic> plain_tables(const Report& report, const ResultGroup& group, bool all);
void plain_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts);

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device, const Views& views);

}  // namespace cudaprobe
