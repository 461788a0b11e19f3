#include "program/kernel_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/format.hpp"
#include "binary/symbols.hpp"

namespace cudaprobe {
namespace {

// One kernel's launches in one process.
class KernelTally {
 public:
  void add(const GpuEvent& event) {
    const bool in_graph = event.in_graph != 0;
    const auto nanoseconds = static_cast<double>(event.nanoseconds);
    ++launches;
    launches_outside_graphs += in_graph ? 0 : 1;
    const int64_t with_geometry = ++by_geometry_[{event.geometry, in_graph}];
    const Version version{event.geometry.block, event.registers};
    run_of_last_version_ = std::exchange(last_version_, version) == version ? run_of_last_version_ + 1 : 1;
    constexpr double classes_for_each_doubling = 2;
    const auto duration = static_cast<int>(classes_for_each_doubling * std::log2(1 + nanoseconds));
    LaunchTally& tally = tallies_[{event.geometry, in_graph, event.registers, duration}];
    if (tally.calls == 0) tally = {event.geometry, in_graph, 0, 0, launches, with_geometry};
    ++tally.calls;
    tally.seconds += nanoseconds * 1e-9;
  }

  // The version that a program goes on to use is the last. A lone last launch with another block is only a remainder.
  std::vector<LaunchTally> tallies() const {
    constexpr int64_t shortest_run = 3;
    std::vector<LaunchTally> all;
    for (const auto& [key, tally] : tallies_) {
      all.emplace_back(tally).is_superseded =
          std::get<int64_t>(key) != last_version_.second ||
          (tally.geometry.block != last_version_.first && run_of_last_version_ >= shortest_run);
    }
    return all;
  }

  int64_t launches = 0;
  int64_t launches_outside_graphs = 0;

 private:
  // Versions that are compiled under one name nearly always differ in their block or their registers.
  using Version = std::pair<Dim3, int64_t>;

  std::map<std::pair<LaunchGeometry, bool>, int64_t> by_geometry_;
  std::map<std::tuple<LaunchGeometry, bool, int64_t, int>, LaunchTally> tallies_;
  Version last_version_;
  int64_t run_of_last_version_ = 0;
};

// By the file that launched it, or by its name for a library that is compiled into its user.
std::optional<std::string> library_of(const std::string& name, const std::string& launcher) {
  static const std::map<std::string, std::string> libraries{{"libtorch_cuda", "PyTorch"},
                                                            {"libtensorflow", "TensorFlow"},
                                                            {"libcublas", "cuBLAS"},
                                                            {"libcudnn", "cuDNN"},
                                                            {"libcufft", "cuFFT"},
                                                            {"libcurand", "cuRAND"},
                                                            {"libcusolver", "cuSOLVER"},
                                                            {"libcusparse", "cuSPARSE"},
                                                            {"libcutensor", "cuTENSOR"},
                                                            {"libnccl", "NCCL"},
                                                            {"libnpp", "NPP"},
                                                            {"libnvinfer", "TensorRT"}};
  static const std::map<std::string, std::string> names{{"at::", "PyTorch"},  {"cub::", "CUB"},
                                                        {"cupy_", "CuPy"},    {"nccl", "NCCL"},
                                                        {"nvjet_", "cuBLAS"}, {"thrust::", "Thrust"}};
  for (const auto& [text, table] : {std::pair{&launcher, &libraries}, {&name, &names}}) {
    for (const auto& [start, library] : *table) {
      if (text->starts_with(start)) return library;
    }
  }
  return std::nullopt;
}

}  // namespace

void KernelList::add_process(const ProcessTrace& trace) {
  std::map<int64_t, KernelTally> kernels;
  std::map<std::pair<int64_t, int64_t>, int64_t> stream_ends;
  int64_t unfinished = 0;
  EventStream<GpuEvent> events({&trace, 1});
  for (GpuEvent event; events.read(event);) {
    if (event.start == 0 || event.nanoseconds == 0) {
      ++unfinished;
      event.nanoseconds = 0;
    } else if (event.in_graph == 0) {
      // A programmatic dependent launch starts early, and then waits for the kernel before it.
      int64_t& stream_end = stream_ends[{event.device, event.stream}];
      const int64_t end = event.start + event.nanoseconds;
      event.nanoseconds = std::max<int64_t>(0, end - std::max(event.start, stream_end));
      stream_end = std::max(stream_end, end);
    }
    if (event.start != 0 && kernels[event.name].launches == 0)
      first_starts_.emplace(trace.name(event.name), event.start);
    kernels[event.name].add(event);
  }
  int64_t missing = trace.header.launches;
  for (const auto& [name, kernel] : kernels) {
    missing -= kernel.launches_outside_graphs;
    for (const LaunchTally& tally : kernel.tallies())
      seconds_ += tallies_[trace.name(name)].emplace_back(tally).seconds;
  }
  untimed_launches_ += std::max({int64_t{0}, missing, trace.header.lost_events});
  unfinished_launches_ += unfinished;
}

KernelList::KernelList(const std::vector<ProcessTrace>& traces) {
  for (const ProcessTrace& trace : traces) {
    add_process(trace);
    for (const KernelLauncher& launcher : trace.launchers) launchers_.emplace(launcher.symbol, launcher.file);
    was_cut_short_ = was_cut_short_ || (trace.header.ended_at == 0 && trace.header.launches > 0);
    has_child_launches_ = has_child_launches_ || trace.header.kernels_launch_kernels > 0;
    if (trace.header.flush_result != 0)
      cupti_failure_ = fmt::format("its last flush failed with CUPTI error {}", trace.header.flush_result);
    if (trace.error) cupti_failure_ = trace.error->message;
  }
}

const LaunchTally* KernelList::typical_tally(const std::string& symbol,
                                             const std::optional<LaunchGeometry>& geometry) const {
  const auto kernel = tallies_.find(symbol);
  if (kernel == tallies_.end()) return nullptr;
  std::map<LaunchGeometry, double> seconds;
  for (const LaunchTally& tally : kernel->second) seconds[tally.geometry] += tally.seconds;
  // Not every graph can be run in pieces, so a launch outside one is the surer to be captured.
  const LaunchTally& typical = *std::ranges::max_element(kernel->second, {}, [&](const LaunchTally& tally) {
    return std::tuple(geometry == tally.geometry, !tally.is_superseded, seconds.at(tally.geometry), !tally.in_graph,
                      tally.seconds);
  });
  return geometry.value_or(typical.geometry) == typical.geometry ? &typical : nullptr;
}

void KernelList::describe_launch(const LaunchTally& tally, ProgramKernel& kernel) const {
  kernel.geometry = tally.geometry;
  kernel.launch = tally.first_launch;
  kernel.launch_seconds = tally.seconds / static_cast<double>(tally.calls);
  kernel.shape_share = 0;
  for (const LaunchTally& other : tallies_.at(kernel.symbol)) {
    if (other.geometry == tally.geometry && seconds_ > 0) kernel.shape_share += other.seconds / seconds_;
  }
}

ProgramRun KernelList::describe() const {
  ProgramRun run{.kernel_seconds = seconds_,
                 .lacks_kernels = untimed_launches_ + unfinished_launches_ > 0 || has_child_launches_};
  for (const auto& [symbol, tallies] : tallies_) {
    ProgramKernel& kernel = run.kernels.emplace_back(ProgramKernel{parse_function_name(demangle(symbol)).name, symbol});
    for (const LaunchTally& tally : tallies) {
      kernel.calls += tally.calls;
      kernel.calls_in_graphs += tally.in_graph ? tally.calls : 0;
      kernel.seconds += tally.seconds;
    }
    kernel.library = library_of(kernel.name, launchers_.contains(symbol) ? launchers_.at(symbol) : "");
    if (seconds_ > 0) kernel.share = kernel.seconds / seconds_;
    describe_launch(*typical_tally(symbol, std::nullopt), kernel);
  }
  std::ranges::stable_sort(run.kernels, std::greater(), &ProgramKernel::seconds);
  return run;
}

std::optional<WantedLaunch> KernelList::typical_launch(const std::string& symbol) const {
  const LaunchTally* const tally = typical_tally(symbol, std::nullopt);
  if (tally == nullptr) return std::nullopt;
  return WantedLaunch{symbol, tally->geometry, tally->first_with_geometry, {}, tally->in_graph};
}

void KernelList::describe_captured(const Capture& capture, ProgramKernel& kernel) const {
  kernel.launch_seconds.reset();
  kernel.shape_share = 0;
  if (const LaunchTally* const tally = typical_tally(capture.symbol, capture.geometry)) describe_launch(*tally, kernel);
  kernel.geometry = capture.geometry;
  kernel.launch = capture.launch;
  kernel.captured = true;
}

bool KernelList::is_first_launch_typical(const std::string& symbol) const {
  const LaunchTally& typical = *typical_tally(symbol, std::nullopt);
  const auto mean = [](const LaunchTally& tally) { return tally.seconds / static_cast<double>(tally.calls); };
  return std::ranges::any_of(tallies_.at(symbol), [&](const LaunchTally& first) {
    return first.first_launch == 1 && !first.is_superseded && first.geometry == typical.geometry &&
           2 * mean(first) >= mean(typical);
  });
}

bool KernelList::comes_before(const std::string& one, const std::string& other) const {
  return first_starts_.contains(one) && first_starts_.contains(other) &&
         first_starts_.at(one) < first_starts_.at(other);
}

std::map<LaunchGeometry, ShapeTotal> KernelList::shapes_of(const WantedCheck& check) const {
  std::map<LaunchGeometry, ShapeTotal> shapes;
  if (!has(check.symbol)) return shapes;
  for (const LaunchTally& tally : tallies_.at(check.symbol)) {
    if (!check.applies_to(tally.geometry)) continue;
    shapes[tally.geometry].calls += tally.calls;
    shapes[tally.geometry].seconds += tally.seconds;
  }
  return shapes;
}

std::optional<Finding> KernelList::find_gap() const {
  const auto gap = [](std::string message, std::optional<std::string> advice = std::nullopt) {
    return Finding{finding_code::list_incomplete, Severity::warning, std::move(message), std::move(advice)};
  };
  if (has_child_launches_) {
    return gap("Some of its kernels can launch others. CUPTI does not show those, so their time is missing.");
  }
  if (was_cut_short_)
    return gap("A process ended without running its exit handlers, so its last launches may be missing.");
  if (unfinished_launches_ > 0) {
    return gap(fmt::format("The list lacks the time of {} that had not ended when the program did.",
                           unfinished_launches_ == 1 ? "a launch" : fmt::format("{} launches", unfinished_launches_)),
               "Call cudaDeviceSynchronize before it exits.");
  }
  if (untimed_launches_ > 0) {
    return gap(fmt::format("The list lacks {} of the program's launches.", untimed_launches_),
               "A kernel failed, or the program took CUPTI for itself. Turn off its own profiler, if it has one.");
  }
  if (cupti_failure_) return gap(fmt::format("The list may lack launches: {}.", *cupti_failure_));
  return std::nullopt;
}

}  // namespace cudaprobe
