#pragma once

#include <string>

#include "model/report.hpp"
#include "render/parts/document.hpp"
#include "render/views.hpp"

namespace cudaprobe {

// Says where and when, so that a saved run cannot pass for a live one.
std::string describe_run(const Environment& environment);

// What the error was, in formats that are read far from stderr.
Section error_section(const Report& report);

// `summary` leaves out the probes' tables where a summary stands for them. `all` has every row and field.
enum class Extent { summary, tables, all };

// It has at most one verdict, and none only if there is nothing to judge.
Document lay_out(const Report& report, const Views& views, Extent extent);

// For a run that is shown with others: its verdict names it, and gives way to theirs. Returns the verdict's tone.
Tone name_verdict(Document& document, const std::string& name);

}  // namespace cudaprobe
