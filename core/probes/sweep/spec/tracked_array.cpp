#include "probes/sweep/spec/tracked_array.hpp"

#include <fmt/format.h>

#include "launch_spec/npy.hpp"
#include "model/error.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t front_guard_bytes = 64 << 10;
constexpr int64_t back_guard_bytes = 1 << 20;

}  // namespace

void write_contents(const Gpu& gpu, void* to, const Contents& contents, uint64_t seed,
                    const std::vector<void*>& addresses) {
  const kernels::TypedArray array{to, contents.count, format_of(contents.type)};
  if (contents.uneven) {
    gpu.enqueue(kernels::fill_uneven(array, seed));
  } else if (contents.fill == Fill::random) {
    gpu.enqueue(kernels::fill_uniform(array, contents.low.value(), contents.high.value(), seed));
  } else if (contents.fill == Fill::repeated) {
    gpu.enqueue(kernels::fill_repeated(array, contents.slots.at(0).bits));
  } else if (contents.fill == Fill::counting) {
    gpu.enqueue(kernels::fill_counting(array));
  } else if (contents.fill == Fill::listed) {
    const std::string bytes = listed_bytes(contents, addresses);
    gpu.copy(to, bytes.data(), bytes.size());
  } else {
    const NpyFile file = open_npy(contents.path);
    if (file.count != contents.count || format_of(file.type).bytes != array.format.bytes) {
      throw input_error(file.path + " changed during the sweep");
    }
    read_npy(file, [&](int64_t offset, std::string_view piece) {
      gpu.copy(static_cast<std::byte*>(to) + offset, piece.data(), piece.size());
    });
  }
}

TrackedArray::TrackedArray(const Gpu& gpu, const Contents& contents)
    : gpu_(&gpu),
      label_(contents.label),
      type_(contents.type),
      front_bytes_(front_guard_bytes),
      back_bytes_(back_guard_bytes),
      storage_(Buffer::device(front_bytes_ + static_cast<int64_t>(contents.bytes()) + back_bytes_)),
      elements_{storage_.data() + front_bytes_, contents.count, format_of(type_)},
      copy_(Buffer::device(storage_.bytes())) {}

TrackedArray::TrackedArray(const Gpu& gpu, std::string label, ElementType type, void* data, int64_t bytes)
    : gpu_(&gpu),
      label_(std::move(label)),
      type_(bytes % format_of(type).bytes == 0 ? type : ElementType::u8),
      elements_{data, bytes / format_of(type_).bytes, format_of(type_)},
      copy_(Buffer::device(bytes)) {}

double TrackedArray::footprint_bytes(const Contents& contents) {
  return 2 * (contents.bytes() + front_guard_bytes + back_guard_bytes);
}

kernels::TypedArray TrackedArray::guard(int64_t offset, int64_t bytes) const {
  return {start() + offset, bytes / elements_.format.bytes, elements_.format};
}

void TrackedArray::remember(uint64_t seed) {
  if (back_bytes_ > 0) {
    // Ordinary values of the buffer's own type: added to a NaN or to a huge number, a stray update would leave no
    // trace. Each buffer has its own, so that copying one guard over another shows too.
    const bool floating = elements_.format.is_floating();
    const double low = floating ? 0.25 : 2;
    const double high = floating ? 1 : elements_.format.bytes == 1 ? 120 : 30000;
    gpu_->enqueue(kernels::fill_uniform(guard(0, front_bytes_), low, high, ~seed));
    gpu_->enqueue(kernels::fill_uniform(guard(front_bytes_ + bytes(), back_bytes_), low, high, ~seed));
  }
  gpu_->copy(copy_.data(), start(), copy_.bytes());
}

void TrackedArray::restore() const {
  CUDA_CHECK(cudaMemcpyAsync(start(), copy_.data(), copy_.bytes(), cudaMemcpyDefault, gpu_->stream()));
}

void TrackedArray::touch() const {
  gpu_->enqueue(kernels::find_changes(elements_, elements_.data, changes_.data<kernels::Changes>()));
}

kernels::Changes TrackedArray::find_changes(const kernels::TypedArray& array, const void* before) const {
  kernels::Changes changes;
  gpu_->copy(changes_.data(), &changes, sizeof(changes));
  gpu_->enqueue(kernels::find_changes(array, before, changes_.data<kernels::Changes>()));
  gpu_->copy(&changes, changes_.data(), sizeof(changes));
  return changes;
}

kernels::Changes TrackedArray::changes_in(void* data) const {
  return find_changes({data, elements_.count, elements_.format}, untouched());
}

std::optional<std::string> TrackedArray::find_overrun() const {
  if (back_bytes_ == 0) return std::nullopt;
  for (const int64_t offset : {front_bytes_ + bytes(), int64_t{0}}) {
    const auto found =
        find_changes(guard(offset, offset > 0 ? back_bytes_ : front_bytes_), copy_.data() + offset).found;
    if (found.count == 0) continue;
    const int64_t index = (offset - front_bytes_) / elements_.format.bytes + static_cast<int64_t>(found.first);
    return fmt::format("wrote {} of {}, at index {} of {}", offset > 0 ? "past the end" : "before the start", label_,
                       index, elements_.count);
  }
  return std::nullopt;
}

}  // namespace cudaprobe
