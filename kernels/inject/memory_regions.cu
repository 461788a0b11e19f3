// The kernels that the injected library runs inside the user's program. It loads them by name, from a fatbin.
#include "base/memory_regions.hpp"
#include "kernels/random.hpp"
#include "kernels/sweep/compare_arrays.cuh"

namespace cudaprobe::kernels {
namespace {

__device__ bool is_same(uint8_t a, uint8_t b) { return a == b; }
__device__ bool is_same(const ulonglong2& a, const ulonglong2& b) { return a.x == b.x && a.y == b.y; }
__device__ uint64_t hash_at(uint8_t word, int64_t i) { return random_word(word, i); }
__device__ uint64_t hash_at(const ulonglong2& word, int64_t i) {
  return random_word(word.x ^ random_word(word.y, i), i);
}

// Restoring writes only what differs, so it leaves alone the memory that no launch wrote.
template <class Word>
__device__ unsigned long long step_through(const MemoryRegion& region, RegionStep step, int64_t first, int64_t end) {
  const bool uses_before = step == RegionStep::save_before || step == RegionStep::restore_before;
  const bool reads_source =
      step == RegionStep::save_before || step == RegionStep::save_after || step == RegionStep::checksum;
  auto* const live = reinterpret_cast<Word*>(reads_source ? region.source : region.live);
  auto* const copy = reinterpret_cast<Word*>(uses_before ? region.before : region.after);
  unsigned long long result = 0;
  for (int64_t i = first + global_thread(); i < end; i += grid_threads()) {
    const Word word = live[i];
    if (step == RegionStep::checksum) {
      result += hash_at(word, i);
    } else if (step == RegionStep::save_before || step == RegionStep::save_after) {
      copy[i] = word;
    } else if (const Word saved = copy[i]; !is_same(word, saved)) {
      if (step == RegionStep::compare_with_after) ++result;
      if (step != RegionStep::compare_with_after) live[i] = saved;
    }
  }
  return result;
}

}  // namespace

// Each row of blocks takes one region.
extern "C" __global__ void cudaprobe_step_regions(const MemoryRegion* regions, RegionStep step,
                                                  unsigned long long* results) {
  const MemoryRegion region = regions[blockIdx.y];
  constexpr int64_t word_bytes = sizeof(ulonglong2);
  const int64_t words = region.source % word_bytes == 0 ? region.bytes / word_bytes : 0;
  add_over_warp(&results[blockIdx.y], step_through<ulonglong2>(region, step, 0, words) +
                                          step_through<uint8_t>(region, step, words * word_bytes, region.bytes));
}

extern "C" __global__ void cudaprobe_compare_arrays(ComparedArrays arrays, ComparisonSums* sums) {
  add_comparison(arrays, sums);
}

}  // namespace cudaprobe::kernels
