#include "inject/driver_thread.hpp"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <utility>

namespace cudaprobe {
namespace {

struct DriverThread {
  std::mutex mutex;
  std::condition_variable changed;
  std::packaged_task<void()> task;

  void give(std::packaged_task<void()> next) {
    const std::scoped_lock lock(mutex);
    task = std::move(next);
    changed.notify_one();
  }

  std::packaged_task<void()> take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return task.valid(); });
    return std::move(task);
  }
};

// A thread that missed its deadline is left behind, and another takes its place.
DriverThread* driver_thread = nullptr;

}  // namespace

CUcontext context_of_thread() {
  static const auto get_current = DRIVER(cuCtxGetCurrent);
  CUcontext context = nullptr;
  check_driver(get_current(&context), "cuCtxGetCurrent");
  return context;
}

bool run_on_driver_thread(double most_seconds, std::function<void()> step) {
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  if (driver_thread == nullptr) {
    driver_thread = new DriverThread;
    start_quiet_thread([self = driver_thread] {
      while (true) self->take()();
    }).detach();
  }
  std::packaged_task<void()> task([context = context_of_thread(), work = std::move(step)] {
    CHECKED_DRIVER(cuCtxSetCurrent, context);
    work();
  });
  std::future<void> ended = task.get_future();
  driver_thread->give(std::move(task));
  if (ended.wait_for(std::chrono::duration<double>(most_seconds)) != std::future_status::ready) {
    driver_thread = nullptr;
    return false;
  }
  ended.get();
  return true;
}

void drain_gpu(int most_seconds, const char* if_failed, const char* if_running, std::set<CUcontext> others) {
  others.insert(context_of_thread());
  const bool has_ended = run_on_driver_thread(most_seconds, [contexts = std::move(others), if_failed] {
    for (CUcontext context : contexts) {
      CHECKED_DRIVER(cuCtxSetCurrent, context);
      check_driver(DRIVER(cuCtxSynchronize)(), if_failed);
    }
  });
  if (!has_ended)
    throw CaptureRefusal(fmt::format("{} after {} s, and may wait for later work", if_running, most_seconds));
}

}  // namespace cudaprobe
