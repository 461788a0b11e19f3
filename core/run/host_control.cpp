#include "run/host_control.hpp"

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "base/statistics.hpp"
#include "run/clock.hpp"

namespace cudaprobe {
namespace {

// Both controls call the C library, so that they read the same in every build. The compiler cannot see through these.
void* (*const volatile opaque_memcpy)(void*, const void*, size_t) = std::memcpy;
int (*const volatile opaque_memcmp)(const void*, const void*, size_t) = std::memcmp;

// The median leaves out an interrupt.
double median_seconds_of(const std::function<void()>& piece) {
  constexpr size_t pieces = 5;
  std::vector<double> seconds(pieces);
  for (double& one : seconds) {
    const double start = seconds_now();
    piece();
    one = seconds_now() - start;
  }
  return median(std::move(seconds));
}

// Its pages are all its own, and are made in one call, which in a virtual machine is much faster than a fault for each.
std::shared_ptr<char[]> map_populated(size_t bytes) {
  void* const memory =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(memory), [bytes](char* mapped) { ::munmap(mapped, bytes); }};
}

class HostMeter {
 public:
  // Some CPUs store zeros faster than other bytes.
  HostMeter() { std::memset(memory_.get(), 'x', half_bytes); }

  HostControl measure() {
    constexpr int digits = 4;
    const double copy_seconds = median_seconds_of([this] { copy_next_piece(); });
    return {round_to_digits(static_cast<double>(piece_bytes) / copy_seconds / 1e9, digits),
            round_to_digits(median_seconds_of([this] { loop_in_cache(); }), digits)};
  }

 private:
  static constexpr size_t half_bytes = size_t{32} << 20;
  static constexpr size_t piece_bytes = size_t{512} << 10;

  // It goes round the buffer, so that each piece has long left the core's caches.
  void copy_next_piece() {
    opaque_memcpy(&memory_[half_bytes + offset_], &memory_[offset_], piece_bytes);
    offset_ = (offset_ + piece_bytes) % half_bytes;
  }

  // Within L1, so only the core's clock and its sibling thread change it.
  void loop_in_cache() const {
    constexpr size_t bytes = 8 << 10;
    constexpr int rounds = 200;
    for (int round = 0; round < rounds; ++round) opaque_memcmp(memory_.get(), &memory_[bytes], bytes);
  }

  std::shared_ptr<char[]> memory_ = map_populated(2 * half_bytes);
  size_t offset_ = 0;
};

}  // namespace

std::optional<HostControl> measure_host_control() {
  try {
    thread_local HostMeter meter;
    return meter.measure();
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

std::optional<HostControl> median_control(const std::vector<std::optional<HostControl>>& controls) {
  std::vector<double> copies;
  std::vector<double> loops;
  for (const auto& control : controls) {
    if (!control) continue;
    copies.push_back(control->copy_gb_per_second);
    loops.push_back(control->loop_seconds);
  }
  if (copies.empty()) return std::nullopt;
  return HostControl{median(std::move(copies)), median(std::move(loops))};
}

std::optional<HostControl> host_control_around(const std::function<void()>& work) {
  // Short cases follow each other closely, so the reading after one serves as that before the next.
  constexpr double recent_seconds = 0.03;
  thread_local std::optional<HostControl> last;
  thread_local double last_taken_at = 0;
  const auto before = last && seconds_now() - last_taken_at < recent_seconds ? last : measure_host_control();
  work();
  last = measure_host_control();
  last_taken_at = seconds_now();
  return median_control({before, last});
}

}  // namespace cudaprobe
