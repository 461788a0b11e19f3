#include "probes/sweep/compile/compiled.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace cudaprobe {
namespace {

// Quoted source is indented.
bool is_error_line(const std::string& line) {
  return !line.starts_with(' ') && (line.find("error") != std::string::npos || line.find("fatal") != std::string::npos);
}

}  // namespace

std::string Compiled::errors() const {
  constexpr size_t most_lines = 30;
  std::vector<std::string> lines;
  for (size_t start = 0; start < log.size();) {
    const std::string line = log.substr(start, log.find('\n', start) - start);
    start += line.size() + 1;
    const bool statistics = line.starts_with("ptxas info") || line.find("bytes stack frame") != std::string::npos;
    if (!trim(line).empty() && !statistics && line.find("detected in the compilation") == std::string::npos) {
      lines.push_back(line);
    }
  }
  // Warnings before the first error would push it out of view.
  if (const auto first = std::find_if(lines.begin(), lines.end(), is_error_line); first != lines.end()) {
    lines.erase(lines.begin(), first);
  }
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.emplace_back("...");
  }
  return join(lines, "\n");
}

std::string Compiled::first_error() const {
  const std::string all = errors();
  return all.substr(0, all.find('\n'));
}

std::optional<int64_t> Compiled::spill_bytes(const std::string& symbol) const {
  // "Function properties for NAME\n    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"
  const size_t end = log.find(" bytes spill stores", log.find("Function properties for " + symbol + "\n"));
  if (end == std::string::npos) return std::nullopt;
  const size_t start = log.rfind(' ', end - 1) + 1;
  return to_integer(log.substr(start, end - start));
}

size_t Compiled::count_errors() const {
  size_t count = 0;
  for (const char* kind : {": error", " error   :"}) {
    for (size_t at = 0; (at = log.find(kind, at)) != std::string::npos; ++at) ++count;
  }
  return count;
}

}  // namespace cudaprobe
