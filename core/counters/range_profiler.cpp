#include "counters/range_profiler.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cuda/driver.hpp"
#include "io/wheels.hpp"
#include "run/case.hpp"

#ifdef CUDAPROBE_HAS_PROFILER_API
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_version.h>
#endif

namespace cudaprobe {

#ifdef CUDAPROBE_HAS_PROFILER_API

namespace {

void close_metrics(CUpti_Profiler_Host_Object* metrics) {
  auto params = CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, pHostObject);
  params.pHostObject = metrics;
  static_cast<void>(CUPTI(cuptiProfilerHostDeinitialize)(&params));
}
using ChipMetrics = std::shared_ptr<CUpti_Profiler_Host_Object>;

struct ProfilerCloser {
  void operator()(CUpti_RangeProfiler_Object* profiler) const {
    auto params = CUPTI_PARAMS(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject);
    params.pRangeProfilerObject = profiler;
    // It fails only after a fault, which has been reported.
    static_cast<void>(CUPTI(cuptiRangeProfilerDisable)(&params));
  }
};

// By the chip's name alone: asking the GPU which counters it has takes half a second.
ChipMetrics open_metrics(const std::string& chip) {
  auto open = CUPTI_PARAMS(CUpti_Profiler_Host_Initialize_Params, pHostObject);
  open.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  open.pChipName = chip.c_str();
  CHECKED_CUPTI(cuptiProfilerHostInitialize, &open);
  return {open.pHostObject, close_metrics};
}

bool has_metric(const ChipMetrics& metrics, const std::string& name) {
  auto params = CUPTI_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params, metricType);
  params.pHostObject = metrics.get();
  params.pMetricName = name.c_str();
  return CUPTI(cuptiProfilerHostGetMetricProperties)(&params) == CUPTI_SUCCESS;
}

std::vector<uint8_t> plan_passes(const ChipMetrics& metrics, std::vector<const char*>& names) {
  // In one call, since each call starts a new pass.
  auto add = CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics);
  add.pHostObject = metrics.get();
  add.ppMetricNames = names.data();
  add.numMetrics = names.size();
  CHECKED_CUPTI(cuptiProfilerHostConfigAddMetrics, &add);
  auto size = CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize);
  size.pHostObject = metrics.get();
  CHECKED_CUPTI(cuptiProfilerHostGetConfigImageSize, &size);
  std::vector<uint8_t> image(size.configImageSize);
  auto fill = CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage);
  fill.pHostObject = metrics.get();
  fill.configImageSize = image.size();
  fill.pConfigImage = image.data();
  CHECKED_CUPTI(cuptiProfilerHostGetConfigImage, &fill);
  return image;
}

// Each kernel is a range: the flush, the launch, and a spare, since CUPTI silently drops what it has no room for.
constexpr uint16_t most_ranges = 3;

std::vector<uint8_t> room_for_counts(CUpti_RangeProfiler_Object* profiler, std::vector<const char*>& names) {
  auto size = CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize);
  size.pRangeProfilerObject = profiler;
  size.pMetricNames = names.data();
  size.numMetrics = names.size();
  size.maxNumOfRanges = size.maxNumRangeTreeNodes = most_ranges;
  CHECKED_CUPTI(cuptiRangeProfilerGetCounterDataSize, &size);
  std::vector<uint8_t> counts(size.counterDataSize);
  auto clear = CUPTI_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData);
  clear.pRangeProfilerObject = profiler;
  clear.counterDataSize = counts.size();
  clear.pCounterData = counts.data();
  CHECKED_CUPTI(cuptiRangeProfilerCounterDataImageInitialize, &clear);
  return counts;
}

// Seen with CUPTI 12.9 and driver 580, where every call succeeds and no range is made.
void blame_cupti_12_under_a_later_driver() {
  constexpr uint32_t first_of_cupti_13 = 130000;
  uint32_t version = 0;
  CHECKED_CUPTI(cuptiGetVersion, &version);
  const int driver_major = driver_cuda_version() / 1000;
  if (version >= first_of_cupti_13 || driver_major < 13) return;
  throw CuptiError({"cupti_missing", fmt::format("CUPTI 12 counts no kernel under a CUDA {} driver", driver_major),
                    fmt::format("On Turing or later, run '{}', or set CUDA_HOME to a CUDA 13 toolkit.",
                                pip_command({"cuda-cupti"}, 13))});
}

void require_one_kernel(const std::vector<uint8_t>& counts, size_t earlier_ranges) {
  auto info = CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, numTotalRanges);
  info.pCounterDataImage = counts.data();
  info.counterDataImageSize = counts.size();
  CHECKED_CUPTI(cuptiRangeProfilerGetCounterDataInfo, &info);
  if (info.numTotalRanges == 0) blame_cupti_12_under_a_later_driver();
  if (info.numTotalRanges <= earlier_ranges) throw Refusal(Status::failed, "the profiler saw no kernel");
  if (info.numTotalRanges > earlier_ranges + 1) throw Refusal(Status::skipped, "its time is that of several kernels");
}

}  // namespace

struct RangeProfiler::Schedule {
  ChipMetrics metrics;
  std::vector<std::string> owned_names;
  std::vector<const char*> names;
  std::vector<uint8_t> passes;
};

RangeProfiler::RangeProfiler(const DeviceInfo& device, const std::vector<std::string>& names)
    : schedule_(std::make_unique<Schedule>()) {
  Schedule& schedule = *schedule_;
  schedule.metrics = open_metrics(start_profiler(device));
  for (const std::string& name : names) {
    if (has_metric(schedule.metrics, name)) schedule.owned_names.push_back(name);
  }
  for (const std::string& name : schedule.owned_names) schedule.names.push_back(name.c_str());
  schedule.passes = plan_passes(schedule.metrics, schedule.names);
}

std::map<std::string, double> RangeProfiler::read(const ProfilerPass& pass) const {
  std::vector<const char*>& names = schedule_->names;
  std::vector<uint8_t> counts;  // outlives the profiler that writes to it
  auto enable = CUPTI_PARAMS(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject);
  enable.ctx = context_to_profile();
  CHECKED_CUPTI(cuptiRangeProfilerEnable, &enable);
  const std::unique_ptr<CUpti_RangeProfiler_Object, ProfilerCloser> profiler(enable.pRangeProfilerObject);
  counts = room_for_counts(profiler.get(), names);

  auto config = CUPTI_PARAMS(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel);
  config.pRangeProfilerObject = profiler.get();
  config.configSize = schedule_->passes.size();
  config.pConfig = schedule_->passes.data();
  config.counterDataImageSize = counts.size();
  config.pCounterDataImage = counts.data();
  // A range that we opened ourselves would also count some 60 us of waiting around the kernel.
  config.range = CUPTI_AutoRange;
  config.replayMode = CUPTI_UserReplay;
  config.maxRangesPerPass = most_ranges;
  config.numNestingLevels = config.minNestingLevel = config.targetNestingLevel = 1;
  CHECKED_CUPTI(cuptiRangeProfilerSetConfig, &config);

  auto start = CUPTI_PARAMS(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject);
  auto stop = CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted);
  start.pRangeProfilerObject = stop.pRangeProfilerObject = profiler.get();
  while (stop.isAllPassSubmitted == 0) {
    pass.restore();
    CHECKED_CUPTI(cuptiRangeProfilerStart, &start);
    if (pass.flush_l2) pass.flush_l2();
    pass.launch();
    CHECKED_CUPTI(cuptiRangeProfilerStop, &stop);
  }
  auto decode = CUPTI_PARAMS(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped);
  decode.pRangeProfilerObject = profiler.get();
  CHECKED_CUPTI(cuptiRangeProfilerDecodeData, &decode);
  const size_t launch_range = pass.flush_l2 ? 1 : 0;
  require_one_kernel(counts, launch_range);

  std::vector<double> values(names.size());
  auto evaluate = CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues);
  evaluate.pHostObject = schedule_->metrics.get();
  evaluate.pCounterDataImage = counts.data();
  evaluate.counterDataImageSize = counts.size();
  evaluate.rangeIndex = launch_range;
  evaluate.ppMetricNames = names.data();
  evaluate.numMetrics = names.size();
  evaluate.pMetricValues = values.data();
  CHECKED_CUPTI(cuptiProfilerHostEvaluateToGpuValues, &evaluate);
  std::map<std::string, double> counters;
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::isfinite(values[i])) counters[names[i]] = values[i];
  }
  return counters;
}

#else

struct RangeProfiler::Schedule {};

RangeProfiler::RangeProfiler(const DeviceInfo& device, const std::vector<std::string>& /*names*/) {
  start_profiler(device);  // which throws in this build
}

std::map<std::string, double> RangeProfiler::read(const ProfilerPass& /*pass*/) const {
  throw std::logic_error("this build has no range profiler");
}

#endif

RangeProfiler::~RangeProfiler() = default;

}  // namespace cudaprobe
