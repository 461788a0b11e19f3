#include "support/edits.hpp"

#include "model/report_json.hpp"

namespace cudaprobe::test {

Result& result_to_edit(Report& report, const std::string& id) {
  return report.results.at(&result_with_id(report, id) - report.results.data());
}

Report with_time_scaled(Report report, const std::string& id, double factor) {
  Result& result = result_to_edit(report, id);
  std::vector<double> seconds = result.seconds;
  for (double& sample : seconds) sample *= factor;
  set_samples(result, seconds);
  return report;
}

Report with_status(Report report, const std::string& id, Status status) {
  set_failure(result_to_edit(report, id), status, "the test says so");
  return report;
}

Report without_result(Report report, const std::string& id) {
  std::erase_if(report.results, [&](const Result& result) { return result.id == id; });
  return report;
}

Report on_node(Report report, int number) {
  report.environment.hostname = "node" + std::to_string(number);
  report.devices.at(0).uuid = "GPU-" + std::to_string(number);
  return report;
}

Report with_hostile_names(Report report) {
  const std::string name = hostile_name;
  report.environment.hostname = report.environment.driver_version = report.environment.command = name;
  report.devices.at(0).name = report.devices.at(0).uuid = name;
  for (Result& result : report.results) {
    if (result.probe == "sweep" || result.name == "naive" || result.name == "d2d") result.name = name;
    if (find_param<std::string>(result.params, "memory") == "managed") result.params["memory"] = name;
  }
  Result foreign = make_result(name, name, {{name, name}, {"host", name}}, name);
  foreign.device = 0;
  foreign.value = 1;
  report.results.push_back(foreign);
  set_failure(result_to_edit(report, enqueue_id), Status::crashed, name);
  report.findings.push_back({name, Severity::error, name, name + ";", 0, name});
  report.error = {name, name, name};
  return report;
}

std::string save_report(const Scratch& scratch, const std::string& name, const Report& report) {
  return scratch.write(name, write_report_json({report}));
}

}  // namespace cudaprobe::test
