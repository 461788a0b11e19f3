// Launches whose counters were recorded on an H100 and an H200.
#pragma once

#include "app/catalog.hpp"
#include "base/text.hpp"
#include "counters/counters.hpp"
#include "model/report_json.hpp"
#include "render/formats/formats.hpp"
#include "support/diagnoses.hpp"
#include "support/expectations.hpp"
#include "tune/explain/findings.hpp"
#include "tune/params.hpp"

namespace cudaprobe::test {

// A result's `device` is its position here.
inline const std::vector<DeviceInfo>& counted_gpus() {
  static const std::vector<DeviceInfo> devices = [] {
    std::vector<DeviceInfo> read;
    for (const char* file : {"tests/data/sweeps/sweep-explained.json", "examples/h100.json"}) {
      read.push_back(read_report_json(contents_of(source_path(file))).front().devices.front());
      read.back().index = std::ssize(read) - 1;
    }
    return read;
  }();
  return devices;
}

inline const Json& recorded_counters() {
  static const Json file = Json::parse(contents_of(source_path("tests/data/counters/launches.jsonc")), nullptr,
                                       /*allow_exceptions=*/true, /*ignore_comments=*/true);
  return file;
}

struct CountedLaunch {
  Result result;
  RawCounters raw;

  Result with_metrics() const {
    Result counted = result;
    add_counter_metrics(counted, raw, counted_gpus().at(static_cast<size_t>(result.device.value())));
    return counted;
  }
};

inline CountedLaunch counted_launch(const std::string& name, const std::optional<std::string>& against = std::nullopt) {
  const Json& launches = recorded_counters().at("launches");
  const auto found =
      std::find_if(launches.begin(), launches.end(), [&](const Json& one) { return one.at("name") == name; });
  if (found == launches.end()) throw std::invalid_argument("no counters of " + name);
  const Json& launch = *found;
  const SweepParams params{.block = Shape{launch.at("threads").get<int64_t>(), 1, 1}, .against = against};
  CountedLaunch counted{make_result("sweep", "k", to_params(params), units::microseconds)};
  Result& result = counted.result;
  result.device = launch.at("gpu") == "H200" ? 0 : 1;
  result.verified = true;
  result.sweep = SweepFacts{.spill_bytes = launch.at("spill_bytes").get<int64_t>(),
                            .grid = Shape{launch.at("blocks").get<int64_t>()},
                            .occupancy = launch.at("occupancy").get<double>(),
                            .occupancy_limiter = launch.at("limit").get<std::string>()};
  result.metrics[buffer_bytes_metric] = launch.at("buffer_bytes").get<double>();
  set_samples(result, {launch.at("microseconds").get<double>() / 1e6});
  const Json& names = recorded_counters().at("counters");
  for (size_t i = 0; i < names.size(); ++i) {
    if (const Json& value = launch.at("values")[i]; !value.is_null())
      counted.raw[names[i].get<std::string>()] = value.get<double>();
  }
  return counted;
}

// As `sweep --explain` concludes it.
inline Report explained(std::vector<Result> results, std::vector<DeviceInfo> devices = counted_gpus()) {
  Report report{.devices = std::move(devices), .results = std::move(results)};
  ResultGroup own = group_results(report.results).front();
  std::erase_if(own.results, [](const Result* row) { return sweep_params(*row).against.has_value(); });
  Result& in_full = report.results.at(choose_explained_rows(report, own, {}).in_full - report.results.data());
  if (!in_full.explain) in_full.explain.emplace();
  report.findings = probe_criteria().of("sweep").advice(report, group_results(report.results).front());
  return report;
}

inline Report explained(const std::string& name) { return explained({counted_launch(name).with_metrics()}); }

inline std::string shown_as(const Report& report, const std::string& format, bool all = false) {
  return format_named(format).render({report}, {probe_views(), all});
}

}  // namespace cudaprobe::test
