// Which source line each instruction came from, as -lineinfo and -G record it in a cubin's .debug_line section.
//
// It is read here because cuptiGetSassToSourceCorrelation gives one line and no inlined calls, and because DWARF
// libraries do not apply a cubin's relocations, which say whose lines are whose.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaprobe {

// A file as the compiler saw it.
struct CompiledFile {
  std::string path;      // absolute from nvcc; from NVRTC, the name that the program gave
  int64_t bytes = 0;     // 0 if not recorded
  int64_t modified = 0;  // in seconds since 1970; 0 if not recorded
};

struct SourcePosition {
  std::shared_ptr<const CompiledFile> file;
  int64_t line = 0;  // from 1
};

// The lines of one kernel or device function.
struct LineTable {
  struct Row {
    SourcePosition position;           // no file or line 0 for code that has no source
    std::optional<size_t> inlined_at;  // an earlier row
  };
  std::vector<Row> rows;
  // The row that holds from each offset in the function's section up to the next. None for code that has no row.
  std::map<uint64_t, std::optional<size_t>> row_from;

  bool empty() const { return rows.empty(); }

  // The instruction's own line first, then each call that it was inlined at, so that the last is in the function
  // itself. Empty for code with no source, such as the compiler's routine for division.
  std::vector<SourcePosition> at(uint64_t offset) const;

  // The line that has the function's name.
  std::optional<SourcePosition> definition() const;
};

// Empty if the cubin has no such function, or no line information for it. Throws a bad_input error that starts with
// `name` if the cubin is damaged.
LineTable read_line_table(std::string_view cubin, const std::string& symbol, const std::string& name);

}  // namespace cudaprobe
