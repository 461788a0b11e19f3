// The ELF container of a cubin. Cubins come from users, so every read is bounded, and throws a bad_input error.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace cudaprobe {

class CubinSections {
 public:
  // `bytes` must outlive this. Errors start with `name`.
  CubinSections(std::string_view bytes, std::string name);

  int sm_version() const { return sm_version_; }
  size_t section_count() const { return sections_.size(); }
  const Elf64_Shdr& section(size_t index) const;
  const std::string& section_name(size_t index) const { return section_names_.at(index); }
  // Null if there is no such section.
  const Elf64_Shdr* find(const std::string& name) const;
  std::string_view contents(const Elf64_Shdr& one) const;

  Error damaged() const;
  std::string_view slice(std::string_view from, uint64_t offset, uint64_t bytes) const;
  std::string text_at(std::string_view table, uint64_t offset) const;

  template <class T>
  T value_at(std::string_view from, uint64_t offset) const {
    T value;
    const std::string_view bytes = slice(from, offset, sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

 private:
  std::string_view bytes_;
  std::string name_;
  int sm_version_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::vector<std::string> section_names_;
  std::map<std::string, size_t> by_name_;
};

}  // namespace cudaprobe
