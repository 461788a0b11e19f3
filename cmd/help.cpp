#include "cmd/help.hpp"

#include "model/text.hpp"
#include "render/text_format.hpp"

namespace cudaprobe {
namespace {

Section help_list(const std::string& title) { return {title, {}, {{{{"", Align::left}, {"", Align::left}}, {}}}, {}}; }

std::string option_syntax(const CLI::Option& option) {
  if (option.get_positional()) return option.get_name(true) + (option.get_expected_max() > 1 ? "..." : "");
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return trim(join(names, ", ") + " " + (option.get_items_expected_max() > 0 ? option.get_type_name() : ""));
}

std::string make_help(const CLI::App* command, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
  const bool is_root = command->get_parent() == nullptr;
  std::string usage = is_root ? "cudaprobe COMMAND" : "cudaprobe " + command->get_name();
  Document lists;
  const auto add = [&](const std::string& title, const std::string& entry, const std::string& help) {
    auto list = std::find_if(lists.begin(), lists.end(), [&](const Section& other) { return other.title == title; });
    if (list == lists.end()) list = lists.insert(list, help_list(title));
    list->tables.front().rows.push_back({{entry}, {help}});
  };
  for (const CLI::App* child : command->get_subcommands({}))
    add("Commands", child->get_name(), child->get_description());
  for (const CLI::Option* option : command->get_options()) {
    if (!option->get_positional()) continue;
    usage += option->get_required() ? " " + option_syntax(*option) : " [" + option_syntax(*option) + "]";
    add("Arguments", option_syntax(*option), option->get_description());
  }
  for (const CLI::Option* option : command->get_options()) {
    // CLI11's default group is "Options" or "OPTIONS", by version.
    const std::string group = to_lower(option->get_group()) == "options" ? "Options" : option->get_group();
    if (!option->get_positional()) add(group, option_syntax(*option), option->get_description());
  }
  lists.insert(lists.begin(), Section{.notes = {{command->get_description()}, {"Usage: " + usage + " [OPTIONS]"}}});
  if (is_root) lists.push_back({.notes = {{"'cudaprobe COMMAND --help' lists a command's options."}}});
  return render_text(lists, {});
}

}  // namespace

std::shared_ptr<CLI::FormatterBase> make_help_formatter() { return std::make_shared<CLI::FormatterLambda>(make_help); }

}  // namespace cudaprobe
