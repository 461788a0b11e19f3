#include "io/report_file.hpp"

#include <fmt/format.h>

#include "io/encoding.hpp"
#include "io/files.hpp"
#include "model/report_json.hpp"

namespace cudaprobe {

std::vector<Report> load_reports(const std::filesystem::path& path) {
  constexpr int64_t largest_report_bytes = 64 << 20;
  const std::string text = decode_text(read_file(path, largest_report_bytes));
  try {
    return read_report_json(text);
  } catch (const Error& error) {
    throw input_error(fmt::format("cannot read {}: {}", path.string(), error.what()), error.info().advice);
  }
}

}  // namespace cudaprobe
