#include "cmd/command_line.hpp"

#include <fmt/format.h>

#include "cmd/command_outline.hpp"
#include "render/formats/text_format.hpp"

namespace cudaprobe {
namespace {

Section help_list(const std::string& title) { return {title, {}, {{{{"", Align::left}, {"", Align::left}}, {}}}, {}}; }

struct Job {
  const char* title;
  std::vector<std::string> commands;
};

// A command that no job names is a probe, so that a new probe needs no line here.
std::vector<Job> group_by_job(const CommandOutline& program) {
  std::vector<Job> jobs{{"Know a machine", {"bench", "doctor", "devices", "fleet"}},
                        {"Speed up a program", {"profile", "sweep", "capture"}},
                        {"Gate CI, and read saved runs", {"compare", "report"}},
                        {"Set up a shell", {"generate"}}};
  Job probes{"Measure one thing in depth"};
  for (const CommandOutline& command : program.commands) {
    const auto has_it = [&](const Job& job) { return std::ranges::count(job.commands, command.name) > 0; };
    if (std::ranges::none_of(jobs, has_it)) probes.commands.push_back(command.name);
  }
  jobs.insert(jobs.begin() + 1, probes);
  return jobs;
}

// Without any `everyday` options, it lists them all.
std::string make_help(const CommandOutline& command, const std::vector<std::string>& everyday) {
  Document help{Section{.notes = {{command.summary}, {"Usage: " + command.usage}}}};
  Section& examples = help.emplace_back(Section{"Examples"});
  for (const std::string& example : command.examples) examples.notes.push_back({example});
  const auto add = [&](const std::string& title, const std::string& entry, const std::string& text) {
    if (help.back().title != title) help.push_back(help_list(title));
    help.back().tables.front().rows.push_back({{entry}, {text}});
  };
  size_t longest_name = 0;
  for (const CommandOutline& child : command.commands) longest_name = std::max(longest_name, child.name.size());
  for (const Job& job : group_by_job(command)) {
    for (const std::string& name : job.commands) {
      const auto child = std::ranges::find(command.commands, name, &CommandOutline::name);
      // Padded, so that the summaries of all the jobs line up.
      if (child != command.commands.end()) add(job.title, fmt::format("{:{}}", name, longest_name), child->summary);
    }
  }
  for (const ArgumentOutline& argument : command.arguments) add("Arguments", argument.syntax, argument.help);
  for (const OptionOutline& option : command.options) {
    if (everyday.empty()) add(option.group, option.syntax(), option.help);
  }
  for (const std::string& name : everyday) {
    const auto option =
        std::ranges::find(command.options, name, [](const OptionOutline& one) { return one.names.back(); });
    if (option != command.options.end()) add("Everyday options", option->syntax(), option->help);
  }
  if (!everyday.empty()) {
    help.push_back(
        {.notes = {{fmt::format("'cudaprobe help {}' lists all {} options.", command.name, command.options.size())}}});
  }
  if (!command.commands.empty()) help.push_back({.notes = {{"'cudaprobe help COMMAND' lists a command's options."}}});
  return render_text(help, {});
}

}  // namespace

std::shared_ptr<CLI::FormatterBase> make_help_formatter(const Invocation& invocation) {
  return std::make_shared<CLI::FormatterLambda>(
      [&invocation](const CLI::App* app, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
        const auto everyday = invocation.everyday_options.find(app->get_name());
        return make_help(outline_of(*app),
                         everyday == invocation.everyday_options.end() ? std::vector<std::string>{} : everyday->second);
      });
}

}  // namespace cudaprobe
