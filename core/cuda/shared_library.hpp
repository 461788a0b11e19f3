// NVIDIA's libraries are opened on first use, so that the program starts on a machine without them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Takes the type from the real header, and the symbol from what the header's macro expands to (cublasCreate_v2).
#define CUDAPROBE_STRINGIFY(text) #text
#define CUDAPROBE_FIND(library, function) (library).find<decltype(function)>(CUDAPROBE_STRINGIFY(function))
#define CUDAPROBE_REQUIRE(library, function) (library).require<decltype(function)>(CUDAPROBE_STRINGIFY(function))

namespace cudaprobe {

// Stays loaded until the process ends: these libraries do not survive being unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const std::string& name) : SharedLibrary({name}, {}, "") {}
  // Takes the first name that loads, by the loader's own search or else from these folders. If none does, the Refusal
  // ends with the advice.
  SharedLibrary(const std::vector<std::string>& names, const std::vector<std::filesystem::path>& folders,
                std::string advice);

  bool is_loaded() const { return handle_ != nullptr; }
  const std::string& load_error() const { return load_error_; }
  std::optional<std::string> path() const;

  // Null when the library or the symbol is missing.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, false));
  }

  // Throws a Refusal that skips the case instead.
  template <class Function>
  Function* require(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol, true));
  }

 private:
  void* address_of(const char* symbol, bool required) const;

  std::string name_;
  std::string advice_;
  void* handle_ = nullptr;
  std::string load_error_;
};

}  // namespace cudaprobe
