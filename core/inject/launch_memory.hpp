// The program's GPU memory around one launch, with copies to compare it with and to put it back from.
//
// It runs on the driver thread while the GPU is idle. Each step throws a CaptureRefusal.
#pragma once

#include <vector>

#include "base/memory_regions.hpp"
#include "base/rounding.hpp"
#include "inject/driver.hpp"
#include "launch/address_ranges.hpp"

namespace cudaprobe {

// One for each context. It never frees what it holds, since the context may be gone by then.
class LaunchMemory {
 public:
  LaunchMemory();

  struct Ranges {
    std::vector<AddressRange> saved;
    // Saved too. The host may write these at any time, which restoring would undo, so trials get stand-ins for them.
    std::vector<AddressRange> managed;
    std::vector<AddressRange> watched;  // by checksums alone
  };

  void save_before(CUstream stream, const Ranges& ranges);
  void save_after();
  void restore_before();
  // Throws if the memory is not then as the program's launch left it, as when a trial has damaged a copy.
  void restore_after();
  // Gives the copies' memory back, if the program might miss it.
  void finish();

  // The saved regions that do not hold what they did after the program's launch.
  std::vector<MemoryRegion> find_differences();
  bool has_watched_memory_changed();
  // Where the copy of this address is, from before the launch. 0 if it is not saved.
  uint64_t before_of(uint64_t address) const;
  // Where a trial finds what the program has at this address. It may be the end of a region.
  uint64_t live_address_of(uint64_t address) const;
  ComparisonSums compare(const ComparedArrays& arrays);
  AddressRange scratch() const {
    return {static_cast<int64_t>(scratch_), static_cast<int64_t>(scratch_ + scratch_bytes_)};
  }

 private:
  void reserve(size_t bytes);
  void send_table();
  // `regions` is saved_ or watched_.
  void enqueue(RegionStep step, const std::vector<MemoryRegion>& regions);
  std::vector<uint64_t> results_of(RegionStep step, const std::vector<MemoryRegion>& regions);

  CUfunction step_kernel_ = nullptr;
  CUfunction compare_kernel_ = nullptr;
  CUstream stream_ = nullptr;
  // It holds the sums, the table of regions, their results, the copies and then the stand-ins.
  CUdeviceptr scratch_ = 0;
  size_t scratch_bytes_ = 0;
  bool keeps_scratch_ = false;
  CUdeviceptr table_ = 0;
  CUdeviceptr results_ = 0;
  std::vector<MemoryRegion> saved_;
  std::vector<MemoryRegion> watched_;
  std::vector<uint64_t> watched_checksums_;
  std::vector<uint64_t> checksums_after_;
};

// The fatbin of kernels/inject.
const void* injected_kernels();

}  // namespace cudaprobe
