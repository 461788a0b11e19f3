#include "probes/sweep/spec/reference_output.hpp"

#include <fmt/format.h>

#include "launch_spec/numbers.hpp"

namespace cudaprobe {
namespace {

Buffer room_for(const TrackedArray& array) {
  require_device_memory(static_cast<double>(array.bytes()));
  return Buffer::device(array.bytes());
}

}  // namespace

double default_tolerance(ElementType type, double terms) {
  const auto format = format_of(type);
  if (!format.is_floating()) return 0;
  const double step = std::ldexp(1.0, -format.mantissa_bits());
  // Narrow types are summed in a wider one, and differ only by their last rounding or two.
  if (format.bytes < 4) return format.bytes == 1 ? step : 4 * step;
  // Rounding errors add up like a random walk.
  return step * std::max(1024.0, std::sqrt(terms));
}

void ReferenceOutput::add(const TrackedArray& array, Buffer data) {
  const kernels::Changes changes = array.changes_in(data.data());
  const double terms = static_cast<double>(longest_buffer_) / static_cast<double>(std::max(1ULL, changes.found.count));
  // A sum that cancels is wrong by a share of its terms, not of itself. The geometric mean of the outputs stands in for
  // those, and a few huge ones cannot inflate it.
  const double typical =
      changes.sized == 0 ? 0
                         : std::exp2(static_cast<double>(changes.exponent_sum) / static_cast<double>(changes.sized));
  kept_[array.label()] = {std::move(data), tolerance_.value_or(default_tolerance(array.type(), terms)), typical,
                          static_cast<double>(changes.found.count)};
}

void ReferenceOutput::keep(const TrackedArray& array) {
  if (array.changes_in(array.elements().data).found.count == 0) return;
  Buffer data = room_for(array);
  gpu_->copy(data.data(), array.elements().data, array.bytes());
  add(array, std::move(data));
}

void ReferenceOutput::load(const TrackedArray& array, const std::string& npy_path) {
  Buffer data = room_for(array);
  write_contents(*gpu_, data.data(),
                 {.type = array.type(), .count = array.elements().count, .fill = Fill::file, .path = npy_path}, 0, {});
  add(array, std::move(data));
}

std::optional<std::string> ReferenceOutput::find_mismatch(const TrackedArray& array, double changed) const {
  const Kept untouched{{}, tolerance_.value_or(default_tolerance(array.type(), 1))};
  const Kept& kept = covers(array) ? kept_.at(array.label()) : untouched;
  if (covers(array) && kept.data.bytes() != array.bytes()) return array.label() + " has another size";
  const void* const wanted = covers(array) ? kept.data.data() : array.untouched();

  kernels::Mismatches found;
  gpu_->copy(found_.data(), &found, sizeof(found));
  gpu_->enqueue(kernels::check_agreement(array.elements(), wanted, kept.tolerance, kept.typical,
                                         found_.data<kernels::Mismatches>()));
  gpu_->copy(&found, found_.data(), sizeof(found));
  if (found.count == 0) {
    // An update that is smaller than the tolerance can be left undone unseen. A few elements differ by rounding alone.
    if (std::abs(changed - kept.changed) <= 8 + kept.changed / 100) return std::nullopt;
    return fmt::format("{:.0f} elements of {} changed, not {:.0f}", changed, array.label(), kept.changed);
  }

  const auto first_in = [&](const void* data) {
    const int bytes = array.elements().format.bytes;
    uint64_t bits = 0;
    gpu_->copy(&bits, static_cast<const std::byte*>(data) + found.first * bytes, bytes);
    return format_element(array.type(), bits);
  };
  return fmt::format("{}[{}] is {}, not {}, and {} of {} elements differ", array.label(), found.first,
                     first_in(array.elements().data), first_in(wanted), found.count, array.elements().count);
}

}  // namespace cudaprobe
