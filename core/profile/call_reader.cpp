#include "profile/call_reader.hpp"

#include <utility>

namespace cudaprobe {
namespace {

// The driver blocks a stream at about a thousand launches, and numbers its queries too.
constexpr size_t remembered_calls = 1 << 17;
// The GPU's clock is converted to the host's, and may be off by a little.
constexpr int64_t lookahead_nanoseconds = 1'000'000;

}  // namespace

CallReader::CallReader(const std::vector<ProcessTrace>& traces, Tallies& tallies)
    : traces_(&traces), tallies_(&tallies), stream_(traces), recent_(remembered_calls), states_(traces.size()) {}

size_t CallReader::slot_of(size_t process, int64_t correlation) const {
  return (static_cast<size_t>(correlation) + process * remembered_calls / states_.size()) % remembered_calls;
}

TalliedCall* CallReader::with_correlation(size_t process, int64_t correlation) {
  TalliedCall& call = recent_[slot_of(process, correlation)];
  return call.tally != nullptr && call.process == process && call.event.correlation == correlation ? &call : nullptr;
}

const TalliedCall* CallReader::take_by(int64_t time) {
  while (!has_ended_ && (ahead_.empty() || ahead_.back().event.start - lookahead_nanoseconds <=
                                               std::min(time, ahead_.front().event.start)))
    read_one();
  if (ahead_.empty() || ahead_.front().event.start > time) return nullptr;
  taken_ = ahead_.front();
  ahead_.pop_front();
  return &taken_;
}

void CallReader::read_one() {
  CallEvent event;
  has_ended_ = !stream_.read(event);
  if (has_ended_) return;
  TalliedCall& call = ahead_.emplace_back(TalliedCall{event, stream_.process(), stream_.thread()});
  if (event.mark == CallMark::tracing) return;
  CallTally& tally = tallies_->calls[{call.process, event.stack, event.name}];
  if (tally.calls++ == 0) {
    tally.origin = {call.process, event.stack};
    tally.name = (*traces_)[call.process].name(event.name);
    tally.kind = kind_of_call(tally.name);
  }
  call.tally = &tally;
  if (event.mark == CallMark::failed) return;
  ProcessState& state = states_[call.process];
  if (tally.kind == CallKind::copy) tally_copy(call, state);
  if (event.address != 0) tally_memory(call, state);
  update_prelude(call, state);
  if (tally.kind != CallKind::enqueue && tally.kind != CallKind::wait) state.previous = &tally;
  if (tally.kind != CallKind::wait) recent_[slot_of(call.process, event.correlation)] = call;
}

void CallReader::tally_copy(TalliedCall& call, ProcessState& state) {
  constexpr size_t most_buffers = 50000;
  const CallEvent& event = call.event;
  const bool is_small = event.bytes > 0 && event.bytes < least_large_copy_bytes;
  auto key = std::tuple<const CallTally*, int64_t, int64_t>(call.tally, event.address, event.bytes);
  if (is_small || (tallies_->copies.size() >= most_buffers && !tallies_->copies.contains(key)))
    key = {call.tally, 0, is_small ? 1 : 0};
  CopyTally& copy = tallies_->copies[key];
  copy.call = call.tally;
  copy.address = std::get<1>(key);
  ++copy.copies;
  if (state.previous != nullptr && state.previous->name == call.tally->name) ++copy.after_same_kind;
  if (event.mark == CallMark::looks_unchanged || event.mark == CallMark::unchanged) ++copy.repeats;
  copy.was_proven_same = copy.was_proven_same || event.mark == CallMark::unchanged;
  copy.has_changed = copy.has_changed || event.mark == CallMark::changed;
  call.copy = &copy;
}

void CallReader::tally_memory(TalliedCall& call, ProcessState& state) {
  constexpr size_t most_allocations = 200000;
  CallTally& tally = *call.tally;
  if (tally.kind == CallKind::allocate) {
    if (tally.reallocated < tally.freed) ++tally.reallocated;
    if (state.allocations.size() < most_allocations) state.allocations[call.event.address] = &tally;
  }
  const auto made = tally.kind == CallKind::free ? state.allocations.find(call.event.address) : state.allocations.end();
  if (made == state.allocations.end()) return;
  call.allocation = made->second;
  ++call.allocation->freed;
  state.allocations.erase(made);
}

void CallReader::update_prelude(TalliedCall& call, ProcessState& state) {
  TalliedCall::Prelude& prelude = state.prelude;
  const CallKind kind = call.tally->kind;
  if (kind == CallKind::launch || kind == CallKind::graph_launch) {
    call.prelude = std::exchange(prelude, {});
    return;
  }
  const bool is_small_copy =
      kind == CallKind::copy && call.event.bytes > 0 && call.event.bytes < least_large_copy_bytes;
  if (is_small_copy) ++prelude.small_copies;
  if (kind == CallKind::wait || (is_small_copy && call.tally->name.starts_with("cuMemcpyDtoH"))) {
    const double seconds = static_cast<double>(call.event.nanoseconds) * 1e-9;
    prelude.blocked_seconds += seconds;
    if (seconds > prelude.longest_wait) prelude.wait = call.tally;
    prelude.longest_wait = std::max(prelude.longest_wait, seconds);
  } else if (kind == CallKind::allocate || kind == CallKind::free) {
    prelude.allocates = true;
    if (call.allocation != nullptr) prelude.freed = call.allocation;
  } else if (kind == CallKind::load_code) {
    // cuBLAS looks its kernel up before each launch, which loads nothing.
    constexpr int64_t lookup_nanoseconds = 20'000;
    prelude.has_other_work = prelude.has_other_work || call.event.nanoseconds > lookup_nanoseconds;
  } else if (kind != CallKind::enqueue && !is_small_copy && !call.tally->name.starts_with("cuMemcpyDtoD")) {
    prelude.has_other_work = true;
  }
}

}  // namespace cudaprobe
