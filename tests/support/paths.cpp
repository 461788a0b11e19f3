#include "support/paths.hpp"

#include "io/report_file.hpp"

namespace cudaprobe::test {

std::string source_path(const std::string& relative) { return CUDAPROBE_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return CUDAPROBE_BINARY_DIR "/" + relative; }
std::string stub_driver_path() { return CUDAPROBE_STUB_DRIVER; }

std::string recorded_bench_path() { return source_path("tests/data/schema-1/bench.json"); }
Report recorded_bench() { return load_reports(recorded_bench_path()).front(); }
DeviceInfo recorded_h100() { return recorded_bench().devices.front(); }

const Result& result_with_id(const Report& report, const std::string& id) {
  for (const Result& result : report.results) {
    if (result.id == id) return result;
  }
  throw std::runtime_error("the report has no result " + id);
}

std::string contents_of(const std::filesystem::path& path) { return read_file(path, int64_t{1} << 30); }

std::string Scratch::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  write_file_atomically(path(name), content);
  return path(name);
}

}  // namespace cudaprobe::test
