// Which hardware counters are read, and the metrics that a result gets from them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/result.hpp"

namespace cudaprobe {

// By Nsight Compute's names.
using RawCounters = std::map<std::string, double>;

// One launch. The members' names are those of its metrics, and docs/explain.md defines each.
struct Counters {
  double profiled_seconds;
  double sm_active_seconds;
  double sm_active_ratio;

  double dram_bytes;
  double dram_read_bytes;
  double dram_write_bytes;
  double l2_bytes;
  double l2_from_sm_bytes;
  double requested_bytes;
  double local_memory_bytes;

  double load_requests;
  double load_sectors_per_request;
  double load_ideal_sectors_per_request;
  double store_requests;
  double store_sectors_per_request;
  double store_ideal_sectors_per_request;
  double shared_wavefronts;
  double bank_conflicts;
  double atomic_bank_conflicts;
  double bank_conflict_cycles_ratio;

  double achieved_occupancy;
  double warp_instructions;
  double active_threads_per_instruction;
  double unpredicated_threads_per_instruction;

  double l2_busy_ratio;
  double l2_atomic_busy_ratio;
  double l1_busy_ratio;
  double issue_busy_ratio;
  double fma_busy_ratio;
  double fp64_busy_ratio;
  double alu_busy_ratio;
  double sfu_busy_ratio;
  double tensor_busy_ratio;

  CUDAPROBE_FIELDS(profiled_seconds, sm_active_seconds, sm_active_ratio, dram_bytes, dram_read_bytes, dram_write_bytes,
                   l2_bytes, l2_from_sm_bytes, requested_bytes, local_memory_bytes, load_requests,
                   load_sectors_per_request, load_ideal_sectors_per_request, store_requests, store_sectors_per_request,
                   store_ideal_sectors_per_request, shared_wavefronts, bank_conflicts, atomic_bank_conflicts,
                   bank_conflict_cycles_ratio, achieved_occupancy, warp_instructions, active_threads_per_instruction,
                   unpredicated_threads_per_instruction, l2_busy_ratio, l2_atomic_busy_ratio, l1_busy_ratio,
                   issue_busy_ratio, fma_busy_ratio, fp64_busy_ratio, alu_busy_ratio, sfu_busy_ratio, tensor_busy_ratio)
};

inline constexpr double sector_bytes = 32;
inline constexpr const char* buffer_bytes_metric = "buffer_bytes";
inline constexpr const char* threads_per_block_metric = "threads_per_block";

// All that any GPU is asked for.
std::vector<std::string> counter_names();

// A metric whose counters are missing is left out.
void add_counter_metrics(Result& result, const RawCounters& raw, const DeviceInfo& device);

std::optional<double> find_metric(const Result& result, const std::string& name);
bool has_counters(const Result& result);
// Those of device memory are not needed, since some GPUs have none.
std::vector<std::string> missing_metrics(const Result& result);
// Nothing if any is missing.
std::optional<Counters> counters_of(const Result& result);

struct Arithmetic {
  std::string type;  // "fp32", "tensor bf16"
  double flops = 0;
  std::optional<double> peak_tflops;
};

// The types that the kernel used, the one that needs the most time at its peak first.
std::vector<Arithmetic> arithmetic_of(const Result& result, const DeviceInfo& device);

struct Stall {
  const char* name;  // Nsight Compute's
  const char* waits_for;
  const char* advice;
  double share = 0;  // of the cycles that warps spent on an SM
};

// Null unless it is one of the main ones.
const Stall* find_stall(const std::string& name);
// The main ones, the largest first.
std::vector<Stall> stalls_of(const Result& result);
double stall_share(const Result& result, std::initializer_list<const char*> names);

}  // namespace cudaprobe
