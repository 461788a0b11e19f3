#include "app/catalog.hpp"

#include "doctor/stress.hpp"
#include "doctor/view.hpp"
#include "judge/conclusions.hpp"
#include "judge/fleet.hpp"
#include "judge/history.hpp"
#include "probes/links/view.hpp"
#include "profile/profile.hpp"
#include "render/profile_sections.hpp"

namespace cudaprobe {
namespace {

Fleet survey_gpus(const std::vector<const Report*>& reports) {
  FleetInput input{.reports = std::ssize(reports), .is_one_job = false};
  for (const Report* report : reports)
    std::ranges::move(digest_report(*report, report->file, probe_criteria(), gpu_headlines),
                      std::back_inserter(input.digests));
  return survey_fleet(input, {}, std::nullopt);
}

std::vector<RunHistory> trace_gpus(const std::vector<Report>& reports) {
  return trace_histories(reports, probe_criteria(), gpu_headlines);
}

}  // namespace

const Criteria& probe_criteria() {
  static const Criteria criteria = [] {
    Criteria all = criteria_with_stress();
    all.known.emplace(profile_probe, profile_criteria());
    return all;
  }();
  return criteria;
}

const Views& probe_views() {
  static const Views views{
      by_probe(&Probe::view, view_of_unknown_probe(), {{stress_probe, stress_view()}, {profile_probe, profile_view()}}),
      doctor_sections,
      links_sections,
      survey_gpus,
      trace_gpus,
      [](const Report& report) { return measurements_succeeded(report, probe_criteria()); },
      [](const Report& report, const Result& result) { return normal_limit(report, result, probe_criteria()); }};
  return views;
}

std::vector<Headline> gpu_headlines(const Report& report, std::optional<int64_t> device) {
  return headlines(report, device, probe_views());
}

}  // namespace cudaprobe
