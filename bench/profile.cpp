// What `profile` costs, and how well it predicts, on the scenarios of tests/programs/wasteful_program.cu. Needs a GPU.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include "io/files.hpp"
#include "io/report_file.hpp"
#include "run/process.hpp"

namespace cudaprobe {
namespace {

using Words = std::vector<std::string>;

struct TimedRun {
  double own_seconds = 0;  // by the program's clock, after CUDA has started
  double wall_seconds = 0;
};

TimedRun time_run(const Words& command) {
  constexpr double patience_seconds = 300;
  const double start = seconds_now();
  const ProcessOutput output = run_for_output({command, {{"CUDA_CACHE_DISABLE", "1"}}}, patience_seconds);
  const std::string mark = " seconds ";
  const size_t at = output.text.find(mark);
  if (!output.succeeded || at == std::string::npos) throw std::runtime_error(output.text);
  return {std::stod(output.text.substr(at + mark.size())), seconds_now() - start};
}

struct ProfiledRun : TimedRun {
  Profile profile;
  double page_bytes = 0;
};

ProfiledRun profile_run(const std::string& scenario) {
  const TemporaryFolder folder;
  const std::string report = folder.path() / "profile.json";
  const std::string page = folder.path() / "profile.html";
  const TimedRun run =
      time_run({CUDAPROBE_PROGRAM, "profile", "-o", report, "-o", page, "--", WASTEFUL_PROGRAM, scenario, "wasteful"});
  return {run, load_reports(report).front().profile.value(), static_cast<double>(std::filesystem::file_size(page))};
}

void measure_prediction(const std::string& fix, benchmark::UserCounters& counters) {
  const TimedRun wasteful = time_run({WASTEFUL_PROGRAM, fix, "wasteful"});
  const ProfiledRun profiled = profile_run(fix);
  const double saved = wasteful.own_seconds - time_run({WASTEFUL_PROGRAM, fix, "edited"}).own_seconds;
  const std::vector<ProfileFix>& fixes = profiled.profile.fixes;
  if (fixes.empty() || fixes.front().code != fix) throw std::runtime_error(fix + " was not named first");
  counters["saved_s"] = saved;
  counters["predicted_over_saved"] = fixes.front().saves_seconds / saved;
  counters["command_adds_s"] = profiled.wall_seconds - wasteful.wall_seconds;
}

void measure_long_run(const std::string& scenario, benchmark::UserCounters& counters) {
  constexpr double launches = 1e7;
  // Of the largest process so far: cudaprobe, a worker or the program.
  const auto peak_mib = [] {
    rusage usage{};
    ::getrusage(RUSAGE_CHILDREN, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
  };
  const TimedRun plain = time_run({WASTEFUL_PROGRAM, scenario, "wasteful", "10"});
  counters["plain_peak_MiB"] = peak_mib();
  const ProfiledRun profiled = profile_run(scenario);
  counters["us_added_to_a_launch"] = (profiled.own_seconds - 10 * plain.own_seconds) / launches * 1e6;
  counters["peak_MiB"] = peak_mib();
  counters["page_MB"] = profiled.page_bytes / 1e6;
  counters["after_the_program_s"] = profiled.wall_seconds - profiled.profile.wall_seconds;
}

}  // namespace
}  // namespace cudaprobe

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  bool worked = true;
  const auto add = [&worked](const char* scenario, auto measure) {
    const auto run = [&worked, scenario, measure](benchmark::State& state) {
      try {
        while (state.KeepRunning()) measure(scenario, state.counters);
      } catch (const std::exception& failure) {
        worked = false;
        state.SkipWithError(failure.what());
      }
    };
    benchmark::RegisterBenchmark(scenario, run)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
  };
  add("ten_million_launches", cudaprobe::measure_long_run);
  for (const char* fix : {"pageable_copies", "repeated_copies", "small_copies", "allocation_in_loop", "launch_bound",
                          "sync_in_loop", "page_faults", "jit_compilation", "slow_kernel"}) {
    add(fix, cudaprobe::measure_prediction);
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 && worked ? 0 : 4;
}
