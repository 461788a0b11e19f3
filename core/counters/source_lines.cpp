#include "counters/source_lines.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/text.hpp"
#include "binary/line_table.hpp"

namespace cudaprobe {
namespace {

// A cubin can name any path, such as a pipe's.
std::optional<struct stat> status_of_source(const std::string& path) {
  constexpr off_t most_bytes = 64 << 20;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > most_bytes) return {};
  return status;
}

// The toolkit's headers are those in and below a folder that has the runtime's.
bool is_users_header(const std::string& path) {
  if (!status_of_source(path)) return false;
  for (auto folder = std::filesystem::path(path).parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (status_of_source(folder / "cuda_runtime.h")) return false;
  }
  return true;
}

std::string shown_text(const std::string& line) {
  constexpr size_t longest = 200;
  const size_t end = line.find_last_not_of(" \t\r") + 1;
  return printable(replace_all(line.substr(0, std::min(end, longest)), "\t", "    ")) + (end > longest ? "..." : "");
}

SourceExcerpt read_excerpt(const CompiledFile& file, const std::set<int64_t>& counted, bool is_just_compiled) {
  const auto status = status_of_source(file.path);
  std::ifstream stream;
  if (status) stream.open(file.path);
  if (!status || !stream) return {file.path, SourceState::unreadable};
  SourceExcerpt excerpt{file.path};
  // A cached build can be older than an edit that changed no code and moved no line.
  if (!is_just_compiled) {
    if (file.bytes != 0 && file.bytes != status->st_size) return {file.path, SourceState::changed};
    if (file.modified != 0 && file.modified != status->st_mtime) excerpt.state = SourceState::saved_later;
  }
  constexpr int64_t neighbours = 3;
  std::string text;
  for (int64_t line = 1; std::getline(stream, text); ++line) {
    const auto next = counted.lower_bound(line - neighbours);
    if (next == counted.end()) break;
    if (*next <= line + neighbours) excerpt.lines.push_back({line, shown_text(text)});
  }
  return excerpt;
}

class LineFinder {
 public:
  explicit LineFinder(std::string_view cubin) : cubin_(cubin) {}

  const LineTable& table(const std::string& symbol) {
    if (!tables_.contains(symbol)) tables_[symbol] = read_line_table(cubin_, symbol, "the kernel's cubin");
    return tables_.at(symbol);
  }

  // The user's lines that lead to the instruction, the innermost first.
  std::vector<SourcePosition> chain_of(const CountedInstruction& instruction) {
    std::vector<SourcePosition> chain = table(instruction.function).at(static_cast<uint64_t>(instruction.offset));
    if (chain.empty()) return chain;
    const std::string outermost = chain.back().file->path;
    std::erase_if(chain, [&](const SourcePosition& one) {
      const std::string& path = one.file->path;
      if (!is_users_.contains(path)) is_users_[path] = is_users_header(path);
      return path != outermost && !is_users_.at(path);
    });
    return chain;
  }

  FileLine keep(const SourcePosition& position) {
    const std::string path = std::filesystem::path(position.file->path).lexically_normal();
    KeptFile& kept = kept_[path];
    kept.file = position.file;
    kept.lines.insert(position.line);
    return {path, position.line};
  }

  std::vector<SourceExcerpt> read_kept_lines(bool is_just_compiled) const {
    std::vector<SourceExcerpt> excerpts;
    for (const auto& [path, kept] : kept_) {
      excerpts.push_back(read_excerpt(*kept.file, kept.lines, is_just_compiled));
      excerpts.back().file = path;
    }
    return excerpts;
  }

 private:
  struct KeptFile {
    std::shared_ptr<const CompiledFile> file;
    std::set<int64_t> lines;
  };

  std::string_view cubin_;
  std::map<std::string, LineTable> tables_;
  std::map<std::string, bool> is_users_;
  std::map<std::string, KeptFile> kept_;
};

}  // namespace

void add_counts(LineCounts& to, const LineCounts& more) {
  for (const auto& [state, count] : more.samples) to.samples[state] += count;
  for (const auto member :
       {&LineCounts::warp_instructions, &LineCounts::thread_instructions, &LineCounts::unpredicated_thread_instructions,
        &LineCounts::global_sectors, &LineCounts::ideal_global_sectors, &LineCounts::shared_wavefronts,
        &LineCounts::ideal_shared_wavefronts, &LineCounts::local_sectors, &LineCounts::global_atomics}) {
    to.*member += more.*member;
  }
}

SourceProfile profile_source(std::string_view cubin, const std::string& kernel_symbol,
                             const std::vector<CountedInstruction>& instructions, bool is_just_compiled) {
  LineFinder finder(cubin);
  SourceProfile profile;
  if (const auto definition = finder.table(kernel_symbol).definition()) profile.kernel = finder.keep(*definition);
  std::map<std::pair<FileLine, std::optional<FileLine>>, LineCounts> lines;
  for (const CountedInstruction& instruction : instructions) {
    add_counts(profile.total, instruction.counts);
    const std::vector<SourcePosition> chain = finder.chain_of(instruction);
    if (chain.empty()) continue;
    const auto call = chain.size() > 1 ? std::optional(finder.keep(chain.back())) : std::nullopt;
    add_counts(lines[{finder.keep(chain.front()), call}], instruction.counts);
  }
  for (const auto& [where, counts] : lines) profile.lines.push_back({where.first, where.second, counts});
  profile.sources = finder.read_kept_lines(is_just_compiled);
  return profile;
}

}  // namespace cudaprobe
