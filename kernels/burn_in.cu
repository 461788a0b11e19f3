#include "kernels/burn_in.hpp"

#include "kernels/common.cuh"
#include "kernels/random.hpp"

namespace cudaprobe::kernels {
namespace {

__device__ uint64_t mask_for(int64_t stamp) { return random_word(0, stamp); }

__device__ void note_mismatch(Mismatches& found, int64_t index) {
  atomicAdd(&found.count, 1ULL);
  atomicMin(&found.first, static_cast<unsigned long long>(index));
}

__global__ void fill_slot_kernel(const uint64_t* right, int64_t words, ProductSlot slot) {
  const uint64_t mask = mask_for(slot.stamp);
  for (int64_t i = global_thread(); i < words; i += grid_threads()) slot.words[i] = right[i] ^ mask;
}

// Each thread strides over 8-byte words. It reads 24 bytes and writes 16 for each.
__global__ void retire_kernel(uint64_t* __restrict__ product, const uint64_t* __restrict__ right, int64_t words,
                              ProductSlot slot, int64_t new_stamp, ProductFaults* found) {
  const uint64_t old_mask = mask_for(slot.stamp);
  const uint64_t new_mask = mask_for(new_stamp);
  for (int64_t i = global_thread(); i < words; i += grid_threads()) {
    const uint64_t expected = right[i];
    const uint64_t computed = product[i];
    const uint64_t stored = slot.words[i] ^ old_mask;
    product[i] = ~0ULL;
    slot.words[i] = expected ^ new_mask;
    if (computed != expected) note_mismatch(found->computed, i);
    if (stored != expected) note_mismatch(found->stored, i);
  }
}

struct WordIsAsStored {
  const uint64_t* right;
  ProductSlot slot;

  __device__ bool operator()(int64_t i) const { return (slot.words[i] ^ mask_for(slot.stamp)) == right[i]; }
};

}  // namespace

Launch fill_slot(const uint64_t* right, int64_t words, ProductSlot slot) {
  return bind_striding(fill_slot_kernel, words, right, words, slot);
}

Launch retire_product(uint64_t* product, const uint64_t* right, int64_t words, ProductSlot slot, int64_t new_stamp,
                      ProductFaults* found) {
  return bind_striding(retire_kernel, words, product, right, words, slot, new_stamp, found);
}

Launch check_slot(const uint64_t* right, int64_t words, ProductSlot slot, Mismatches* found) {
  return bind_check(words, WordIsAsStored{right, slot}, found);
}

}  // namespace cudaprobe::kernels
