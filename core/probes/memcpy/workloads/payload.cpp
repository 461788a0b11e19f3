#include "probes/memcpy/workloads/payload.hpp"

#include <cstring>

#include "kernels/data.hpp"
#include "kernels/random.hpp"

namespace cudaprobe {
namespace {

constexpr std::string_view pattern_items = "8-byte words";

}  // namespace

void fill_pattern_on_host(std::byte* data, int64_t bytes, uint64_t seed) {
  for (int64_t i = 0; i < bytes / 8; ++i) {
    const uint64_t word = kernels::pattern_word(seed, i);
    std::memcpy(data + i * 8, &word, 8);
  }
  for (int64_t i = bytes / 8 * 8; i < bytes; ++i) data[i] = std::byte{kernels::pattern_byte(seed, i)};
}

Check check_pattern_on_host(const std::byte* data, int64_t bytes, uint64_t seed) {
  kernels::Mismatches found;
  const auto compare = [&](int64_t index, size_t length) {
    const uint64_t word = kernels::pattern_word(seed, index);
    if (std::memcmp(data + index * 8, &word, length) != 0 && found.count++ == 0) found.first = index;
  };
  for (int64_t i = 0; i < bytes / 8; ++i) compare(i, 8);
  compare(bytes / 8, bytes % 8);
  return check_from(found, pattern_items);
}

Check check_pattern_on_gpu(const Gpu& gpu, const std::byte* data, int64_t bytes, uint64_t seed) {
  return gpu.check(pattern_items,
                   [&](kernels::Mismatches* found) { return kernels::check_pattern(data, bytes, seed, found); });
}

Check check_payload(const Gpu& gpu, const OutputBytes& memory) {
  gpu.synchronize();
  return memory.on_host ? check_pattern_on_host(memory.data, memory.bytes, payload_seed)
                        : check_pattern_on_gpu(gpu, memory.data, memory.bytes, payload_seed);
}

PayloadCopy::PayloadCopy(Gpu& gpu, Buffer other, bool to_device)
    : GpuWorkload(gpu), from_(std::move(other)), to_(Buffer::device(from_.bytes())) {
  if (!to_device) std::swap(from_, to_);
  if (from_.on_host()) {
    fill_pattern_on_host(from_.data(), from_.bytes(), payload_seed);
  } else {
    gpu.enqueue(kernels::fill_pattern(from_.data(), from_.bytes(), payload_seed));
  }
}

void PayloadCopy::describe(Result& result) const {
  if (from_.on_host() || to_.on_host()) result.method.host_buffers = gpu().host_placement();
}

}  // namespace cudaprobe
