#include "probes/sweep/file/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/parse.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/declarations.hpp"
#include "probes/sweep/compile/wrapper.hpp"

namespace cudaprobe {
namespace {

void check_macro_name(const std::string& name) {
  if (!is_identifier(name)) throw usage_error(fmt::format("'{}' is not a macro's name", name));
}

void check_consistency(const FileSweepOptions& options) {
  std::vector<std::string> names = options.block_macros;
  for (const MacroAxis& axis : options.macros) {
    if (axis.name == "block" || axis.name == "size") {
      throw usage_error(fmt::format("-D: '{}' names a field of every result, so it cannot be a macro", axis.name));
    }
    names.push_back(axis.name);
  }
  for (const std::string& name : names) {
    if (std::count(names.begin(), names.end(), name) == 1) continue;
    throw usage_error(fmt::format("the macro {} is given twice", name),
                      fmt::format("To sweep it, give -D {}=A,B.", name));
  }
  if (options.grid && !options.items_per_thread.empty()) {
    throw usage_error("--grid fixes the grid, so --items-per-thread would have no effect", "Give one of them.");
  }
  if (!options.verify && !options.values.expectations.empty()) {
    throw usage_error("--no-verify would ignore --expect", "Give one of them.");
  }
}

// The length of the first array that a file supplies, or else a size far beyond any L2. An array's shape is no guide:
// kernels take rows and columns in either order.
Shape assumed_size(const ArgumentOptions& values) {
  for (const auto* assignments : {&values.arguments, &values.expectations}) {
    for (const Assignment& assignment : *assignments) {
      const auto& file = assignment.values.front().file;
      if (file) return {volume(file->shape)};
    }
  }
  return {int64_t{1} << 26};
}

std::vector<Dim3> blocks_to_try(const FileSweepOptions& options, const Shape& size) {
  if (!options.sweep.blocks.empty()) return options.sweep.blocks;
  // One macro for a 2-D problem is the side of a square tile.
  if (options.block_macros.size() == 1 && size.size() == 2) return parse_block_list("4x4,8x8,16x16,32x32");
  return default_blocks(size.size());
}

Dim3 grid_for(const FileSweepOptions& options, const Shape& size, const Dim3& block, const Macros& macros) {
  if (options.grid) return to_dim3(*options.grid);
  Dim3 grid = to_dim3(size);
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (axis >= size.size() && (block[axis] > 1 || axis < options.items_per_thread.size())) {
      throw usage_error(
          fmt::format("{} has more dimensions than --size {}",
                      block[axis] > 1 ? "the block " + format_shape(block) : "--items-per-thread", format_shape(size)),
          "Give --size as WxH or WxHxD, or fix the grid with --grid.");
    }
    std::string items = axis < options.items_per_thread.size() ? options.items_per_thread[axis] : "1";
    if (macros.contains(items)) items = macros.at(items);
    if (to_integer(items) < 1) {
      throw usage_error(
          fmt::format("--items-per-thread: '{}' is neither a count nor a -D macro that holds one", items));
    }
    grid[axis] = divide_up(divide_up(grid[axis], block[axis]), *to_integer(items));
  }
  return grid;
}

// Every combination of the macros' values, with the last varying fastest.
std::vector<Configuration> macro_combinations(const std::vector<MacroAxis>& axes) {
  std::vector<Configuration> combinations(1);
  for (const MacroAxis& axis : axes) {
    std::vector<Configuration> longer;
    for (const Configuration& shorter : combinations) {
      for (const std::string& value : axis.values.empty() ? std::vector<std::string>{"1"} : axis.values) {
        Configuration& one = longer.emplace_back(shorter);
        one.macros[axis.name] = value;
        if (axis.values.empty()) continue;
        // 010 is not 10 to the compiler, so only plain decimals become numbers.
        const auto number = to_integer(value);
        one.params[axis.name] = number && std::to_string(*number) == value ? ParamValue(*number) : ParamValue(value);
      }
    }
    combinations = std::move(longer);
  }
  return combinations;
}

}  // namespace

MacroAxis parse_macro_axis(const std::string& text) {
  const size_t equals = text.find('=');
  MacroAxis axis{trim(text.substr(0, equals))};
  check_macro_name(axis.name);
  if (equals == std::string::npos) return axis;
  std::vector<std::string> values = split_outside_brackets(text.substr(equals + 1));
  if (values.empty()) values.emplace_back();
  for (const std::string& value : values) {
    if (value.find_first_of("\r\n") != std::string::npos || value.ends_with('\\')) {
      throw usage_error(fmt::format("the value of {} does not fit on one line", axis.name));
    }
    if (value.empty() && values.size() > 1) throw usage_error(fmt::format("'{}' has an empty item", text));
    if (std::find(axis.values.begin(), axis.values.end(), value) == axis.values.end()) axis.values.push_back(value);
  }
  return axis;
}

std::vector<std::string> parse_block_macros(const std::string& text) {
  std::vector<std::string> names = parse_list(text);
  std::for_each(names.begin(), names.end(), check_macro_name);
  if (names.size() > 3) throw usage_error("a block has at most three dimensions");
  return names;
}

std::vector<std::string> parse_items_per_thread(const std::string& text) {
  // A macro's name may hold an x, so only numbers can be joined by one.
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) == 0 || text.find(',') != std::string::npos) {
    std::vector<std::string> items = parse_list(text);
    if (items.size() > 3) throw usage_error("a block has at most three dimensions");
    return items;
  }
  std::vector<std::string> items;
  for (const int64_t count : parse_shape(text)) items.push_back(std::to_string(count));
  return items;
}

std::string parse_architecture(const std::string& text) {
  std::string rest = replace_all(to_lower(trim(text)), ".", "");
  if (rest.starts_with("sm")) rest.erase(0, rest.starts_with("sm_") ? 3 : 2);
  const auto version = to_integer(rest.ends_with('a') || rest.ends_with('f') ? rest.substr(0, rest.size() - 1) : rest);
  if (version < 10 || version > 999)
    throw usage_error(fmt::format("'{}' is not an architecture", text), "Write it like sm_90.");
  return "sm_" + rest;
}

int architecture_version(const std::string& architecture) { return std::stoi(architecture.substr(3)); }

SearchSpace plan_search(const FileSweepOptions& options) {
  check_consistency(options);
  SearchSpace space{options.sweep.size.value_or(assumed_size(options.values)), !options.sweep.size};
  const std::vector<Dim3> blocks = blocks_to_try(options, space.size);
  Shape factors{std::ssize(blocks)};
  space.swept_macros.insert(options.block_macros.begin(), options.block_macros.end());
  for (const MacroAxis& axis : options.macros) {
    if (axis.values.size() < 2) continue;
    factors.push_back(std::ssize(axis.values));
    space.swept_macros.insert(axis.name);
  }
  if (volume(factors) > most_configurations) {
    throw usage_error(fmt::format("{} configurations are over the limit of {}", volume(factors), most_configurations),
                      "Shorten --block or the lists of -D.");
  }
  for (const Configuration& combination : macro_combinations(options.macros)) {
    for (const Dim3& block : blocks) {
      Configuration& one = space.configurations.emplace_back(combination);
      for (size_t axis = 0; axis < options.block_macros.size(); ++axis) {
        one.macros[options.block_macros[axis]] = std::to_string(block.at(axis));
      }
      // Capped far above any GPU's limit, so that the sum cannot overflow.
      const int64_t per_block =
          std::min(volume(Shape{volume(block), options.shared_bytes_per_thread}), int64_t{1} << 60);
      one.shape = {grid_for(options, space.size, block, one.macros), block, options.shared_bytes + per_block};
    }
  }
  return space;
}

}  // namespace cudaprobe
