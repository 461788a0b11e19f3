#include "launch_spec/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch_spec/contents_builder.hpp"
#include "launch_spec/numbers.hpp"
#include "model/error.hpp"
#include "model/format.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

using ByPosition = std::map<size_t, const Assignment*>;

std::string short_label(const KernelInterface& kernel, size_t position) {
  const std::string& name = kernel.parameters[position].name;
  return name.empty() ? fmt::format("argument {}", position) : name;
}

std::string type_text(const ValueType& type, int64_t bytes) {
  return type.text.empty() ? format_count(bytes, "byte") : type.text;
}

// "2 (float* x)"
std::string long_label(const KernelInterface& kernel, size_t position) {
  const Parameter& parameter = kernel.parameters[position];
  return fmt::format("{} ({})", position, trim(type_text(parameter.type, parameter.bytes) + " " + parameter.name));
}

ByPosition by_position(const char* flag, const KernelInterface& kernel, const std::vector<Assignment>& assignments) {
  ByPosition found;
  for (const Assignment& assignment : assignments) {
    size_t position = 0;
    std::vector<std::string> known;
    while (position < kernel.parameters.size() && assignment.target != std::to_string(position) &&
           (assignment.target.empty() || assignment.target != kernel.parameters[position].name)) {
      known.push_back(long_label(kernel, position++));
    }
    if (position == kernel.parameters.size()) {
      throw usage_error(fmt::format("{}: {} has no parameter '{}'", flag, kernel.name, assignment.target),
                        fmt::format("It has {}.", known.empty() ? "none" : join_words(known)));
    }
    if (!found.emplace(position, &assignment).second) {
      throw usage_error(fmt::format("{}: parameter {} is given twice", flag, long_label(kernel, position)));
    }
  }
  return found;
}

template <class Make>
auto explained(const std::string& subject, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    throw error.about(subject);
  }
}

bool is_integer_scalar(const ValueType& type) {
  return type.pointers == 0 && type.lanes == 1 && type.element && type.element != ElementType::boolean &&
         !format_of(*type.element).is_floating();
}

// The extent of the size that each integer parameter takes.
std::map<size_t, int64_t> extents_for_integers(const KernelInterface& kernel, const Shape& size,
                                               const ByPosition& given) {
  std::vector<size_t> integers;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (is_integer_scalar(kernel.parameters[i].type)) integers.push_back(i);
  }
  // Where each has an extent of its own, overriding one must not shift the others.
  if (integers.size() > size.size()) std::erase_if(integers, [&](size_t position) { return given.contains(position); });
  std::map<size_t, int64_t> extents;
  for (size_t i = 0; i < std::min(integers.size(), size.size()); ++i) extents[integers[i]] = size[i];
  return extents;
}

Error cannot_infer(const KernelInterface& kernel, size_t position, const Shape& size) {
  const ValueType& type = kernel.parameters[position].type;
  const auto error = [&](const std::string& cause, const char* example, const char* remark) {
    return usage_error(
        fmt::format("cannot infer parameter {} of {}: {}", long_label(kernel, position), kernel.name, cause),
        fmt::format("Give --arg {}={}{}.", position, example, remark));
  };
  if (type.text.empty()) {
    return error("the file does not record its type", "TYPE:VALUE",
                 ", such as i32:1000, f32:0.5, or f32:random for a buffer");
  }
  if (type.pointers > 1)
    return error("it is a pointer to pointers", "f32:random,f32:zeros", ", with one buffer for each pointer");
  if (type.pointers == 1) return error("it points to an unknown type", "TYPE:FILL:LENGTH", ", such as f32:random:1e6");
  if (is_integer_scalar(type)) {
    return error(fmt::format("there are more integers than --size has dimensions ({})", size.size()), "NUMBER",
                 size.size() == 1 ? ", or --size WxH if the grid is 2-D" : "");
  }
  return error("it is a struct or an enumeration", "TYPE:VALUE,TYPE:VALUE",
               " with its members in order, such as i32:8,f32:0.5,f32:random");
}

// Each float differs, and none is 0 or 1, so that a kernel cannot skip work or swap two unseen.
std::optional<ValueSpec> infer_value(const ValueType& type, std::optional<int64_t> extent, int& floats_seen) {
  const auto number = [](std::string text) {
    return ValueSpec{.form = ValueSpec::Form::number, .number = std::move(text)};
  };
  if (extent) return number(std::to_string(*extent));
  if (!type.element || type.pointers > 1) return std::nullopt;
  if (type.pointers == 1) return ValueSpec{ValueSpec::Form::random};
  if (type.lanes > 1 || is_integer_scalar(type)) return std::nullopt;
  return number(type.element == ElementType::boolean ? "true" : fmt::format("{}", 1.5 + 0.25 * floats_seen++));
}

// Random integers may be used as indices, so they stay below every extent and every buffer's length. Random floats
// are positive, which suits roots, logarithms and divisors.
void choose_random_ranges(KernelInputs& inputs, const Shape& size) {
  int64_t bound = volume(size);
  const auto narrow = [&](int64_t length) { bound = length > 1 ? std::min(bound, length) : bound; };
  std::for_each(size.begin(), size.end(), narrow);
  // Typed-in lists and short variables are coefficients, not tables to index.
  constexpr int64_t shortest_table = 16;
  for (const BufferInput& buffer : inputs.buffers) {
    if (buffer.contents.fill != Fill::listed) narrow(buffer.contents.count);
  }
  for (const VariableInput& variable : inputs.variables) {
    if (variable.contents && variable.contents->count >= shortest_table) narrow(variable.contents->count);
  }
  const auto choose = [&](Contents& contents) {
    if (contents.fill != Fill::random || contents.low) return;
    const bool floating = format_of(contents.type).is_floating();
    contents.uneven = floating;
    contents.low = 0;
    contents.high = floating ? 1 : static_cast<double>(std::min(bound - 1, largest_integer(contents.type)));
  };
  for (BufferInput& buffer : inputs.buffers) choose(buffer.contents);
  for (VariableInput& variable : inputs.variables) {
    if (variable.contents) choose(*variable.contents);
  }
}

std::string describe_contents(const Contents& contents, const KernelInputs& inputs) {
  const std::string array = fmt::format("{} x {}", contents.count, name_of(contents.type));
  if (contents.fill == Fill::random) return fmt::format("{}, random {}..{}", array, *contents.low, *contents.high);
  if (contents.fill == Fill::counting) return array + ", counting from 0";
  if (contents.fill == Fill::file) return fmt::format("{} from {}", array, contents.path);
  std::vector<std::string> items;
  for (const Slot& slot : contents.slots) {
    if (slot.buffer) {
      items.push_back(describe_contents(inputs.buffers[*slot.buffer].contents, inputs));
    } else {
      items.push_back(format_element(contents.type, slot.bits));
    }
  }
  if (contents.fill == Fill::repeated && contents.count > 1) return fmt::format("{}, all {}", array, items[0]);
  return join(items, "; ");
}

// A list is shown as it was typed, since its members may differ in type.
std::string describe_value(const Contents& contents, const KernelInputs& inputs, const Assignment* given) {
  const bool as_typed =
      given != nullptr && (given->values.size() > 1 || given->values[0].form == ValueSpec::Form::null);
  return as_typed ? given->text : describe_contents(contents, inputs);
}

std::map<std::string, const Assignment*> by_variable(const KernelInterface& kernel,
                                                     const std::vector<Assignment>& symbols) {
  std::map<std::string, const Assignment*> found;
  for (const Assignment& assignment : symbols) {
    std::vector<std::string> known;
    known.reserve(kernel.variables.size());
    for (const Variable& variable : kernel.variables) known.push_back(variable.name);
    if (std::find(known.begin(), known.end(), assignment.target) == known.end()) {
      throw usage_error(
          fmt::format("--symbol: there is no __constant__ or __device__ variable '{}'", assignment.target),
          fmt::format("The file has {}.", known.empty() ? "none" : join_words(known)));
    }
    if (!found.emplace(assignment.target, &assignment).second) {
      throw usage_error(fmt::format("--symbol: {} is given twice", assignment.target));
    }
  }
  return found;
}

void add_expectation(KernelInputs& inputs, size_t position, const Assignment& expected) {
  const auto& file = expected.values[0].file;
  if (expected.values.size() != 1 || !file) throw usage_error("the value must be @FILE.npy");
  const std::vector<Slot>& slots = inputs.parameters[position].slots;
  if (slots.size() != 1 || !slots[0].buffer) throw usage_error("it is not a buffer");
  BufferInput& buffer = inputs.buffers[*slots[0].buffer];
  check_npy_type(*file, buffer.contents.type);
  if (file->count != buffer.contents.count) {
    throw input_error(
        fmt::format("{} has {} elements, and the buffer has {}", file->path, file->count, buffer.contents.count),
        fmt::format("Change --size, or give the length: --arg {}=zeros:{}.", position, file->count));
  }
  buffer.expected_path = file->path;
}

}  // namespace

PlannedArguments plan_arguments(const KernelInterface& kernel, const Shape& size, const ArgumentOptions& options) {
  PlannedArguments planned;
  KernelInputs& inputs = planned.inputs;
  ContentsBuilder builder(inputs.buffers, size);
  ByPosition given = by_position("--arg", kernel, options.arguments);
  const auto extents = extents_for_integers(kernel, size, given);
  int floats_seen = 0;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const auto inferred =
        infer_value(parameter.type, extents.contains(i) ? std::optional(extents.at(i)) : std::nullopt, floats_seen);
    if (!inferred && !given.contains(i)) throw cannot_infer(kernel, i, size);
    inputs.parameters.push_back(explained("parameter " + long_label(kernel, i), [&] {
      return builder.for_parameter(short_label(kernel, i), parameter,
                                   given.contains(i) ? given[i]->values : std::vector{*inferred});
    }));
  }
  const auto set_variables = by_variable(kernel, options.symbols);
  for (const Variable& variable : kernel.variables) {
    VariableInput& input = inputs.variables.emplace_back(VariableInput{variable.name});
    if (variable.type.pointers == 0) input.type = variable.type.element;
    if (!set_variables.contains(variable.name)) continue;
    input.contents = explained("--symbol " + variable.name,
                               [&] { return builder.for_variable(variable, set_variables.at(variable.name)->values); });
    if (!input.type) input.type = input.contents->type;
  }
  for (const auto& expected : by_position("--expect", kernel, options.expectations)) {
    explained("--expect for parameter " + long_label(kernel, expected.first),
              [&] { add_expectation(inputs, expected.first, *expected.second); });
  }
  choose_random_ranges(inputs, size);

  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    planned.descriptions.push_back({static_cast<int64_t>(i),
                                    parameter.name.empty() ? std::nullopt : std::optional(parameter.name),
                                    type_text(parameter.type, parameter.bytes),
                                    describe_value(inputs.parameters[i], inputs, given[i]), given[i] == nullptr});
  }
  for (size_t i = 0; i < kernel.variables.size(); ++i) {
    const Variable& variable = kernel.variables[i];
    if (!inputs.variables[i].contents) continue;
    planned.descriptions.push_back(
        {std::nullopt, variable.name, type_text(variable.type, variable.stored.bytes),
         describe_value(*inputs.variables[i].contents, inputs, set_variables.at(variable.name)), false});
  }
  return planned;
}

}  // namespace cudaprobe
