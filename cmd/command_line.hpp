#pragma once

#include <CLI/CLI.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/command.hpp"

namespace cudaprobe {

// Fills in the invocation, or returns the help, version or generated text that was asked for. Throws a usage error.
std::optional<std::string> read_command_line(std::vector<std::string> arguments, Invocation& invocation);

// Whether JSON was asked for. It holds for a command line that does not parse, too.
bool asks_for_json(const std::vector<std::string>& arguments);

// Help that fits 80 columns, and reads the same with every version of CLI11.
std::shared_ptr<CLI::FormatterBase> make_help_formatter(const Invocation& invocation);

}  // namespace cudaprobe
