#include "probes/registry.hpp"

#include "judge/history.hpp"
#include "judge/outliers.hpp"
#include "probes/doctor/stress.hpp"
#include "probes/doctor/stress_view.hpp"
#include "probes/doctor/view.hpp"
#include "probes/links/view.hpp"

namespace cudaprobe {
namespace {

template <class Parts>
ByProbe<Parts> by_probe(Parts Probe::*parts, Parts unknown, Parts of_stress) {
  ByProbe<Parts> all{std::move(unknown), {{stress_probe, std::move(of_stress)}}};
  for (const Probe& probe : all_probes()) all.known.emplace(probe.name, probe.*parts);
  return all;
}

Fleet survey_gpus(const std::vector<const Report*>& reports) {
  FleetInput input{std::ssize(reports)};
  for (const Report* report : reports)
    std::ranges::move(digest_report(*report, report->file, probe_criteria(), gpu_headlines),
                      std::back_inserter(input.digests));
  return survey_fleet(input, {}, std::nullopt);
}

std::vector<RunHistory> trace_gpus(const std::vector<Report>& reports) {
  return trace_histories(reports, probe_criteria(), gpu_headlines);
}

}  // namespace

const std::vector<Probe>& all_probes() {
  static const std::vector<Probe> probes{
#define CUDAPROBE_PROBE(name) name##_probe(),
#include "probes/list.def"
#undef CUDAPROBE_PROBE
  };
  return probes;
}

std::vector<std::string> probe_names() {
  std::vector<std::string> names;
  for (const Probe& probe : all_probes()) names.push_back(probe.name);
  return names;
}

const Probe* find_probe(const std::string& name) {
  for (const Probe& probe : all_probes()) {
    if (probe.name == name) return &probe;
  }
  return nullptr;
}

const Criteria& probe_criteria() {
  static const Criteria criteria = by_probe(&Probe::criteria, criteria_of_unknown_probe(), stress_criteria());
  return criteria;
}

const Views& probe_views() {
  static const Views views{by_probe(&Probe::view, view_of_unknown_probe(), stress_view()), doctor_sections,
                           links_sections, survey_gpus, trace_gpus};
  return views;
}

std::vector<Headline> gpu_headlines(const Report& report, std::optional<int64_t> device) {
  return headlines(report, device, probe_views());
}

}  // namespace cudaprobe
