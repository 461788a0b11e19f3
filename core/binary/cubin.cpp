#include "binary/cubin.hpp"

#include <elf.h>

#include <map>

#include "binary/cubin_sections.hpp"
#include "binary/symbols.hpp"

namespace cudaprobe {
namespace {

// The attributes of .nv.info sections that are read here, as `cuobjdump -elf` names them.
enum InfoAttribute : uint8_t {
  eiattr_max_threads = 0x05,
  eiattr_reqntid = 0x10,
  eiattr_min_stack_size = 0x12,
  eiattr_kparam_info = 0x17,
  eiattr_regcount = 0x2F,
  eiattr_cta_per_cluster = 0x3D,
  eiattr_kparam_info_v2 = 0x45,
};

// String literals, the maths library's tables and libcu++'s empty function objects are not the user's.
bool is_toolkit_variable(const std::string& symbol, uint64_t bytes) {
  const std::string name = demangle(symbol);
  for (const char* prefix : {"$", "__cudart", "__unnamed", "__nv_", "__const", ".nv.", "cuda::std::", "cuda::__",
                             "thrust::", "cub::", "cooperative_groups::"}) {
    if (name.starts_with(prefix)) return true;
  }
  // Programs have a namespace of this name too.
  return name.starts_with("cuda::") && bytes == 1;
}

class CubinReader : CubinSections {
 public:
  using CubinSections::CubinSections;

  Cubin read() const {
    const Elf64_Shdr* const table = find(".symtab");
    if (table == nullptr) throw damaged();
    const std::string_view names = contents(section(table->sh_link));
    Cubin cubin{sm_version()};
    std::map<uint32_t, KernelResources> resources = resources_by_symbol();
    for (uint32_t index = 0; index < table->sh_size / sizeof(Elf64_Sym); ++index) {
      constexpr int entry_point = 0x10;
      const auto symbol = value_at<Elf64_Sym>(contents(*table), index * sizeof(Elf64_Sym));
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= section_count()) continue;
      const std::string name = text_at(names, symbol.st_name);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & entry_point) != 0) {
        cubin.kernels.push_back(kernel(name, resources[index], section(symbol.st_shndx)));
      } else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
        if (auto found = variable(name, symbol)) cubin.variables.push_back(std::move(*found));
      }
    }
    return cubin;
  }

 private:
  // Each entry is a format, an attribute and 16 bits, which in one format are the length of a payload.
  std::vector<std::pair<uint8_t, std::string_view>> attributes(const std::string& name) const {
    constexpr uint8_t with_payload = 4;
    const Elf64_Shdr* const info = find(name);
    if (info == nullptr) throw damaged();
    std::vector<std::pair<uint8_t, std::string_view>> entries;
    for (std::string_view rest = contents(*info); !rest.empty();) {
      const size_t length = value_at<uint8_t>(rest, 0) == with_payload ? value_at<uint16_t>(rest, 2) : 0;
      entries.emplace_back(value_at<uint8_t>(rest, 1), slice(rest, 4, length));
      rest.remove_prefix(4 + length);
    }
    return entries;
  }

  Dim3 extents_in(std::string_view payload) const {
    const auto [x, y, z] = value_at<std::array<uint32_t, 3>>(payload, 0);
    if (x == 0 || y == 0 || z == 0) throw damaged();
    return {x, y, z};
  }

  int64_t static_shared_bytes(const std::string& symbol) const {
    const Elf64_Shdr* const shared = find(".nv.shared." + symbol);
    if (shared == nullptr) return 0;
    if (shared->sh_size > INT32_MAX) throw damaged();
    // From Hopper on, the section also holds what the system reserves in each block.
    const int64_t reserved = sm_version() >= 90 ? 1024 : 0;
    return std::max<int64_t>(0, static_cast<int64_t>(shared->sh_size) - reserved);
  }

  std::map<uint32_t, KernelResources> resources_by_symbol() const {
    std::map<uint32_t, KernelResources> all;
    if (find(".nv.info") == nullptr) return all;
    for (const auto& [attribute, payload] : attributes(".nv.info")) {
      if (payload.size() != 8) continue;
      KernelResources& resources = all[value_at<uint32_t>(payload, 0)];
      if (attribute == eiattr_regcount) resources.registers = value_at<uint32_t>(payload, 4);
      // Recursion makes it -1.
      if (attribute == eiattr_min_stack_size) resources.local_bytes = std::max(0, value_at<int32_t>(payload, 4));
    }
    return all;
  }

  CubinKernel kernel(const std::string& symbol, const KernelResources& listed, const Elf64_Shdr& code) const {
    CubinKernel found{
        .symbol = symbol, .resources = listed, .code_hash = std::hash<std::string_view>()(contents(code))};
    KernelResources& resources = found.resources;
    resources.static_shared_bytes = static_shared_bytes(symbol);
    found.has_only_dynamic_shared = find(".nv.shared." + symbol) != nullptr && resources.static_shared_bytes == 0;
    if (resources.registers == 0) throw damaged();
    for (const auto& [attribute, payload] : attributes(".nv.info." + symbol)) {
      if (attribute == eiattr_max_threads) {
        resources.launch_bound = volume(extents_in(payload));
      } else if (attribute == eiattr_reqntid) {
        found.required_block = extents_in(payload);
      } else if (attribute == eiattr_cta_per_cluster) {
        found.cluster = extents_in(payload);
      } else if (attribute == eiattr_kparam_info || attribute == eiattr_kparam_info_v2) {
        const size_t position = value_at<uint16_t>(payload, 4);
        const auto packed = value_at<uint32_t>(payload, 8);
        found.parameter_bytes.resize(std::max(found.parameter_bytes.size(), position + 1));
        found.parameter_offsets.resize(found.parameter_bytes.size());
        found.parameter_offsets[position] = value_at<uint16_t>(payload, 6);
        found.parameter_bytes[position] = attribute == eiattr_kparam_info ? packed >> 18 : packed & 0xFFFF;
      }
    }
    return found;
  }

  std::optional<CubinVariable> variable(const std::string& name, const Elf64_Sym& symbol) const {
    if (is_toolkit_variable(name, symbol.st_size)) return std::nullopt;
    const std::string& home = section_name(symbol.st_shndx);
    const bool constant = home == ".nv.constant3";
    if ((!constant && !home.starts_with(".nv.global")) || symbol.st_size == 0) return std::nullopt;
    if (symbol.st_size > INT64_MAX) throw damaged();
    const std::string_view data = contents(section(symbol.st_shndx));
    const std::string_view initial = data.empty() ? data : slice(data, symbol.st_value, symbol.st_size);
    const bool zero = initial.find_first_not_of('\0') == std::string_view::npos;
    return CubinVariable{name, static_cast<int64_t>(symbol.st_size), constant, zero && !is_relocated(home, symbol)};
  }

  // A variable that starts as another's address is zero in the file.
  bool is_relocated(const std::string& home, const Elf64_Sym& symbol) const {
    for (const auto& [prefix, stride] : {std::pair{".rel", sizeof(Elf64_Rel)}, {".rela", sizeof(Elf64_Rela)}}) {
      const Elf64_Shdr* const table = find(prefix + home);
      for (uint64_t at = 0; table != nullptr && at < table->sh_size; at += stride) {
        if (value_at<Elf64_Rel>(contents(*table), at).r_offset - symbol.st_value < symbol.st_size) return true;
      }
    }
    return false;
  }
};

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

Cubin read_cubin(std::string_view bytes, const std::string& name) { return CubinReader(bytes, name).read(); }

}  // namespace cudaprobe
