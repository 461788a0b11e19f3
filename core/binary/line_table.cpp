#include "binary/line_table.hpp"

#include <filesystem>
#include <iterator>
#include <utility>

#include "binary/cubin_sections.hpp"

namespace cudaprobe {
namespace {

// DWARF 2, section 6.2.5.
enum LineOpcode : uint8_t {
  lns_extended = 0,
  lns_copy = 1,
  lns_advance_pc = 2,
  lns_advance_line = 3,
  lns_set_file = 4,
  lns_const_add_pc = 8,
  lns_fixed_advance_pc = 9,
};

enum ExtendedLineOpcode : uint8_t {
  lne_end_sequence = 1,
  lne_set_address = 2,
  lne_nvidia_inlined_call = 0x90,  // its first operand is the call's row in this sequence, from 1; 0 for no call
};

// Reads a part of .debug_line from front to back.
class DwarfCursor {
 public:
  DwarfCursor(const CubinSections& cubin, std::string_view bytes) : cubin_(&cubin), rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  const char* position() const { return rest_.data(); }

  std::string_view bytes(uint64_t count) {
    const std::string_view taken = cubin_->slice(rest_, 0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  DwarfCursor part(uint64_t count) { return {*cubin_, bytes(count)}; }

  template <class T>
  T fixed() {
    return cubin_->value_at<T>(bytes(sizeof(T)), 0);
  }

  std::string text() {
    std::string found = cubin_->text_at(rest_, 0);
    bytes(found.size() + 1);
    return found;
  }

  uint64_t uleb() { return leb(false); }
  // In two's complement, so that adding it cannot overflow.
  uint64_t sleb() { return leb(true); }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << shift;
      if ((byte & 0x80) != 0) continue;
      const bool negative = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
      return negative ? value | (~uint64_t{0} << (shift + 7)) : value;
    }
    throw cubin_->damaged();
  }

  const CubinSections* cubin_;
  std::string_view rest_;
};

struct LineProgramHeader {
  uint8_t instruction_bytes = 1;
  int8_t line_base = 0;
  uint8_t line_range = 1;
  uint8_t opcode_base = 1;
  std::string_view operand_counts;
  std::vector<std::shared_ptr<const CompiledFile>> files;
};

class LineTableReader : CubinSections {
 public:
  using CubinSections::CubinSections;

  LineTable read(const std::string& symbol) {
    const Elf64_Shdr* const lines = find(".debug_line");
    const Elf64_Shdr* const code = find(".text." + symbol);
    const Elf64_Shdr* const symbols = find(".symtab");
    if (lines == nullptr || code == nullptr || symbols == nullptr) return {};
    find_functions(contents(*symbols), *code);
    find_addresses(contents(*lines));
    // A cubin that was linked from several files has a unit for each.
    for (DwarfCursor units(*this, contents(*lines)); !units.done();) read_unit(units.part(units.fixed<uint32_t>()));
    // The compiler's own routines follow the kernel in its section. They have no rows, and are not its last line.
    for (const auto& [index, start] : functions_) table_.row_from.try_emplace(start);
    return std::move(table_);
  }

 private:
  struct Registers {
    bool is_wanted = false;  // whether the sequence is in the function's section
    uint64_t address = 0;
    uint64_t file = 1;
    uint64_t line = 1;
    uint64_t call = 0;
    size_t first_row = 0;
  };

  void find_functions(std::string_view symbols, const Elf64_Shdr& code) {
    for (uint64_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
      const auto symbol = value_at<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
      if (symbol.st_shndx < section_count() && &section(symbol.st_shndx) == &code) functions_[index] = symbol.st_value;
    }
  }

  // Every function starts at 0, so only the relocation of an address says which function it is in.
  void find_addresses(std::string_view lines) {
    for (const bool has_addend : {false, true}) {
      const Elf64_Shdr* const table = find(has_addend ? ".rela.debug_line" : ".rel.debug_line");
      if (table == nullptr) continue;
      for (DwarfCursor entries(*this, contents(*table)); !entries.done();) {
        const auto entry = entries.fixed<Elf64_Rel>();
        const uint64_t addend = has_addend ? entries.fixed<uint64_t>() : 0;
        const auto function = functions_.find(ELF64_R_SYM(entry.r_info));
        if (function == functions_.end()) continue;
        const uint64_t offset = has_addend ? addend : value_at<uint64_t>(lines, entry.r_offset);
        addresses_[slice(lines, entry.r_offset, sizeof(uint64_t)).data()] = function->second + offset;
      }
    }
  }

  LineProgramHeader read_header(DwarfCursor fields, uint16_t version) const {
    LineProgramHeader header;
    header.instruction_bytes = fields.fixed<uint8_t>();
    fields.bytes(version >= 4 ? 2 : 1);  // operations in an instruction, and whether a row starts a statement
    header.line_base = fields.fixed<int8_t>();
    header.line_range = fields.fixed<uint8_t>();
    header.opcode_base = fields.fixed<uint8_t>();
    if (header.line_range == 0 || header.opcode_base == 0) throw damaged();
    header.operand_counts = fields.bytes(header.opcode_base - 1U);
    std::vector<std::string> folders{""};
    for (std::string folder = fields.text(); !folder.empty(); folder = fields.text()) folders.push_back(folder);
    for (std::string name = fields.text(); !name.empty(); name = fields.text()) {
      const uint64_t folder = fields.uleb();
      const auto modified = static_cast<int64_t>(fields.uleb());
      const auto bytes = static_cast<int64_t>(fields.uleb());
      // Each file copies its folder, so a long one could fill the memory.
      constexpr size_t longest_folder = 4096;
      if (folder >= folders.size() || folders[folder].size() > longest_folder) throw damaged();
      const std::string path = std::filesystem::path(folders[folder]) / name;
      header.files.push_back(std::make_shared<const CompiledFile>(CompiledFile{path, bytes, modified}));
    }
    return header;
  }

  void read_unit(DwarfCursor unit) {
    const auto version = unit.fixed<uint16_t>();
    // ptxas writes version 2. From 5 on, the header has another form.
    if (version < 2 || version > 4) return;
    const LineProgramHeader header = read_header(unit.part(unit.fixed<uint32_t>()), version);
    Registers state{.first_row = table_.rows.size()};
    while (!unit.done()) run_opcode(unit, header, state);
  }

  void run_opcode(DwarfCursor& program, const LineProgramHeader& header, Registers& state) {
    const auto advance = [&](uint64_t instructions) { state.address += instructions * header.instruction_bytes; };
    const auto opcode = program.fixed<uint8_t>();
    if (opcode >= header.opcode_base) {
      const int special = opcode - header.opcode_base;
      advance(static_cast<uint64_t>(special / header.line_range));
      state.line += static_cast<uint64_t>(int64_t{header.line_base} + special % header.line_range);
      add_row(header, state);
      return;
    }
    switch (opcode) {
      case lns_extended:
        run_extended_opcode(program.part(program.uleb()), state);
        break;
      case lns_copy:
        add_row(header, state);
        break;
      case lns_advance_pc:
        advance(program.uleb());
        break;
      case lns_advance_line:
        state.line += program.sleb();
        break;
      case lns_set_file:
        state.file = program.uleb();
        break;
      case lns_const_add_pc:
        advance((255U - header.opcode_base) / header.line_range);
        break;
      case lns_fixed_advance_pc:
        state.address += program.fixed<uint16_t>();
        break;
      default:
        for (auto left = static_cast<uint8_t>(header.operand_counts[opcode - 1U]); left > 0; --left) program.uleb();
    }
  }

  void run_extended_opcode(DwarfCursor operands, Registers& state) {
    const auto opcode = operands.fixed<uint8_t>();
    if (opcode == lne_end_sequence) {
      if (state.is_wanted) table_.row_from.try_emplace(state.address);
      state = {.first_row = table_.rows.size()};
    } else if (opcode == lne_set_address) {
      const auto address = addresses_.find(operands.position());
      state.is_wanted = address != addresses_.end();
      if (state.is_wanted) state.address = address->second;
    } else if (opcode == lne_nvidia_inlined_call) {
      state.call = operands.uleb();
    }
  }

  void add_row(const LineProgramHeader& header, const Registers& state) {
    if (!state.is_wanted) return;
    LineTable::Row row;
    if (state.file - 1 < header.files.size() && state.line <= INT32_MAX) {
      row.position = {header.files[state.file - 1], static_cast<int64_t>(state.line)};
    }
    // Only an earlier row can be the call, so no chain is a loop.
    if (state.call - 1 < table_.rows.size() - state.first_row) row.inlined_at = state.first_row + state.call - 1;
    // The rows of an address go from the outermost call inwards, so the last is the instruction's own.
    table_.row_from[state.address] = table_.rows.size();
    table_.rows.push_back(std::move(row));
  }

  std::map<uint64_t, uint64_t> functions_;     // where each symbol of the section starts, by its index
  std::map<const char*, uint64_t> addresses_;  // the value of each set_address operand that points into the section
  LineTable table_;
};

}  // namespace

std::vector<SourcePosition> LineTable::at(uint64_t offset) const {
  std::vector<SourcePosition> chain;
  const auto after = row_from.upper_bound(offset);
  if (after == row_from.begin()) return chain;
  for (std::optional<size_t> row = std::prev(after)->second; row; row = rows[*row].inlined_at) {
    if (rows[*row].position.line > 0) chain.push_back(rows[*row].position);
  }
  return chain;
}

std::optional<SourcePosition> LineTable::definition() const {
  if (rows.empty() || rows.front().position.line == 0) return std::nullopt;
  return rows.front().position;
}

LineTable read_line_table(std::string_view cubin, const std::string& symbol, const std::string& name) {
  return LineTableReader(cubin, name).read(symbol);
}

}  // namespace cudaprobe
