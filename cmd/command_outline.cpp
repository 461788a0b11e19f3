#include "cmd/command_outline.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "cmd/generate.hpp"
#include "cmd/probes.hpp"
#include "model/text.hpp"
#include "probes/launch.hpp"
#include "probes/matmul.hpp"
#include "probes/memcpy.hpp"
#include "probes/memory/memory.hpp"
#include "probes/sweep/builtin.hpp"
#include "render/formats.hpp"

namespace cudaprobe {
namespace {

using Paths = Suggestions::Paths;

Suggestions suggestions_for_option(const std::string& command, const OptionOutline& option) {
  static const std::map<std::string, std::vector<std::string>> choices{
      {"launch --pattern", launch_patterns()},    {"matmul --dtype", matmul_dtypes()},
      {"matmul --kernel", matmul_kernels()},      {"memcpy --direction", memcpy_directions()},
      {"memcpy --memory", memcpy_memory_kinds()}, {"memcpy --pattern", memcpy_patterns()},
      {"memory --test", memory_tests()}};
  if (const auto found = choices.find(command + " " + option.names.back()); found != choices.end()) {
    return {.words = found->second};
  }
  if (option.names.back() == "--format") return {.words = format_names()};
  if (option.placeholder == "FILE") return {Paths::files};
  return {option.placeholder == "FOLDER" ? Paths::folders : Paths::none};
}

Suggestions suggestions_for_argument(const std::string& name) {
  if (name == "PROBE") return {.words = probe_names()};
  if (name == "KIND") return {.words = generated_kinds()};
  Suggestions suggestions{Paths::files};
  if (name == "KERNEL") {
    for (const KernelDescription& kernel : builtin_kernels()) suggestions.words.push_back(kernel.name);
  }
  return suggestions;
}

void outline_argument(const CLI::Option& argument, CommandOutline& command) {
  const std::string syntax = argument.get_name(true) + (argument.get_expected_max() > 1 ? "..." : "");
  command.usage += argument.get_required() ? " " + syntax : " [" + syntax + "]";
  command.arguments.push_back({syntax, argument.get_description()});
  command.argument_suggestions = suggestions_for_argument(argument.get_name(true));
}

void outline_option(const CLI::Option& option, CommandOutline& command) {
  // CLI11's default group is "Options" or "OPTIONS", by version.
  OptionOutline outline{.group = to_lower(option.get_group()) == "options" ? "Options" : option.get_group(),
                        .placeholder = option.get_items_expected_max() > 0 ? option.get_type_name() : "",
                        .help = option.get_description()};
  for (const std::string& name : option.get_snames()) outline.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) outline.names.push_back("--" + name);
  outline.suggestions = suggestions_for_option(command.name, outline);

  auto& options = command.options;
  const auto last_of_group = std::find_if(options.rbegin(), options.rend(),
                                          [&](const OptionOutline& other) { return other.group == outline.group; });
  options.insert(last_of_group == options.rend() ? options.end() : last_of_group.base(), outline);
}

}  // namespace

std::string OptionOutline::syntax() const { return trim(join(names, ", ") + " " + placeholder); }

CommandOutline outline_of(const CLI::App& command) {
  CommandOutline outline{command.get_name(), command.get_description(),
                         "cudaprobe " + (command.get_parent() == nullptr ? "COMMAND" : command.get_name())};
  for (const CLI::Option* option : command.get_options()) {
    (option->get_positional() ? outline_argument : outline_option)(*option, outline);
  }
  outline.usage += " [OPTIONS]";
  for (const CLI::App* child : command.get_subcommands({})) outline.commands.push_back(outline_of(*child));
  return outline;
}

}  // namespace cudaprobe
