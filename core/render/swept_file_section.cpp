#include <fmt/format.h>

#include "render/sections.hpp"

namespace cudaprobe {

Section swept_file_section(const SweptFile& file) {
  Table table{{{"Arg"}, {"Name", Align::left}, {"Type", Align::left}, {"Value", Align::left}, {"", Align::left}}, {}};
  for (const InputDescription& input : file.inputs) {
    table.rows.push_back({{input.position ? std::to_string(*input.position) : ""},
                          {input.name.value_or("")},
                          {input.type},
                          {input.value},
                          {input.assumed ? "assumed" : "given", Tone::quiet}});
  }
  const std::string built = file.compiler ? "Compiled by " + *file.compiler : "Machine code";
  Section section{fmt::format("{} in {}", file.kernel, file.path),
                  {{fmt::format("{} for {}. Grid: {}.", built, file.architecture, file.grid), Tone::quiet}}};
  if (file.dry_run) section.lead.push_back({"This is a dry run: nothing was launched or timed.", Tone::quiet});
  if (!file.inputs.empty()) section.tables.push_back(std::move(table));
  return section;
}

}  // namespace cudaprobe
