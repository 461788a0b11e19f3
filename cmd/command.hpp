// What main and the subcommands share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/gate.hpp"
#include "model/report.hpp"
#include "run/selection.hpp"

namespace CLI {
class App;
}

namespace cudaprobe {

struct OutputFlags {
  std::string format = "table";
  std::vector<std::string> files;
  bool all = false;
  bool exit_zero = false;
  // Set by a command that gives a verdict: the files that it judges by, which no output may replace.
  std::optional<std::vector<std::string>> judged_files;
};

struct RunFlags {
  std::optional<DeviceSelection> devices;
  std::optional<double> timeout_seconds;
  std::map<std::string, std::string> worker_variables;
};

struct GateFlags {
  std::optional<std::string> baseline_file;
  std::optional<std::string> config_file;
  Rules rules;
};

// One run of the program: the shared flags going in, and what to print coming out.
struct Invocation {
  OutputFlags output;
  RunFlags run;
  GateFlags gate_flags;
  std::vector<std::string> program;  // the words after `--`, for a command that runs one
  // By command, the options that --help is cut down to. `help COMMAND` lists them all.
  std::map<std::string, std::vector<std::string>> everyday_options;

  // What those flags ask of a probe's results, loaded before the probe starts.
  std::optional<Gate> gate;
  // Set by the subcommand that the command line names, and called once all of it has been read.
  std::function<void()> action;

  Report report;
  std::optional<ErrorCategory> error_category;  // of the report's error

  // Saved reports to print in place of `report`. Their failures are history, and do not fail this run.
  std::vector<Report> saved;
  // A regression, a missed limit, a failed health check or an outlier.
  bool verdict_against = false;
};

// Each adds its subcommands.
void add_devices_command(CLI::App& app, Invocation& invocation);
void add_doctor_command(CLI::App& app, Invocation& invocation);
void add_probe_commands(CLI::App& app, Invocation& invocation);
void add_profile_command(CLI::App& app, Invocation& invocation);
void add_capture_command(CLI::App& app, Invocation& invocation);
void add_report_command(CLI::App& app, Invocation& invocation);
void add_compare_command(CLI::App& app, Invocation& invocation);
void add_fleet_command(CLI::App& app, Invocation& invocation);

}  // namespace cudaprobe
