// One of the program's launches, and other launches of its kernel that start from the same memory.
//
// It runs on the driver thread while the GPU is idle. Each step throws a CaptureRefusal.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inject/launch_memory.hpp"
#include "inject/loaded_code.hpp"
#include "inject/rebuilt_code.hpp"
#include "trace/launch_check.hpp"

namespace cudaprobe {

struct TrialResult {
  int64_t correlation = 0;
  bool changes_bits = false;
  std::optional<std::string> fault;  // why it is wrong
};

using RebuiltCodes = std::map<std::pair<std::string, std::string>, RebuiltCode>;  // by cubin and symbol

// What the check keeps in each of the program's contexts.
struct CheckResources {
  LaunchMemory memory;
  RebuiltCodes rebuilt;
};

class CheckedLaunch {
 public:
  // Saves the memory that the launch can reach, and watches the rest. `allocations` has an address in each of the
  // program's, and loses those that have been freed.
  CheckedLaunch(const WantedCheck& check, const InterceptedLaunch& launch, const LaunchedCode& code,
                std::set<uint64_t>& allocations, int64_t most_bytes, CheckResources& resources);

  // After the program's launch. Nothing has been changed if this throws.
  void keep_programs_output();
  // Null repeats the program's own launch, which must come first.
  TrialResult try_launch(const CandidateLaunch* candidate);
  // Puts the program's output back.
  void finish();

 private:
  // From an address that the kernel is given, to the next one or to the allocation's end.
  struct Array {
    AddressRange range;
    const CheckedBuffer* buffer = nullptr;
  };

  std::vector<AddressRange> find_arrays(const LaunchedCode& code, int64_t most_bytes);
  CUresult enqueue(CUfunction function, const LaunchGeometry& geometry);
  std::optional<std::string> prepare_rebuilt(const RebuiltKernel& kernel);
  Agreement judge(const Array& array, const MemoryRegion& region, bool is_own) const;

  const WantedCheck* check_;
  InterceptedLaunch launch_;
  LaunchedCode code_;
  Dim3 cluster_;
  std::vector<std::string> arguments_;
  LaunchMemory* memory_;
  RebuiltCodes* rebuilt_;
  std::vector<Array> arrays_;
  bool repeats_bits_ = true;
};

}  // namespace cudaprobe
