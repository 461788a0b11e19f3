// What a sweep of the user's kernel asks of a worker, besides MeasureRequest.
#pragma once

#include <map>

#include "model/shape.hpp"
#include "source/inputs.hpp"

namespace cudaprobe {

struct LaunchOrder {
  std::string cubin_path;
  std::string symbol;
  Shape grid;
  Shape block;
  int64_t dynamic_shared_bytes = 0;
  CUDAPROBE_FIELDS(cubin_path, symbol, grid, block, dynamic_shared_bytes)
};

// Every new worker gets this first. Sent again, it only changes the reference.
struct PrepareKernelRequest {
  static constexpr std::string_view op = "prepare-kernel";
  using Reply = bool;
  KernelInputs inputs;
  std::map<std::string, LaunchOrder> launches;  // by the result's id
  std::optional<double> relative_tolerance;
  // The launch whose output the others are held to. The worker runs it to get that output.
  std::optional<std::string> reference;
  CUDAPROBE_FIELDS(inputs, launches, relative_tolerance, reference)
};

struct TrialOutcome {
  std::optional<std::string> overrun;
  std::optional<std::string> mismatch;
  bool changed_something = false;
  std::map<std::string, double> changed_shares;
  std::vector<std::string> not_finite;  // where it wrote NaN or infinity
  CUDAPROBE_FIELDS(overrun, mismatch, changed_something, changed_shares, not_finite)
};

// One untimed run on fresh inputs.
struct TrialRequest {
  static constexpr std::string_view op = "trial";
  using Reply = TrialOutcome;
  std::string id;
  CUDAPROBE_FIELDS(id)
};

}  // namespace cudaprobe
