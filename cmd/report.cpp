#include <fmt/format.h>

#include "cmd/flags.hpp"
#include "io/log.hpp"
#include "io/report_file.hpp"

namespace cudaprobe {
namespace {

void show_saved_reports(const std::vector<std::string>& files, Invocation& invocation) {
  for (const std::string& file : files) {
    for (Report& report : load_reports(file)) {
      log::note(fmt::format("{} was recorded on {} at {}", file,
                            report.environment.hostname.value_or("an unknown host"),
                            report.environment.time.value_or("an unknown time")));
      if (report.error) log::warn(fmt::format("that run ended with {}: {}", report.error->code, report.error->message));
      invocation.saved.push_back(std::move(report));
    }
  }
}

}  // namespace

void add_report_command(CLI::App& app, Invocation& invocation) {
  const auto files = std::make_shared<std::vector<std::string>>();
  CLI::App& command = add_command(app, invocation, "report", "Saved results, in any format",
                                  [files, &invocation] { show_saved_reports(*files, invocation); });
  command.add_option("FILE", *files, "Reports saved as JSON; - is standard input")->required();
  add_output_flags(command, invocation);
}

}  // namespace cudaprobe
