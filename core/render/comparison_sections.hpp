// A comparison in words and tables.
#pragma once

#include <string>
#include <vector>

#include "model/comparison.hpp"
#include "render/parts/document.hpp"

namespace cudaprobe {

// "now failing", or "slower, limit missed"
std::string verdict_words(const ComparedResult& row);

// The name, the verdict and the reason for it.
std::string describe_row(const std::string& name, const ComparedResult& row);

// "Failed: 2 slower, 43 same"
std::string comparison_summary(const Comparison& comparison);

// For `compare`, which has nothing else to show, and so opens with what changed.
std::vector<Section> saved_comparison_sections(const Comparison& comparison, bool all);

// To follow a gated run's own figures and warnings.
std::vector<Section> live_comparison_sections(const Comparison& comparison, bool all);

}  // namespace cudaprobe
