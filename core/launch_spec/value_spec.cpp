#include "launch_spec/value_spec.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "launch_spec/numbers.hpp"
#include "model/error.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

using Form = ValueSpec::Form;

Error unknown_value(const std::string& text) {
  return usage_error(fmt::format("'{}' is not a value", text),
                     "Give [TYPE:]NUMBER, null, @FILE.npy, or [TYPE:]FILL[:LENGTH] where FILL is random, LOW..HIGH, "
                     "zeros, ones, fill=NUMBER or iota.");
}

std::optional<ValueSpec> parse_value_body(const std::string& body) {
  if (body == "null" || body == "nullptr") return ValueSpec{Form::null};
  if (body == "random") return ValueSpec{Form::random};
  if (body == "iota") return ValueSpec{Form::counting};
  if (body == "zeros" || body == "ones") return ValueSpec{.form = Form::repeated, .number = body == "ones" ? "1" : "0"};
  if (const auto parts = split(body, "="); parts.size() == 2 && parts[0] == "fill" && is_number(parts[1])) {
    return ValueSpec{.form = Form::repeated, .number = parts[1]};
  }
  if (const auto ends = split(body, ".."); ends.size() == 2 && is_number(ends[0]) && is_number(ends[1])) {
    return ValueSpec{.form = Form::random, .range = std::pair{ends[0], ends[1]}};
  }
  if (is_number(body)) return ValueSpec{.form = Form::number, .number = body};
  return std::nullopt;
}

ValueSpec parse_value_spec(const std::string& text) {
  if (text.starts_with('@')) return {.form = ValueSpec::Form::file, .file = open_npy(text.substr(1))};
  std::vector<std::string> parts = split(text, ":");
  const auto type = parts.size() > 1 ? find_element_type(parts[0]) : std::nullopt;
  if (type) parts.erase(parts.begin());
  auto value = parts.size() <= 2 ? parse_value_body(parts[0]) : std::nullopt;
  if (!value || (parts.size() == 2 && !value->is_array())) throw unknown_value(text);
  value->type = type;
  if (parts.size() == 2) value->length = volume(parse_shape(parts[1]));
  return *value;
}

}  // namespace

Assignment parse_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
    throw usage_error(fmt::format("'{}' is not NAME=VALUE or POS=VALUE", text));
  }
  Assignment assignment{trim(text.substr(0, equals)), text.substr(equals + 1)};
  // A file's name may hold commas.
  std::error_code ignored;
  const bool one_file = assignment.text.starts_with('@') && std::filesystem::exists(assignment.text.substr(1), ignored);
  for (const std::string& item : one_file ? std::vector{assignment.text} : split(assignment.text, ",")) {
    assignment.values.push_back(parse_value_spec(item));
  }
  return assignment;
}

}  // namespace cudaprobe
