#include "profile/fixes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.hpp"
#include "binary/symbols.hpp"
#include "model/program.hpp"
#include "profile/finding_codes.hpp"

namespace cudaprobe {
namespace {

// Adds up a fix's saving, and keeps the call that has most of it.
class Saving {
 public:
  void add(const CallTally* call, double more_seconds, double more_count, double more_bytes = 0) {
    if (more_seconds <= 0) return;
    seconds += more_seconds;
    count += more_count;
    bytes += more_bytes;
    by_call_[call] += more_seconds;
  }

  const CallTally* call() const {
    return std::ranges::max_element(by_call_, {}, [](const auto& one) { return one.second; })->first;
  }

  double seconds = 0;
  double count = 0;
  double bytes = 0;

 private:
  std::map<const CallTally*, double> by_call_;
};

double as_real(int64_t count) { return static_cast<double>(count); }
std::string counted(double count, std::string_view noun) { return format_count(std::llround(count), noun); }

bool is_small(const CopyTally& copy) { return copy.bytes < least_large_copy_bytes * copy.copies; }
bool crosses_the_link(const CopyTally& copy) { return copy.direction != Activity::other_copy; }
int64_t repeats_of(const CopyTally& copy) { return copy.was_proven_same && !copy.has_changed ? copy.repeats : 0; }

class FixRules {
 public:
  FixRules(const Tallies& tallies, const MachineRates& rates) : tallies_(&tallies), rates_(&rates) {
    constexpr double least_share = 0.02;
    least_seconds_ = least_share *
                     (std::accumulate(tallies.parts.begin(), tallies.parts.end(), 0.0) - seconds_of(TimePart::tracing));
  }

  FoundFixes find() {
    for (const auto rule : {&FixRules::repeated_copies, &FixRules::pageable_copies, &FixRules::small_copies,
                            &FixRules::allocation_in_loop, &FixRules::launch_bound, &FixRules::sync_in_loop,
                            &FixRules::page_faults, &FixRules::jit_compilation, &FixRules::slow_kernel}) {
      try {
        (this->*rule)();
      } catch (const Error& error) {
        found_.unpriced = error.info();
      }
    }
    std::ranges::stable_sort(found_.fixes, std::greater(), [](const FoundFix& one) { return one.fix.saves_seconds; });
    return std::move(found_);
  }

 private:
  // Fewer than this are no loop.
  static constexpr int64_t fewest_repeats = 10;

  double seconds_of(TimePart part) const { return tallies_->parts[static_cast<size_t>(part)]; }
  bool matters(double seconds) const { return seconds >= least_seconds_ && seconds > 0; }
  double rate(Rate which, int64_t bytes = 0) const { return (*rates_)(which, bytes); }

  double copy_seconds(const CopyTally& copy, Rate to_device, Rate to_host, int64_t bytes) const {
    return as_real(bytes) * rate(copy.direction == Activity::copy_to_device ? to_device : to_host, bytes);
  }

  void propose(const char* code, const Saving& saving, std::string title, std::string evidence) {
    if (!matters(saving.seconds)) return;
    found_.fixes.push_back({{.code = code,
                             .saves_seconds = saving.seconds,
                             .title = std::move(title),
                             .evidence = std::move(evidence),
                             .advice = advise_on_fix(code, tallies_->framework)},
                            saving.call()});
  }

  bool was_proposed(std::string_view code) const {
    return std::ranges::any_of(found_.fixes, [&](const FoundFix& one) { return one.fix.code == code; });
  }

  void repeated_copies() {
    Saving saving;
    for (const auto& [key, copy] : tallies_->copies) {
      const double share = as_real(repeats_of(copy)) / as_real(copy.copies);
      saving.add(copy.call, copy.waited * share, as_real(repeats_of(copy)), as_real(copy.bytes) * share);
    }
    if (!matters(saving.seconds)) return;
    // A kernel may overwrite the data, and then it must be restored from a second copy on the GPU.
    saving.seconds -= 2 * saving.bytes * rate(Rate::device_memory);
    propose(fix_code::repeated_copies, saving, "Copying unchanged data only once",
            fmt::format("{:.0f} copies sent {} that had been sent before.", saving.count, format_bytes(saving.bytes)));
  }

  void pageable_copies() {
    struct Buffer {
      std::vector<std::pair<const CopyTally*, double>> tallies;  // each with the copies that no other fix removes
      double copies = 0;
      double uploads = 0;
      double waited = 0;
    };
    std::map<std::tuple<size_t, int64_t, int64_t>, Buffer> buffers;
    double waited = 0;
    for (const auto& [key, copy] : tallies_->copies) {
      if (!copy.is_pageable || !crosses_the_link(copy) || copy.address == 0) continue;
      const double left = as_real(copy.copies - (was_proposed(fix_code::repeated_copies) ? repeats_of(copy) : 0));
      Buffer& buffer = buffers[{copy.call->origin.first, copy.address, std::get<2>(key)}];
      buffer.tallies.emplace_back(&copy, left);
      buffer.copies += left;
      if (copy.direction == Activity::copy_to_device) buffer.uploads += left;
      buffer.waited += copy.waited * left / as_real(copy.copies);
    }
    // One trip there and back is no loop.
    std::erase_if(buffers, [](const auto& one) {
      return std::max(one.second.uploads, one.second.copies - one.second.uploads) < 2;
    });
    for (const auto& [key, buffer] : buffers) waited += buffer.waited;
    if (!matters(waited)) return;
    Saving saving;
    double copies = 0;
    double pinning = 0;
    waited = 0;
    for (const auto& [key, buffer] : buffers) {
      const int64_t bytes = std::get<2>(key);
      const double to_pin = as_real(bytes) * rate(Rate::pinning, bytes);
      double saved = buffer.waited - to_pin - buffer.copies * rate(Rate::round_trip);
      for (const auto& [copy, left] : buffer.tallies)
        saved -= left * copy_seconds(*copy, Rate::pinned_to_device, Rate::pinned_to_host, bytes);
      if (saved <= 0) continue;
      const auto costliest = std::ranges::max(buffer.tallies, {}, [](const auto& one) { return one.first->waited; });
      saving.add(costliest.first->call, saved, 1, buffer.copies * as_real(bytes));
      copies += buffer.copies;
      pinning += to_pin;
      waited += buffer.waited;
    }
    propose(
        fix_code::pageable_copies, saving, "Pinning " + counted(saving.count, "buffer"),
        fmt::format("{:.0f} copies moved {} of pageable memory at {} GB/s. The saving is after {} to pin it.", copies,
                    format_bytes(saving.bytes), format_number(saving.bytes / waited / 1e9), format_seconds(pinning)));
  }

  void small_copies() {
    const auto batched_share = [](const CopyTally& copy) {
      return is_small(copy) && crosses_the_link(copy) && copy.after_same_kind >= fewest_repeats
                 ? as_real(copy.after_same_kind) / as_real(copy.copies)
                 : 0;
    };
    double waited = 0;
    for (const auto& [key, copy] : tallies_->copies) waited += copy.waited * batched_share(copy);
    if (!matters(waited)) return;
    Saving saving;
    for (const auto& [key, copy] : tallies_->copies) {
      const double share = batched_share(copy);
      if (share == 0) continue;
      const double at_once = copy_seconds(copy, Rate::pageable_to_device, Rate::pageable_to_host, copy.bytes);
      saving.add(copy.call, share * (copy.waited - at_once), as_real(copy.after_same_kind),
                 share * as_real(copy.bytes));
    }
    propose(fix_code::small_copies, saving, "Joining small copies",
            fmt::format("{:.0f} copies of about {} each came straight after another.", saving.count,
                        format_bytes(saving.bytes / saving.count)));
  }

  void allocation_in_loop() {
    Saving saving;
    for (const auto& [key, call] : tallies_->calls) {
      if (call.reallocated < 2) continue;
      const double again = as_real(call.reallocated);
      saving.add(&call, call.waited * again / as_real(call.calls) + call.waited_to_free * again / as_real(call.freed),
                 again);
    }
    propose(fix_code::allocation_in_loop, saving, "Allocating before the loop",
            fmt::format("Memory was freed and then allocated again {:.0f} times, at {} each.", saving.count,
                        format_seconds(saving.seconds / saving.count)));
  }

  // The GPU's idle time before the launches, or before the launches that follow the waits.
  Saving gaps_of(bool of_launches) const {
    Saving gaps;
    for (const auto& [key, call] : tallies_->calls) {
      if ((call.kind == CallKind::launch) == of_launches && call.gaps >= fewest_repeats)
        gaps.add(&call, call.gap_seconds, as_real(call.gaps));
    }
    return gaps;
  }

  void launch_bound() {
    Saving saving = gaps_of(true);
    if (!matters(saving.seconds)) return;
    const double idle = saving.seconds / saving.count;
    // A node of a graph takes this long with an empty kernel, whose own time is already in the kernels' part.
    saving.seconds -= saving.count * std::max(0.0, rate(Rate::graph_node) - rate(Rate::empty_kernel));
    propose(fix_code::launch_bound, saving, "Launching the loop as a CUDA graph",
            fmt::format("The GPU waited about {} for each of {:.0f} launches, because the host issues them more slowly "
                        "than they run.",
                        format_seconds(idle), saving.count));
    const auto launches_graphs = [](const auto& one) {
      return one.second.kind == CallKind::graph_launch && one.second.calls >= fewest_repeats;
    };
    if (was_proposed(fix_code::launch_bound) && std::ranges::any_of(tallies_->calls, launches_graphs))
      found_.fixes.back().fix.advice = advise_on_launches_between_graphs(tallies_->framework);
  }

  void sync_in_loop() {
    if (!matters(gaps_of(false).seconds)) return;
    Saving saving;
    for (const auto& [key, call] : tallies_->calls) {
      if (call.kind == CallKind::launch || call.gaps < fewest_repeats) continue;
      // The GPU stops idling, and the host stops waiting. Whichever gains less sets the pace.
      saving.add(&call, std::min(call.gap_seconds - as_real(call.gaps) * rate(Rate::graph_node), call.blocked_seconds),
                 as_real(call.gaps));
    }
    propose(fix_code::sync_in_loop, saving, "Not waiting inside the loop",
            fmt::format("The host waited for the GPU {:.0f} times between launches, and the GPU then stood idle.",
                        saving.count));
  }

  void page_faults() {
    // In bytes a second. Faults are faster than this on any machine.
    constexpr double slowest_faults = 0.5e9;
    if (!matters((tallies_->faults_to_device.bytes + tallies_->faults_to_host.bytes) / slowest_faults)) return;
    Saving saving;
    const auto add = [&](const FaultTally& faults, Rate by_fault, Rate by_prefetch, double most_seconds) {
      const auto bytes = static_cast<int64_t>(faults.bytes);
      if (bytes > 0)
        saving.add(
            faults.call,
            std::min(faults.bytes * rate(by_fault, bytes), most_seconds) - faults.bytes * rate(by_prefetch, bytes), 1,
            faults.bytes);
    };
    add(tallies_->faults_to_device, Rate::fault_to_device, Rate::prefetch_to_device, seconds_of(TimePart::kernel));
    add(tallies_->faults_to_host, Rate::fault_to_host, Rate::prefetch_to_host,
        seconds_of(TimePart::host) + seconds_of(TimePart::copy));
    propose(fix_code::page_faults, saving, "Prefetching managed memory",
            fmt::format("Page faults moved {} to the GPU and {} back.", format_bytes(tallies_->faults_to_device.bytes),
                        format_bytes(tallies_->faults_to_host.bytes)));
  }

  void jit_compilation() {
    Saving saving;
    saving.add(tallies_->jit_call, tallies_->jit_seconds, 1);
    propose(fix_code::jit_compilation, saving, "Building machine code for this GPU",
            "The driver compiled PTX while the program ran. It does so in each run that finds its cache empty or off.");
  }

  // Only where the cause can be seen from outside: the kernel takes as long as the GPU needs just to start its blocks.
  void slow_kernel() {
    constexpr double most_threads = 64;
    constexpr double usual_threads = 256;
    constexpr double widest_gap = 1.3;
    constexpr double bytes_for_each_thread = 12;
    constexpr double fewest_blocks = 50000;
    for (const auto& [key, kernel] : tallies_->kernels) {
      const double block = kernel.threads / kernel.blocks;
      if (!matters(kernel.waited) || block > most_threads || kernel.blocks < fewest_blocks * as_real(kernel.launches))
        continue;
      const double starting_blocks = kernel.blocks * rate(Rate::empty_block);
      if (kernel.seconds > widest_gap * starting_blocks) continue;
      const double then = std::max(starting_blocks * block / usual_threads,
                                   kernel.threads * bytes_for_each_thread * rate(Rate::device_memory));
      Saving saving;
      saving.add(kernel.call, std::min(kernel.waited, kernel.seconds - then), 1);
      const std::string name = shorten_name(parse_function_name(demangle(kernel.symbol)).name, 28);
      propose(fix_code::slow_kernel, saving, "A larger block for " + name,
              fmt::format("Its time goes into starting its many blocks of {:.0f} threads. The saving assumes that each "
                          "thread moves at most {:.0f} bytes.",
                          block, bytes_for_each_thread));
    }
  }

  const Tallies* tallies_;
  const MachineRates* rates_;
  double least_seconds_ = 0;
  FoundFixes found_;
};

}  // namespace

FoundFixes find_fixes(const Tallies& tallies, const MachineRates& rates) { return FixRules(tallies, rates).find(); }

}  // namespace cudaprobe
