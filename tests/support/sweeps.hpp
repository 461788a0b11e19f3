// Sweeps of files, through the real binary.
#pragma once

#include <algorithm>

#include "model/text.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {

inline std::string example_kernel(const std::string& name) { return source_path("examples/kernels/" + name); }

// `flags` is split at spaces; `more` is not.
inline Finished sweep_file(const std::string& path, const std::string& flags, const Words& more = {},
                           const Variables& variables = {}) {
  Words arguments{"sweep", path, "--json"};
  if (!trim(flags).empty()) std::ranges::copy(split(trim(flags), " "), std::back_inserter(arguments));
  arguments.insert(arguments.end(), more.begin(), more.end());
  return run_cudaprobe(arguments, variables);
}

// "ok ok skipped"
inline std::string statuses_of(const Report& report) {
  Words statuses;
  for (const Result& result : report.results) statuses.emplace_back(name_of(result.status));
  return join(statuses, " ");
}

// Its message and advice; empty when there is none.
inline std::string finding_text(const Report& report, const std::string& code) {
  const auto found = std::ranges::find(report.findings, code, &Finding::code);
  return found == report.findings.end() ? "" : found->message + " " + found->advice.value_or("");
}

}  // namespace cudaprobe::test
