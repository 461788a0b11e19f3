// The check in the program. After each launch that it chooses, it runs the candidates from the same memory, compares
// their output with the program's, and puts the program's back. Where it cannot put that back, it ends the process.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "inject/check_budget.hpp"
#include "inject/checked_launch.hpp"
#include "inject/work_gate.hpp"
#include "trace/writer.hpp"

namespace cudaprobe {

class Checker {
 public:
  Checker(const InjectionConfig& config, TraceWriter& trace, WorkGate& gate, LoadedCode& code);

  bool wants_any() const { return !watches_.empty(); }
  bool may_want_code(std::string_view cubin) const;
  bool may_want(const std::string& symbol) const;

  // What the program does besides launching.
  void allocated(uint64_t address);
  void context_is_used();
  void context_ends();
  void memory_is_shared() { shares_memory_ = true; }

  // Around a launch, in the place of the gate's begin_work and end_work.
  void begin_launch(const InterceptedLaunch& launch);
  void end_launch(CUresult result);

 private:
  struct Watch {
    WantedCheck wanted;
    CheckBudget budget;
    std::set<int64_t> candidates;  // that have been right so far
    std::atomic<int64_t> launches = 0;
  };
  struct KnownKernel {
    CUfunction function = nullptr;
    CubinKernel kernel;
  };
  struct Current {
    int64_t check = 0;
    int64_t launch = 0;
    std::unique_ptr<CheckedLaunch> memory;
    double began_at = 0;
  };

  bool is_chosen(Watch& watch, const InterceptedLaunch& launch);
  void save_memory(const Watch& watch, const InterceptedLaunch& launch);
  void try_candidates(Watch& watch, double own_seconds);
  void drain(const char* if_failed, const char* if_running);
  void run_or_stop(int64_t candidate, double most_seconds, const std::function<void()>& step);
  [[noreturn]] void stop_program(int64_t candidate, const std::string& reason);
  void give_up(Watch& watch, const std::string& reason);

  TraceWriter* trace_;
  WorkGate* gate_;
  LoadedCode* code_;
  int64_t most_bytes_;
  std::vector<std::unique_ptr<Watch>> watches_;
  std::atomic<bool> shares_memory_ = false;

  std::mutex mutex_;
  std::set<uint64_t> allocations_;
  std::set<CUcontext> contexts_;

  // Only the thread that holds the gate uses these, and the driver thread for it.
  std::map<unsigned long long, CheckResources> resources_;  // by their context's id
  std::map<std::string, KnownKernel> kernels_;
  Current current_;
  ChunkWriter events_{*trace_};
};

}  // namespace cudaprobe
