// Decides which launches to capture, and keeps the rest of the program off the GPU meanwhile.
#pragma once

#include <map>

#include "inject/journal.hpp"
#include "inject/snapshot.hpp"

namespace cudaprobe {

class Capturer {
 public:
  Capturer(InjectionOrder order, Journal& journal) : order_(std::move(order)), journal_(&journal) {}

  bool wants_any() const { return order_.pattern || !order_.launches.empty(); }

  void module_loaded(std::string_view cubin);
  LoadedCode& code() { return code_; }
  void texture_created(uint64_t handle);

  // Around each call that gives the GPU work or takes its memory away. It waits here while a launch is captured.
  void begin_work();
  void end_work();

  // In their place, around a launch. `may_wait` is false while a graph is being recorded, which a wait would spoil.
  void begin_launch(const InterceptedLaunch& launch, bool may_wait);
  void end_launch(CUresult result);

 private:
  struct Watch {
    std::optional<WantedLaunch> wanted;
    bool is_named = true;
    int64_t launches = 0;
    int64_t counted = 0;
  };

  std::optional<int64_t> count_and_choose(const InterceptedLaunch& launch, bool may_wait);
  void stop_others();
  void resume_others();
  void attempt(const std::string& symbol, const std::function<void()>& step);

  InjectionOrder order_;
  Journal* journal_;
  LoadedCode code_;

  std::mutex mutex_;
  std::map<std::string, Watch> watches_;
  int64_t matches_ = 0;
  std::set<uint64_t> textures_;
  std::condition_variable changed_;
  int64_t working_ = 0;
  std::atomic<std::thread::id> capturing_thread_;
  // Only that thread uses these.
  std::string symbol_;
  std::unique_ptr<Snapshot> snapshot_;
};

}  // namespace cudaprobe
