// Everything that a kernel is given, in a form that a worker can make again after a restart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "source/numbers.hpp"

namespace cudaprobe {

enum class Fill { listed, repeated, counting, random, file };
constexpr std::array<std::string_view, 5> enum_names(Fill /*tag*/) {
  return {"listed", "repeated", "counting", "random", "file"};
}

// One number or address among listed contents.
struct Slot {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t bits = 0;
  std::optional<int64_t> buffer;  // whose address takes the place of the bits
  CUDAPROBE_FIELDS(offset, bytes, bits, buffer)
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
  CUDAPROBE_FIELDS(contents, expected_path)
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

}  // namespace cudaprobe
