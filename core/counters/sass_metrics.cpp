#include "counters/instruction_counts.hpp"

#include <map>
#include <memory>
#include <span>

#ifdef CUDAPROBE_HAS_PROFILER_API
#include <cupti_sass_metrics.h>
#endif

namespace cudaprobe {

#ifdef CUDAPROBE_HAS_PROFILER_API
namespace {

using CountsById = std::map<uint64_t, double LineCounts::*>;

CountsById find_sass_metrics(const std::string& chip) {
  const std::vector<std::pair<const char*, double LineCounts::*>> wanted{
      {"smsp__sass_inst_executed", &LineCounts::warp_instructions},
      {"smsp__sass_thread_inst_executed", &LineCounts::thread_instructions},
      {"smsp__sass_thread_inst_executed_pred_on", &LineCounts::unpredicated_thread_instructions},
      {"smsp__sass_sectors_mem_global", &LineCounts::global_sectors},
      {"smsp__sass_sectors_mem_global_ideal", &LineCounts::ideal_global_sectors},
      {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared", &LineCounts::shared_wavefronts},
      {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal", &LineCounts::ideal_shared_wavefronts},
      {"smsp__sass_sectors_mem_local", &LineCounts::local_sectors},
      {"smsp__sass_inst_executed_op_global_atom", &LineCounts::global_atomics},
      {"smsp__sass_inst_executed_op_global_red", &LineCounts::global_atomics}};
  CountsById found;
  CUptiResult result = CUPTI_SUCCESS;
  for (const auto& [name, member] : wanted) {
    auto params = CUPTI_PARAMS(CUpti_SassMetrics_GetProperties_Params, metric);
    params.pChipName = chip.c_str();
    params.pMetricName = name;
    // A chip may lack some.
    result = CUPTI(cuptiSassMetricsGetProperties)(&params);
    if (result == CUPTI_SUCCESS) found[params.metric.metricId] = member;
  }
  if (found.empty()) check_cupti(result, "cuptiSassMetricsGetProperties");
  return found;
}

// These two fail only after a fault, which has been reported.
void unset_sass_config(const DeviceInfo* device) {
  auto params = CUPTI_PARAMS(CUpti_SassMetricsUnsetConfig_Params, deviceIndex);
  params.deviceIndex = static_cast<uint32_t>(device->index);
  static_cast<void>(CUPTI(cuptiSassMetricsUnsetConfig)(&params));
}

void stop_patching(CUcontext context) {
  auto params = CUPTI_PARAMS(CUpti_SassMetricsDisable_Params, numOfDroppedRecords);
  params.ctx = context;
  static_cast<void>(CUPTI(cuptiSassMetricsDisable)(&params));
}

std::vector<CountedInstruction> flush_sass_metrics(CUcontext context, const CountsById& members) {
  auto size = CUPTI_PARAMS(CUpti_SassMetricsGetDataProperties_Params, numOfInstances);
  size.ctx = context;
  CHECKED_CUPTI(cuptiSassMetricsGetDataProperties, &size);
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  if (values.empty()) throw CuptiError({"cupti_failed", "CUPTI patched none of the kernel's instructions"});
  for (size_t i = 0; i < records.size(); ++i) {
    records[i] = CUPTI_PARAMS(CUpti_SassMetrics_Data, pInstanceValues);
    records[i].pInstanceValues = &values[i * size.numOfInstances];
  }
  auto flush = CUPTI_PARAMS(CUpti_SassMetricsFlushData_Params, numOfInstances);
  flush.ctx = context;
  flush.numOfPatchedInstructionRecords = records.size();
  flush.numOfInstances = size.numOfInstances;
  flush.pMetricsData = records.data();
  CHECKED_CUPTI(cuptiSassMetricsFlushData, &flush);

  std::map<std::pair<std::string, int64_t>, LineCounts> counts;
  for (const CUpti_SassMetrics_Data& record : records) {
    for (const auto& [id, value] : std::span(record.pInstanceValues, size.numOfInstances)) {
      const auto member = members.find(id);
      if (member == members.end() || value == 0 || record.functionName == nullptr) continue;
      counts[{record.functionName, record.pcOffset}].*(member->second) += static_cast<double>(value);
    }
  }
  std::vector<CountedInstruction> instructions;
  instructions.reserve(counts.size());
  for (const auto& [place, counted] : counts) instructions.push_back({place.first, place.second, counted});
  return instructions;
}

}  // namespace

std::vector<CountedInstruction> read_sass_metrics(const DeviceInfo& device, const ProfilerPass& pass) {
  const CountsById members = find_sass_metrics(start_profiler(device));
  std::vector<CUpti_SassMetrics_Config> metrics;
  for (const auto& [id, member] : members) metrics.push_back({id, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
  // Before patching starts, so that the kernels that restore the inputs are not counted.
  pass.restore();

  auto config = CUPTI_PARAMS(CUpti_SassMetricsSetConfig_Params, deviceIndex);
  config.numOfMetricConfig = metrics.size();
  config.pConfigs = metrics.data();
  config.deviceIndex = static_cast<uint32_t>(device.index);
  CHECKED_CUPTI(cuptiSassMetricsSetConfig, &config);
  const std::unique_ptr<const DeviceInfo, decltype(&unset_sass_config)> configured(&device, unset_sass_config);

  auto enable = CUPTI_PARAMS(CUpti_SassMetricsEnable_Params, enableLazyPatching);
  enable.ctx = context_to_profile();
  enable.enableLazyPatching = 1;
  CHECKED_CUPTI(cuptiSassMetricsEnable, &enable);
  const std::unique_ptr<CUctx_st, decltype(&stop_patching)> patched(enable.ctx, stop_patching);
  pass.launch();
  return flush_sass_metrics(enable.ctx, members);
}

#else

std::vector<CountedInstruction> read_sass_metrics(const DeviceInfo& device, const ProfilerPass& /*pass*/) {
  start_profiler(device);  // which throws in this build
  return {};
}

#endif

}  // namespace cudaprobe
