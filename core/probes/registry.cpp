#include "probes/registry.hpp"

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
                           links_sections};
  return views;
}

}  // namespace cudaprobe
