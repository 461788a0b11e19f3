// Times the real `cudaprobe fleet` on copies of a recorded run, each made to stand for another GPU. Needs no GPU.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <set>

#include "io/files.hpp"
#include "io/report_file.hpp"
#include "model/report_json.hpp"
#include "run/process.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t gpus_per_host = 8;
constexpr int64_t gpus_per_slow_one = 100;

void write_fleet(const std::filesystem::path& folder, int64_t count) {
  const Report recorded = load_reports(CUDAPROBE_RECORDED_RUN).front();
  std::mt19937_64 random(count);
  std::uniform_real_distribution<double> jitter(0.99, 1.01);
  std::filesystem::create_directory(folder);
  for (int64_t rank = 0; rank < count; ++rank) {
    Report report = recorded;
    report.environment.hostname = fmt::format("node{}", rank / gpus_per_host);
    report.environment.rank = rank;
    report.devices.front().uuid = fmt::format("GPU-{:036x}", rank);
    for (Result& result : report.results) {
      const bool slow = rank % gpus_per_slow_one == 0 && result.name == "naive";
      if (result.value) *result.value *= jitter(random) * (slow ? 0.7 : 1);
    }
    std::ofstream(folder / fmt::format("{}.json", rank)) << write_report_json({report});
  }
}

rusage children_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

double cpu_seconds(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

// False when `fleet` did not read every report, or did not find exactly the slow GPUs.
bool time_fleet(benchmark::State& state) {
  const int64_t count = state.range(0);
  const TemporaryFolder scratch;
  const auto reports = scratch.path() / "reports";
  const auto answer = scratch.path() / "fleet.json";
  write_fleet(reports, count);
  const double cpu_seconds_before = cpu_seconds(children_usage());
  while (state.KeepRunning()) {
    constexpr double patience_seconds = 600;
    if (!Process({{CUDAPROBE_PROGRAM, "fleet", reports, "-o", answer}}).wait(patience_seconds)) return false;
  }
  const rusage usage = children_usage();
  state.counters["cpu_seconds"] = {cpu_seconds(usage) - cpu_seconds_before, benchmark::Counter::kAvgIterations};
  // The largest of any child so far, so the sizes run in rising order.
  state.counters["peak_MiB"] = static_cast<double>(usage.ru_maxrss) / 1024;
  state.SetItemsProcessed(state.iterations() * count);

  const Fleet fleet = load_reports(answer).front().fleet.value();
  const auto is_planted = [](const Outlier& outlier) { return outlier.origin->rank.value() % gpus_per_slow_one == 0; };
  std::set<std::string> slow_files;
  for (const Outlier& outlier : fleet.outliers) slow_files.insert(outlier.origin->file);
  return fleet.count == count && std::ssize(slow_files) == count / gpus_per_slow_one &&
         std::all_of(fleet.outliers.begin(), fleet.outliers.end(), is_planted);
}

}  // namespace
}  // namespace cudaprobe

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  bool correct = true;
  const auto run = [&correct](benchmark::State& state) {
    if (cudaprobe::time_fleet(state)) return;
    correct = false;
    state.SkipWithError("fleet gave a wrong answer, or none");
  };
  benchmark::RegisterBenchmark("fleet", run)
      ->Arg(1000)
      ->Arg(3000)
      ->Arg(10000)
      ->Iterations(3)
      ->UseRealTime()
      ->Unit(benchmark::kSecond);
  return benchmark::RunSpecifiedBenchmarks() > 0 && correct ? 0 : 4;
}
