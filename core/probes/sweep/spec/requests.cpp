#include "probes/sweep/spec/requests.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cudaprobe {

int64_t spike_position(int64_t spike, int64_t elements) {
  if (spike < 2) return spike == 0 ? elements - 1 : 0;
  if (spike >= scattered_spikes) return (elements / 2 + spike - scattered_spikes) % elements;
  // Multiples of the golden ratio spread evenly, however many are taken.
  const double share = std::fmod(static_cast<double>(spike) * std::numbers::phi, 1);
  return static_cast<int64_t>(share * static_cast<double>(elements - 1));
}

bool is_reduction(const OutputFingerprint& output, const KernelInputs& inputs) {
  constexpr int64_t fewest_terms = 16;
  if (output.check) return output.check != "ignore";
  const auto is_longer = [&](const BufferInput& input) {
    return input.contents.count / fewest_terms >= output.written;
  };
  return std::ranges::any_of(inputs.buffers, is_longer);
}

}  // namespace cudaprobe
