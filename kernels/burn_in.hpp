// Checks each product of a burn-in, and passes it through memory.
#pragma once

#include "kernels/launch.hpp"

namespace cudaprobe::kernels {

// A place that holds the right product with its bits flipped by a mask. The mask follows from `stamp`, so each cell
// keeps changing, and two slots that share an address show.
struct ProductSlot {
  uint64_t* words;
  int64_t stamp;
};

struct ProductFaults {
  Mismatches computed;
  Mismatches stored;
};

Launch fill_slot(const uint64_t* right, int64_t words, ProductSlot slot);

// Compares `product` with `right` and poisons it. Checks what `slot` held, and refills it under the new stamp.
Launch retire_product(uint64_t* product, const uint64_t* right, int64_t words, ProductSlot slot, int64_t new_stamp,
                      ProductFaults* found);

Launch check_slot(const uint64_t* right, int64_t words, ProductSlot slot, Mismatches* found);

}  // namespace cudaprobe::kernels
