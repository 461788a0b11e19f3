#include "counters/counters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "hardware/architecture.hpp"

namespace cudaprobe {
namespace {

constexpr const char* overlap_loads =
    "Start several independent loads before using the first, or load 16 bytes at once.";

constexpr const char* fp16_sums_ending = "_with_fp16_sums_ratio";

constexpr std::array<Stall, 11> stall_reasons{{
    {"long_scoreboard", "global or local loads", overlap_loads},
    {"short_scoreboard", "shared memory or special functions",
     "Unroll the loop, so that its next results are under way while this one is used."},
    {"lg_throttle", "room in the global-memory queue", "Use fewer, wider loads and stores."},
    {"mio_throttle", "room in the shared-memory queue", "Use fewer, wider accesses, and keep more in registers."},
    {"math_pipe_throttle", "a busy arithmetic pipe", "Spread the arithmetic over the kernel's run, or do less of it."},
    {"wait", "the instruction before", "Give each thread several independent chains of arithmetic."},
    {"barrier", "a barrier", "Use fewer barriers, and give a block's warps equal work."},
    {"membar", "a memory fence", "Use fewer fences, or fences of a narrower scope."},
    {"drain", "their last stores and atomics", "Give each thread more work for each store or atomic."},
    {"sleeping", "the end of a sleep", "Look at what those warps poll for."},
    {"gmma", "wgmma", "Keep a further group of wgmma instructions in flight."},
}};

std::string stall_metric(const char* name) { return fmt::format("stall_{}_ratio", name); }

// Gives NaN for a counter that is missing, which then spoils exactly the metrics that need it.
class CounterReader {
 public:
  explicit CounterReader(const RawCounters& raw) : raw_(&raw) {}

  double operator()(const std::string& name) {
    asked_.insert(name);
    const auto found = raw_->find(name);
    return found == raw_->end() ? NAN : found->second;
  }
  double sum(const std::string& name) { return (*this)(name + ".sum"); }
  double busy(const std::string& name) { return (*this)(name + ".avg.pct_of_peak_sustained_elapsed") / 100; }
  // Of counters that only some architectures have, or that they name differently.
  double sum_of_any(const std::string& prefix, std::initializer_list<const char*> endings) {
    double total = NAN;
    for (const char* ending : endings) {
      if (const double one = sum(prefix + ending); !std::isnan(one)) total = or_zero(total) + one;
    }
    return total;
  }

  static double or_zero(double value) { return std::isnan(value) ? 0 : value; }
  const std::set<std::string>& asked() const { return asked_; }

 private:
  const RawCounters* raw_;
  std::set<std::string> asked_;
};

double per(double amount, double count) { return count == 0 ? 0 * amount : amount / count; }

// The fewest sectors that could hold what the threads asked for. A request takes at least one.
double ideal_sectors(double bytes, double requests, double sectors) {
  return std::isnan(bytes) ? NAN : std::min(sectors, std::max(requests, bytes / sector_bytes));
}

void read_traffic(CounterReader& read, Counters& to) {
  to.dram_read_bytes = read.sum_of_any("dram__bytes_", {"read", "op_read"});
  to.dram_write_bytes = read.sum_of_any("dram__bytes_", {"write", "op_write"});
  to.dram_bytes = to.dram_read_bytes + to.dram_write_bytes;
  to.l2_bytes = sector_bytes * read.sum("lts__t_sectors");
  to.l2_from_sm_bytes = sector_bytes * read.sum("lts__t_sectors_srcunit_tex");
  const std::string sectors = "l1tex__t_sectors_pipe_lsu_mem_";
  to.local_memory_bytes = sector_bytes * (read.sum(sectors + "local_op_ld") + read.sum(sectors + "local_op_st"));

  const double load_sectors = read.sum(sectors + "global_op_ld");
  const double store_sectors = read.sum(sectors + "global_op_st");
  // These come from a patched copy of the kernel. Sectors without bytes mean that it missed those instructions.
  const auto if_counted = [](double bytes, double moved) { return bytes == 0 && moved > 0 ? NAN : bytes; };
  const double load_bytes =
      if_counted(read.sum_of_any("smsp__sass_data_bytes_mem_global_op_", {"ld", "ldgsts"}), load_sectors);
  const double store_bytes = if_counted(read.sum("smsp__sass_data_bytes_mem_global_op_st"), store_sectors);
  to.requested_bytes = std::max(load_bytes + store_bytes, read.sum("smsp__sass_data_bytes_mem_global"));
  to.load_requests = read.sum("l1tex__t_requests_pipe_lsu_mem_global_op_ld");
  to.load_sectors_per_request = per(load_sectors, to.load_requests);
  to.load_ideal_sectors_per_request = per(ideal_sectors(load_bytes, to.load_requests, load_sectors), to.load_requests);
  to.store_requests = read.sum("l1tex__t_requests_pipe_lsu_mem_global_op_st");
  to.store_sectors_per_request = per(store_sectors, to.store_requests);
  to.store_ideal_sectors_per_request =
      per(ideal_sectors(store_bytes, to.store_requests, store_sectors), to.store_requests);
}

Counters read_counters(CounterReader& read, double sm_count) {
  Counters to{};
  read_traffic(read, to);
  const double elapsed_cycles = read("sm__cycles_elapsed.avg");
  const double active_cycles = read("sm__cycles_active.avg");
  const double longest_cycles = read("sm__cycles_active.max");
  to.profiled_seconds = read.sum("gpu__time_duration") / 1e9;
  to.sm_active_seconds = to.profiled_seconds * longest_cycles / elapsed_cycles;
  to.sm_active_ratio = active_cycles / longest_cycles;

  to.shared_wavefronts = read.sum("l1tex__data_pipe_lsu_wavefronts_mem_shared");
  to.bank_conflicts = read.sum("l1tex__data_bank_conflicts_pipe_lsu_mem_shared");
  to.atomic_bank_conflicts = read.sum("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_atom");
  to.bank_conflict_cycles_ratio = to.bank_conflicts / (active_cycles * sm_count);

  to.achieved_occupancy = read("sm__warps_active.avg.pct_of_peak_sustained_active") / 100;
  to.warp_instructions = read.sum("smsp__inst_executed");
  to.active_threads_per_instruction = read.sum("smsp__thread_inst_executed") / to.warp_instructions;
  to.unpredicated_threads_per_instruction = read.sum("smsp__thread_inst_executed_pred_on") / to.warp_instructions;

  to.l2_busy_ratio = read.busy("lts__throughput");
  to.l2_atomic_busy_ratio = read("lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed") / 100;
  // An idle SM is a cause of its own, so an SM's units are judged over the time that it had work.
  const auto busy_in_sm = [&](const char* name) { return read.busy(name) * elapsed_cycles / active_cycles; };
  to.l1_busy_ratio = busy_in_sm("l1tex__throughput");
  to.issue_busy_ratio = busy_in_sm("smsp__issue_active");
  // Integer multiplies use only the heavy half of the pipe, and older GPUs have a pipe of their own for fp16.
  to.fma_busy_ratio = std::max({busy_in_sm("sm__pipe_fma_cycles_active"),
                                CounterReader::or_zero(busy_in_sm("sm__pipe_fmaheavy_cycles_active")),
                                CounterReader::or_zero(busy_in_sm("sm__inst_executed_pipe_fp16"))});
  to.fp64_busy_ratio = busy_in_sm("sm__pipe_fp64_cycles_active");
  to.alu_busy_ratio = busy_in_sm("sm__pipe_alu_cycles_active");
  to.sfu_busy_ratio = busy_in_sm("sm__inst_executed_pipe_xu");
  to.tensor_busy_ratio = busy_in_sm("sm__pipe_tensor_cycles_active");
  return to;
}

void read_arithmetic(CounterReader& read, std::map<std::string, double>& metrics) {
  const auto count = [&](char type, const char* operation) {
    return read.sum(fmt::format("smsp__sass_thread_inst_executed_op_{}{}_pred_on", type, operation));
  };
  const auto flops = [&](char type) { return count(type, "add") + count(type, "mul") + 2 * count(type, "fma"); };
  // Data-centre Blackwell also has instructions for pairs of floats.
  const auto pairs = [&](const char* operation) { return CounterReader::or_zero(count('f', operation)); };
  metrics["fp32_flops"] = flops('f') + 2 * (pairs("add2") + pairs("mul2") + 2 * pairs("fma2"));
  metrics["fp64_flops"] = flops('d');
  // Compilers also load constants and convert with fp16 instructions, so a few of them are no arithmetic.
  constexpr double least_fp16_share = 0.2;
  const double fp16_instructions = count('h', "add") + count('h', "mul") + count('h', "fma");
  const double fp16_flops = 2 * flops('h');
  if (fp16_instructions >= least_fp16_share * read.sum("smsp__thread_inst_executed"))
    metrics["fp16_flops"] = fp16_flops;

  const auto add_tensor = [&](const char* metric, std::initializer_list<const char*> sources) {
    if (const double operations = read.sum_of_any("sm__ops_path_tensor_src_", sources); operations > 0)
      metrics[metric] = operations;
  };
  add_tensor("tensor_fp16_flops", {"fp16", "fp16_dst_fp16", "fp16_dst_fp32", "fp16_bf16_tf32_dst_fp32"});
  add_tensor("tensor_bf16_flops", {"bf16_dst_fp32"});
  add_tensor("tensor_tf32_flops", {"tf32_dst_fp32"});
  // fp6, and fp4 that is mixed with it, run at fp8's rate.
  add_tensor("tensor_fp8_flops", {"fp8", "fp8_dst_fp16", "fp8_dst_fp32", "fp4_fp6_fp8_dst_fp16", "fp4_fp6_fp8_dst_fp32",
                                  "fp4_fp6_dst_fp16", "fp4_fp6_dst_fp32"});
  add_tensor("tensor_fp4_flops", {"fp4_dst_fp32"});
  add_tensor("tensor_fp64_flops", {"fp64"});
  const auto add_fp16_sums = [&](const std::string& type, std::initializer_list<const char*> sources) {
    const double operations = read.sum_of_any("sm__ops_path_tensor_src_", sources);
    if (const auto all = metrics.find(type + "_flops"); all != metrics.end())
      metrics[type + fp16_sums_ending] = std::min(operations / all->second, 1.0);
  };
  add_fp16_sums("tensor_fp16", {"fp16_dst_fp16"});
  add_fp16_sums("tensor_fp8", {"fp8_dst_fp16", "fp4_fp6_fp8_dst_fp16", "fp4_fp6_dst_fp16"});
}

std::map<std::string, double> read_metrics(CounterReader& read, double sm_count) {
  std::map<std::string, double> metrics;
  const Counters counters = read_counters(read, sm_count);
  for_each_field(counters, [&](std::string_view name, double value) { metrics.emplace(name, value); });
  read_arithmetic(read, metrics);
  // Hits and lookups come from different passes, so with next to no traffic their ratio means nothing.
  constexpr double highest_credible_hit_rate = 1.05;
  if (const double rate = read("lts__t_sector_hit_rate.pct") / 100; rate <= highest_credible_hit_rate)
    metrics["l2_hit_rate"] = std::min(rate, 1.0);
  constexpr double smallest_main_stall = 0.05;
  for (const Stall& stall : stall_reasons) {
    const double cycles = read.sum(fmt::format("smsp__warps_issue_stalled_{}", stall.name));
    // Another pass counts the total, so a share can come out a little above 1.
    if (const double share = cycles / read.sum("smsp__warps_active"); share >= smallest_main_stall)
      metrics[stall_metric(stall.name)] = std::min(share, 1.0);
  }
  return metrics;
}

}  // namespace

std::vector<std::string> counter_names() {
  const RawCounters none;
  CounterReader read(none);
  read_metrics(read, 1);
  return {read.asked().begin(), read.asked().end()};
}

void add_counter_metrics(Result& result, const RawCounters& raw, const DeviceInfo& device) {
  CounterReader read(raw);
  for (const auto& [name, value] : read_metrics(read, static_cast<double>(device.sm_count.value()))) {
    if (std::isfinite(value)) result.metrics[name] = value >= 1000 ? std::round(value) : round_to_digits(value, 4);
  }
  if (result.sweep && result.sweep->occupancy) result.metrics["theoretical_occupancy"] = *result.sweep->occupancy;
}

std::optional<double> find_metric(const Result& result, const std::string& name) {
  const auto found = result.metrics.find(name);
  return found == result.metrics.end() ? std::nullopt : std::optional(found->second);
}

bool has_counters(const Result& result) { return result.metrics.contains("profiled_seconds"); }

std::vector<std::string> missing_metrics(const Result& result) {
  std::vector<std::string> missing;
  const Counters names{};
  for_each_field(names, [&](std::string_view name, double /*value*/) {
    if (!name.starts_with("dram_") && !result.metrics.contains(std::string(name))) missing.emplace_back(name);
  });
  return missing;
}

std::optional<Counters> counters_of(const Result& result) {
  if (!missing_metrics(result).empty()) return std::nullopt;
  Counters counters{};
  for_each_field(counters, [&](std::string_view name, double& value) {
    value = find_metric(result, std::string(name)).value_or(0);
  });
  return counters;
}

std::vector<Arithmetic> arithmetic_of(const Result& result, const DeviceInfo& device) {
  const Peaks& peaks = device.peaks;
  // The peaks are those of fp32 sums. Where fp16 sums are twice as fast, a mix of the two has a peak in between.
  const auto for_its_sums = [&](const std::string& type, std::optional<double> peak) -> std::optional<double> {
    if (!peak || !halves_fp32_accumulation(device)) return peak;
    const auto share = find_metric(result, type + fp16_sums_ending);
    return share ? std::optional(*peak / (1 - *share / 2)) : std::nullopt;
  };
  std::vector<Arithmetic> types{{"fp32", 0, peaks.fp32_tflops},
                                {"fp64", 0, peaks.fp64_tflops},
                                {"fp16"},
                                {"tensor fp16", 0, for_its_sums("tensor_fp16", peaks.tensor_fp16_tflops)},
                                {"tensor bf16", 0, peaks.tensor_bf16_tflops},
                                {"tensor tf32", 0, peaks.tensor_tf32_tflops},
                                {"tensor fp8", 0, for_its_sums("tensor_fp8", peaks.tensor_fp8_tflops)},
                                {"tensor fp4"},
                                {"tensor fp64", 0, fp64_matmul_peak_tflops(device)}};
  for (Arithmetic& one : types) one.flops = find_metric(result, replace_all(one.type, " ", "_") + "_flops").value_or(0);
  std::erase_if(types, [](const Arithmetic& one) { return one.flops <= 0; });
  std::ranges::stable_sort(types, std::greater{}, [&](const Arithmetic& one) {
    return one.flops / one.peak_tflops.value_or(peaks.fp32_tflops.value_or(1));
  });
  return types;
}

const Stall* find_stall(const std::string& name) {
  const auto* const found = std::ranges::find(stall_reasons, name, &Stall::name);
  return found == stall_reasons.end() ? nullptr : found;
}

std::vector<Stall> stalls_of(const Result& result) {
  std::vector<Stall> stalls;
  for (Stall stall : stall_reasons) {
    stall.share = stall_share(result, {stall.name});
    if (stall.share > 0) stalls.push_back(stall);
  }
  std::ranges::stable_sort(stalls, std::greater{}, &Stall::share);
  return stalls;
}

double stall_share(const Result& result, std::initializer_list<const char*> names) {
  double share = 0;
  for (const char* name : names) share += find_metric(result, stall_metric(name)).value_or(0);
  return share;
}

}  // namespace cudaprobe
