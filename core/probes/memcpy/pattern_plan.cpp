#include "probes/memcpy/params.hpp"
#include "probes/memcpy/plan.hpp"

namespace cudaprobe {
namespace {

Case pattern_case(const std::string& name, const MemcpyParams& params, const char* unit) {
  return {make_result("memcpy", name, to_params(params), unit), {.min_seconds = 0.02, .max_seconds = 0.1}};
}

Case rate_case(const std::string& name, const MemcpyParams& params, int64_t bytes, const DeviceInfo& device) {
  Case one = pattern_case(name, params, units::gigabytes_per_second);
  one.result.work.bytes = static_cast<double>(bytes);
  one.result.peak = device.peaks.pcie_gb_per_second;
  return one;
}

void add_small_copies(Plan& plan, const DeviceInfo& device) {
  constexpr int64_t count = 1024;
  constexpr int64_t bytes = 4096;
  for (const char* way : {"separate", "batched", "packed"}) {
    plan.push_back({rate_case("small-copies", {.bytes = bytes, .count = count, .way = way}, count * bytes, device)});
  }
}

void add_pitched_copies(Plan& plan, const DeviceInfo& device) {
  for (const char* direction : {"h2d", "d2h"}) {
    for (const Shape& extents : {Shape{16000, 2048}, Shape{1000, 32768}, Shape{64, 65536}, Shape{1000, 256, 128}}) {
      plan.push_back({rate_case("pitched", {.direction = direction, .extents = extents}, volume(extents), device)});
    }
  }
}

void add_symbol_copies(Plan& plan) {
  for (const char* direction : {"h2d", "d2h"}) {
    CaseGroup& group = plan.emplace_back();
    for (const char* target : {"pointer", "device", "constant"}) {
      group.push_back(pattern_case("symbol", {.direction = direction, .target = target}, units::microseconds));
    }
  }
}

void add_overlap(Plan& plan) {
  const auto add = [&](const char* step, int64_t streams) {
    plan.push_back(
        {pattern_case("overlap", {.bytes = int64_t{64} << 20, .step = step, .streams = streams}, units::milliseconds)});
  };
  for (const char* step : {"h2d", "kernel", "d2h"}) add(step, 1);
  for (const int64_t streams : {1, 2, 4, 8}) add("all", streams);
}

void add_opengl(Plan& plan) {
  for (const char* way : {"through-host", "mapped"}) {
    plan.push_back({pattern_case("opengl", {.bytes = int64_t{64} << 20, .way = way}, units::milliseconds)});
  }
}

}  // namespace

std::vector<std::string> memcpy_patterns() {
  return {"small-copies", "pitched", "symbol", "overlap", "allocation", "opengl"};
}

Case plan_allocation(const std::string& memory, int64_t bytes, const DeviceInfo& device) {
  Case one = pattern_case("allocation", {.bytes = bytes, .memory = memory}, units::microseconds);
  if (memory == "stream-ordered" && device.memory_pools != true)
    set_failure(one.result, Status::skipped, "this GPU has no memory pools");
  if (memory == "managed" && device.managed_memory != true)
    set_failure(one.result, Status::skipped, "this GPU has no managed memory");
  return one;
}

Plan plan_memcpy_pattern(const std::string& pattern, const DeviceInfo& device) {
  Plan plan;
  if (pattern == "small-copies") add_small_copies(plan, device);
  if (pattern == "pitched") add_pitched_copies(plan, device);
  if (pattern == "symbol") add_symbol_copies(plan);
  if (pattern == "overlap") add_overlap(plan);
  if (pattern == "opengl") add_opengl(plan);
  if (pattern != "allocation") return plan;
  // Below 2 MiB, the driver would serve a request from a block that some other allocation keeps open.
  for (const int64_t bytes : {4 << 20, 64 << 20}) {
    for (const char* memory : {"device", "stream-ordered", "pinned", "managed"})
      plan.push_back({plan_allocation(memory, bytes, device)});
  }
  return plan;
}

}  // namespace cudaprobe
