#include "counters/instruction_counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <span>

#include "counters/slow_lines.hpp"

#ifdef CUDAPROBE_HAS_PROFILER_API
#include <cupti_pcsampling.h>
#endif

namespace cudaprobe {

#ifdef CUDAPROBE_HAS_PROFILER_API
namespace {

// By CUPTI's index. Each sample is in exactly one of these states.
using WarpStates = std::map<uint32_t, std::string>;

WarpStates find_warp_states(CUcontext context) {
  size_t count = 0;
  auto size = CUPTI_PARAMS(CUpti_PCSamplingGetNumStallReasonsParams, numStallReasons);
  size.ctx = context;
  size.numStallReasons = &count;
  CHECKED_CUPTI(cuptiPCSamplingGetNumStallReasons, &size);
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
  auto list = CUPTI_PARAMS(CUpti_PCSamplingGetStallReasonsParams, stallReasons);
  list.ctx = context;
  list.numStallReasons = count;
  list.stallReasonIndex = indices.data();
  list.stallReasons = names.data();
  CHECKED_CUPTI(cuptiPCSamplingGetStallReasons, &list);
  WarpStates states;
  for (size_t i = 0; i < count; ++i) {
    constexpr std::string_view prefix = "smsp__pcsamp_warps_issue_stalled_";
    const std::string_view name = names[i];
    if (name.starts_with(prefix) && !name.ends_with("_not_issued")) states[indices[i]] = name.substr(prefix.size());
  }
  if (states.empty()) throw CuptiError({"cupti_failed", "CUPTI lists no warp states to sample on this GPU"});
  return states;
}

// Room for CUPTI to write records to.
class SampleBuffer {
 public:
  explicit SampleBuffer(size_t states) : states_(capacity * states), records_(capacity) {
    for (size_t i = 0; i < capacity; ++i) {
      records_[i].size = sizeof(CUpti_PCSamplingPCData);
      records_[i].stallReason = &states_[i * states];
    }
    data_.collectNumPcs = capacity;
    data_.pPcData = records_.data();
  }

  CUpti_PCSamplingData* data() { return &data_; }

  void move_to(std::vector<CountedInstruction>& instructions, const WarpStates& states) {
    for (const CUpti_PCSamplingPCData& record : std::span(records_).first(std::min(data_.totalNumPcs, capacity))) {
      CountedInstruction one{record.functionName == nullptr ? "" : record.functionName,
                             static_cast<int64_t>(record.pcOffset)};
      for (const CUpti_PCSamplingStallReason& reason : std::span(record.stallReason, record.stallReasonCount)) {
        const auto state = states.find(reason.pcSamplingStallReasonIndex);
        if (state != states.end() && reason.samples > 0) one.counts.samples[state->second] += reason.samples;
      }
      instructions.push_back(std::move(one));
    }
    data_.totalNumPcs = 0;
  }

 private:
  static constexpr size_t capacity = 4096;
  std::vector<CUpti_PCSamplingStallReason> states_;
  std::vector<CUpti_PCSamplingPCData> records_;
  CUpti_PCSamplingData data_{sizeof(CUpti_PCSamplingData)};
};

// An SM is sampled every 2^N cycles. This N gives each SM a thousand samples or more in all but short kernels. At
// 2^6 and below, an H100 drops nearly half of them.
uint32_t sampling_period(double seconds) {
  constexpr double cycles_per_second = 1.5e9;
  return static_cast<uint32_t>(std::clamp(std::log2(seconds * cycles_per_second / 1000), 8.0, 31.0));
}

void configure_sampling(CUcontext context, const WarpStates& states, SampleBuffer& buffer, double seconds) {
  std::vector<uint32_t> indices;
  for (const auto& [index, name] : states) indices.push_back(index);
  std::vector<CUpti_PCSamplingConfigurationInfo> settings;
  const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    return settings.emplace_back(CUpti_PCSamplingConfigurationInfo{type}).attributeData;
  };
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {sampling_period(seconds)};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {indices.size(), indices.data()};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {buffer.data()};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL).enableStartStopControlData = {1};
  // The defaults are 512 MB and 100 ms, for whole programs.
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {size_t{64} << 20};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN).workerThreadPeriodicSleepSpanData = {
      5};
  auto config = CUPTI_PARAMS(CUpti_PCSamplingConfigurationInfoParams, pPCSamplingConfigurationInfo);
  config.ctx = context;
  config.numAttributes = settings.size();
  config.pPCSamplingConfigurationInfo = settings.data();
  CHECKED_CUPTI(cuptiPCSamplingSetConfigurationAttribute, &config);
  for (const auto& setting : settings) check_cupti(setting.attributeStatus, "cuptiPCSamplingSetConfigurationAttribute");
}

CUptiResult disable_sampling(CUcontext context) {
  auto params = CUPTI_PARAMS(CUpti_PCSamplingDisableParams, ctx);
  params.ctx = context;
  return CUPTI(cuptiPCSamplingDisable)(&params);
}

}  // namespace

std::vector<CountedInstruction> sample_program_counters(const DeviceInfo& device, const ProfilerPass& pass,
                                                        double seconds) {
  start_profiler(device);
  std::optional<SampleBuffer> configured;  // outlives the sampling that writes to it
  auto enable = CUPTI_PARAMS(CUpti_PCSamplingEnableParams, ctx);
  CUcontext context = enable.ctx = context_to_profile();
  CHECKED_CUPTI(cuptiPCSamplingEnable, &enable);
  std::unique_ptr<CUctx_st, decltype(&disable_sampling)> sampled(context, disable_sampling);
  const WarpStates states = find_warp_states(context);
  configure_sampling(context, states, configured.emplace(2 * states.size() + 2), seconds);

  auto start = CUPTI_PARAMS(CUpti_PCSamplingStartParams, ctx);
  auto stop = CUPTI_PARAMS(CUpti_PCSamplingStopParams, ctx);
  start.ctx = stop.ctx = context;
  pass.restore();
  CHECKED_CUPTI(cuptiPCSamplingStart, &start);
  pass.launch();
  CHECKED_CUPTI(cuptiPCSamplingStop, &stop);

  std::vector<CountedInstruction> instructions;
  SampleBuffer fetched(2 * states.size() + 2);
  auto fetch = CUPTI_PARAMS(CUpti_PCSamplingGetDataParams, pcSamplingData);
  fetch.ctx = context;
  fetch.pcSamplingData = fetched.data();
  uint64_t taken = 0;  // with those that were dropped, or found on no instruction
  for (bool has_more = true; has_more;) {
    CHECKED_CUPTI(cuptiPCSamplingGetData, &fetch);
    taken = std::max(taken, fetched.data()->totalSamples);
    has_more = fetched.data()->totalNumPcs > 0;
    fetched.move_to(instructions, states);
  }
  // What had not been decoded by then goes to the buffer of the configuration.
  check_cupti(disable_sampling(sampled.release()), "cuptiPCSamplingDisable");
  configured->move_to(instructions, states);
  double kept = 0;
  for (const CountedInstruction& one : instructions) kept += cost_in(one.counts, LineCost::time);
  if (kept < 0.9 * static_cast<double>(taken)) {
    throw CuptiError({"cupti_failed", fmt::format("CUPTI placed only {} of its {} samples", kept, taken),
                      "Nsight Compute may be able to sample it."});
  }
  return instructions;
}

#else

std::vector<CountedInstruction> sample_program_counters(const DeviceInfo& device, const ProfilerPass& /*pass*/,
                                                        double /*seconds*/) {
  start_profiler(device);  // which throws in this build
  return {};
}

#endif

}  // namespace cudaprobe
