// The files that tests read and write.
#pragma once

#include <filesystem>
#include <string>

#include "io/files.hpp"
#include "model/report.hpp"

namespace cudaprobe::test {

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
std::string stub_driver_path();

// A real `cudaprobe bench` on an H100, as released with schema version 1.
std::string recorded_bench_path();
Report recorded_bench();
DeviceInfo recorded_h100();

// Throws when there is none.
const Result& result_with_id(const Report& report, const std::string& id);

std::string contents_of(const std::filesystem::path& path);

class Scratch {
 public:
  std::string path(const std::string& name = "") const { return folder_.path() / name; }
  // Makes any folders on the way. Returns the path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace cudaprobe::test
