// The values of --arg, --symbol and --expect, as far as they can be read without the kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch_spec/npy.hpp"

namespace cudaprobe {

// [TYPE:]NUMBER, null, @FILE, or [TYPE:]FILL[:LENGTH] with random, LOW..HIGH, zeros, ones, fill=NUMBER or iota.
struct ValueSpec {
  enum class Form { number, null, file, random, repeated, counting };

  Form form = Form::random;
  std::optional<ElementType> type;
  std::string number;  // also what is repeated
  std::optional<std::pair<std::string, std::string>> range;
  std::optional<int64_t> length;
  std::optional<NpyFile> file;

  bool is_array() const { return form != Form::number && form != Form::null; }
};

// TARGET=VALUE[,VALUE...]
struct Assignment {
  std::string target;
  std::string text;  // after the equals sign
  std::vector<ValueSpec> values;
};

// Also opens the .npy files that it names.
Assignment parse_assignment(const std::string& text);

}  // namespace cudaprobe
