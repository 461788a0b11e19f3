// A hand-made capture of tests/data/increment.ptx, which adds 1 to each of 4096 integers.
#pragma once

#include <fstream>

#include "launch/capture.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {

inline constexpr int64_t hand_made_address = 0x7F0000200000;

inline Capture write_hand_made_capture(const std::string& path, const std::function<void(Capture&)>& edit = nullptr,
                                       const std::string& cubin_path = build_path("tests/increment.cubin")) {
  constexpr uint32_t count = 4096;
  std::string bytes(capture_header_bytes, '\0');
  const auto append = [&](const void* data, size_t size) {
    const FilePiece piece{0, static_cast<int64_t>(size), std::ssize(bytes)};
    bytes.append(static_cast<const char*>(data), size);
    return piece;
  };
  const std::string cubin = contents_of(cubin_path);
  const std::vector<uint32_t> before(count, 7);
  const std::vector<uint32_t> after(count, 8);
  Capture capture{.gpu = "Hand-made GPU",
                  .symbol = "increment",
                  .geometry = {{32, 1, 1}, {128, 1, 1}},
                  .cubin = append(cubin.data(), cubin.size()),
                  .arguments = {append(&hand_made_address, 8), append(&count, 4)},
                  .path = path};
  const FilePiece saved = append(before.data(), sizeof(uint32_t) * count);
  capture.allocations = {{"", hand_made_address, saved.bytes, saved.offset, {append(after.data(), saved.bytes)}}};
  capture.program = {{"./app"},
                     0,
                     0.004,
                     {{.name = "increment",
                       .symbol = "increment",
                       .calls = 2,
                       .seconds = 0.002,
                       .share = 0.5,
                       .geometry = capture.geometry,
                       .shape_share = 0.5,
                       .captured = true}}};
  if (edit) edit(capture);
  std::ofstream(path, std::ios::binary) << bytes;
  finish_capture(path, capture);
  return capture;
}

}  // namespace cudaprobe::test
