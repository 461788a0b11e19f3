// One compilation's outcome, and what its log says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch_spec/ptx.hpp"
#include "model/result.hpp"
#include "probes/sweep/compile/wrapper.hpp"

namespace cudaprobe {

enum class CompilerKind { nvrtc, nvcc };

// One way of compiling a source file.
struct CompileRoute {
  CompilerKind kind = CompilerKind::nvrtc;
  bool without_host_code = false;
};

struct Compiled {
  Status status = Status::ok;  // failed or timed_out otherwise
  CompileRoute route;
  std::string compiler;
  std::string architecture;
  std::string log;
  std::vector<std::string> headers_left_out;
  std::string cubin_path;
  Cubin cubin;
  std::string ptx;
  Answers answers;
  std::optional<KernelTraits> traits;  // of the kernel in `answers`

  // What went wrong: one line, or all that matters.
  std::string first_error() const;
  std::string errors() const;
  size_t count_errors() const;
  // Bytes stored; unknown for a cubin that came ready.
  std::optional<int64_t> spill_bytes(const std::string& symbol) const;
};

}  // namespace cudaprobe
