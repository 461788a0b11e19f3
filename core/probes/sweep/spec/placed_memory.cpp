#include "probes/sweep/spec/placed_memory.hpp"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "launch_spec/elements.hpp"
#include "probes/sweep/spec/driver_call.hpp"
#include "run/channel.hpp"

namespace cudaprobe {
namespace {

// They last as long as the worker, so that an address stays free between one captured kernel and the next.
std::vector<AddressRange> reserved_ranges;

void reserve_addresses(const AddressRange& range) {
  const auto has_it = [&](const AddressRange& wider) { return wider.contains(range); };
  if (std::ranges::any_of(reserved_ranges, has_it)) return;
  const AddressRange wanted = ranges_to_reserve({range}).front();
  CUdeviceptr start = 0;
  CHECKED_DRIVER_CALL(cuMemAddressReserve, &start, wanted.end - wanted.start, 0, wanted.start, 0);
  if (std::cmp_equal(start, wanted.start)) return reserved_ranges.push_back(wanted);
  CHECKED_DRIVER_CALL(cuMemAddressFree, start, wanted.end - wanted.start);
  throw Refusal(Status::failed, fmt::format("the program's addresses from {:#x} on are not free", wanted.start));
}

}  // namespace

void hold_captured_addresses() {
  constexpr const char* second_try_variable = "CUDAPROBE_SECOND_TRY";
  try {
    for (const AddressRange& range : ranges_to_hold()) {
      CHECKED_DRIVER_CALL(cuInit, 0);
      reserve_addresses(range);
    }
  } catch (const CaseFailure&) {
    // By chance a library was loaded there. Started again, it will be elsewhere. Any other cause shows later.
    if (std::getenv(second_try_variable) != nullptr) return;
    ::setenv(second_try_variable, "1", 1);
    ::execl("/proc/self/exe", "/proc/self/exe", std::string(worker_argument).c_str(), nullptr);
  }
}

std::shared_ptr<void> place_memory(const Gpu& gpu, const AddressRange& range) {
  reserve_addresses(range);
  const CUdeviceptr start = range.start;
  const size_t bytes = range.end - range.start;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = static_cast<int>(gpu.device().index);
  CUmemGenericAllocationHandle memory = 0;
  CHECKED_DRIVER_CALL(cuMemCreate, &memory, bytes, &properties, 0);
  const CUresult mapped = CUDAPROBE_REQUIRE(driver_library(), cuMemMap)(start, bytes, 0, memory, 0);
  // The mapping keeps it alive.
  CHECKED_DRIVER_CALL(cuMemRelease, memory);
  check_driver_call(mapped, "cuMemMap");
  // These fail only after a fault, which has been reported. Unlike a free, unmapping does not wait for the GPU.
  std::shared_ptr<void> mapping(same_bits<void*>(start), [start, bytes](void* /*address*/) {
    static_cast<void>(cudaDeviceSynchronize());
    static_cast<void>(CUDAPROBE_FIND(driver_library(), cuMemUnmap)(start, bytes));
  });
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECKED_DRIVER_CALL(cuMemSetAccess, start, bytes, &access, 1);
  return mapping;
}

}  // namespace cudaprobe
