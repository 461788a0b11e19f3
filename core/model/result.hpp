// The one record that every probe yields.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/fields.hpp"
#include "base/shape.hpp"
#include "model/program.hpp"
#include "model/source_profile.hpp"
#include "model/telemetry.hpp"

namespace cudaprobe {

// What the memory probe adds to a result.
struct MemoryFacts {
  std::optional<int64_t> working_set_bytes;
  std::optional<double> cycles;          // a latency, counted by the SM's own clock
  std::optional<int64_t> spilled_bytes;  // per thread
  CUDAPROBE_FIELDS(working_set_bytes, cycles, spilled_bytes)
};

// Enough of an output to tell, without the output, whether another run gave the same.
struct OutputFingerprint {
  std::string name;
  int64_t elements = 0;
  int64_t written = 0;  // those whose bits changed
  int64_t not_finite = 0;
  std::optional<std::string> check;  // the reduction that it is compared by
  double tolerance = 0;
  // For each class of indices, a sum with random signs and the magnitude that its tolerance is a share of. Under
  // `check`, the reduction alone. Empty for an output that is ignored or that varies from run to run.
  std::vector<double> sums;
  std::vector<double> scales;
  CUDAPROBE_FIELDS(name, elements, written, not_finite, check, tolerance, sums, scales)
};

struct TrialFacts {
  std::string input_digest;
  std::vector<OutputFingerprint> outputs;
  bool explored = false;  // added because of this run's timings, so another run may not have it
  CUDAPROBE_FIELDS(input_digest, outputs, explored)
};

// The one record that every probe yields.
enum class Status { ok, skipped, failed, wrong_result, crashed, timed_out };
constexpr std::array<std::string_view, 6> enum_names(Status /*tag*/) {
  return {"ok", "skipped", "failed", "wrong_result", "crashed", "timed_out"};
}

enum class Better { higher, lower };
constexpr std::array<std::string_view, 2> enum_names(Better /*tag*/) { return {"higher", "lower"}; }

using ParamValue = std::variant<int64_t, double, std::string, Shape>;
using Params = std::map<std::string, ParamValue>;

namespace units {
inline constexpr const char* gigabytes_per_second = "GB/s";
inline constexpr const char* teraflops = "TFLOP/s";
inline constexpr const char* nanoseconds = "ns";
inline constexpr const char* microseconds = "us";
inline constexpr const char* milliseconds = "ms";
}  // namespace units

// Where a workload's data stood when its clock started.
namespace cache_state {
inline constexpr const char* beyond_l2 = "beyond-l2";
inline constexpr const char* flushed = "flushed";
inline constexpr const char* cached = "cached";
}  // namespace cache_state

namespace stop_reason {
inline constexpr const char* stable = "stable";
inline constexpr const char* budget = "budget";
}  // namespace stop_reason

// How L2 was emptied. A flushed result without this is from a version that left L2 full of dirty lines.
struct CacheFlush {
  std::string flush = "clean";
  CUDAPROBE_FIELDS(flush)
};

struct Method {
  std::optional<std::string> clock;
  std::optional<std::string> cache;
  std::optional<int64_t> batch;  // operations in one sample
  std::optional<std::string> stop;
  std::optional<std::string> variant;       // which code ran, where a name stands for several
  std::optional<std::string> host_buffers;  // where they were placed, or why they were not
  Inline<CacheFlush> flushed;
  CUDAPROBE_FIELDS(clock, cache, batch, stop, variant, host_buffers, flushed)
};

// What one operation does.
struct Work {
  std::optional<double> bytes;
  std::optional<double> flops;
  CUDAPROBE_FIELDS(bytes, flops)
};

// What a sweep adds to a result.
struct SweepFacts {
  std::optional<int64_t> registers;
  std::optional<int64_t> shared_bytes;  // static plus dynamic, per block
  std::optional<int64_t> dynamic_shared_bytes;
  std::optional<int64_t> local_bytes;  // stack frame per thread, spills included
  std::optional<int64_t> spill_bytes;
  std::optional<Shape> grid;
  std::optional<double> occupancy;
  std::optional<std::string> occupancy_limiter;
  std::optional<int64_t> occupancy_api_threads;  // the block size CUDA's occupancy API suggests
  std::optional<int64_t> rank;
  std::optional<std::string> launch;  // as CUDA C++, for the user's own kernel
  CUDAPROBE_FIELDS(registers, shared_bytes, dynamic_shared_bytes, local_bytes, spill_bytes, grid, occupancy,
                   occupancy_limiter, occupancy_api_threads, rank, launch)
};

enum class Normality { normal, low };
constexpr std::array<std::string_view, 2> enum_names(Normality /*tag*/) { return {"normal", "low"}; }

// A result beside the recorded runs of its GPU's model.
struct Expectation {
  Normality standing = Normality::normal;
  double recorded_min = 0;
  double recorded_max = 0;
  int64_t recorded_runs = 0;
  int64_t recorded_gpus = 0;
  bool depends_on_host = false;
  CUDAPROBE_FIELDS(standing, recorded_min, recorded_max, recorded_runs, recorded_gpus, depends_on_host)
};

// The host's own speed beside a figure that depends on it, measured with no GPU.
struct HostControl {
  double copy_gb_per_second = 0;
  double loop_seconds = 0;
  CUDAPROBE_FIELDS(copy_gb_per_second, loop_seconds)
};

// The metric that holds a pinned copy's best rate over a short stretch.
inline constexpr const char* ceiling_metric = "ceiling_gb_per_second";

struct Result {
  std::string id;
  std::string probe;
  std::string name;
  Params params;
  std::optional<int64_t> device;
  std::optional<int64_t> peer;  // the other GPU of a pair

  Status status = Status::ok;
  std::optional<std::string> reason;
  std::optional<bool> verified;
  std::optional<double> value;
  std::string unit;
  Better better = Better::higher;
  std::optional<double> noise;
  std::optional<double> peak;  // in `unit`
  std::optional<double> share_of_peak;
  std::optional<double> latency_seconds;  // one operation alone, from the call to its completion
  std::map<std::string, double> metrics;  // further figures, each with its unit in its name
  Inline<SweepFacts> sweep;
  Inline<TrialFacts> trial;
  Inline<OriginalMark> original;
  Inline<MemoryFacts> memory;
  Inline<Expectation> expectation;
  std::optional<HostControl> control;
  Work work;
  Method method;
  std::optional<Telemetry> telemetry;
  std::vector<double> seconds;
  Inline<ExplainFacts> explain;
  CUDAPROBE_FIELDS(id, probe, name, params, device, peer, status, reason, verified, value, unit, better, noise, peak,
                   share_of_peak, latency_seconds, metrics, sweep, trial, original, memory, expectation, control, work,
                   method, telemetry, seconds, explain)
};

// A result with its identity and nothing measured yet.
Result make_result(std::string probe, std::string name, Params params, std::string unit);

// Stores the samples and derives the value, the noise and the share of peak from them.
void set_samples(Result& result, std::vector<double> seconds);

// Marks the result as not ok, and drops every figure that could be mistaken for a measurement.
void set_failure(Result& result, Status status, std::string reason);

// What tells a result from the others in its report.
using ResultKey = std::tuple<std::optional<int64_t>, std::optional<int64_t>, std::string_view>;
inline ResultKey key_of(const Result& result) { return {result.device, result.peer, result.id}; }

// The text, and which GPU the peer is, if there is one.
std::string with_peer(const std::string& text, std::optional<int64_t> peer);

bool is_measured(const Result& result);
bool is_failure(Status status);
bool is_cached(const Result& result);

// The median time of one operation, or nothing for a result without samples.
std::optional<double> median_seconds(const Result& result);

std::string format_param(const ParamValue& value);

// A parameter of the given type, or nothing.
template <class T>
std::optional<T> find_param(const Params& params, const std::string& key) {
  const auto found = params.find(key);
  if (found == params.end() || !std::holds_alternative<T>(found->second)) return std::nullopt;
  return std::get<T>(found->second);
}

// "55.3 GB/s", or the status of a result that has no value.
std::string format_value(const Result& result);

}  // namespace cudaprobe
