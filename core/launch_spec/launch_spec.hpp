// A kernel's launch as data, from which a worker can make it again after a restart.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch_spec/elements.hpp"
#include "model/fields.hpp"
#include "model/shape.hpp"

namespace cudaprobe {

enum class Fill { listed, repeated, counting, random, file, rising };
constexpr std::array<std::string_view, 6> enum_names(Fill /*tag*/) {
  return {"listed", "repeated", "counting", "random", "file", "rising"};
}

// How a buffer is compared: element by element, by a reduction of those that were written, or not at all.
enum class OutputCheck { elements, sum, max, min, ignore };
constexpr std::array<std::string_view, 5> enum_names(OutputCheck /*tag*/) {
  return {"elements", "sum", "max", "min", "ignore"};
}

// One number or address among listed contents.
struct Slot {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t bits = 0;
  std::optional<int64_t> buffer;  // whose address takes the place of the bits
  int64_t buffer_offset = 0;      // in bytes, for an address inside that buffer
  CUDAPROBE_FIELDS(offset, bytes, bits, buffer, buffer_offset)
};

// The contents of a buffer, a variable or a parameter.
struct Contents {
  std::string label;
  ElementType type = ElementType::u8;
  int64_t count = 0;
  Fill fill = Fill::listed;
  std::vector<Slot> slots;  // one, if it is repeated
  std::optional<double> low;
  std::optional<double> high;
  bool uneven = false;  // random floats whose range the user did not give
  std::string path;
  CUDAPROBE_FIELDS(label, type, count, fill, slots, low, high, uneven, path)

  // A double, so that an absurd size cannot overflow.
  double bytes() const { return static_cast<double>(count) * format_of(type).bytes; }
};

struct BufferInput {
  Contents contents;
  std::optional<std::string> expected_path;
  OutputCheck check = OutputCheck::elements;
  CUDAPROBE_FIELDS(contents, expected_path, check)
};

struct VariableInput {
  std::string name;
  std::optional<ElementType> type;
  std::optional<Contents> contents;
  CUDAPROBE_FIELDS(name, type, contents)
};

struct KernelInputs {
  std::vector<BufferInput> buffers;  // a buffer of addresses comes after those that it points to
  std::vector<Contents> parameters;
  std::vector<VariableInput> variables;
  CUDAPROBE_FIELDS(buffers, parameters, variables)
};

// The code, and how it is launched.
struct LaunchConfiguration {
  std::string cubin_path;
  std::string symbol;
  Shape grid;
  Shape block;
  int64_t dynamic_shared_bytes = 0;
  bool cooperative = false;
  CUDAPROBE_FIELDS(cubin_path, symbol, grid, block, dynamic_shared_bytes, cooperative)
};

struct LaunchSpec {
  KernelInputs inputs;
  // Each way of launching it on those inputs, by its result's id.
  std::map<std::string, LaunchConfiguration> configurations;
  CUDAPROBE_FIELDS(inputs, configurations)
};

// Listed contents as bytes, with each buffer's address in its place.
std::string listed_bytes(const Contents& contents, const std::vector<void*>& addresses);

}  // namespace cudaprobe
