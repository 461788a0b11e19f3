// The probes in list.def, and the parts of them that the shared layers are handed.
#pragma once

#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "probes/probe.hpp"
#include "render/views.hpp"

namespace cudaprobe {

#define CUDAPROBE_PROBE(name) Probe name##_probe();
#include "probes/list.def"
#undef CUDAPROBE_PROBE

const std::vector<Probe>& all_probes();
std::vector<std::string> probe_names();
// Null when there is none.
const Probe* find_probe(const std::string& name);

const Criteria& probe_criteria();
const Views& probe_views();

// Of every probe, for one GPU.
std::vector<Headline> gpu_headlines(const Report& report, std::optional<int64_t> device);

}  // namespace cudaprobe
