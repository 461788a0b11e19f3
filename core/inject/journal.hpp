// This process's log, saved often enough that a program that crashes still leaves most of it.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>

#include "launch_spec/injection.hpp"

namespace cudaprobe {

class Journal {
 public:
  explicit Journal(const std::filesystem::path& folder);

  void record_error(const ErrorInfo& error);
  // In place of an earlier one for the same kernel.
  void record_capture(CaptureAttempt attempt);
  void count_launch() { launches_.fetch_add(1, std::memory_order_relaxed); }

  // From now on, saves the kernels' times at growing intervals.
  void start_saving();
  // For when the program has waited for its kernels. A short one may end abruptly next, so the first few save at once.
  void note_wait();
  void save_at_end();

 private:
  void save();

  std::filesystem::path path_;
  pid_t process_;
  std::atomic<int64_t> launches_ = 0;
  std::atomic<int64_t> launches_at_wait_ = 0;
  std::atomic<int> prompt_saves_ = 0;
  std::mutex mutex_;
  std::condition_variable ending_;
  bool is_ending_ = false;
  ProcessLog log_;
  std::string saved_;
  std::thread saver_;
};

}  // namespace cudaprobe
