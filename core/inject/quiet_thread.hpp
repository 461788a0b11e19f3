// Threads of ours inside the user's program.
#pragma once

#include <csignal>
#include <thread>

namespace cudaprobe {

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
