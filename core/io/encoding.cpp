#include "io/encoding.hpp"

#include <array>
#include <optional>
#include <string_view>

#include "model/text.hpp"

namespace cudaprobe {
namespace {

struct WideEncoding {
  size_t unit_bytes;
  bool big_endian;
};

char32_t unit_at(std::string_view bytes, size_t index, WideEncoding encoding) {
  char32_t unit = 0;
  for (size_t i = 0; i < encoding.unit_bytes; ++i) {
    const size_t offset = encoding.big_endian ? i : encoding.unit_bytes - 1 - i;
    unit = unit << 8 | static_cast<unsigned char>(bytes[index * encoding.unit_bytes + offset]);
  }
  return unit;
}

// Without a mark, the text must open with two ASCII characters, as JSON and source code do.
std::optional<WideEncoding> find_wide_encoding(std::string_view bytes) {
  constexpr std::array<WideEncoding, 4> candidates{{{4, false}, {4, true}, {2, false}, {2, true}}};
  for (const WideEncoding encoding : candidates) {
    const auto ascii_at = [&](size_t i) {
      return bytes.size() >= (i + 1) * encoding.unit_bytes && unit_at(bytes, i, encoding) - 1 < 0x7F;
    };
    const bool marked = bytes.size() >= encoding.unit_bytes && unit_at(bytes, 0, encoding) == 0xFEFF;
    if (marked || (ascii_at(0) && ascii_at(1))) return encoding;
  }
  return std::nullopt;
}

void append_utf8(std::string& text, char32_t point) {
  if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) point = 0xFFFD;
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> leads{0x00, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads.at(trailing) | point >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
}

std::string from_wide(std::string_view bytes, WideEncoding encoding) {
  std::string text;
  const size_t count = bytes.size() / encoding.unit_bytes;
  for (size_t i = 0; i < count; ++i) {
    char32_t point = unit_at(bytes, i, encoding);
    if (point >> 10 == 0xD800 >> 10 && i + 1 < count && unit_at(bytes, i + 1, encoding) >> 10 == 0xDC00 >> 10) {
      point = 0x10000 + ((point & 0x3FF) << 10 | (unit_at(bytes, ++i, encoding) & 0x3FF));
    }
    append_utf8(text, point);
  }
  return text;
}

std::string from_narrow(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  size_t copied = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (byte < 0x80) continue;
    if (const size_t length = utf8_length(bytes.substr(i))) {
      i += length - 1;
      continue;
    }
    text += bytes.substr(copied, i - copied);
    append_utf8(text, byte);
    copied = i + 1;
  }
  return text += bytes.substr(copied);
}

}  // namespace

std::string decode_text(std::string bytes) {
  const auto wide = find_wide_encoding(bytes);
  bytes = wide ? from_wide(bytes, *wide) : from_narrow(bytes);
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (bytes.starts_with(mark)) bytes.erase(0, mark.size());
  return bytes;
}

}  // namespace cudaprobe
