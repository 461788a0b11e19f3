// Every finding of `doctor`, and its verdict.
#pragma once

#include "model/report.hpp"

namespace cudaprobe {

// Adds the findings of every stage that ran, gravest first. Requires report.checkup. Call it once per run.
void judge_checkup(Report& report);

// `cause` in the form that doctor lists.
Finding finding_from(const ErrorInfo& cause);

int64_t count_findings(const Report& report, Severity severity);

}  // namespace cudaprobe
