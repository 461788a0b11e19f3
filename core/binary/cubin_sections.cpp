#include "binary/cubin_sections.hpp"

#include <utility>

namespace cudaprobe {

CubinSections::CubinSections(std::string_view bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
  const auto header = value_at<Elf64_Ehdr>(bytes, 0);
  if (header.e_machine != EM_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64) {
    throw input_error(
        name_ + " is a binary for the CPU, not a cubin",
        "To sweep a program's kernels, put -- before it. Otherwise give the source, or run nvcc -cubin on it.");
  }
  if (header.e_type != ET_EXEC) throw input_error(name_ + " is not linked", "Compile it without -rdc or -dc.");
  sm_version_ = static_cast<int>(header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xFF;
  // The driver is given this file too, and would follow these headers past its end.
  slice(bytes, header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize);
  const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (size_t i = 0; i < header.e_shnum; ++i) sections_.push_back(value_at<Elf64_Shdr>(table, i * sizeof(Elf64_Shdr)));
  const std::string_view names = contents(section(header.e_shstrndx));
  for (size_t i = 0; i < sections_.size(); ++i) {
    section_names_.push_back(text_at(names, sections_[i].sh_name));
    by_name_[section_names_.back()] = i;
  }
}

const Elf64_Shdr& CubinSections::section(size_t index) const {
  if (index >= sections_.size()) throw damaged();
  return sections_[index];
}

const Elf64_Shdr* CubinSections::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &sections_[found->second];
}

std::string_view CubinSections::contents(const Elf64_Shdr& one) const {
  return one.sh_type == SHT_NOBITS ? "" : slice(bytes_, one.sh_offset, one.sh_size);
}

Error CubinSections::damaged() const { return input_error(name_ + " is a truncated or damaged cubin"); }

std::string_view CubinSections::slice(std::string_view from, uint64_t offset, uint64_t bytes) const {
  if (offset > from.size() || bytes > from.size() - offset) throw damaged();
  return from.substr(offset, bytes);
}

std::string CubinSections::text_at(std::string_view table, uint64_t offset) const {
  return std::string(slice(table, offset, table.find('\0', offset) - offset));
}

}  // namespace cudaprobe
