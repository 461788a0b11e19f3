// What each compute capability can do per SM, and the peaks that follow.
#pragma once

#include <optional>
#include <string_view>

#include "model/device.hpp"

namespace cudaprobe {

struct Architecture {
  int sm_version;
  std::string_view name;
  int fp32_lanes;
  // Dense tensor FLOP per clock with fp32 accumulation. Zero is absent or not established.
  int fp16_flops;
  int tf32_flops;
  int fp8_flops;
  int max_threads;
  int max_blocks;
  int shared_kib;
  int shared_per_block_kib;
};

std::optional<Architecture> find_architecture(int version);

// One way, after line encoding.
std::optional<double> pcie_gb_per_second(int64_t generation, int64_t width);

// The tensor cores' rate where they take fp64, and the vector rate elsewhere.
std::optional<double> fp64_matmul_peak_tflops(const DeviceInfo& device);

// Whether its tensor cores are twice as fast with fp16 sums as its peaks say, as GeForce cards' are.
bool halves_fp32_accumulation(const DeviceInfo& device);

bool has_tensor_cores(const DeviceInfo& device);

// Fills the architecture, the core counts and the peaks from what the driver reported.
void derive_peaks(DeviceInfo& device);

}  // namespace cudaprobe
