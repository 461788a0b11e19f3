// What a profiled launch moved and needed, which unit limits it, and how much faster it could be.
#pragma once

#include <optional>
#include <string>

#include "counters/counters.hpp"

namespace cudaprobe {

// It is `unknown` where device memory cannot be judged, and warps wait for memory.
enum class Bottleneck { latency, unknown, dram, l2, l2_atomics, l1, issue, fma, fp64, alu, sfu, tensor };

struct Limiter {
  Bottleneck bottleneck = Bottleneck::latency;
  std::string unit;  // "the fp64 pipe". Where no unit limits it, the busiest one.
  double busy = 0;

  bool is_latency() const { return bottleneck == Bottleneck::latency; }
  bool has_no_unit() const { return bottleneck <= Bottleneck::unknown; }
  bool is_compute() const { return bottleneck >= Bottleneck::issue; }
  bool is_arithmetic() const { return bottleneck >= Bottleneck::fma; }
  const char* code() const;
};

// A measured result with its counters.
struct KernelProfile {
  const Result* result;
  const DeviceInfo* device;
  Counters counters;
  double seconds;    // as timed, without the profiler
  bool judges_dram;  // false without its counters or its peak, and then its bytes here are 0

  double metric(const char* name) const { return find_metric(*result, name).value_or(0); }
  double peak_bytes_per_second() const { return device->peaks.memory_gb_per_second.value() * 1e9; }
  double dram_share() const { return judges_dram ? counters.dram_bytes / seconds / peak_bytes_per_second() : 0; }
  bool uses_tensor_cores() const;
};

// Why this result's counters allow no diagnosis, if so.
std::optional<std::string> profile_obstacle(const Result& result);
// Nothing without counters, or if there is an obstacle.
std::optional<KernelProfile> profile_of(const Result& result, const DeviceInfo& device);

// What L1 is asked for beyond the ideal, where that comes from a scattered access.
struct ExcessSectors {
  double of_loads = 0;
  double of_stores = 0;
  double bytes() const { return sector_bytes * (of_loads + of_stores); }
};
ExcessSectors excess_sectors(const Counters& counters);

// The part of `moved_bytes` that nobody asked for, as far as scattered accesses and local memory can account for it.
double unrequested_bytes(const Counters& counters, double moved_bytes);

// What --bytes or the size of the buffers shows to be enough, if the kernel moves far more at device memory.
std::optional<double> sufficient_bytes(const KernelProfile& profile);

// Of the bytes moved at device memory, those that nothing shows to be wasted.
double needed_bytes(const KernelProfile& profile);

Limiter find_limiter(const KernelProfile& profile);

// Whether only a threshold could give the two different limiters: they take much the same time, and the units that
// limit either are about as busy in both.
bool shares_limiter(const KernelProfile& one, const KernelProfile& other);

// The limiter's share of its peak over the whole launch and all SMs.
double overall_share(const KernelProfile& profile, const Limiter& limiter);

// A time that the kernel cannot beat without doing less.
struct TimeFloor {
  double seconds = 0;
  std::string reason;  // "moving 64.0 MiB at the memory's peak"
};
TimeFloor find_floor(const KernelProfile& profile, const Limiter& limiter);

}  // namespace cudaprobe
