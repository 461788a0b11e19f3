#include "render/profile_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "render/parts/cells.hpp"

namespace cudaprobe {
namespace {

std::string share_text(double share) { return format_percent(share, share < 0.0995 ? 1 : 0); }

std::string site_text(const CallSite& site, bool in_full) {
  if (!site.file || !site.line)
    return in_full ? site.function.value_or("") : shorten_name(site.function.value_or(""), 24);
  return fmt::format("{}:{}", in_full ? *site.file : std::filesystem::path(*site.file).filename().string(), *site.line);
}

Section conclude_profile(const Profile& profile) {
  const double whole = profile.untraced_seconds();
  const auto share = [&](TimePart part) { return whole > 0 ? profile.seconds_of(part) / whole : 0; };
  const std::string computed =
      fmt::format("The GPU computed for {} of {}.", share_text(share(TimePart::kernel)), format_seconds(whole));
  Section verdict{.title = computed, .prominence = Prominence::verdict};
  if (!profile.fixes.empty()) {
    const ProfileFix& fix = profile.fixes.front();
    verdict.title =
        fmt::format("{} would save {} of {}.", fix.title, format_seconds(fix.saves_seconds), format_seconds(whole));
    verdict.tone = Tone::warning;
  } else if (share(TimePart::host) >= 0.5) {
    verdict.title =
        fmt::format("The time is in host code: {} of {}.", share_text(share(TimePart::host)), format_seconds(whole));
  } else if (const double fixed = share(TimePart::startup) + share(TimePart::shutdown); fixed >= 0.5) {
    verdict.title += fmt::format(" Starting and ending CUDA took {}.", share_text(fixed));
  } else if (share(TimePart::kernel) >= 0.5) {
    verdict.notes = {{"'cudaprobe sweep --explain' shows what limits its kernels."}};
  } else {
    verdict.title += " No known fix would save 2%.";
  }
  return verdict;
}

// What the GPU mostly waits for in a step.
std::string idle_cause(const ProfileStep& step) {
  const auto seconds = [&](TimePart part) {
    const auto found = step.parts.find(std::string(name_of(part)));
    return found == step.parts.end() ? 0 : found->second;
  };
  const double issuing = seconds(TimePart::host) + seconds(TimePart::launch);
  if (seconds(TimePart::copy) >= std::max(issuing, seconds(TimePart::allocation))) return "mostly during copies";
  if (seconds(TimePart::allocation) >= issuing) return "mostly during allocations";
  const auto kernels = static_cast<double>(std::max<int64_t>(1, step.kernels));
  return fmt::format("waiting for the host. {} for {} on average, with {} between them",
                     step.kernels == 1 ? "Kernels run" : fmt::format("Its {} kernels run", step.kernels),
                     format_seconds(seconds(TimePart::kernel) / kernels), format_seconds(issuing / kernels));
}

Section account_section(const Profile& profile) {
  const double whole = profile.untraced_seconds();
  std::vector<TimePart> parts;
  parts.reserve(time_part_count);
  for (size_t part = 0; part < time_part_count; ++part) parts.push_back(static_cast<TimePart>(part));
  std::erase_if(parts, [&](TimePart part) { return part == TimePart::tracing || profile.seconds_of(part) <= 0; });
  std::ranges::stable_sort(parts, std::greater(), [&](TimePart part) { return profile.seconds_of(part); });
  Table table{{{"", Align::left}, {""}, {""}, {"", Align::left}}, {}};
  for (const TimePart part : parts) {
    const double share = profile.seconds_of(part) / whole;
    table.rows.push_back(
        {{title_of(part)}, {format_seconds(profile.seconds_of(part))}, {share_text(share)}, {.bar = share}});
  }
  Section section{.title = "Where the time went", .tables = {table}, .prominence = Prominence::lead};
  if (const auto& step = profile.step) {
    constexpr double notable_idle_share = 0.2;
    section.notes.push_back({fmt::format("A steady step takes {}, and ran {} times. The GPU is idle for {} of it{}.",
                                         format_seconds(step->seconds), step->count, share_text(step->gpu_idle_share),
                                         step->gpu_idle_share < notable_idle_share ? "" : ", " + idle_cause(*step))});
  }
  section.notes.push_back(
      {fmt::format("Tracing added {}, which is left out.", format_seconds(profile.seconds_of(TimePart::tracing))),
       Tone::quiet});
  return section;
}

std::optional<Note> trial_text(const ProfileFix& fix) {
  if (!fix.measured_seconds)
    return fix.trial_note ? std::optional(Note{"Not tried. " + *fix.trial_note, Tone::quiet}) : std::nullopt;
  const double noise = fix.noise_seconds.value_or(0);
  const std::string seen = *fix.measured_seconds > noise    ? "it saved " + format_seconds(*fix.measured_seconds)
                           : -*fix.measured_seconds > noise ? "it cost " + format_seconds(-*fix.measured_seconds)
                                                            : "no saving showed";
  const bool is_proven = fix.outputs == TriedOutputs::same && *fix.measured_seconds > noise;
  return Note{
      fmt::format("Tried: {} (plain runs differ by {}). Outputs: {}.{}", seen, format_seconds(noise),
                  name_of(fix.outputs.value_or(TriedOutputs::unchecked)), fix.trial_note ? " " + *fix.trial_note : ""),
      is_proven                                ? Tone::good
      : fix.outputs == TriedOutputs::different ? Tone::bad
                                               : Tone::warning};
}

Section fix_section(const Profile& profile, const ProfileFix& fix, bool all) {
  const std::string place = site_text(fix.site, all);
  Section section{fmt::format("{} saves {} ({})", fix.title, format_seconds(fix.saves_seconds),
                              share_text(fix.saves_seconds / profile.untraced_seconds()))};
  section.notes = {{(place.empty() ? "" : place + ": ") + fix.evidence}, {fix.advice}};
  if (const auto tried = trial_text(fix)) section.notes.push_back(*tried);
  section.prominence = Prominence::lead;
  return section;
}

Section costliest_section(const Profile& profile, size_t most, bool all) {
  std::vector<const ProfileEntry*> entries;
  for (const auto* list : {&profile.kernels, &profile.calls}) {
    for (const ProfileEntry& entry : *list) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, std::greater(), &ProfileEntry::seconds);
  entries.resize(std::min(entries.size(), most));
  // However short it is, people look for their kernel.
  if (!profile.kernels.empty() && std::ranges::count(entries, profile.kernels.data()) == 0)
    entries.back() = profile.kernels.data();
  Table table{{{"Time"}, {"Calls"}, {"Kernel or call", Align::left}, {"From", Align::left}}, {}};
  for (const ProfileEntry* entry : entries) {
    table.rows.push_back({{format_seconds(entry->seconds)},
                          count_cell(entry->calls),
                          {all ? entry->name : shorten_name(entry->name, 32)},
                          {site_text(entry->site, all)}});
  }
  return {.tables = {table}, .prominence = Prominence::lead};
}

Section ranges_section(const Profile& profile, size_t most) {
  Table table{{{"Time"}, {"Count"}, {"Kernels"}, {"NVTX range", Align::left}}, {}};
  for (const ProfileRange& range : std::span(profile.ranges).first(std::min(profile.ranges.size(), most))) {
    table.rows.push_back({{format_seconds(range.seconds)},
                          count_cell(range.count),
                          {format_seconds(range.kernel_seconds)},
                          {range.name}});
  }
  return {.tables = {table}, .prominence = Prominence::lead};
}

std::vector<Headline> profile_headlines(const Report& /*report*/, const ResultGroup& group) {
  return {{"Wall time", group.measured("wall")},
          {"Time in kernels", group.measured(name_of(TimePart::kernel))},
          {"Time in copies", group.measured(name_of(TimePart::copy))},
          {"Time in host code", group.measured(name_of(TimePart::host))},
          {"A steady step", group.measured("step")}};
}

}  // namespace

std::string title_of(TimePart part) {
  constexpr std::array<const char*, time_part_count> titles{"Kernels",    "Tracing",  "Start-up and loading",
                                                            "Allocation", "Copies",   "Launches and waits",
                                                            "Shutdown",   "Host code"};
  return titles.at(static_cast<size_t>(part));
}

Document profile_sections(const Profile& profile, Extent extent) {
  const bool all = extent == Extent::all;
  const size_t most_fixes = extent == Extent::summary ? 2 : SIZE_MAX;
  const size_t most_rows = all ? SIZE_MAX : extent == Extent::summary ? 4 : 15;
  Document document{conclude_profile(profile)};
  // On a page, the timelines go with the account, and would push the fixes out of sight.
  if (extent != Extent::tables) document.push_back(account_section(profile));
  std::vector<std::string> further;
  for (const ProfileFix& fix : profile.fixes) {
    if (std::cmp_less(&fix - profile.fixes.data(), most_fixes) || fix.measured_seconds) {
      document.push_back(fix_section(profile, fix, all));
    } else {
      further.push_back(fmt::format("{} ({})", fix.code, format_seconds(fix.saves_seconds)));
    }
  }
  if (!further.empty())
    document.back().notes.push_back({fmt::format("--all also explains {}.", join_words(further)), Tone::quiet});
  if (extent == Extent::tables) document.push_back(account_section(profile));
  if (!profile.calls.empty() || !profile.kernels.empty())
    document.push_back(costliest_section(profile, most_rows, all));
  if (!profile.ranges.empty()) document.push_back(ranges_section(profile, most_rows));
  return document;
}

ProbeView profile_view() {
  return {.tables = nothing, .headlines = profile_headlines, .plots = nothing, .roofline = nothing};
}

}  // namespace cudaprobe
