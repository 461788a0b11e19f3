// Reads the calls a little ahead of the GPU's events, and links each of those to the call that asked for it.
#pragma once

#include <deque>
#include <unordered_map>

#include "profile/tallies.hpp"

namespace cudaprobe {

struct TalliedCall {
  CallEvent event;
  size_t process = 0;
  int64_t thread = 0;
  CallTally* tally = nullptr;  // null for our own work
  CopyTally* copy = nullptr;
  CallTally* allocation = nullptr;  // of a free: what made the memory

  // Of a launch: what the process did since the launch before it.
  struct Prelude {
    CallTally* wait = nullptr;  // the longest
    double longest_wait = 0;
    double blocked_seconds = 0;
    int small_copies = 0;
    bool allocates = false;
    CallTally* freed = nullptr;   // what made the memory that was freed last
    bool has_other_work = false;  // which would keep the GPU idle even with no wait and in a graph
  } prelude;
};

class CallReader {
 public:
  CallReader(const std::vector<ProcessTrace>& traces, Tallies& tallies);

  // The next call, if it starts by this time. It is valid until the next one is taken.
  const TalliedCall* take_by(int64_t time);
  // Null if it is too long ago, or was not recorded.
  TalliedCall* with_correlation(size_t process, int64_t correlation);

 private:
  struct ProcessState {
    TalliedCall::Prelude prelude;
    const CallTally* previous = nullptr;
    std::unordered_map<int64_t, CallTally*> allocations;
  };

  size_t slot_of(size_t process, int64_t correlation) const;
  void read_one();
  void tally_copy(TalliedCall& call, ProcessState& state);
  static void tally_memory(TalliedCall& call, ProcessState& state);
  static void update_prelude(TalliedCall& call, ProcessState& state);

  const std::vector<ProcessTrace>* traces_;
  Tallies* tallies_;
  EventStream<CallEvent> stream_;
  bool has_ended_ = false;
  std::deque<TalliedCall> ahead_;
  TalliedCall taken_;
  std::vector<TalliedCall> recent_;
  std::vector<ProcessState> states_;
};

}  // namespace cudaprobe
