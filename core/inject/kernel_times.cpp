#include "inject/kernel_times.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <mutex>

#include "inject/libraries.hpp"

namespace cudaprobe {
namespace {

// Later versions only add fields at the end.
using KernelRecord = CUpti_ActivityKernel9;

struct TalliedKernel {
  struct WithExtents {
    int64_t launches = 0;
    std::map<int, LaunchTally> by_duration;
  };

  int64_t launches = 0;
  std::map<std::array<int64_t, 8>, WithExtents> by_extents;

  void add(const KernelRecord& record) {
    const bool in_graph = record.graphId != 0;
    const auto nanoseconds = static_cast<double>(record.end > record.start ? record.end - record.start : 0);
    WithExtents& same = by_extents[{record.gridX, record.gridY, record.gridZ, record.blockX, record.blockY,
                                    record.blockZ, record.dynamicSharedMemory, in_graph}];
    launches += in_graph ? 0 : 1;
    ++same.launches;
    constexpr double classes_for_each_doubling = 2;
    LaunchTally& tally = same.by_duration[static_cast<int>(classes_for_each_doubling * std::log2(1 + nanoseconds))];
    if (tally.calls == 0) {
      tally = {.extents = {{record.gridX, record.gridY, record.gridZ},
                           {record.blockX, record.blockY, record.blockZ},
                           record.dynamicSharedMemory},
               .in_graph = in_graph,
               .first_launch = launches,
               .first_with_extents = same.launches};
    }
    ++tally.calls;
    tally.seconds += nanoseconds * 1e-9;
  }
};

struct TalliedKernels {
  std::mutex mutex;
  std::map<std::string, TalliedKernel, std::less<>> by_symbol;
};

// Never destroyed: CUPTI's thread may still deliver while the process ends.
TalliedKernels& tallied_kernels() {
  static auto* const kernels = new TalliedKernels;
  return *kernels;
}

void CUPTIAPI lend_record_buffer(uint8_t** buffer, size_t* bytes, size_t* most_records) {
  constexpr size_t buffer_bytes = 1 << 20;
  *buffer = static_cast<uint8_t*>(std::malloc(buffer_bytes));
  *bytes = *buffer == nullptr ? 0 : buffer_bytes;
  *most_records = 0;
}

void CUPTIAPI take_record_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*bytes*/,
                                 size_t filled_bytes) {
  static const auto next_record = CUPTI(cuptiActivityGetNextRecord);
  auto& [mutex, kernels] = tallied_kernels();
  const std::scoped_lock lock(mutex);
  for (CUpti_Activity* record = nullptr; next_record(buffer, filled_bytes, &record) == CUPTI_SUCCESS;) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const KernelRecord*>(record);
    const std::string_view symbol = kernel.name == nullptr ? "(unnamed)" : kernel.name;
    auto known = kernels.find(symbol);
    if (known == kernels.end()) known = kernels.emplace(symbol, TalliedKernel{}).first;
    known->second.add(kernel);
  }
  std::free(buffer);
}

}  // namespace

void start_timing_kernels() {
  CHECKED_CUPTI(cuptiActivityRegisterCallbacks, lend_record_buffer, take_record_buffer);
  CHECKED_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void collect_kernel_times(bool is_end) {
  // It fails after a kernel's fault. The count of launches then shows what is missing.
  static_cast<void>(CUPTI(cuptiActivityFlushAll)(is_end ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0));
}

std::vector<KernelTallies> kernel_tallies() {
  auto& [mutex, kernels] = tallied_kernels();
  const std::scoped_lock lock(mutex);
  std::vector<KernelTallies> all;
  for (const auto& [symbol, kernel] : kernels) {
    std::vector<LaunchTally>& tallies = all.emplace_back(KernelTallies{symbol}).tallies;
    for (const auto& [extents, same] : kernel.by_extents) {
      for (const auto& [duration, tally] : same.by_duration) tallies.push_back(tally);
    }
  }
  return all;
}

}  // namespace cudaprobe
