#include "probes/workloads.hpp"

#include <map>

#include "probes/launch.hpp"
#include "probes/matmul.hpp"
#include "probes/memcpy.hpp"
#include "probes/memory/memory.hpp"
#include "probes/sweep/builtin.hpp"
#include "run/sampler.hpp"

namespace cudaprobe {

std::unique_ptr<GpuWorkload> make_workload(Gpu& gpu, const Result& planned) {
  using Factory = std::unique_ptr<GpuWorkload> (*)(Gpu&, const Result&);
  static const std::map<std::string, Factory> factories{
      {"memcpy", make_memcpy_workload}, {"launch", make_launch_workload}, {"matmul", make_matmul_workload},
      {"memory", make_memory_workload}, {"sweep", make_builtin_workload},
  };
  return factories.at(planned.probe)(gpu, planned);
}

std::vector<Result> measure_group(Gpu& gpu, const CaseGroup& group, const WorkloadFactory& make) {
  std::vector<Result> results;
  for (const Case& planned : group) results.push_back(planned.result);
  std::vector<std::unique_ptr<GpuWorkload>> workloads;
  std::vector<Subject> subjects;
  for (Result& result : results) {
    if (result.status != Status::ok) continue;
    try {
      workloads.push_back(make(gpu, result));
      subjects.push_back({workloads.back().get(), &result});
    } catch (const Refusal& refusal) {
      set_failure(result, refusal.status(), refusal.what());
    }
  }
  gpu.monitor().sample(subjects, group.front().budget);
  // Again, for what a workload learns only by running.
  for (const auto& [workload, result] : subjects) workload->describe(*result);
  return results;
}

}  // namespace cudaprobe
