// What the sampler drives. A workload owns its buffers; it never loops, prints or computes statistics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/result.hpp"

namespace cudaprobe {

class Stopwatch {
 public:
  virtual ~Stopwatch() = default;

  // Waits for earlier work first.
  virtual void start() = 0;
  // Nothing when the reading is spoilt and the sample must be taken again.
  virtual std::optional<double> stop() = 0;
  // For Method::clock.
  virtual std::string name() const = 0;
};

struct Check {
  std::optional<bool> verified;  // empty for output that cannot be checked
  std::string reason;

  static Check passed() { return {true, ""}; }
  static Check failed(std::string reason) { return {false, std::move(reason)}; }
  static Check unchecked() { return {}; }
};

struct Batching {
  int64_t most_runs = 1;  // between two resets
  int64_t operations_per_run = 1;
};

class Workload {
 public:
  virtual ~Workload() = default;

  // Spoils the output, so that verify() passes only if a later run wrote all of it.
  virtual void poison() = 0;
  // Untimed, before every sample.
  virtual void reset() {}
  // Starts the work once.
  virtual void run() = 0;
  // Waits for the work and checks its output.
  virtual Check verify() = 0;

  virtual Stopwatch& stopwatch() = 0;
  // A clock for one run alone, where that latency is worth reporting.
  virtual Stopwatch* latency_stopwatch() { return nullptr; }
  virtual Batching batching() const { return {}; }
  // Adds what only the workload knows.
  virtual void describe(Result& /*result*/) const {}
};

}  // namespace cudaprobe
