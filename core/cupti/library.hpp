// The one place that opens CUPTI and explains its errors, for counters and for the injected library alike.
#pragma once

#include <cupti_result.h>

#include <filesystem>
#include <vector>

#include "base/error.hpp"

// Takes the type from the real header, and the symbol from what the header's macro expands to.
#define CUPTI_SYMBOL(function) #function
#define CUPTI(function) reinterpret_cast<decltype(&(function))>(cupti_symbol(CUPTI_SYMBOL(function)))
#define CHECKED_CUPTI(function, ...) check_cupti(CUPTI(function)(__VA_ARGS__), #function)

namespace cudaprobe {

// CUPTI is missing, busy or refused. No kernel is to blame.
class CuptiError : public Error {
 public:
  explicit CuptiError(ErrorInfo info) : Error(ErrorCategory::measurement, std::move(info)) {}
};

struct CuptiSearch {
  std::vector<int> majors;                          // best first
  std::vector<std::filesystem::path> own_packages;  // as own_package_folders() gives them in cudaprobe itself
  const char* needed = nullptr;                     // a copy without this function is passed over
};

// A copy that the process has loaded, or that lies in its Python environment, comes before all others, since two in
// one process do not work. Then, for each major version, come our own wheels, the toolkits and the active
// environment's wheels. Returns the file's path.
std::filesystem::path open_cupti(const CuptiSearch& search);

// Each throws a CuptiError.
void* cupti_symbol(const char* name);
void check_cupti(CUptiResult result, const char* call);

}  // namespace cudaprobe
