#include "cmd/gate_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cmd/flags.hpp"
#include "cmd/output.hpp"
#include "io/files.hpp"
#include "io/log.hpp"
#include "io/report_file.hpp"
#include "model/labels.hpp"
#include "render/comparison_sections.hpp"

namespace cudaprobe {
namespace {

constexpr const char* gate_group = "Judging";

Rules load_config(const std::string& file) {
  constexpr int64_t largest_config_bytes = 1 << 20;
  std::string bytes = read_file(file, largest_config_bytes);
  try {
    return read_rules(decode_text(std::move(bytes)));
  } catch (const Error& error) {
    throw error.about("cannot read " + file);
  }
}

}  // namespace

void add_rule_flags(CLI::App& command, Invocation& invocation) {
  GateFlags& flags = invocation.gate_flags;
  add_repeatable(command, "--tolerance", "[ID=]N%",
                 "The change to allow, in place of the defaults. ID may be the start of an id, or have * in it. "
                 "Repeatable",
                 [&flags](const std::string& text) { flags.rules.add_tolerances(text); })
      ->group(gate_group);
  add_repeatable(command, "--min", "ID=VALUE", "Fail below this value. Repeatable", [&flags](const std::string& text) {
    flags.rules.add_limit(Bound::min, text);
  })->group(gate_group);
  add_repeatable(command, "--max", "ID=VALUE", "Fail above this value. Repeatable", [&flags](const std::string& text) {
    flags.rules.add_limit(Bound::max, text);
  })->group(gate_group);
  add_value(command, "--config", "FILE", "Read tolerances and limits from a file, one a line",
            [&flags](const std::string& file) { flags.config_file = file; })
      ->group(gate_group);
}

void add_strict_flag(CLI::App& command, Invocation& invocation, const char* help) {
  command.add_flag("--strict", invocation.gate_flags.rules.strict, help)->group(gate_group);
}

void add_baseline_flag(CLI::App& command, Invocation& invocation) {
  add_value(command, "--baseline", "FILE", "Exit 1 if this run is worse than the saved one",
            [&invocation](const std::string& file) { invocation.gate_flags.baseline_file = file; })
      ->group(gate_group);
}

void add_gate_flags(CLI::App& command, Invocation& invocation) {
  add_baseline_flag(command, invocation);
  add_rule_flags(command, invocation);
  add_strict_flag(command, invocation);
}

Rules load_rules(const GateFlags& flags) {
  Rules rules = flags.config_file ? load_config(*flags.config_file) : Rules{};
  rules.override_with(flags.rules);
  return rules;
}

Report load_one_report(const std::string& file) {
  std::vector<Report> reports = load_reports(file);
  if (reports.size() > 1) {
    throw input_error(fmt::format("{} holds {} runs, and a comparison takes one on each side", file, reports.size()),
                      "To judge many runs together, use 'cudaprobe fleet'.");
  }
  // What spoilt a run also spoils a comparison with it.
  for (const Finding& finding : reports.front().findings) {
    if (finding.severity != Severity::info) log::warn(fmt::format("in {}: {}", file, finding.message));
  }
  return std::move(reports.front());
}

void protect_gate_files(Invocation& invocation) {
  const GateFlags& flags = invocation.gate_flags;
  if (flags.baseline_file) {
    protect_judged_files(invocation, {*flags.baseline_file});
  } else if (flags.config_file || !flags.rules.limits.empty()) {
    protect_judged_files(invocation, {});
  }
}

std::optional<Gate> load_gate(const GateFlags& flags) {
  Gate gate{.rules = load_rules(flags)};
  if (flags.baseline_file) {
    gate.baseline = load_one_report(*flags.baseline_file);
    return gate;
  }
  // Otherwise a job that forgot its baseline would look gated, and always pass.
  const Rules& rules = gate.rules;
  if (rules.tolerance || !rules.tolerances.empty() || rules.strict) {
    throw usage_error("a tolerance or --strict needs --baseline", "Without a baseline, only min and max apply.");
  }
  return rules.limits.empty() ? std::nullopt : std::optional(gate);
}

void deliver_comparison(Comparison comparison, Invocation& invocation) {
  for (const ComparedResult& row : comparison.rows) {
    if (row.verdict == Verdict::inconclusive && !row.gpu_shared)
      log::warn(describe_row(label_of(row.id, peer_of(row)), row));
  }
  for (const std::string& warning : comparison.warnings) log::warn(warning);
  // The other formats may be on their way to a file, and a job that did not pass should say why in its log.
  const bool has_unjudged = std::ranges::count(comparison.rows, Verdict::host_busy, &ComparedResult::verdict) > 0;
  if ((!comparison.passed || has_unjudged) && invocation.output.format != "table") {
    for (const std::string& fault : comparison.faults) log::note(fault);
    log::note(comparison_summary(comparison));
  }
  invocation.verdict_against = invocation.verdict_against || has_failed(comparison);
  invocation.report.comparison = std::move(comparison);
}

}  // namespace cudaprobe
