#include "compile/standard_names.hpp"

#include <fmt/format.h>

#include <map>
#include <string_view>

namespace cudaprobe {

std::optional<std::string> standard_definition_of(const std::string& name) {
  static const std::map<std::string_view, std::string_view> types{
      {"int8_t", "signed char"}, {"uint8_t", "unsigned char"},   {"int16_t", "short"}, {"uint16_t", "unsigned short"},
      {"int32_t", "int"},        {"uint32_t", "unsigned"},       {"int64_t", "long"},  {"uint64_t", "unsigned long"},
      {"intptr_t", "long"},      {"uintptr_t", "unsigned long"}, {"uint", "unsigned"}};
  static const std::map<std::string_view, std::string_view> constants{
      {"INT_MAX", "2147483647"},
      {"INT_MIN", "(-2147483647 - 1)"},
      {"UINT_MAX", "4294967295U"},
      {"FLT_MAX", "3.40282347e+38F"},
      {"FLT_MIN", "1.17549435e-38F"},
      {"FLT_EPSILON", "1.19209290e-7F"},
      {"DBL_MAX", "1.7976931348623157e+308"},
      {"DBL_MIN", "2.2250738585072014e-308"},
      {"DBL_EPSILON", "2.2204460492503131e-16"},
      {"INFINITY", "__builtin_bit_cast(float, 0x7f800000)"},
      {"NAN", "__builtin_bit_cast(float, 0x7fc00000)"},
      {"M_PI", "3.14159265358979323846"}};
  if (const auto type = types.find(name); type != types.end()) return fmt::format("typedef {} {};", type->second, name);
  const auto constant = constants.find(name);
  if (constant == constants.end()) return std::nullopt;
  return fmt::format("#define {} {}", name, constant->second);
}

}  // namespace cudaprobe
