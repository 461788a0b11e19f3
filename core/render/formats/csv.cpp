#include "render/formats/writers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "judge/health_verdict.hpp"
#include "render/fleet_sections.hpp"

namespace cudaprobe {
namespace {

std::string csv_field(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_array()) return format_shape(from_json<Shape>(value));
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (!value.is_string()) return compact_json(value);
  std::string text = printable(value.get<std::string>());
  // A spreadsheet would run these as formulas.
  const std::string start = trim(text).substr(0, 1);
  if (start.find_first_of("=+-@") == 0) text.insert(0, "'");
  return text.find_first_of(",\";") == std::string::npos ? text : '"' + replace_all(text, "\"", "\"\"") + '"';
}

Json result_record(const Report& report, const Result& result) {
  const DeviceInfo* const device = find_device(report, result.device);
  const SweepFacts sweep = result.sweep.value_or(SweepFacts{});
  std::vector<std::string> params;
  for (const auto& [key, value] : result.params) params.push_back(key + "=" + format_param(value));
  Json record{{"id", result.id},
              {"probe", result.probe},
              {"name", result.name},
              {"params", join(params, " ")},
              {"host", to_json(report.environment.hostname)},
              {"device", to_json(result.device)},
              {"gpu", device == nullptr ? Json() : to_json(device->name)},
              {"uuid", device == nullptr ? Json() : to_json(device->uuid)},
              {"status", to_json(result.status)},
              {"verified", to_json(result.verified)},
              {"value", to_json(result.value)},
              {"unit", result.unit},
              {"noise", to_json(result.noise)},
              {"share_of_peak", to_json(result.share_of_peak)},
              {"median_seconds", to_json(median_seconds(result))},
              {"latency_seconds", to_json(result.latency_seconds)},
              {"samples", result.seconds.size()},
              {"stop", to_json(result.method.stop)},
              {"cache", to_json(result.method.cache)},
              {"registers", to_json(sweep.registers)},
              {"occupancy", to_json(sweep.occupancy)},
              {"rank", to_json(sweep.rank)},
              {"reason", to_json(result.reason)}};
  if (report.environment.label) record["label"] = *report.environment.label;
  if (result.peer) record["peer"] = *result.peer;
  if (result.expectation) record.update(to_json(*result.expectation));
  for (const auto& [name, value] : result.metrics) record["metrics." + name] = value;
  return record;
}

// A row among the results, so that a sheet of many runs can be filtered by it.
Json health_record(const Report& report, const GpuCheckup& gpu) {
  Result row = make_result("doctor", "health", {}, "");
  row.device = gpu.device;
  std::vector<std::string> faults;
  for (const Finding* fault : faults_of(report, gpu)) faults.push_back(fault->code + ": " + fault->message);
  const std::optional<bool> healthy = is_healthy(report, gpu);
  row.status = !healthy ? Status::skipped : *healthy ? Status::ok : Status::failed;
  if (!faults.empty()) row.reason = join(faults, " ");
  Json record = result_record(report, row);
  if (!gpu.health) return record;
  const Json readings = to_json(*gpu.health);
  for (const auto& reading : readings.items()) {
    if (reading.key() != "processes" && reading.key() != "mig_instances")
      record["health." + reading.key()] = reading.value();
  }
  return record;
}

Json device_record(const Report& report, const DeviceInfo& device) {
  Json record{{"host", to_json(report.environment.hostname)},
              {"driver_version", to_json(report.environment.driver_version)}};
  record.update(to_json(device));
  record.erase("peaks");
  record.update(to_json(device.peaks));
  if (device.peer_access) record["peer_access"] = replace_all(format_shape(*device.peer_access), "x", " ");
  return record;
}

Json problem_record(const FleetProblem& problem) {
  const Outlier* const outlier = problem.outlier;
  const auto figure = [&](double Outlier::*member) { return outlier == nullptr ? Json() : Json(outlier->*member); };
  Json record{{"problem", problem.code}};
  record.update(to_json(problem.origin));
  record.update({{"id", outlier == nullptr ? "" : outlier->id},
                 {"value", figure(&Outlier::value)},
                 {"unit", outlier == nullptr ? "" : outlier->unit},
                 {"median", figure(&Outlier::median)},
                 {"change", figure(&Outlier::change)},
                 {"tolerance", figure(&Outlier::tolerance)},
                 {"message", problem.message}});
  if (outlier != nullptr && outlier->pair) record.update(to_json(*outlier->pair));
  return record;
}

// The model's columns, and then any that only some records have.
std::string csv_table(Json model, const std::vector<Json>& records) {
  for (const Json& record : records) model.update(record);
  std::vector<std::string> fields;
  for (const auto& column : model.items()) fields.push_back(csv_field(column.key()));
  std::string text = join(fields, ",") + "\n";
  for (const Json& record : records) {
    fields.clear();
    for (const auto& column : model.items()) fields.push_back(csv_field(record.value(column.key(), Json())));
    text += join(fields, ",") + "\n";
  }
  return text;
}

std::string comparison_csv(const std::vector<Report>& reports) {
  std::vector<Json> records;
  for (const Report& report : reports) {
    if (!report.comparison) continue;
    for (const ComparedResult& row : report.comparison->rows) records.push_back(to_json(row));
  }
  return csv_table(to_json(ComparedResult{}), records);
}

std::string fleet_csv(const std::vector<Report>& reports) {
  std::vector<Json> records;
  for (const Report& report : reports) {
    if (!report.fleet) continue;
    for (const FleetProblem& problem : list_problems(*report.fleet)) records.push_back(problem_record(problem));
    for (const Outlier& figure : report.fleet->host_busy)
      records.push_back(problem_record(problem_of("host_busy", figure)));
  }
  return csv_table(problem_record({}), records);
}

}  // namespace

std::string render_csv(const std::vector<Report>& reports) {
  std::vector<Json> results;
  std::vector<Json> others;
  for (const Report& report : reports) {
    for (const Result& result : report.results) results.push_back(result_record(report, result));
    if (!report.checkup) continue;
    for (const GpuCheckup& gpu : report.checkup->checkups) results.push_back(health_record(report, gpu));
  }
  const auto any_has = [&](auto Report::*part) {
    return std::any_of(reports.begin(), reports.end(), [&](const Report& one) { return (one.*part).has_value(); });
  };
  if (results.empty() && any_has(&Report::comparison)) return comparison_csv(reports);
  if (results.empty() && any_has(&Report::fleet)) return fleet_csv(reports);
  if (const auto& catalogue = reports.front().catalogue; catalogue && reports.size() == 1) {
    for (const KernelDescription& kernel : catalogue->kernels) others.push_back(to_json(kernel));
  } else if (results.empty()) {
    for (const Report& report : reports) {
      if (report.program) {
        for (const ProgramKernel& kernel : report.program->kernels) others.push_back(to_json(kernel));
        continue;
      }
      for (const DeviceInfo& device : report.devices) others.push_back(device_record(report, device));
    }
  }
  return others.empty() ? csv_table(result_record({}, {}), results) : csv_table(others.front(), others);
}

}  // namespace cudaprobe
