// What a sweep of the user's kernel asks of a worker, besides MeasureRequest.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch_spec/launch_spec.hpp"

namespace cudaprobe {

// Every new worker gets this first. Sent again under the same name, it only changes the reference.
struct PrepareKernelRequest {
  static constexpr std::string_view op = "prepare-kernel";
  using Reply = bool;
  std::string name;  // of its results
  LaunchSpec spec;

  std::optional<double> relative_tolerance;
  // The launch whose output the others are held to. The worker runs it to get that output.
  std::optional<std::string> reference;
  CUDAPROBE_FIELDS(name, spec, relative_tolerance, reference)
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
  std::string name;
  std::string id;
  CUDAPROBE_FIELDS(name, id)
};

}  // namespace cudaprobe
