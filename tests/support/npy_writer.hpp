#pragma once

#include <string>
#include <vector>

namespace cudaprobe::test {

// The bytes of a version 1 .npy file. `shape` is a Python tuple, such as "(3,)".
inline std::string npy_bytes(const std::string& descr, const std::string& shape, const std::string& data,
                             const std::string& fortran_order = "False") {
  std::string header = "{'descr': '" + descr + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }";
  header.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + "\n" + data;
}

inline std::string npy_of(const std::vector<float>& values) {
  return npy_bytes("<f4", "(" + std::to_string(values.size()) + ",)",
                   {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

}  // namespace cudaprobe::test
