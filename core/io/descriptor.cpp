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

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace cudaprobe
