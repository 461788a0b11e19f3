// What the injected library and its kernels say to each other.
#pragma once

#include <cstdint>

namespace cudaprobe {

// Some of the program's GPU memory, and our copies of it from before and after the program's own launch.
struct MemoryRegion {
  uint64_t source = 0;  // where the program has it, which is what is saved and summed
  uint64_t live = 0;    // what trials write, and so what is restored and compared: the source, or a stand-in for it
  uint64_t before = 0;
  uint64_t after = 0;
  int64_t bytes = 0;
};

// The last two give a number for each region. That of `compare_with_after` is 0 where the two are the same.
enum class RegionStep { save_before, save_after, restore_before, restore_after, compare_with_after, checksum };

}  // namespace cudaprobe
