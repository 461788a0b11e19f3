// Saves one launch: what it starts from, and then what it changed. The GPU must be idle for both.
#pragma once

#include <memory>
#include <set>

#include "inject/loaded_code.hpp"
#include "inject/reachable_memory.hpp"
#include "io/descriptor.hpp"
#include "trace/writer.hpp"

namespace cudaprobe {

// Each step throws a CaptureRefusal. A file that was not finished is emptied, and keeps other processes from trying.
class Snapshot {
 public:
  Snapshot(std::string path, Descriptor file, int64_t most_bytes);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  // `textures` are the program's texture and surface objects.
  void save_inputs(const InterceptedLaunch& launch, const std::vector<std::string>& arguments, int64_t number,
                   const LaunchedCode& code, const std::set<uint64_t>& textures);
  void save_outputs();

 private:
  void describe_launch(const InterceptedLaunch& launch, const LaunchedCode& code);
  void follow_arguments(const std::vector<std::string>& arguments, const std::set<uint64_t>& textures,
                        ReachableMemory& reachable);
  void require_room(const ReachableMemory& reachable) const;
  FilePiece append(std::string_view bytes);
  std::string_view fetch(const SavedMemory& memory, int64_t start) const;
  void save_contents(SavedMemory& memory, ReachableMemory& reachable);
  void save_changes(SavedMemory& memory, std::string& before);

  std::string path_;
  Descriptor file_;
  int64_t most_bytes_;
  int64_t disk_bytes_ = INT64_MAX;
  int64_t end_ = capture_header_bytes;
  std::shared_ptr<void> pinned_;
  Capture capture_;
  bool is_finished_ = false;
};

// Takes snapshots for a Capturer, with the code and the textures that the program has made so far.
class LaunchSaver {
 public:
  LaunchSaver(int64_t most_bytes, TraceWriter& trace) : most_bytes_(most_bytes), trace_(&trace) {}

  LoadedCode& code() { return code_; }
  void texture_created(uint64_t handle);
  std::function<void(CUresult)> begin(const InterceptedLaunch& launch, int64_t number, std::string path,
                                      Descriptor file);

 private:
  int64_t most_bytes_;
  TraceWriter* trace_;
  LoadedCode code_;
  std::mutex mutex_;
  std::set<uint64_t> textures_;
};

}  // namespace cudaprobe
