// A kernel as PTX text, so that loading code can be measured with no compiler but the driver's own.
#pragma once

#include <cstdint>
#include <string>

namespace cudaprobe {

inline constexpr const char* mixing_kernel_name = "mix";

// One thread scrambles the 32-bit word that its only argument points to. Each round is three dependent instructions,
// which no compiler can fold.
std::string mixing_kernel_ptx(int rounds);

// What the kernel leaves in place of `word`.
uint32_t mix_on_host(uint32_t word, int rounds);

}  // namespace cudaprobe
