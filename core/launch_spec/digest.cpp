#include "launch_spec/digest.hpp"

#include <fmt/format.h>

#include <cstdint>

namespace cudaprobe {

std::string digest_of(std::string_view bytes) {
  // FNV-1a, beside the library's own hash.
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return fmt::format("{:016x}{:016x}", hash, std::hash<std::string_view>()(bytes));
}

}  // namespace cudaprobe
