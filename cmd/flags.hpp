// Flags that several subcommands share, and helpers for declaring more.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "cmd/command.hpp"

namespace cudaprobe {

using FlagReader = std::function<void(const std::string&)>;

// An error that `read` throws gains the flag's name. Giving the flag twice is an error.
CLI::Option* add_value(CLI::App& command, const std::string& names, const std::string& placeholder,
                       const std::string& help, const FlagReader& read);

// May be repeated; `read` sees each value in turn.
CLI::Option* add_repeatable(CLI::App& command, const std::string& names, const std::string& placeholder,
                            const std::string& help, const FlagReader& read);

// May be repeated; `read` sees the values once, joined by commas.
CLI::Option* add_list(CLI::App& command, const std::string& names, const std::string& help, const FlagReader& read);

// A subcommand that runs `action` when it is chosen.
CLI::App& add_command(CLI::App& app, Invocation& invocation, const std::string& name, const std::string& summary,
                      std::function<void()> action);

// --json, -q and -v, which also work before the subcommand.
void add_global_flags(CLI::App& command, Invocation& invocation);
// Those, and --format, -o, --all and --exit-zero.
void add_output_flags(CLI::App& command, Invocation& invocation);
// -d and --timeout.
void add_gpu_flags(CLI::App& command, Invocation& invocation, const std::string& default_device);

}  // namespace cudaprobe
