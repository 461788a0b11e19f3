// A comparison in words and tables.
#pragma once

#include <string>
#include <vector>

#include "model/comparison.hpp"
#include "render/document.hpp"

namespace cudaprobe {

// "now failing", or "slower, limit missed"
std::string verdict_words(const ComparedResult& row);

// The id, the verdict and the reason for it.
std::string describe_row(const ComparedResult& row);

// "Failed: 2 slower, 43 same"
std::string comparison_summary(const Comparison& comparison);

std::vector<Section> comparison_sections(const Comparison& comparison, bool with_unchanged);

}  // namespace cudaprobe
