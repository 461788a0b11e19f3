#include "cmd/command_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/catalog.hpp"
#include "base/text.hpp"
#include "cmd/command_outline.hpp"
#include "cmd/flags.hpp"
#include "cmd/generate.hpp"
#include "cmd/program_flags.hpp"
#include "cmd/sweep_file.hpp"

namespace cudaprobe {
namespace {

using Arguments = std::vector<std::string>;

Arguments::iterator find_subcommand(Arguments& arguments) {
  return std::find_if(arguments.begin(), arguments.end(),
                      [](const std::string& word) { return !word.starts_with('-'); });
}

// The words from `first` on that are neither a flag nor the value of one, in any command.
std::vector<Arguments::iterator> find_operands(const CLI::App& app, Arguments::iterator first,
                                               Arguments::iterator end) {
  const auto takes_value = [commands = app.get_subcommands({})](const std::string& flag) {
    return std::any_of(commands.begin(), commands.end(), [&](const CLI::App* command) {
      const CLI::Option* const option = command->get_option_no_throw(flag);
      return option != nullptr && option->get_items_expected_max() > 0;
    });
  };
  std::vector<Arguments::iterator> operands;
  for (auto word = first; word != end && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      operands.push_back(word);
    } else if (word + 1 != end && takes_value(*word)) {
      ++word;
    }
  }
  return operands;
}

// `help COMMAND` is `COMMAND --help`, in full. Returns whether it was typed that way.
bool unwrap_help(Arguments& arguments) {
  const auto word = find_subcommand(arguments);
  if (word == arguments.end() || *word != "help") return false;
  arguments.erase(word);
  arguments.insert(std::ranges::find(arguments, "--"), "--help");
  return true;
}

// `bench memcpy ARGS` is `memcpy ARGS`. With several probes, or none, `bench` stays a command of its own.
void unwrap_single_probe(const CLI::App& app, Arguments& arguments) {
  const auto bench = find_subcommand(arguments);
  if (bench == arguments.end() || *bench != "bench") return;
  auto named = find_operands(app, bench + 1, arguments.end());
  std::erase_if(named, [](Arguments::iterator word) { return find_probe(*word) == nullptr; });
  if (named.empty()) return;
  // A probe's own argument may be another probe's name too, as a built-in kernel's is.
  const auto own = outline_of(*app.get_subcommand(*named.front())).argument_suggestions.words;
  const auto is_own = [&](Arguments::iterator word) { return std::find(own.begin(), own.end(), *word) != own.end(); };
  if (!std::all_of(named.begin() + 1, named.end(), is_own)) return;
  *bench = *named.front();
  arguments.erase(named.front());
}

Arguments cut_program(Arguments& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  Arguments program(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return program;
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
  app.formatter(make_help_formatter(invocation));
  app.set_version_flag("--version", "cudaprobe " + tool_version(), "Print the version and exit");
  add_global_flags(app, invocation);
  add_devices_command(app, invocation);
  add_doctor_command(app, invocation);
  add_probe_commands(app, invocation);
  add_profile_command(app, invocation);
  add_capture_command(app, invocation);
  add_report_command(app, invocation);
  add_compare_command(app, invocation);
  add_fleet_command(app, invocation);
  std::optional<std::string> generated;
  add_generate_command(app, invocation, generated);
  add_examples(app, {"bench", "doctor", "bench memcpy --baseline saved.json", "profile -- ./app input.dat",
                     "sweep -- ./app input.dat"});
  app.require_subcommand(0, 1);

  if (unwrap_help(arguments)) invocation.everyday_options.clear();
  unwrap_single_probe(app, arguments);
  check_subcommand(app, arguments);
  const auto subcommand = find_subcommand(arguments);
  const std::string help_advice =
      fmt::format("See 'cudaprobe {}--help'.", subcommand == arguments.end() ? "" : *subcommand + " ");
  if (subcommand != arguments.end()) {
    const CLI::App& command = *app.get_subcommand(*subcommand);
    if (command.get_option_no_throw(program_argument) != nullptr) invocation.program = cut_program(arguments);
    arguments = translate_nvcc_flags(command, arguments);
  }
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
