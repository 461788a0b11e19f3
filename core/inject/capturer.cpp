#include "inject/capturer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "inject/quiet_thread.hpp"
#include "launch_spec/digest.hpp"

namespace cudaprobe {
namespace {

// A kernel may be waiting for work that we are holding back. The driver's wait has no deadline, so a thread makes it.
void drain_gpu(std::chrono::seconds patience, const char* if_failed, const char* if_running) {
  CUcontext context = nullptr;
  CHECKED_DRIVER(cuCtxGetCurrent, &context);
  std::packaged_task<CUresult()> wait([context] {
    const CUresult result = DRIVER(cuCtxSetCurrent)(context);
    return result == CUDA_SUCCESS ? DRIVER(cuCtxSynchronize)() : result;
  });
  std::future<CUresult> ended = wait.get_future();
  start_quiet_thread(std::move(wait)).detach();
  if (ended.wait_for(patience) != std::future_status::ready) {
    throw CaptureRefusal(fmt::format("{} after {} s, and may wait for later work", if_running, patience.count()));
  }
  check_driver(ended.get(), if_failed);
}

}  // namespace

void Capturer::module_loaded(std::string_view cubin) {
  const auto is_in_it = [&](const WantedLaunch& wanted) { return cubin.find(wanted.symbol) != std::string_view::npos; };
  if (!order_.pattern && std::ranges::none_of(order_.launches, is_in_it)) return;
  code_.keep_if(cubin, [this](const CubinKernel& kernel) {
    return order_.pattern ? match_kernel(*order_.pattern, kernel.symbol) != NameMatch::none
                          : std::ranges::count(order_.launches, kernel.symbol, &WantedLaunch::symbol) > 0;
  });
}

void Capturer::texture_created(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  textures_.insert(handle);
}

void Capturer::begin_work() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return capturing_thread_ == std::thread::id(); });
  ++working_;
}

void Capturer::end_work() {
  const std::scoped_lock lock(mutex_);
  if (--working_ == 0) changed_.notify_all();
}

void Capturer::stop_others() {
  // A call that takes longer is waiting for the GPU, as we are about to.
  constexpr std::chrono::seconds patience(5);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return capturing_thread_ == std::thread::id(); });
  capturing_thread_ = std::this_thread::get_id();
  changed_.wait_for(lock, patience, [this] { return working_ == 0; });
}

void Capturer::resume_others() {
  const std::scoped_lock lock(mutex_);
  capturing_thread_ = std::thread::id();
  changed_.notify_all();
}

// The launch's number, if it is to be captured.
std::optional<int64_t> Capturer::count_and_choose(const InterceptedLaunch& launch, bool may_wait) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = watches_.try_emplace(launch.symbol);
  Watch& watch = entry->second;
  if (is_new && order_.pattern) {
    const NameMatch match = match_kernel(*order_.pattern, launch.symbol);
    if (match != NameMatch::none) watch = {WantedLaunch{.number = order_.launch}, match == NameMatch::whole};
  } else if (is_new) {
    const auto found = std::ranges::find(order_.launches, launch.symbol, &WantedLaunch::symbol);
    if (found != order_.launches.end()) watch.wanted = *found;
  }
  ++watch.launches;
  if (!watch.wanted || watch.wanted->extents.value_or(launch.extents) != launch.extents) return std::nullopt;
  if (++watch.counted < watch.wanted->number || !may_wait) return std::nullopt;
  watch.wanted.reset();
  return watch.is_named || matches_++ < order_.most_matches ? std::optional(watch.launches) : std::nullopt;
}

// Whatever goes wrong costs the capture, and the program goes on.
void Capturer::attempt(const std::string& symbol, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& failure) {
    snapshot_.reset();
    journal_->record_capture({.symbol = symbol, .reason = failure.what()});
  }
}

void Capturer::begin_launch(const InterceptedLaunch& launch, bool may_wait) {
  const auto number = count_and_choose(launch, may_wait);
  if (!number) return begin_work();
  // Of several processes, the first to make the file captures the kernel.
  std::string path = order_.captures_folder + "/" + digest_of(launch.symbol);
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) {
    if (errno != EEXIST)
      journal_->record_capture({launch.symbol, {}, "its file could not be made: " + last_system_error()});
    return begin_work();
  }
  stop_others();
  symbol_ = launch.symbol;
  journal_->record_capture({.symbol = symbol_, .reason = "the program ended while it was being saved"});
  attempt(symbol_, [&] {
    drain_gpu(std::chrono::seconds(30), "the program's earlier work failed", "an earlier kernel was still running");
    const auto textures = [this] {
      const std::scoped_lock lock(mutex_);
      return textures_;
    };
    snapshot_ = std::make_unique<Snapshot>(std::move(path), std::move(file), order_.most_bytes);
    snapshot_->save_inputs(launch, *number, code_.code_of(launch), textures());
  });
}

void Capturer::end_launch(CUresult result) {
  if (capturing_thread_ != std::this_thread::get_id()) return end_work();
  attempt(symbol_, [&] {
    if (!snapshot_) return;
    check_driver(result, "the driver refused the program's launch");
    drain_gpu(std::chrono::seconds(10), "it failed in the program", "it was still running");
    snapshot_->save_outputs();
    journal_->record_capture({symbol_, snapshot_->path()});
    snapshot_.reset();
  });
  resume_others();
}

}  // namespace cudaprobe
