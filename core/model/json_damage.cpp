#include "model/json_damage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"

namespace cudaprobe {
namespace {

ptrdiff_t line_number_at(std::string_view text, size_t at) { return std::ranges::count(text.substr(0, at), '\n') + 1; }

std::optional<Error> recognise_archive(std::string_view text) {
  constexpr std::array<std::array<const char*, 3>, 5> kinds{{{"\x1F\x8B", "gzip", "gunzip"},
                                                             {"\x28\xB5\x2F\xFD", "zstd", "unzstd"},
                                                             {"\xFD\x37zXZ", "xz", "unxz"},
                                                             {"BZh", "bzip2", "bunzip2"},
                                                             {"PK\x03\x04", "zip", "unzip"}}};
  for (const auto& [magic, name, program] : kinds) {
    if (!text.starts_with(magic)) continue;
    return input_error(fmt::format("it is compressed with {}", name), fmt::format("Unpack it with {}.", program));
  }
  return std::nullopt;
}

// A report's first key shows where its JSON starts.
std::optional<Error> recognise_log(std::string_view text) {
  constexpr const char* advice = "Save the report with -o FILE.json, not from a log.";
  const size_t key = text.find("\"schema_version\"");
  if (key == std::string_view::npos) return std::nullopt;
  const size_t line = text.rfind('\n', key) + 1;
  const std::string before = trim(text.substr(line, key - line));
  const size_t brace = text.rfind('{', key);
  if (brace == text.find_first_not_of(" \t\r\n")) return std::nullopt;
  if (!before.empty() && !before.starts_with('{')) {
    const bool has_time = std::ranges::count(before, ':') >= 2 && before.find_first_of("0123456789") < 2;
    return input_error(fmt::format("its lines start with {}, such as '{:.40}'", has_time ? "timestamps" : "other text",
                                   printable(trim(before.substr(0, before.find('{'))))),
                       advice);
  }
  if (brace == std::string_view::npos || trim(text.substr(0, brace)).find_first_of("{\"") == 0) return std::nullopt;
  return input_error(
      fmt::format("a banner or other text comes before the JSON, which starts on line {}", line_number_at(text, brace)),
      advice);
}

}  // namespace

std::optional<Error> recognise_damage(std::string_view text) {
  if (auto archive = recognise_archive(text)) return archive;
  if (text.starts_with("version https://git-lfs")) {
    return input_error("it is a Git LFS pointer, not the file itself",
                       "Run 'git lfs pull', or turn LFS on in the CI job's checkout.");
  }
  if (const size_t marker = text.starts_with("<<<<<<< ") ? 0 : text.find("\n<<<<<<< ");
      marker != std::string_view::npos) {
    return input_error(fmt::format("it has merge conflict markers (line {})", line_number_at(text, marker + 1)),
                       "Keep one side whole, with 'git checkout --ours' or '--theirs'.");
  }
  return recognise_log(text);
}

}  // namespace cudaprobe
