#include "io/descriptor.hpp"

#include <cerrno>
#include <system_error>

namespace cudaprobe {

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

bool write_all_at(int descriptor, std::string_view bytes, int64_t offset) {
  return ::lseek(descriptor, offset, SEEK_SET) == offset && write_all(descriptor, bytes);
}

bool read_all_at(int descriptor, std::span<char> bytes, int64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pread(descriptor, &bytes[done], bytes.size() - done, offset + static_cast<int64_t>(done));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<size_t>(count);
  }
  return true;
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace cudaprobe
