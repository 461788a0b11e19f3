#pragma once

#include <unistd.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cudaprobe {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

// False on failure, with errno set.
bool write_all(int descriptor, std::string_view bytes);
bool write_all_at(int descriptor, std::string_view bytes, int64_t offset);
// Also false where the file ends first.
bool read_all_at(int descriptor, std::span<char> bytes, int64_t offset);

// What errno means, in words.
std::string last_system_error();

}  // namespace cudaprobe
