#include "io/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include "model/error.hpp"

namespace cudaprobe {
namespace {

// iconv takes the byte order from the mark, and drops it.
std::string to_utf8(std::string& bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw input_error(fmt::format("it is {}, which this system's iconv lacks", encoding), "Save it as UTF-8.");
  }
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  ::iconv(converter, &in, &unread, &out, &room);
  ::iconv_close(converter);
  if (unread > 0)
    throw input_error(fmt::format("its {} is truncated or damaged at byte {}", encoding, bytes.size() - unread));
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string decode_text(std::string bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) return to_utf8(bytes, "UTF-32");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return to_utf8(bytes, "UTF-16");
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace cudaprobe
