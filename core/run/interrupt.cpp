#include "run/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "model/error.hpp"

namespace cudaprobe {
namespace {

std::atomic<int> received_signal{0};

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { received_signal = signal; };
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
  // Under nohup it is ignored, and must stay so.
  if (struct sigaction before{}; ::sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
    ::sigaction(SIGHUP, &action, nullptr);
  }
  // A closed pipe or a full quota then shows as a failed write.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  // A parent that ignores SIGCHLD would otherwise hide how our own children ended.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
}

int interrupt_signal() { return received_signal; }

void throw_if_interrupted() {
  if (received_signal != 0) throw Error(error_code::interrupted, "interrupted; the finished results are kept");
}

}  // namespace cudaprobe
