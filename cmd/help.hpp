#pragma once

#include <CLI/CLI.hpp>
#include <memory>

namespace cudaprobe {

// Help that fits 80 columns, and reads the same with every version of CLI11.
std::shared_ptr<CLI::FormatterBase> make_help_formatter();

}  // namespace cudaprobe
