#include "render/sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/format.hpp"
#include "judge/advice_parts.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

// The names get the room that the other columns leave in 80.
void fit_names(Table& table, size_t names) {
  constexpr size_t line = 80;
  constexpr size_t gutter = 2;
  constexpr size_t narrowest = 24;
  size_t used = gutter;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    size_t width = table.columns[column].header.size();
    for (const Row& row : table.rows) width = std::max(width, column < row.size() ? row[column].text.size() : 0);
    used += column == names ? 0 : gutter + width;
  }
  const size_t room = std::max(narrowest, line - std::min(line, used));
  for (Row& row : table.rows) row[names].text = shorten_name(row[names].text, room);
}

Cell extents_cell(const Dim3& extents) {
  return extents == unknown_dim3 ? unknown_cell() : Cell{format_extents(extents)};
}

Row gain_cells(const ProgramKernel& kernel, const ProgramRun& program) {
  if (!kernel.best) return {{kernel.captured ? "no winner" : "not captured", Tone::warning}};
  if (kernel.may_need_rebuild && !kernel.edit) return {{"may need a rebuild"}};
  if (kernel.has_only_own_block) return {{"no other is right", Tone::quiet}};
  if (kernel.speedup == 1 && !kernel.edit) return {{"keep it"}, {kernel.unproven ? "unproven" : "none"}};
  const bool knows_wall = kernel.saved_seconds && program.wall_seconds > 0 && kernel.seconds > 0;
  return {{*kernel.best, kernel.speedup > 1 ? Tone::good : Tone::plain},
          {fmt::format("{:.2f}x", kernel.speedup.value_or(1))},
          kernel.shape_share > 0 ? percent_cell(kernel.saved_share) : unknown_cell(),
          knows_wall ? percent_cell(*kernel.saved_seconds / *program.wall_seconds) : unknown_cell()};
}

}  // namespace

Section kernel_list_section(const ProgramRun& program, bool all) {
  constexpr size_t most_listed = 10;
  Table table{{{"Share"}, {"Time"}, {"Calls"}, {"Block"}, {"Grid"}, {"Kernel", Align::left}}, {}};
  double unlisted_share = 0;
  for (const ProgramKernel& kernel : program.kernels) {
    if (!all && table.rows.size() >= most_listed && !kernel.captured && !kernel.reason) {
      unlisted_share += kernel.share;
      continue;
    }
    const auto if_timed = [&](Cell cell) { return kernel.calls == 0 ? unknown_cell() : std::move(cell); };
    table.rows.push_back({program.lacks_kernels ? unknown_cell() : if_timed(percent_cell(kernel.share)),
                          kernel.seconds == 0 ? unknown_cell() : Cell{format_seconds(kernel.seconds)},
                          if_timed(count_cell(kernel.calls)),
                          extents_cell(kernel.geometry.block),
                          extents_cell(kernel.geometry.grid),
                          {kernel.name}});
  }
  if (!all) fit_names(table, table.columns.size() - 1);
  Section section{fmt::format("Kernels of {} ({} on the GPU)",
                              program.command.empty() ? "a program" : program.command[0],
                              format_seconds(program.kernel_seconds))};
  if (const size_t unlisted = program.kernels.size() - table.rows.size(); unlisted > 0) {
    section.notes.push_back(
        {fmt::format("{} more take {}. --all lists them, with whole names.", unlisted, format_percent(unlisted_share)),
         Tone::quiet});
  }
  section.tables.push_back(std::move(table));
  return section;
}

std::optional<Note> program_verdict(const ProgramRun& program, const std::vector<Finding>& findings) {
  if (program.kernels.empty()) return std::nullopt;
  const auto name_of_kernel = [](const ProgramKernel& kernel) { return shorten_name(kernel.name, 24); };
  std::vector<const ProgramKernel*> swept;
  std::vector<const ProgramKernel*> faster;
  for (const ProgramKernel& kernel : program.kernels) {
    if (kernel.sweep) swept.push_back(&kernel);
    if (kernel.best && kernel.speedup > 1) faster.push_back(&kernel);
  }
  if (!faster.empty()) {
    const ProgramKernel& best = **std::ranges::max_element(faster, {}, &ProgramKernel::saved_share);
    const bool held_in_program = best.saved_seconds.has_value();
    return Note{
        fmt::format("{}{} block {} for {}: {} as fast{}.",
                    faster.size() > 1 ? fmt::format("{} kernels gain. ", faster.size()) : "",
                    !held_in_program ? "Try"
                    : best.edit      ? "Rebuild with"
                                     : "Use",
                    *best.best, name_of_kernel(best), times(*best.speedup), held_in_program ? "" : " in a replay"),
        held_in_program ? Tone::good : Tone::plain};
  }
  if (!swept.empty()) {
    const auto is_open = [](const ProgramKernel* kernel) {
      return !kernel->best || kernel->unproven || kernel->may_need_rebuild;
    };
    const auto open = std::ranges::find_if(swept, is_open);
    if (open != swept.end())
      return Note{fmt::format("No other block was shown to be right and faster for {}.", name_of_kernel(**open)),
                  Tone::warning};
    const auto slow_line =
        std::ranges::find_if(findings, [](const Finding& one) { return one.line_text && one.file && one.line; });
    if (slow_line != findings.end()) {
      return Note{fmt::format("No other block proved faster. Look at {}:{} first.",
                              std::filesystem::path(*slow_line->file).filename().string(), *slow_line->line)};
    }
    const std::string which = swept.size() == 1
                                  ? fmt::format("block {} for {}", *swept.front()->best, name_of_kernel(*swept.front()))
                                  : fmt::format("the blocks of {} kernels", swept.size());
    return Note{fmt::format("Keep {}: none proved faster.", which), Tone::good};
  }
  const auto captured = std::ranges::find_if(program.kernels, &ProgramKernel::captured);
  if (captured != program.kernels.end()) {
    const auto count = std::ranges::count_if(program.kernels, &ProgramKernel::captured);
    return Note{fmt::format("Captured {}{}.", name_of_kernel(*captured),
                            count > 1 ? fmt::format(" and {} more", count - 1) : "")};
  }
  const ProgramKernel& costliest = program.kernels.front();
  const std::string count = format_count(program.kernels.size(), "kernel");
  if (program.lacks_kernels || costliest.seconds <= 0)
    return Note{fmt::format("Found {}, and not all were timed.", count)};
  return Note{fmt::format("Found {}. {} takes {} of the GPU's time.", count, name_of_kernel(costliest),
                          format_percent(costliest.share, 0))};
}

std::optional<Section> gains_section(const ProgramRun& program) {
  Table table{{{"Kernel", Align::left}, {"Block"}, {"Best", Align::left}, {"Gain"}, {"Saves"}, {"Wall"}}, {}};
  for (const ProgramKernel& kernel : program.kernels) {
    if (!kernel.sweep && !kernel.reason && !kernel.edit) continue;
    Row& row = table.rows.emplace_back(Row{{kernel.name}, extents_cell(kernel.geometry.block)});
    std::ranges::move(gain_cells(kernel, program), std::back_inserter(row));
  }
  if (std::ranges::none_of(program.kernels, [](const ProgramKernel& one) { return one.sweep.has_value(); })) return {};
  fit_names(table, 0);
  Section section{.title = "What another block is worth", .tables = {table}, .prominence = Prominence::lead};
  for (const ProgramKernel& kernel : program.kernels) {
    if (kernel.speedup.value_or(1) == 1) continue;
    if (section.notes.empty())
      section.notes.push_back({"Saves is a share of the GPU's time, and Wall of the whole run at most.", Tone::quiet});
    const int64_t checked = kernel.launches_checked.value_or(1);
    section.notes.push_back(
        {fmt::format("{}: {}{}.", shorten_name(kernel.name), right_on_launches(checked, kernel.calls),
                     kernel.changes_bits ? ", with other rounding" : ""),
         Tone::quiet});
  }
  std::set<std::string> edits;
  for (const ProgramKernel& kernel : program.kernels) {
    if (kernel.edit && edits.insert(*kernel.edit).second)
      section.notes.push_back({fmt::format("For {}, {}.", shorten_name(kernel.name), *kernel.edit), Tone::good});
  }
  return section;
}

}  // namespace cudaprobe
