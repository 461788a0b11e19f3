#include "profile/tallies.hpp"

#include <algorithm>
#include <utility>

#include "profile/call_reader.hpp"
#include "profile/step_finder.hpp"
#include "profile/timeline_builder.hpp"

namespace cudaprobe {
namespace {

double to_seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

TimePart part_of(const TalliedCall& call) {
  if (call.tally == nullptr) return TimePart::tracing;
  if (call.event.mark == CallMark::first_launch) return TimePart::startup;
  switch (call.tally->kind) {
    case CallKind::startup:
    case CallKind::load_code:
      return TimePart::startup;
    case CallKind::allocate:
    case CallKind::free:
      return TimePart::allocation;
    case CallKind::copy:
      return TimePart::copy;
    default:
      return TimePart::launch;
  }
}

std::optional<std::string> find_framework(const std::vector<ProcessTrace>& traces) {
  constexpr std::array<std::pair<const char*, const char*>, 4> libraries{
      {{"/libtorch", "PyTorch"}, {"/jaxlib/", "JAX"}, {"/jax_plugins/", "JAX"}, {"/cupy", "CuPy"}}};
  for (const auto& [library, framework] : libraries) {
    for (const ProcessTrace& trace : traces) {
      for (const std::string& name : trace.names) {
        if (name.starts_with('/') && name.find(library) != std::string::npos && name.find(".so") != std::string::npos)
          return framework;
      }
    }
  }
  return std::nullopt;
}

// A sweep over time, which holds the calls and the GPU's work that are in progress.
class Accountant {
 public:
  Accountant(const std::vector<ProcessTrace>& traces, const TimeWindow& window, const TracingCost& cost,
             Tallies& tallies)
      : traces_(&traces),
        window_(window),
        cost_(cost),
        tallies_(&tallies),
        calls_(traces, tallies),
        whole_run_(window),
        now_(window.start) {}

  void run() {
    tallies_->framework = find_framework(*traces_);
    EventStream<GpuEvent> work(*traces_);
    for (GpuEvent event; work.read(event) && event.start < window_.end;) {
      // Work that had not finished has no time.
      if (event.start == 0 || event.nanoseconds == 0) continue;
      const TalliedCall* const launch = calls_.with_correlation(work.process(), event.correlation);
      next_launched_at_ = launch != nullptr && event.kind == Activity::kernel ? launch->event.start : INT64_MAX;
      begin_calls_by(event.start);
      advance_to(event.start);
      begin_work(event, work.process());
    }
    next_launched_at_ = INT64_MAX;
    begin_calls_by(window_.end);
    advance_to(window_.end);
    add_ranges();
    add_timelines();
  }

 private:
  struct Span {
    int64_t end = 0;
    TimePart part = TimePart::host;
    bool is_on_host = true;
    bool is_long = false;  // so the host is blocked in it, and not just busy
    CallTally* call = nullptr;
    CopyTally* copy = nullptr;
    CallTally* allocation = nullptr;
    KernelTotals* kernel = nullptr;
    bool is_jit = false;
    int64_t start = 0;  // of a call
  };

  void advance_to(int64_t time) {
    while (now_ < time) {
      int64_t next = now_ < window_.shutdown_start ? std::min(time, window_.shutdown_start) : time;
      for (const Span& span : active_) {
        if (span.end > now_) {
          next = std::min(next, span.end);
        } else if (span.is_on_host && span.call != nullptr &&
                   (span.call->kind == CallKind::wait || span.call->kind == CallKind::copy)) {
          owe_tracing(cost_.wait);
        }
      }
      std::erase_if(active_, [&](const Span& span) { return span.end <= now_; });
      attribute(to_seconds(next - now_));
      now_ = next;
    }
  }

  // What tracing adds to a call is taken from the GPU's next idle time. Behind a busy GPU it costs nothing.
  void owe_tracing(double seconds) {
    tracing_owed_ = std::min(tracing_owed_ + seconds, 4 * (cost_.launch + cost_.wait));
  }

  void attribute(double seconds) {
    const Span* host = nullptr;
    const Span* transfer = nullptr;
    KernelTotals* kernel = nullptr;
    for (const Span& span : active_) {
      if (span.kernel != nullptr) {
        kernel = kernel == nullptr ? span.kernel : kernel;
      } else if (!span.is_on_host) {
        transfer = &span;
      } else if (host == nullptr || span.part < host->part || (span.is_jit && host->part == TimePart::startup)) {
        host = &span;
      }
    }
    if (kernel == nullptr) return attribute_idle(seconds, host, transfer);
    seconds_in(tallies_->parts, TimePart::kernel) += seconds;
    if (host == nullptr || !host->is_long) return;
    kernel->waited += seconds;
    tracing_owed_ = 0;
  }

  // A transfer that runs beside host code holds nothing up. A free waits for it, as a synchronisation does.
  void attribute_idle(double seconds, const Span* host, const Span* transfer) {
    const auto is_in = [&](TimePart part) { return host != nullptr && host->part == part; };
    const bool awaits_transfer = transfer != nullptr && (is_in(TimePart::launch) || is_in(TimePart::allocation));
    // A copy or a free also waits for the kernels before it, and the gaps between those are not its cost.
    const bool awaits_kernel = transfer == nullptr && (is_in(TimePart::copy) || is_in(TimePart::allocation)) &&
                               next_launched_at_ < host->start;
    const Span* const cause = awaits_kernel ? nullptr : awaits_transfer ? transfer : host;
    const TimePart unseen = now_ >= window_.shutdown_start ? TimePart::shutdown : TimePart::host;
    const TimePart part = awaits_kernel ? TimePart::launch : cause != nullptr ? cause->part : unseen;
    if (part > TimePart::allocation && transfer == nullptr) {
      const double paid = std::min(seconds, tracing_owed_);
      tracing_owed_ -= paid;
      seconds_in(tallies_->parts, TimePart::tracing) += paid;
      seconds -= paid;
    }
    seconds_in(tallies_->parts, part) += seconds;
    seconds_in(gap_, part) += seconds;
    if (cause == nullptr) return;
    if (cause->call != nullptr) cause->call->waited += seconds;
    if (cause->copy != nullptr) cause->copy->waited += seconds;
    if (cause->allocation != nullptr) cause->allocation->waited_to_free += seconds;
    if (cause->is_jit) tallies_->jit_seconds += seconds;
  }

  void begin_calls_by(int64_t time) {
    constexpr int64_t long_call_nanoseconds = 20'000;
    while (const TalliedCall* const call = calls_.take_by(time)) {
      const CallEvent& event = call->event;
      advance_to(event.start);
      const Span& span = active_.emplace_back(Span{.end = event.start + event.nanoseconds,
                                                   .part = part_of(*call),
                                                   .is_long = event.nanoseconds > long_call_nanoseconds,
                                                   .call = call->tally,
                                                   .copy = call->copy,
                                                   .allocation = call->allocation,
                                                   .start = event.start});
      draw({{-1, call->process, call->thread}, event.start, span.end, span.part});
      const CallKind kind = call->tally == nullptr ? CallKind::ignored : call->tally->kind;
      if (kind == CallKind::launch || kind == CallKind::copy) owe_tracing(cost_.launch);
    }
  }

  CallTally* call_in_progress() const {
    const auto found =
        std::ranges::find_if(active_, [](const Span& span) { return span.is_on_host && span.call != nullptr; });
    return found == active_.end() ? nullptr : found->call;
  }

  void begin_work(const GpuEvent& event, size_t process) {
    TalliedCall* const call = calls_.with_correlation(process, event.correlation);
    Span span{event.start + event.nanoseconds, TimePart::copy, false};
    switch (event.kind) {
      case Activity::kernel:
        span.part = TimePart::kernel;
        span.kernel = &begin_kernel(event, process, call);
        break;
      case Activity::fault_to_device:
      case Activity::fault_to_host:
        tally_fault(event);
        span.is_on_host = event.kind == Activity::fault_to_host;
        break;
      case Activity::jit_compilation:
      case Activity::module_loading:
        span = {.end = span.end,
                .part = TimePart::startup,
                .call = call_in_progress(),
                .is_jit = event.kind == Activity::jit_compilation};
        if (span.is_jit && event.nanoseconds > longest_jit_) tallies_->jit_call = span.call;
        if (span.is_jit) longest_jit_ = std::max(longest_jit_, event.nanoseconds);
        break;
      case Activity::tracing:
        span = {span.end, TimePart::tracing};
        break;
      default:
        if (call != nullptr) span.call = call->tally;
        if (call == nullptr || call->copy == nullptr) break;
        span.copy = call->copy;
        span.copy->bytes += event.bytes;
        span.copy->direction = event.kind;
        span.copy->is_pageable = event.is_pageable != 0;
    }
    active_.push_back(span);
    if (!span.is_on_host) draw({{event.device, process, event.stream}, event.start, span.end, span.part});
  }

  void tally_fault(const GpuEvent& event) {
    FaultTally& faults =
        event.kind == Activity::fault_to_device ? tallies_->faults_to_device : tallies_->faults_to_host;
    faults.bytes += static_cast<double>(event.bytes);
    const double own = fault_bytes_[{&faults, last_launch_}] += static_cast<double>(event.bytes);
    if (own >= fault_bytes_[{&faults, faults.call}]) faults.call = last_launch_;
  }

  KernelTotals& begin_kernel(const GpuEvent& event, size_t process, TalliedCall* call) {
    const ProcessTrace& trace = (*traces_)[process];
    KernelTotals& kernel = tallies_->kernels[{process, event.name}];
    if (kernel.launches++ == 0) kernel.symbol = trace.name(event.name);
    kernel.seconds += to_seconds(event.nanoseconds);
    const auto blocks = static_cast<double>(volume(event.geometry.grid));
    kernel.blocks += blocks;
    kernel.threads += blocks * static_cast<double>(volume(event.geometry.block));
    steps_.add_kernel(process, event.name, call == nullptr ? -1 : call->event.stack, event.start, tallies_->parts);
    if (call != nullptr) {
      kernel.call = last_launch_ = call->tally;
      if (call->event.range >= 0)
        tallies_->ranges[trace.name(call->event.range)].kernel_seconds += to_seconds(event.nanoseconds);
      if (has_seen_kernel_) tally_gap(event, *call);
    }
    has_seen_kernel_ = true;
    gap_ = {};
    return kernel;
  }

  // The GPU's idle time before this kernel goes to the wait that came before its launch, or else to the launch.
  void tally_gap(const GpuEvent& event, TalliedCall& call) {
    // A framework spends this long on each operation. In other programs, more than the runtime's share is real work.
    const double most_host_seconds = tallies_->framework ? 1e-3 : 5e-6;
    // A kernel that starts later than this after its launch was queued behind others.
    constexpr int64_t launch_latency_nanoseconds = 20'000;
    // More are a matter of small copies.
    constexpr int most_copies_in_a_wait = 2;
    const TalliedCall::Prelude prelude = std::exchange(call.prelude, {});
    if (prelude.has_other_work || call.event.mark == CallMark::first_launch ||
        prelude.small_copies > most_copies_in_a_wait)
      return;
    const double host = seconds_in(gap_, TimePart::host);
    const double idle = seconds_in(gap_, TimePart::launch) + (host <= most_host_seconds ? host : 0);
    if (prelude.allocates) {
      // A free waits for the GPU. If nothing else did, it is also why the GPU then stood idle until this launch.
      if (prelude.freed != nullptr && prelude.wait == nullptr && prelude.small_copies == 0)
        prelude.freed->waited_to_free += idle;
    } else if (prelude.wait != nullptr) {
      ++prelude.wait->gaps;
      prelude.wait->gap_seconds += idle + (prelude.small_copies == 1 ? seconds_in(gap_, TimePart::copy) : 0);
      prelude.wait->blocked_seconds += std::max(0.0, prelude.blocked_seconds - cost_.wait);
    } else if (event.in_graph == 0 && prelude.small_copies == 0 &&
               event.start - call.event.start - call.event.nanoseconds < launch_latency_nanoseconds) {
      ++call.tally->gaps;
      call.tally->gap_seconds += idle;
    }
  }

  void draw(const LaneSpan& span) {
    constexpr size_t remembered_spans = 1 << 16;
    whole_run_.add(span);
    if (last_spans_.size() == remembered_spans) last_spans_.pop_front();
    last_spans_.push_back(span);
  }

  void add_ranges() const {
    EventStream<RangeEvent> ranges(*traces_);
    for (RangeEvent event; ranges.read(event) && event.end <= window_.end;) {
      ProfileRange& range = tallies_->ranges[(*traces_)[ranges.process()].name(event.name)];
      ++range.count;
      range.seconds += to_seconds(event.nanoseconds);
    }
  }

  void add_timelines() const {
    tallies_->timelines.push_back(whole_run_.finish("The whole run", window_.start));
    const auto found = steps_.find();
    if (!found) return;
    tallies_->step = found->step;
    if (last_spans_.front().start > found->example.start) return;
    TimelineBuilder step(found->example);
    for (const LaneSpan& span : last_spans_) step.add(span);
    tallies_->timelines.push_back(step.finish("One steady step", window_.start));
  }

  const std::vector<ProcessTrace>* traces_;
  TimeWindow window_;
  TracingCost cost_;
  Tallies* tallies_;
  CallReader calls_;
  StepFinder steps_;
  TimelineBuilder whole_run_;
  std::deque<LaneSpan> last_spans_;

  int64_t now_;
  int64_t next_launched_at_ = INT64_MAX;  // if the GPU's next work is a kernel
  std::vector<Span> active_;
  double tracing_owed_ = 0;
  PartSeconds gap_{};  // since the last kernel began
  bool has_seen_kernel_ = false;
  const CallTally* last_launch_ = nullptr;
  std::map<std::pair<const FaultTally*, const CallTally*>, double> fault_bytes_;
  int64_t longest_jit_ = 0;
};

}  // namespace

std::unique_ptr<Tallies> tally_events(const std::vector<ProcessTrace>& traces, const TimeWindow& window,
                                      const TracingCost& cost) {
  auto tallies = std::make_unique<Tallies>();
  Accountant(traces, window, cost, *tallies).run();
  return tallies;
}

}  // namespace cudaprobe
