#include "cmd/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cmd/flags.hpp"
#include "cmd/generate.hpp"
#include "cmd/help.hpp"
#include "cmd/probes.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

using Arguments = std::vector<std::string>;

Arguments::iterator find_subcommand(Arguments& arguments) {
  return std::find_if(arguments.begin(), arguments.end(),
                      [](const std::string& word) { return !word.starts_with('-'); });
}

// `bench memcpy ARGS` is `memcpy ARGS`. With several probes, or none, `bench` stays a command of its own.
void unwrap_single_probe(Arguments& arguments) {
  const auto bench = find_subcommand(arguments);
  if (bench == arguments.end() || *bench != "bench") return;
  const auto is_probe = [](const std::string& word) { return find_probe_command(word) != nullptr; };
  const auto probe = std::find_if(bench + 1, arguments.end(), is_probe);
  if (probe == arguments.end()) return;
  // After `sweep`, "matmul" is the kernel's name.
  const auto is_another = [&](const std::string& word) {
    return is_probe(word) && (*probe != "sweep" || word != "matmul");
  };
  if (std::any_of(probe + 1, arguments.end(), is_another)) return;
  *bench = *probe;
  arguments.erase(probe);
}

void check_subcommand(CLI::App& app, Arguments& arguments) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto word = find_subcommand(arguments);
  if (word == arguments.end() || std::find(names.begin(), names.end(), *word) != names.end()) return;
  const bool follows_flag = std::find_first_of(word, arguments.end(), names.begin(), names.end()) != arguments.end();
  if (follows_flag && word != arguments.begin()) {
    throw usage_error(fmt::format("{} must come after the command", *(word - 1)));
  }
  throw usage_error(fmt::format("'{}' is not a command", *word), fmt::format("Choose {}.", join_words(names, "or")));
}

}  // namespace

std::optional<std::string> read_command_line(Arguments arguments, Invocation& invocation) {
  CLI::App app("The truth about an NVIDIA GPU, in seconds.", "cudaprobe");
  app.formatter(make_help_formatter());
  app.set_version_flag("--version", "cudaprobe " + tool_version(), "Print the version and exit");
  add_global_flags(app, invocation);
  add_devices_command(app, invocation);
  add_doctor_command(app, invocation);
  add_probe_commands(app, invocation);
  add_report_command(app, invocation);
  add_compare_command(app, invocation);
  add_fleet_command(app, invocation);
  std::optional<std::string> generated;
  add_generate_command(app, invocation, generated);
  app.require_subcommand(0, 1);

  unwrap_single_probe(arguments);
  check_subcommand(app, arguments);
  const auto subcommand = find_subcommand(arguments);
  const std::string help_advice =
      fmt::format("See 'cudaprobe {}--help'.", subcommand == arguments.end() ? "" : *subcommand + " ");
  if (std::find(arguments.begin(), arguments.end(), "--version") != arguments.end()) return app.version() + "\n";
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    throw usage_error(error.what(), help_advice);
  }
  if (generated) return generated;
  if (!invocation.action) throw usage_error("no command was given", "Try 'cudaprobe bench'. " + help_advice);
  return std::nullopt;
}

bool asks_for_json(const Arguments& arguments) {
  for (size_t i = 0; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string word = to_lower(arguments[i]);
    if (word == "--json" || word == "--format=json" || (word == "json" && i > 0 && arguments[i - 1] == "--format")) {
      return true;
    }
  }
  return false;
}

}  // namespace cudaprobe
