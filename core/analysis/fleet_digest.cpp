#include "analysis/fleet_digest.hpp"

#include <fmt/format.h>

#include "model/format.hpp"

namespace cudaprobe {
namespace {

GpuDigest digest_gpu(const Report& report, const DeviceInfo* device, const std::string& file) {
  const Environment& environment = report.environment;
  GpuDigest digest{{.host = environment.hostname, .rank = environment.rank, .file = file}, environment.time.value_or("")};
  if (device != nullptr) {
    digest.origin.device = device->index;
    digest.origin.uuid = device->uuid;
    digest.origin.model = device->name;
  }
  const auto fail = [&](std::string code, std::string message) {
    digest.failures.push_back({digest.origin, std::move(code), std::move(message)});
  };
  if (report.error) fail(report.error->code, report.error->message);

  std::vector<const Result*> failed;
  for (const Result& result : report.results) {
    if (device == nullptr || result.device != device->index) continue;
    digest.readings.push_back(
        {result.id, result.unit, is_measured(result) ? result.value : std::nullopt, result.better, kind_of(report, result).other_gpu});
    // A block size may fail on every GPU. One that fails only here shows as a result that this GPU lacks.
    if (is_failure(result.status) && result.probe != "sweep") failed.push_back(&result);
  }
  if (!failed.empty()) {
    fail(std::string(name_of(failed.front()->status)),
         fmt::format("{}{}: {}", failed.front()->id,
                     failed.size() > 1 ? " and " + format_count(failed.size() - 1, "other case") : "",
                     failed.front()->reason.value_or("no reason given")));
  }
  for (const Finding& finding : report.findings) {
    const bool ours = !finding.device || finding.device == digest.origin.device;
    const bool repeats_error = report.error && report.error->code == finding.code;
    if (ours && finding.severity == Severity::error && !repeats_error) fail(finding.code, finding.message);
  }
  if (device == nullptr && digest.failures.empty()) fail("no_gpu", "the report lists no GPU");
  return digest;
}

}  // namespace

std::vector<GpuDigest> digest_report(const Report& report, const std::string& file) {
  if (report.fleet || (report.comparison && report.results.empty())) return {};
  if (report.devices.empty()) return {digest_gpu(report, nullptr, file)};
  std::vector<GpuDigest> digests;
  digests.reserve(report.devices.size());
  for (const DeviceInfo& device : report.devices) digests.push_back(digest_gpu(report, &device, file));
  return digests;
}

}  // namespace cudaprobe
