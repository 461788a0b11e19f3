// Turns the user's file into cubins, each within a deadline.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuda/toolkit_program.hpp"
#include "io/files.hpp"
#include "model/result.hpp"
#include "probes/sweep/compile/wrapper.hpp"

namespace cudaprobe {

class Worker;

enum class CompilerKind { nvrtc, nvcc };

struct CompileOptions {
  std::vector<std::string> include_folders;
  std::string standard = "c++17";
  bool fast_math = false;
  std::optional<CompilerKind> compiler;  // by default NVRTC, or nvcc where that fails
  double timeout_seconds = 120;
};

struct Compiled {
  Status status = Status::ok;  // failed or timed_out otherwise
  CompilerKind kind = CompilerKind::nvrtc;
  std::string compiler;
  std::string log;
  std::string cubin_path;
  Cubin cubin;
  Answers answers;

  // What went wrong: one line, or all that matters.
  std::string first_error() const;
  std::string errors() const;
  // Bytes stored; unknown for a cubin that came ready.
  std::optional<int64_t> spill_bytes(const std::string& symbol) const;
};

// The cubins last as long as this does.
class Compiler {
 public:
  // `architecture` reads "sm_90" or "sm_90a".
  Compiler(const KernelFile& file, CompileOptions options, std::string architecture);
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  Compiled compile(const Questions& questions);

  // On all cores, in the order given. `progress` is told how many are done, one call at a time.
  std::vector<Compiled> compile_all(const std::vector<Questions>& all, const std::function<void(size_t)>& progress);

  // Later compilations use this compiler alone, so that their results can be compared.
  void keep_to(CompilerKind kind) { options_.compiler = kind; }

 private:
  Compiled compile_on(std::unique_ptr<Worker>& worker, const Questions& questions);
  CompilerOutput run_nvrtc(std::unique_ptr<Worker>& worker, const std::string& input, const std::string& output) const;
  CompilerOutput run_nvcc(const std::string& input, const std::string& output) const;
  CompilerOutput run_tool(const std::string& name, std::vector<std::string> arguments) const;

  const KernelFile* file_;
  CompileOptions options_;
  std::string architecture_;
  TemporaryFolder folder_;
  std::filesystem::path work_folder_;
  // Our name for a folder, and the user's. The source's own comes first.
  std::vector<std::pair<std::string, std::string>> include_links_;
  std::atomic<int> compilations_{0};
  std::unique_ptr<Worker> worker_;
};

}  // namespace cudaprobe
