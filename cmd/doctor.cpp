#include <fmt/format.h>

#include "cmd/flags.hpp"
#include "model/parse.hpp"
#include "probes/doctor/doctor.hpp"

namespace cudaprobe {
namespace {

struct DoctorFlags {
  DoctorOptions options;
  bool strict = false;
};

double parse_stress_seconds(const std::string& text) {
  constexpr double longest_seconds = 24 * 3600;
  const double seconds = parse_seconds(text);
  if (seconds < 1 || seconds > longest_seconds) throw usage_error(fmt::format("'{}' is not between 1s and 24h", text));
  return seconds;
}

void run_doctor_command(const DoctorFlags& flags, Invocation& invocation) {
  const Report& report = invocation.report;
  Supervisor supervisor(invocation.report, invocation.run.timeout_seconds);
  run_doctor(supervisor, invocation.run.devices.value_or(DeviceSelection("all")), flags.options);
  invocation.verdict_against =
      count_findings(report, Severity::error) > 0 || (flags.strict && count_findings(report, Severity::warning) > 0);
  if (invocation.verdict_against) return;
  // A test that could not run must not pass for one that did.
  for (const GpuCheckup& gpu : report.checkup->checkups) {
    for (const ComputeCheck& check : gpu.checks) {
      if (check.status == Status::ok) continue;
      throw Error(error_code::measurement_failed,
                  fmt::format("the {} test could not run: {}", check.name, check.reason.value_or("")));
    }
  }
}

}  // namespace

void add_doctor_command(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<DoctorFlags>();
  CLI::App& command = add_command(app, invocation, "doctor", "Why CUDA does not work here, or why it is slow",
                                  [flags, &invocation] { run_doctor_command(*flags, invocation); });
  add_value(command, "--memory-test", "SIZE",
            "Device memory to test: a size, a share of what is free such as 50%, or all (default up to 2 GiB)",
            [flags](const std::string& text) { flags->options.memory_test = parse_memory_test_size(text); });
  add_value(command, "--stress", "TIME", "Also keep a verified matmul running on each GPU in turn, such as for 60s",
            [flags](const std::string& text) { flags->options.stress_seconds = parse_stress_seconds(text); });
  command.add_flag("--strict", flags->strict, "Exit 1 on a warning too");
  add_gpu_flags(command, invocation, "all");
  add_output_flags(command, invocation);
}

}  // namespace cudaprobe
