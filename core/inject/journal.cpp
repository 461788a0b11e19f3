#include "inject/journal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <random>

#include "inject/kernel_times.hpp"
#include "inject/quiet_thread.hpp"
#include "model/json.hpp"

namespace cudaprobe {

// Random, because containers and hosts that share the folder also share process ids.
Journal::Journal(const std::filesystem::path& folder)
    : path_(folder / fmt::format("{:08x}{}", std::random_device()(), injection_log_extension)), process_(::getpid()) {}

// With the mutex held. Nothing can be done here about a failure, and the missing log shows it.
void Journal::save() {
  log_.launches = launches_;
  log_.kernels = kernel_tallies();
  std::string text = compact_json(to_json(log_));
  if (text == saved_) return;
  const std::filesystem::path draft = std::filesystem::path(path_).replace_extension("draft");
  std::ofstream file(draft);
  file << text;
  file.close();
  std::error_code ignored;
  if (file) std::filesystem::rename(draft, path_, ignored);
  saved_ = std::move(text);
}

void Journal::record_error(const ErrorInfo& error) {
  const std::scoped_lock lock(mutex_);
  log_.error = error;
  save();
}

void Journal::record_capture(CaptureAttempt attempt) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(log_.captures, [&](const CaptureAttempt& earlier) { return earlier.symbol == attempt.symbol; });
  log_.captures.push_back(std::move(attempt));
  save();
}

void Journal::start_saving() {
  using Clock = std::chrono::steady_clock;
  using std::chrono::milliseconds;
  saver_ = start_quiet_thread([this, start = Clock::now()] {
    std::unique_lock lock(mutex_);
    while (true) {
      save();
      const auto pause = std::clamp<Clock::duration>((Clock::now() - start) / 10, milliseconds(50), milliseconds(5000));
      if (ending_.wait_for(lock, pause, [this] { return is_ending_; })) return;
      lock.unlock();
      if (launches_ > 0) collect_kernel_times(false);
      lock.lock();
    }
  });
}

void Journal::note_wait() {
  constexpr int most_prompt_saves = 8;
  if (prompt_saves_ >= most_prompt_saves) return;
  const int64_t launches = launches_;
  if (launches_at_wait_.exchange(launches) == launches) return;
  ++prompt_saves_;
  collect_kernel_times(false);
  const std::scoped_lock lock(mutex_);
  save();
}

void Journal::save_at_end() {
  // A forked child inherits the call, and neither the thread nor CUDA.
  if (::getpid() != process_) return;
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  ending_.notify_all();
  saver_.join();
  collect_kernel_times(true);
  const std::scoped_lock lock(mutex_);
  log_.is_complete = true;
  save();
}

}  // namespace cudaprobe
