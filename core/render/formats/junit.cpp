#include "render/formats/writers.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "judge/run_history.hpp"
#include "render/comparison_sections.hpp"
#include "render/fleet_sections.hpp"
#include "render/parts/markup.hpp"

namespace cudaprobe {
namespace {

enum class Outcome { passed, failure, error, skipped };
// Also the names of JUnit's elements.
constexpr std::array<std::string_view, 4> enum_names(Outcome /*tag*/) { return {"", "failure", "error", "skipped"}; }

struct TestCase {
  std::string group;
  std::string name;
  Outcome outcome;
  std::string type;
  std::string message;
};

std::string gpu_group(std::optional<int64_t> device) {
  return device ? fmt::format("cudaprobe.gpu{}", *device) : "cudaprobe";
}

TestCase verdict_case(const ComparedResult& row) {
  const bool undecided = is_undecided(row) || !row.current;
  std::string message = describe_row(with_peer(row.id, peer_of(row)), row);
  if (!row.reason && row.current) message += fmt::format(": {} {}", format_number(*row.current), row.unit);
  if (!row.reason && row.change && row.tolerance) {
    message += fmt::format(" ({}), within {}", format_change(*row.change), format_tolerance(*row.tolerance));
  }
  const Outcome outcome = row.gpu_shared ? Outcome::error
                          : !row.passed  ? Outcome::failure
                          : undecided    ? Outcome::skipped
                                         : Outcome::passed;
  return {gpu_group(row.device ? row.device : row.baseline_device), with_peer(row.id, peer_of(row)), outcome,
          verdict_words(row), message};
}

TestCase result_case(const Result& result) {
  const Outcome outcome = is_failure(result.status)     ? Outcome::failure
                          : result.status == Status::ok ? Outcome::passed
                                                        : Outcome::skipped;
  std::string message = result.reason.value_or(format_value(result));
  for (const auto& [name, value] : result.metrics) message += fmt::format(", {} {}", name, format_number(value));
  return {gpu_group(result.device), with_peer(result.id, result.peer), outcome, std::string(name_of(result.status)),
          message};
}

void add_fleet_cases(const Fleet& fleet, std::vector<TestCase>& cases) {
  const std::string group = "cudaprobe.fleet";
  cases.push_back({group, "fleet", fleet.passed ? Outcome::passed : Outcome::failure, "fleet", fleet_summary(fleet)});
  for (const FleetGroup& model : fleet.groups) {
    if (!model.judged) cases.push_back({group, model.model, Outcome::skipped, "", model.reason.value_or("")});
  }
  for (const Outlier& figure : fleet.host_busy) {
    cases.push_back({group,
                     describe_origin(figure.origin.value_or(Origin{})) + " " + with_peer(figure.id, peer_of(figure)),
                     Outcome::skipped, "", "host busy: " + figure.cause.value_or("")});
  }
  for (const auto& [code, origin, message, outlier] : list_problems(fleet)) {
    cases.push_back(
        {group,
         trim(describe_origin(origin) + " " + (outlier == nullptr ? code : with_peer(outlier->id, peer_of(*outlier)))),
         Outcome::failure, code, origin.uuid ? *origin.uuid + ": " + message : message});
  }
}

// A check that failed is a finding.
void add_passed_checks(const Checkup& checkup, std::vector<TestCase>& cases) {
  for (const GpuCheckup& gpu : checkup.checkups) {
    for (const ComputeCheck& check : gpu.checks) {
      if (is_failure(check.status)) continue;
      cases.push_back({gpu_group(gpu.device), check.name,
                       check.status == Status::ok ? Outcome::passed : Outcome::skipped, "",
                       check.reason.value_or("ok")});
    }
  }
}

std::vector<TestCase> test_cases(const Report& report) {
  std::vector<TestCase> cases;
  if (report.comparison) {
    const auto& rows = report.comparison->rows;
    std::transform(rows.begin(), rows.end(), std::back_inserter(cases), verdict_case);
    const Outcome outcome = report.comparison->strict ? Outcome::failure : Outcome::skipped;
    for (const std::string& warning : report.comparison->warnings)
      cases.push_back({"cudaprobe", "doubt", outcome, "doubt", warning});
    // A live run's own findings and error follow.
    for (const std::string& fault : report.comparison->faults) {
      if (report.results.empty()) cases.push_back({"cudaprobe", "fault", Outcome::failure, "fault", fault});
    }
  } else {
    std::transform(report.results.begin(), report.results.end(), std::back_inserter(cases), result_case);
  }
  if (report.checkup) add_passed_checks(*report.checkup, cases);
  if (report.fleet) add_fleet_cases(*report.fleet, cases);
  for (const Finding& finding : report.findings) {
    if (finding.code == finding_code::drift)
      cases.push_back({gpu_group(finding.device), finding.code, Outcome::skipped, "", finding.message});
    if (finding.severity != Severity::error) continue;
    cases.push_back({gpu_group(finding.device), finding.code, Outcome::failure, finding.code, finding.message});
  }
  if (report.error) cases.push_back({"cudaprobe", "run", Outcome::error, report.error->code, report.error->message});
  return cases;
}

std::string count_attributes(const std::vector<TestCase>& cases) {
  const auto count = [&](Outcome outcome) {
    return std::count_if(cases.begin(), cases.end(), [&](const TestCase& one) { return one.outcome == outcome; });
  };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", cases.size(), count(Outcome::failure),
                     count(Outcome::error), count(Outcome::skipped));
}

std::string case_element(const TestCase& test) {
  const std::string type =
      test.outcome == Outcome::skipped ? "" : fmt::format(R"( type="{}")", escape_markup(test.type));
  // Some viewers show the attribute and others the text.
  const std::string inside =
      test.outcome == Outcome::passed
          ? ""
          : fmt::format(R"(<{0}{1} message="{2}">{2}</{0}>)", name_of(test.outcome), type, escape_markup(test.message));
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"0\">{}</testcase>\n", test.group,
                     escape_markup(test.name), inside);
}

// The schema requires a time without a zone, and a host.
std::string run_attributes(const Environment& environment) {
  const auto seconds = static_cast<std::time_t>(std::max(0.0, unix_seconds(environment.time.value_or("")).value_or(0)));
  const std::string host = trim(environment.hostname.value_or(""));
  return fmt::format(R"(name="{}" timestamp="{:%Y-%m-%dT%H:%M:%S}" hostname="{}" time="0")",
                     escape_markup(trim("cudaprobe " + environment.command.value_or(""))), fmt::gmtime(seconds),
                     host.empty() ? "localhost" : escape_markup(host));
}

std::string suite_element(const Report& report, size_t id) {
  const std::vector<TestCase> cases = test_cases(report);
  std::string elements;
  // The schema gives a test no output of its own.
  std::string figures;
  for (const TestCase& test : cases) {
    elements += case_element(test);
    if (test.outcome == Outcome::passed)
      figures += escape_markup(fmt::format("{} {}: {}", test.group, test.name, test.message)) + "\n";
  }
  return fmt::format(R"(  <testsuite package="cudaprobe" id="{}" {} {}>
    <properties/>
{}    <system-out>{}</system-out>
    <system-err/>
  </testsuite>
)",
                     id, run_attributes(report.environment), count_attributes(cases), elements, figures);
}

}  // namespace

std::string render_junit(const std::vector<Report>& reports) {
  std::string suites;
  for (size_t i = 0; i < reports.size(); ++i) suites += suite_element(reports[i], i);
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{}</testsuites>\n", suites);
}

}  // namespace cudaprobe
