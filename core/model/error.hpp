#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "model/fields.hpp"

namespace cudaprobe {

// Why a command could not do its job, and the next step.
struct ErrorInfo {
  std::string code;
  std::string message;
  std::optional<std::string> advice;
  CUDAPROBE_FIELDS(code, message, advice)
};

// The codes that are not about a missing GPU. Those that are come from analysis/diagnosis.
namespace error_code {
inline constexpr const char* usage = "usage";
inline constexpr const char* bad_input = "bad_input";
inline constexpr const char* write_failed = "write_failed";
inline constexpr const char* measurement_failed = "measurement_failed";
inline constexpr const char* interrupted = "interrupted";
inline constexpr const char* internal = "internal";
}  // namespace error_code

class Error : public std::runtime_error {
 public:
  explicit Error(ErrorInfo info) : std::runtime_error(info.message), info_(std::move(info)) {}
  Error(std::string code, std::string message, std::optional<std::string> advice = std::nullopt)
      : Error(ErrorInfo{std::move(code), std::move(message), std::move(advice)}) {}

  const ErrorInfo& info() const { return info_; }

 private:
  ErrorInfo info_;
};

inline Error usage_error(std::string message, std::optional<std::string> advice = std::nullopt) {
  return {error_code::usage, std::move(message), std::move(advice)};
}

inline Error input_error(std::string message, std::optional<std::string> advice = std::nullopt) {
  return {error_code::bad_input, std::move(message), std::move(advice)};
}

}  // namespace cudaprobe
