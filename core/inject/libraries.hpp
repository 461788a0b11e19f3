// The driver and CUPTI, inside the user's program. Neither is linked, so that this library loads wherever it is put.
#pragma once

#include <cupti.h>

#include <stdexcept>
#include <string>
#include <vector>

// Each takes the type from the real header, and the symbol from what the header's macro expands to.
#define INJECT_SYMBOL(function) #function
#define DRIVER(function) reinterpret_cast<decltype(&(function))>(driver_symbol(INJECT_SYMBOL(function)))
#define CUPTI(function) reinterpret_cast<decltype(&(function))>(cupti_symbol(INJECT_SYMBOL(function)))
#define CHECKED_DRIVER(function, ...) check_driver(DRIVER(function)(__VA_ARGS__), #function)
#define CHECKED_CUPTI(function, ...) check_cupti(CUPTI(function)(__VA_ARGS__), #function)

namespace cudaprobe {

// Why one launch is not captured. It completes "It was not captured: ".
class CaptureRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Prefers the program's own copy, since two in one process do not work. Throws an Error that says how to get one.
void open_cupti(const std::vector<std::string>& toolkit_folders);

void* driver_symbol(const char* name);
void* cupti_symbol(const char* name);

// Throws a CaptureRefusal.
void check_driver(CUresult result, const std::string& what);
// Throws an Error.
void check_cupti(CUptiResult result, const std::string& call);

}  // namespace cudaprobe
