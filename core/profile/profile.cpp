#include "profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "binary/symbols.hpp"
#include "profile/call_sites.hpp"
#include "profile/finding_codes.hpp"

namespace cudaprobe {
namespace {

constexpr size_t most_entries = 200;

// The costliest of a map's values.
template <class Key, class Tally>
std::vector<const Tally*> costliest(const std::map<Key, Tally>& tallies, double Tally::*seconds) {
  std::vector<const Tally*> all;
  for (const auto& [key, tally] : tallies) {
    if (tally.*seconds > 0) all.push_back(&tally);
  }
  std::ranges::stable_sort(all, std::greater(), seconds);
  all.resize(std::min(all.size(), most_entries));
  return all;
}

// Several stacks may lead to one line, and several processes may run one kernel.
void add_entry(std::vector<ProfileEntry>& entries, const ProfileEntry& entry, bool by_site) {
  const auto same = std::ranges::find_if(entries, [&](const ProfileEntry& other) {
    return other.name == entry.name && (!by_site || other.site == entry.site);
  });
  if (same == entries.end()) return entries.push_back(entry);
  same->calls += entry.calls;
  same->seconds += entry.seconds;
}

std::string kernel_name_of(const KernelTotals& kernel) { return parse_function_name(demangle(kernel.symbol)).name; }

void add_entries(const std::vector<ProcessTrace>& traces, const Tallies& tallies, const std::vector<FoundFix>& fixes,
                 Profile& profile) {
  const auto calls = costliest(tallies.calls, &CallTally::waited);
  const auto kernels = costliest(tallies.kernels, &KernelTotals::seconds);
  std::vector<const CallTally*> placed = calls;
  for (const KernelTotals* kernel : kernels) placed.push_back(kernel->call);
  for (const FoundFix& found : fixes) placed.push_back(found.call);
  std::set<CallOrigin> origins;
  for (const CallTally* call : placed) {
    if (call != nullptr) origins.insert(call->origin);
  }
  std::set<std::string> kernel_names;
  for (const auto& [key, kernel] : tallies.kernels) kernel_names.insert(FunctionName{kernel_name_of(kernel)}.base());
  const auto sites = find_call_sites(traces, origins, kernel_names);
  const auto site_of = [&](const CallTally* call) { return call == nullptr ? CallSite{} : sites.at(call->origin); };

  for (const FoundFix& found : fixes) profile.fixes.emplace_back(found.fix).site = site_of(found.call);
  for (const CallTally* call : calls)
    add_entry(profile.calls, {call->name, call->calls, call->waited, site_of(call)}, true);
  for (const KernelTotals* kernel : kernels)
    add_entry(profile.kernels, {kernel_name_of(*kernel), kernel->launches, kernel->seconds, site_of(kernel->call)},
              false);
  for (auto* entries : {&profile.calls, &profile.kernels})
    std::ranges::stable_sort(*entries, std::greater(), &ProfileEntry::seconds);
  for (const auto& [name, range] : tallies.ranges) profile.ranges.emplace_back(range).name = name;
  std::ranges::stable_sort(profile.ranges, std::greater(), &ProfileRange::seconds);
  profile.ranges.resize(std::min(profile.ranges.size(), most_entries));
}

}  // namespace

TimeWindow traced_window(const std::vector<ProcessTrace>& traces, TimeWindow run, std::vector<Finding>& findings) {
  TimeWindow window = run;
  int64_t lost_events = 0;
  int64_t last_launch_at = 0;
  for (const ProcessTrace& trace : traces) last_launch_at = std::max(last_launch_at, trace.header.last_launch_at);
  for (const ProcessTrace& trace : traces) {
    const TraceHeader& header = trace.header;
    lost_events += header.lost_events;
    // Clocks differ by a little, and a launch may be the program's last act.
    constexpr int64_t slack_nanoseconds = 2'000'000;
    if (header.last_launch_at <= header.last_gpu_work_at + slack_nanoseconds) continue;
    if (header.last_launch_at == last_launch_at) {
      window.end = std::clamp(header.last_gpu_work_at, window.start, window.end);
    } else {
      findings.push_back({finding_code::profile_incomplete, Severity::warning,
                          "One process's last kernels were not recorded, and their time counts as another part's.",
                          "That happens when it is killed, or ends without its exit handlers."});
    }
  }
  const auto length = [](const TimeWindow& one) {
    return format_seconds(static_cast<double>(one.end - one.start) * 1e-9);
  };
  const auto faulted = std::ranges::find_if(traces, [](const auto& trace) { return trace.header.kernel_fault != 0; });
  if (faulted != traces.end()) {
    findings.push_back({finding_code::kernel_failed, Severity::error,
                        fmt::format("A kernel of the program failed with CUDA error {}, and no kernel ran after it.",
                                    faulted->header.kernel_fault),
                        "Run the program under compute-sanitizer, which names the kernel and the cause."});
  } else if (window.end < run.end) {
    const bool has_nothing = window.end == window.start;
    findings.push_back({finding_code::profile_incomplete, has_nothing ? Severity::error : Severity::warning,
                        has_nothing ? "The program launched kernels, and none of them was recorded."
                                    : fmt::format("This is the first {} of {}. Later kernels were not recorded.",
                                                  length(window), length(run)),
                        "That happens when a program is killed, a kernel fails, or its own profiler (such as "
                        "torch.profiler) takes CUPTI."});
  }
  if (lost_events > 0) {
    findings.push_back({finding_code::profile_incomplete, Severity::warning,
                        fmt::format("{} lost, and their time counts as another part's.",
                                    lost_events == 1 ? "1 record was" : fmt::format("{} records were", lost_events)),
                        "Profile a shorter run, or set TMPDIR to a folder with more room."});
  }
  return window;
}

Profile make_profile(const std::vector<ProcessTrace>& traces, const TimeWindow& window, const TracingCost& cost,
                     const MachineRates& rates, std::vector<Finding>& findings) {
  const auto tallies = tally_events(traces, window, cost);
  Profile profile{.framework = tallies->framework,
                  .wall_seconds = static_cast<double>(window.end - window.start) * 1e-9,
                  .step = tallies->step,
                  .timelines = tallies->timelines};
  for (size_t part = 0; part < time_part_count; ++part)
    profile.parts[std::string(name_of(static_cast<TimePart>(part)))] = tallies->parts[part];
  // With records missing, idle time may be a kernel's, and no saving would be sound.
  const bool has_holes =
      std::ranges::any_of(traces, [](const ProcessTrace& trace) { return trace.header.lost_events > 0; });
  const FoundFixes found = has_holes ? FoundFixes{} : find_fixes(*tallies, rates);
  if (found.unpriced) {
    findings.push_back(
        {finding_code::fixes_unpriced, Severity::warning,
         fmt::format("Some fixes are left out, since they could not be priced: {}.", found.unpriced->message),
         found.unpriced->advice});
  }
  const auto hides_faults = [&](const auto& one) {
    return one.second.name == "cuMemAllocManaged" && traces[one.second.origin.first].header.sees_page_faults == 0;
  };
  if (std::ranges::any_of(tallies->calls, hides_faults)) {
    findings.push_back({finding_code::page_faults_unseen, Severity::warning,
                        "The program uses managed memory, and CUPTI cannot show its page faults here. They count as "
                        "kernel or host time."});
  }
  add_entries(traces, *tallies, found.fixes, profile);
  return profile;
}

}  // namespace cudaprobe
