// The output that runs are held to: one run's, or the user's .npy files.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "probes/sweep/spec/tracked_array.hpp"

namespace cudaprobe {

// Wide enough for sums of this many terms taken in another order.
double default_tolerance(ElementType type, double terms);

class ReferenceOutput {
 public:
  // `longest_buffer` hints at how many terms went into a short output.
  ReferenceOutput(const Gpu& gpu, std::optional<double> tolerance, int64_t longest_buffer)
      : gpu_(&gpu), tolerance_(tolerance), longest_buffer_(longest_buffer) {}

  // Keeps what the array holds now, if that is not its untouched state.
  void keep(const TrackedArray& array);
  void load(const TrackedArray& array, const std::string& npy_path);

  bool covers(const TrackedArray& array) const { return kept_.contains(array.label()); }
  // An array that it does not cover is held to its untouched state. `changed` counts the elements that left that state.
  std::optional<std::string> find_mismatch(const TrackedArray& array, double changed) const;

 private:
  struct Kept {
    Buffer data;
    double tolerance = 0;
    double typical = 0;
    double changed = 0;  // elements
  };
  void add(const TrackedArray& array, Buffer data);

  const Gpu* gpu_;
  std::optional<double> tolerance_;
  int64_t longest_buffer_;
  std::map<std::string, Kept> kept_;
  Buffer found_ = Buffer::device(sizeof(kernels::Mismatches));
};

}  // namespace cudaprobe
