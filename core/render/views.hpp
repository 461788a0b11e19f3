// What showing a report needs to know of a probe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/by_probe.hpp"
#include "model/result_group.hpp"
#include "render/charts/plots.hpp"
#include "render/charts/roofline.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// Rows that are shown together. The advice about their subject follows the sections.
struct Topic {
  ResultGroup rows;
  std::vector<Section> sections;
  bool lists_metrics = true;  // false where the sections show the main ones of many
};

// One of the few figures that sum up a GPU.
struct Headline {
  std::string label;
  const Result* result;  // measured; or null, and then it is left out
  std::string detail;    // the part that may differ from run to run, such as the best block
};

// Each part is given the probe's results on one GPU.
struct ProbeView {
  Part<std::vector<Topic>(const Report&, const ResultGroup&, bool all)> tables;
  Part<std::vector<Headline>(const Report&, const ResultGroup&)> headlines;
  Part<void(const PlottedRun&, const ResultGroup&, std::vector<Chart>&)> plots;
  Part<void(const PlottedRun&, const ResultGroup&, Roofs&)> roofline;
};

struct Views {
  ByProbe<ProbeView> probes;
  // The whole of a report that has a checkup.
  Part<Document(const Report&, bool all)> checkup;
  // For a report that has a topology, what spans its GPUs.
  Part<Document(const Report&)> topology;
};

ProbeView view_of_unknown_probe();

// The sections, and then a row for each result if there are none or `all` asks for it.
Topic topic_with_detail(const ResultGroup& rows, std::vector<Section> sections, bool all);

// A row and a bar for each result.
std::vector<Topic> plain_tables(const Report& report, const ResultGroup& group, bool all);
void plain_plots(const PlottedRun& run, const ResultGroup& group, std::vector<Chart>& charts);

std::vector<Headline> headlines(const Report& report, std::optional<int64_t> device, const Views& views);

}  // namespace cudaprobe
