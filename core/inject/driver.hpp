// Our own use of the driver inside the user's program. It is not linked, so that this library loads wherever it is put.
#pragma once

#include <cupti.h>

#include <csignal>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#include "cupti/library.hpp"

#define DRIVER(function) reinterpret_cast<decltype(&(function))>(driver_symbol(CUPTI_SYMBOL(function)))
#define CHECKED_DRIVER(function, ...) check_driver(DRIVER(function)(__VA_ARGS__), #function)

namespace cudaprobe {

// Why one launch is not captured, or not checked. It completes "It was not captured: ".
class CaptureRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Each throws a CaptureRefusal.
void* driver_symbol(const char* name);
void check_driver(CUresult result, const std::string& what);
int function_attribute(CUfunction function, CUfunction_attribute attribute);

// For when the GPU holds wrong data. No handler runs, since it could save that data.
[[noreturn]] void kill_this_process();

// Set while a thread does our work, whose calls CUPTI would otherwise show us as the program's.
inline thread_local bool is_own_work = false;

// It takes no signals, which must reach the program's own threads.
template <class Work>
std::thread start_quiet_thread(Work work) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread([task = std::move(work)]() mutable {
    is_own_work = true;
    task();
  });
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace cudaprobe
