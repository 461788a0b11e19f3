#include "inject/launch_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <span>
#include <utility>

#include "base/format.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t helper_threads = 256;

unsigned helper_blocks(int64_t items) {
  constexpr int64_t most_blocks = 2048;
  return static_cast<unsigned>(std::clamp<int64_t>(divide_up(items, 4 * helper_threads), 1, most_blocks));
}

}  // namespace

LaunchMemory::LaunchMemory() {
  CUmodule module = nullptr;
  CHECKED_DRIVER(cuModuleLoadData, &module, injected_kernels());
  CHECKED_DRIVER(cuModuleGetFunction, &step_kernel_, module, "cudaprobe_step_regions");
  CHECKED_DRIVER(cuModuleGetFunction, &compare_kernel_, module, "cudaprobe_compare_arrays");
}

void LaunchMemory::reserve(size_t bytes) {
  if (bytes <= scratch_bytes_) return;
  keeps_scratch_ = false;
  finish();
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  CHECKED_DRIVER(cuMemGetInfo, &free_bytes, &total_bytes);
  if (DRIVER(cuMemAlloc)(&scratch_, bytes) != CUDA_SUCCESS) {
    throw CaptureRefusal(fmt::format("the copies of its memory need {}, and the GPU has {} free",
                                     format_bytes(static_cast<double>(bytes)),
                                     format_bytes(static_cast<double>(free_bytes))));
  }
  scratch_bytes_ = bytes;
  keeps_scratch_ = bytes <= free_bytes / 64;
}

void LaunchMemory::finish() {
  if (!keeps_scratch_ && std::exchange(scratch_bytes_, 0) > 0) CHECKED_DRIVER(cuMemFree, scratch_);
}

void LaunchMemory::save_before(CUstream stream, const Ranges& ranges) {
  constexpr size_t most_rows_of_blocks = 65535;
  const size_t regions = ranges.saved.size() + ranges.managed.size() + ranges.watched.size();
  if (regions > most_rows_of_blocks) throw CaptureRefusal("the program has too many allocations");
  constexpr int64_t alignment = 256;
  const auto room_for = [](auto bytes) { return divide_up(static_cast<int64_t>(bytes), alignment) * alignment; };
  const int64_t table_bytes = room_for(regions * sizeof(MemoryRegion));
  int64_t bytes = alignment + 2 * table_bytes;
  for (const auto& [start, end] : ranges.saved) bytes += 2 * room_for(end - start + alignment);
  for (const auto& [start, end] : ranges.managed) bytes += 3 * room_for(end - start + alignment);
  reserve(bytes);

  stream_ = stream;
  table_ = scratch_ + alignment;
  results_ = table_ + table_bytes;
  uint64_t next = results_ + table_bytes;
  // A copy is aligned as its original is.
  const auto place_copy = [&](const MemoryRegion& region) {
    return std::exchange(next, next + room_for(region.bytes + alignment)) + region.source % alignment;
  };
  const auto region_of = [](const AddressRange& range) {
    const auto start = static_cast<uint64_t>(range.start);
    return MemoryRegion{.source = start, .live = start, .bytes = range.end - range.start};
  };
  saved_.clear();
  watched_.clear();
  std::ranges::transform(ranges.saved, std::back_inserter(saved_), region_of);
  std::ranges::transform(ranges.managed, std::back_inserter(saved_), region_of);
  std::ranges::transform(ranges.watched, std::back_inserter(watched_), region_of);
  for (MemoryRegion& region : saved_) {
    region.before = place_copy(region);
    region.after = place_copy(region);
  }
  for (MemoryRegion& region : std::span(saved_).last(ranges.managed.size())) region.live = place_copy(region);
  send_table();
  watched_checksums_ = results_of(RegionStep::checksum, watched_);
  enqueue(RegionStep::save_before, saved_);
  CHECKED_DRIVER(cuStreamSynchronize, stream_);
}

void LaunchMemory::send_table() {
  std::vector<MemoryRegion> table = saved_;
  table.insert(table.end(), watched_.begin(), watched_.end());
  CHECKED_DRIVER(cuMemcpyHtoDAsync, table_, table.data(), table.size() * sizeof(MemoryRegion), stream_);
}

void LaunchMemory::enqueue(RegionStep step, const std::vector<MemoryRegion>& regions) {
  if (regions.empty()) return;
  CUdeviceptr table = table_ + (&regions == &watched_ ? saved_.size() * sizeof(MemoryRegion) : 0);
  std::array<void*, 3> arguments{&table, &step, &results_};
  constexpr int64_t word_bytes = 16;
  const unsigned blocks = helper_blocks(std::ranges::max(regions, {}, &MemoryRegion::bytes).bytes / word_bytes);
  CHECKED_DRIVER(cuLaunchKernel, step_kernel_, blocks, static_cast<unsigned>(regions.size()), 1, helper_threads, 1, 1,
                 0, stream_, arguments.data(), nullptr);
}

std::vector<uint64_t> LaunchMemory::results_of(RegionStep step, const std::vector<MemoryRegion>& regions) {
  std::vector<uint64_t> results(regions.size());
  if (results.empty()) return results;
  CHECKED_DRIVER(cuMemsetD8Async, results_, 0, results.size() * sizeof(uint64_t), stream_);
  enqueue(step, regions);
  CHECKED_DRIVER(cuMemcpyDtoHAsync, results.data(), results_, results.size() * sizeof(uint64_t), stream_);
  CHECKED_DRIVER(cuStreamSynchronize, stream_);
  return results;
}

void LaunchMemory::save_after() {
  enqueue(RegionStep::save_after, saved_);
  checksums_after_ = results_of(RegionStep::checksum, saved_);
}

void LaunchMemory::restore_before() { enqueue(RegionStep::restore_before, saved_); }

void LaunchMemory::restore_after() {
  send_table();
  enqueue(RegionStep::restore_after, saved_);
  if (results_of(RegionStep::checksum, saved_) != checksums_after_)
    throw CaptureRefusal("its memory changed during the trials, in a way that could not be undone");
}

std::vector<MemoryRegion> LaunchMemory::find_differences() {
  const std::vector<uint64_t> counts = results_of(RegionStep::compare_with_after, saved_);
  std::vector<MemoryRegion> differing;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] != 0) differing.push_back(saved_[i]);
  }
  return differing;
}

bool LaunchMemory::has_watched_memory_changed() {
  return results_of(RegionStep::checksum, watched_) != watched_checksums_;
}

uint64_t LaunchMemory::before_of(uint64_t address) const {
  for (const MemoryRegion& region : saved_) {
    if (std::cmp_less(address - region.source, region.bytes)) return region.before + (address - region.source);
  }
  return 0;
}

uint64_t LaunchMemory::live_address_of(uint64_t address) const {
  for (const uint64_t last : {address, address - 1}) {
    for (const MemoryRegion& region : saved_) {
      if (std::cmp_less(last - region.source, region.bytes)) return region.live + (address - region.source);
    }
  }
  return address;
}

ComparisonSums LaunchMemory::compare(const ComparedArrays& arrays) {
  ComparedArrays argument = arrays;
  std::array<void*, 2> arguments{&argument, &scratch_};
  ComparisonSums sums;
  CHECKED_DRIVER(cuMemsetD8Async, scratch_, 0, sizeof(sums), stream_);
  CHECKED_DRIVER(cuLaunchKernel, compare_kernel_, helper_blocks(arrays.count), 1, 1, helper_threads, 1, 1, 0, stream_,
                 arguments.data(), nullptr);
  CHECKED_DRIVER(cuMemcpyDtoHAsync, &sums, scratch_, sizeof(sums), stream_);
  CHECKED_DRIVER(cuStreamSynchronize, stream_);
  return sums;
}

}  // namespace cudaprobe
