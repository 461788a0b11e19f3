#include "inject/checked_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <iterator>
#include <map>

#include "inject/interception.hpp"
#include "inject/reachable_memory.hpp"

namespace cudaprobe {
namespace {

// The parts of `whole` that lie in none of these ranges, which are in order.
std::vector<AddressRange> parts_outside(AddressRange whole, const std::vector<AddressRange>& ranges) {
  std::vector<AddressRange> parts;
  for (const AddressRange& range : ranges) {
    if (range.end <= whole.start || range.start >= whole.end) continue;
    if (range.start > whole.start) parts.push_back({whole.start, range.start});
    whole.start = range.end;
  }
  if (whole.start < whole.end) parts.push_back(whole);
  return parts;
}

// The program's other memory, the smallest first.
std::vector<AddressRange> find_bystanders(std::set<uint64_t>& allocations, const std::vector<AddressRange>& reached,
                                          bool takes_managed) {
  std::map<int64_t, int64_t> ends;
  std::erase_if(allocations, [&](uint64_t address) {
    const MemoryAtAddress found = memory_at(address);
    // Reading managed memory would move it to the GPU.
    if (found.range && found.is_writable && (takes_managed || !found.is_managed))
      ends[found.range->start] = found.range->end;
    return !found.range && !found.out_of_reach;
  });
  std::vector<AddressRange> bystanders;
  for (const auto& [start, end] : ends)
    std::ranges::copy(parts_outside({start, end}, reached), std::back_inserter(bystanders));
  std::ranges::stable_sort(bystanders, {}, [](const AddressRange& range) { return range.end - range.start; });
  return bystanders;
}

double number_in(ElementFormat format, uint64_t bits) {
  if (format.is_floating()) return decode_float(format, bits);
  const int unused = 64 - 8 * format.bytes;
  return format.is_signed ? static_cast<double>(static_cast<int64_t>(bits << unused) >> unused)
                          : static_cast<double>(bits);
}

// For --check sum, max or min, over the elements that either run changed. Such outputs are short.
bool reductions_agree(const ComparedArrays& arrays, const CheckedBuffer& buffer) {
  const size_t size = arrays.format.bytes;
  const auto fetch = [&](const void* data) {
    std::string bytes(arrays.count * size, '\0');
    CHECKED_DRIVER(cuMemcpyDtoH, bytes.data(), same_bits<CUdeviceptr>(data), bytes.size());
    return bytes;
  };
  const std::array outputs{fetch(arrays.output), fetch(arrays.wanted)};
  const std::string before = fetch(arrays.before);
  const bool is_sum = buffer.check == OutputCheck::sum;
  const double sign = buffer.check == OutputCheck::min ? -1 : 1;
  std::array<double, 2> totals{};
  totals.fill(is_sum ? 0 : -INFINITY);
  double magnitude = 0;
  for (size_t at = 0; at < before.size(); at += size) {
    const auto has_changed = [&](const std::string& output) { return output.compare(at, size, before, at, size) != 0; };
    if (std::ranges::none_of(outputs, has_changed)) continue;
    for (size_t run = 0; run < outputs.size(); ++run) {
      uint64_t bits = 0;
      std::memcpy(&bits, &outputs.at(run)[at], size);
      const double value = sign * number_in(arrays.format, bits);
      if (!std::isfinite(value) && outputs[0].compare(at, size, outputs[1], at, size) != 0) return false;
      if (!std::isfinite(value)) continue;
      totals.at(run) = is_sum ? totals.at(run) + value : std::max(totals.at(run), value);
      magnitude += std::abs(value);
    }
  }
  const double scale = is_sum ? magnitude : std::abs(totals[0]) + std::abs(totals[1]);
  return totals[0] == totals[1] || std::abs(totals[0] - totals[1]) <= buffer.tolerance * scale;
}

}  // namespace

CheckedLaunch::CheckedLaunch(const WantedCheck& check, const InterceptedLaunch& launch, const LaunchedCode& code,
                             std::set<uint64_t>& allocations, int64_t most_bytes, CheckResources& resources)
    : check_(&check),
      launch_(launch),
      code_(code),
      cluster_(launch.cluster.value_or(code.kernel.cluster)),
      arguments_(argument_bytes(launch, code.kernel)),
      memory_(&resources.memory),
      rebuilt_(&resources.rebuilt) {
  const std::vector<AddressRange> reached = find_arrays(code, most_bytes);
  LaunchMemory::Ranges ranges;
  for (const AddressRange& range : reached) {
    if (!memory_at(range.start).is_managed) {
      ranges.saved.push_back(range);
    } else if (!ranges.managed.empty() && ranges.managed.back().end == range.start) {
      // One array's end is then the next one's start, so they must stay together.
      ranges.managed.back().end = range.end;
    } else {
      ranges.managed.push_back(range);
    }
  }
  // Small allocations are cheap to save, and lie close enough together for an overrun to reach them.
  int64_t room = check.follows_pointers ? most_bytes : 64 << 20;
  bool has_managed = !ranges.managed.empty();
  for (const AddressRange& range : find_bystanders(allocations, reached, check.follows_pointers)) {
    has_managed = has_managed || (check.follows_pointers && memory_at(range.start).is_managed);
    room -= range.end - range.start;
    (room >= 0 ? ranges.saved : ranges.watched).push_back(range);
    if (room >= 0) arrays_.push_back({range});
  }
  if (ranges.saved.empty() && ranges.managed.empty()) throw CaptureRefusal("it reaches no GPU memory");
  // Only arguments can be pointed at a stand-in.
  if (has_managed && check.follows_pointers)
    throw CaptureRefusal("it may reach managed memory through pointers in memory");
  memory_->save_before(launch.stream, ranges);
  for (const ArgumentWord& word : words_of(arguments_)) {
    const uint64_t address = memory_->live_address_of(word.value);
    std::memcpy(&arguments_[word.position][word.offset], &address, sizeof(address));
  }
}

// Returns the memory that the arguments and the variables lead to, in order.
std::vector<AddressRange> CheckedLaunch::find_arrays(const LaunchedCode& code, int64_t most_bytes) {
  const auto buffer_where = [&](const auto& matches) {
    const auto found = std::ranges::find_if(check_->buffers, matches);
    return found == check_->buffers.end() ? nullptr : &*found;
  };
  ReachableMemory reachable(launch_.geometry, most_bytes);
  std::map<int64_t, const CheckedBuffer*> starts;
  for (const ArgumentWord& word : words_of(arguments_)) {
    if (const auto kind = reachable.follow_argument(word)) {
      throw CaptureRefusal(fmt::format("argument {} points to {}", word.position, *kind));
    }
    const CheckedBuffer*& buffer = starts[static_cast<int64_t>(word.value)];
    if (buffer != nullptr) continue;
    buffer = buffer_where([&](const CheckedBuffer& one) {
      return !one.variable && one.argument == word.position && one.offset == word.offset;
    });
  }
  std::vector<AddressRange> reached;
  // A stale pointer may lead to our own copies.
  while (const auto next = reachable.take_next()) {
    std::ranges::copy(parts_outside({next->address, next->address + next->bytes}, {memory_->scratch()}),
                      std::back_inserter(reached));
  }
  std::ranges::sort(reached, {}, &AddressRange::start);
  for (const CubinVariable& variable : code.image->cubin.variables) {
    if (variable.is_constant) continue;
    CUdeviceptr address = 0;
    size_t bytes = 0;
    CHECKED_DRIVER(cuModuleGetGlobal, &address, &bytes, code.module, variable.symbol.c_str());
    if (memory_at(address).is_managed) throw CaptureRefusal("its module has a __managed__ variable");
    const AddressRange range{static_cast<int64_t>(address), static_cast<int64_t>(address + bytes)};
    starts[range.start] = buffer_where([&](const CheckedBuffer& one) { return one.variable == variable.symbol; });
    // An argument may point to it too.
    std::ranges::copy(parts_outside(range, reached), std::back_inserter(reached));
    std::ranges::sort(reached, {}, &AddressRange::start);
  }
  for (const auto& [first, end] : reached) {
    for (int64_t start = first; start < end; start = arrays_.back().range.end) {
      const auto next = starts.upper_bound(start);
      Array array{{start, next == starts.end() ? end : std::min(end, next->first)}};
      if (const auto known = starts.find(start); known != starts.end() && known->second != nullptr) {
        // What is left over is compared as bytes.
        const int64_t size = format_of(known->second->type).bytes;
        const int64_t whole_bytes = (array.range.end - start) / size * size;
        if (start % size == 0 && whole_bytes > 0) array = {{start, start + whole_bytes}, known->second};
      }
      arrays_.push_back(array);
    }
  }
  return reached;
}

void CheckedLaunch::keep_programs_output() {
  if (memory_->has_watched_memory_changed()) {
    memory_->finish();
    throw CaptureRefusal("it writes more memory than could be saved");
  }
  memory_->save_after();
}

CUresult CheckedLaunch::enqueue(CUfunction function, const LaunchGeometry& geometry) {
  const auto at = [](const Dim3& shape, size_t axis) { return static_cast<unsigned>(shape.at(axis)); };
  if (std::ranges::max(geometry.grid) > INT32_MAX || geometry.dynamic_shared_bytes > INT32_MAX)
    return CUDA_ERROR_INVALID_VALUE;
  const auto shared_bytes = static_cast<int>(geometry.dynamic_shared_bytes);
  constexpr auto shared_limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (shared_bytes > function_attribute(function, shared_limit)) {
    const CUresult result = DRIVER(cuFuncSetAttribute)(function, shared_limit, shared_bytes);
    if (result != CUDA_SUCCESS) return result;
  }
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes.emplace_back().id = id;
    return attributes.back().value;
  };
  if (launch_.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (launch_.cluster)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {at(cluster_, 0), at(cluster_, 1), at(cluster_, 2)};
  const CUlaunchConfig config{at(geometry.grid, 0),
                              at(geometry.grid, 1),
                              at(geometry.grid, 2),
                              at(geometry.block, 0),
                              at(geometry.block, 1),
                              at(geometry.block, 2),
                              static_cast<unsigned>(shared_bytes),
                              launch_.stream,
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  std::vector<void*> arguments;
  arguments.reserve(arguments_.size());
  for (std::string& argument : arguments_) arguments.push_back(argument.data());
  return DRIVER(cuLaunchKernelEx)(&config, function, arguments.data(), nullptr);
}

Agreement CheckedLaunch::judge(const Array& array, const MemoryRegion& region, bool is_own) const {
  const CheckedBuffer bytes;
  const CheckedBuffer& buffer = array.buffer == nullptr ? bytes : *array.buffer;
  const ElementFormat format = format_of(buffer.type);
  const auto count_of = [&](const Array& one) { return (one.range.end - one.range.start) / format.bytes; };
  const uint64_t offset = array.range.start - region.source;
  const ComparedArrays arrays{same_bits<void*>(region.live + offset), same_bits<void*>(region.after + offset),
                              same_bits<void*>(region.before + offset), count_of(array), format};
  if (buffer.check != OutputCheck::elements) {
    if (memory_->compare(arrays).differing == 0) return Agreement::same_bits;
    return buffer.check == OutputCheck::ignore || reductions_agree(arrays, buffer) ? Agreement::rounding
                                                                                   : Agreement::differs;
  }
  RoundingRule rule{buffer.tolerance, check_->judges_update && repeats_bits_ && !is_own};
  for (const Array& input : arrays_) {
    if (input.buffer == nullptr || input.buffer->type != buffer.type || input.buffer->is_overwritten) continue;
    rule.inputs.push_back({same_bits<void*>(memory_->before_of(input.range.start)), count_of(input)});
  }
  return judge_agreement(arrays, rule, std::bind_front(&LaunchMemory::compare, memory_));
}

// Why it cannot be tried, if so. The program's memory is unharmed either way.
std::optional<std::string> CheckedLaunch::prepare_rebuilt(const RebuiltKernel& kernel) {
  try {
    rebuilt_->try_emplace({kernel.cubin_path, kernel.symbol}, kernel)
        .first->second.take_variables(code_, launch_.stream);
    return std::nullopt;
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
}

TrialResult CheckedLaunch::try_launch(const CandidateLaunch* candidate) {
  const bool is_own = candidate == nullptr;
  if (!is_own && check_->starts_unbounded_threads(*candidate, launch_.geometry, cluster_))
    return {.fault = "it starts more threads than the program does, and the kernel has no bounds test"};
  memory_->restore_before();
  const RebuiltCode* rebuilt = nullptr;
  if (!is_own && candidate->rebuilt) {
    if (auto obstacle = prepare_rebuilt(*candidate->rebuilt)) return {.fault = std::move(obstacle)};
    rebuilt = &rebuilt_->at({candidate->rebuilt->cubin_path, candidate->rebuilt->symbol});
  }
  const CUresult result =
      enqueue(rebuilt == nullptr ? code_.function : rebuilt->function(),
              is_own ? launch_.geometry : check_->geometry_of(*candidate, launch_.geometry, cluster_));
  TrialResult trial{own_correlation};
  if (rebuilt != nullptr) rebuilt->return_variables(code_, launch_.stream);
  check_driver(DRIVER(cuStreamSynchronize)(launch_.stream), "it faulted");
  if (memory_->has_watched_memory_changed())
    throw CaptureRefusal("a trial wrote to memory that the kernel was not given");
  if (result != CUDA_SUCCESS)
    return {.fault = fmt::format("the driver refused it with CUDA error {}", static_cast<int>(result))};
  for (const MemoryRegion& region : memory_->find_differences()) {
    const auto start = static_cast<int64_t>(region.source);
    for (const Array& array : arrays_) {
      if (!AddressRange{start, start + region.bytes}.contains(array.range)) continue;
      const Agreement agreement = judge(array, region, is_own);
      if (agreement == Agreement::differs) {
        return {.fault = (array.buffer == nullptr ? "its memory" : array.buffer->label) + " gets other values"};
      }
      trial.changes_bits = trial.changes_bits || agreement == Agreement::rounding;
      const bool is_by_element = array.buffer != nullptr && array.buffer->check == OutputCheck::elements;
      if (is_own && is_by_element && agreement == Agreement::rounding) repeats_bits_ = false;
    }
  }
  return trial;
}

void CheckedLaunch::finish() {
  memory_->restore_after();
  memory_->finish();
}

}  // namespace cudaprobe
