#include "cmd/generate.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "model/report.hpp"

namespace cudaprobe {
namespace {

constexpr const char* man_page_ending = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
A verdict: a regression, a missed limit, a failed health check or an outlier.
.TP
.B 2
Bad usage, or a bad input file.
.TP
.B 3
No usable GPU, or not the one asked for.
.TP
.B 4
A measurement failed, nothing was measured, or the output could not be written.
.TP
.B 129, 130, 143
Interrupted. Finished results are kept.
.SH ENVIRONMENT
.TP
.B CUDA_HOME, CUDA_PATH
The toolkit in which to look for nvcc, NVRTC, CUPTI and cuBLAS.
.TP
.B VIRTUAL_ENV, CONDA_PREFIX
The Python environment in which to look for NVIDIA's wheels of those.
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
.BR nvidia\-smi (1)
)";

// Hyphens and quotes stay as typed, so that flags can be pasted, and no line is taken for a request.
std::string roff_text(const std::string& text) {
  const std::string escaped = replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
  return (escaped.starts_with('.') ? "\\&" : "") + escaped;
}

std::string roff_entry(const std::string& term, const std::string& help) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff_text(term), roff_text(help));
}

std::string roff_entries(const CommandOutline& command) {
  std::string text;
  for (const ArgumentOutline& argument : command.arguments) text += roff_entry(argument.syntax, argument.help);
  for (const OptionOutline& option : command.options) text += roff_entry(option.syntax(), option.help);
  text += ".PP\nExamples:\n.nf\n";
  for (const std::string& example : command.examples) text += roff_text(example) + "\n";
  return text + ".fi\n";
}

}  // namespace

std::string man_page(const CommandOutline& program) {
  std::string page = fmt::format(".TH CUDAPROBE 1 \"\" \"cudaprobe {}\"\n", tool_version());
  page += ".SH NAME\ncudaprobe \\- measure NVIDIA GPUs\n";
  page += fmt::format(".SH SYNOPSIS\n{}\n.SH DESCRIPTION\n{}\n", roff_text(program.usage), roff_text(program.summary));
  for (const CommandOutline& command : program.commands) page += roff_entry(command.name, command.summary);
  page += ".SH OPTIONS\n" + roff_entries(program) + ".SH COMMANDS\n";
  for (const CommandOutline& command : program.commands) {
    page += fmt::format(".SS {}\n{}.\n{}", roff_text(command.usage), roff_text(command.summary), roff_entries(command));
  }
  return page + man_page_ending;
}

}  // namespace cudaprobe
