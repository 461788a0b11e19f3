#include "inject/capturer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.hpp"
#include "inject/driver.hpp"

namespace cudaprobe {

bool Capturer::may_want_code(std::string_view cubin) const {
  const auto is_in_it = [&](const WantedLaunch& wanted) { return cubin.find(wanted.symbol) != std::string_view::npos; };
  return config_.pattern || std::ranges::any_of(config_.launches, is_in_it);
}

bool Capturer::may_want(const std::string& symbol) const {
  return config_.pattern ? match_kernel(*config_.pattern, symbol) != NameMatch::none
                         : std::ranges::count(config_.launches, symbol, &WantedLaunch::symbol) > 0;
}

// The launch's number, if it is to be captured.
std::optional<int64_t> Capturer::count_and_choose(const InterceptedLaunch& launch) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = watches_.try_emplace(launch.symbol);
  Watch& watch = entry->second;
  if (is_new && config_.pattern) {
    const NameMatch match = match_kernel(*config_.pattern, launch.symbol);
    if (match != NameMatch::none) watch = {WantedLaunch{.number = config_.launch}, match == NameMatch::whole};
  } else if (is_new) {
    const auto found = std::ranges::find(config_.launches, launch.symbol, &WantedLaunch::symbol);
    if (found != config_.launches.end()) watch.wanted = *found;
  }
  ++watch.launches;
  if (!watch.wanted) return std::nullopt;
  const bool is_alike = watch.wanted->geometry == launch.geometry && watch.wanted->is_in_graph == launch.is_in_graph;
  if (watch.wanted->geometry && !is_alike) return std::nullopt;
  if (++watch.counted < watch.wanted->number) return std::nullopt;
  const std::vector<std::string>& others = watch.wanted->in_place_of;
  const bool is_needed =
      others.empty() || !std::ranges::all_of(others, [&](const auto& other) { return watches_.contains(other); });
  return is_needed ? std::optional(watch.launches) : std::nullopt;
}

// False if another thread has just taken it, or there are too many matches.
bool Capturer::take(const std::string& symbol) {
  const std::scoped_lock lock(mutex_);
  Watch& watch = watches_.at(symbol);
  return std::exchange(watch.wanted, std::nullopt) && (watch.is_named || matches_++ < config_.most_matches);
}

// Whatever goes wrong costs the capture, and the program goes on.
void Capturer::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& failure) {
    if (!is_later_) trace_->note({.capture = CaptureAttempt{.symbol = symbol_, .reason = failure.what()}});
  }
}

// The run's length is not known, so the gaps double, and each new launch takes the place of the oldest.
bool Capturer::is_wanted_later(const InterceptedLaunch& launch) {
  constexpr int64_t most_nanoseconds = 3'000'000'000;
  const std::scoped_lock lock(mutex_);
  Watch& watch = watches_.at(launch.symbol);
  if (config_.later_launches == 0 || watch.block != launch.geometry.block || saving_nanoseconds_ > most_nanoseconds)
    return false;
  return std::has_single_bit(static_cast<uint64_t>(++watch.launches_since + 1));
}

void Capturer::begin_later_launch(const InterceptedLaunch& launch) {
  std::unique_lock lock(mutex_);
  Watch& watch = watches_.at(launch.symbol);
  const int64_t number = watch.launches;
  path_ = config_.captures_folder + "/" + digest_of(launch.symbol) + "." +
          std::to_string(watch.later_saved++ % config_.later_launches);
  lock.unlock();
  is_later_ = true;
  began_at_ = monotonic_nanoseconds();
  // A new file, since a step that missed its deadline may still write to the old one.
  ::unlink(path_.c_str());
  Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file) attempt([&] { finish_saving_ = begin_saving_(launch, number, path_, std::move(file)); });
}

void Capturer::begin_launch(const InterceptedLaunch& launch) {
  const auto number = count_and_choose(launch);
  if (!number && is_wanted_later(launch) && gate_->hold()) return begin_later_launch(launch);
  if (!number || !gate_->hold()) return gate_->begin_work();
  if (!take(launch.symbol)) return gate_->release_and_begin_work();
  // Of several processes, the first to make the file captures the kernel.
  std::string path = config_.captures_folder + "/" + digest_of(launch.symbol);
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) {
    if (errno != EEXIST)
      trace_->note(
          {.capture = CaptureAttempt{launch.symbol, {}, "its file could not be made: " + last_system_error()}});
    return gate_->release_and_begin_work();
  }
  symbol_ = launch.symbol;
  block_ = launch.geometry.block;
  is_later_ = false;
  began_at_ = monotonic_nanoseconds();
  path_ = std::move(path);
  trace_->note({.capture = CaptureAttempt{.symbol = symbol_, .reason = "the program ended while it was being saved"}});
  attempt([&] { finish_saving_ = begin_saving_(launch, *number, path_, std::move(file)); });
}

void Capturer::end_launch(CUresult result) {
  if (!gate_->is_held_by_this_thread()) return gate_->end_work();
  attempt([&] {
    if (!finish_saving_) return;
    std::exchange(finish_saving_, nullptr)(result);
    if (is_later_) return;
    trace_->note({.capture = CaptureAttempt{symbol_, path_}});
    const std::scoped_lock lock(mutex_);
    watches_.at(symbol_).block = block_;
  });
  saving_nanoseconds_ += monotonic_nanoseconds() - began_at_;
  gate_->release();
}

}  // namespace cudaprobe
