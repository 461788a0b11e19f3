#include "judge/fleet_digest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "model/format.hpp"

namespace cudaprobe {
namespace {

// Warnings that are about the hardware, and not about its settings or its company.
bool is_hardware_fault(const Finding& finding) {
  static const std::set<std::string> codes{
      "thermal_slowdown", "hardware_slowdown", "pcie_link_narrow", "pcie_link_slow", "pcie_replays",
      "ecc_corrected",    "low_clock",         "slow_matmul",      "slow_memory",    "stress_decline",
      "stress_slowdown",  "gpus_missing",      "nvlink_down",      "nvlink_slow",    "nvlink_errors",
      "nvlink_unused",    "fabric_degraded",   "fabric_not_ready", "slow_link"};
  return finding.severity == Severity::error || (finding.severity == Severity::warning && codes.contains(finding.code));
}

std::string and_other_cases(size_t count) { return count > 1 ? " and " + format_count(count - 1, "other case") : ""; }

// What the run's own --baseline, --min or --max held against this GPU. Its exit status was lost to --exit-zero.
std::optional<std::string> gate_failure(const Report& report, const DeviceInfo* device) {
  if (!report.comparison || device == nullptr) return std::nullopt;
  std::vector<const ComparedResult*> rows;
  for (const ComparedResult& row : report.comparison->rows) {
    // The results of a GPU that has gone are told once.
    if (!row.passed && row.device.value_or(report.devices.front().index) == device->index) rows.push_back(&row);
  }
  if (rows.empty()) return std::nullopt;
  return fmt::format("{}{}: {}", rows.front()->id, and_other_cases(rows.size()),
                     rows.front()->reason.value_or("no reason given"));
}

std::shared_ptr<const OutlierPeer> describe_peer(const Report& report, const Result& result) {
  if (!result.peer) return nullptr;
  const DeviceInfo* const peer = find_device(report, result.peer);
  return std::make_shared<OutlierPeer>(OutlierPeer{result.peer, peer == nullptr ? std::nullopt : peer->uuid});
}

// As in the file of another GPU, saved with {gpu} in its name.
bool is_only_a_peer(const Report& report, const DeviceInfo& device) {
  const auto is_named_as = [&](std::optional<int64_t> Result::*role) {
    return std::any_of(report.results.begin(), report.results.end(),
                       [&](const Result& result) { return result.*role == device.index; });
  };
  return is_named_as(&Result::peer) && !is_named_as(&Result::device);
}

GpuDigest digest_gpu(const Report& report, const DeviceInfo* device, const std::string& file,
                     const Criteria& criteria) {
  const Environment& environment = report.environment;
  GpuDigest digest{{.host = environment.hostname, .rank = environment.rank, .file = file},
                   environment.time.value_or("")};
  if (device != nullptr) {
    digest.origin.device = device->index;
    digest.origin.uuid = device->uuid;
    digest.origin.model = device->name;
  }
  const auto fail = [&](std::string code, std::string message) {
    digest.failures.push_back({digest.origin, std::move(code), std::move(message)});
  };
  // An error that was met on some of the GPUs has a finding for each of those.
  const auto names_its_gpu = [&](const Finding& finding) {
    return finding.device && finding.code == report.error->code;
  };
  const bool fails_all = report.error && (device == nullptr ||
                                          std::none_of(report.findings.begin(), report.findings.end(), names_its_gpu));
  if (fails_all) fail(report.error->code, report.error->message);

  std::vector<const Result*> failed;
  for (const Result& result : report.results) {
    if (device == nullptr || result.device != device->index) continue;
    digest.readings.push_back({result.id, result.unit, is_measured(result) ? result.value : std::nullopt, result.better,
                               criteria.of(result.probe).tolerance(report, result).other_gpu,
                               describe_peer(report, result)});
    if (is_failure(result.status)) failed.push_back(&result);
  }
  const bool measured =
      std::any_of(digest.readings.begin(), digest.readings.end(), [](const Reading& one) { return one.value; });
  // The user's own kernel may fail at a block size on every GPU. If only here, that shows as a result that this one
  // lacks.
  if (!report.swept_files.empty() && measured) failed.clear();
  if (!digest.readings.empty() && !measured && failed.empty() && !report.error)
    fail("nothing_measured", "no case was timed");
  if (!failed.empty()) {
    fail(std::string(name_of(failed.front()->status)),
         fmt::format("{}{}: {}", failed.front()->id, and_other_cases(failed.size()),
                     failed.front()->reason.value_or("no reason given")));
  }
  if (const auto missed = gate_failure(report, device); missed && failed.empty()) fail("gate_failed", *missed);
  for (const Finding& finding : report.findings) {
    const bool ours = !finding.device || finding.device == digest.origin.device;
    const bool repeats_error = fails_all && report.error->code == finding.code;
    if (ours && is_hardware_fault(finding) && !repeats_error) fail(finding.code, finding.message);
  }
  if (device == nullptr && digest.failures.empty()) fail("no_gpu", "the report lists no GPU");
  return digest;
}

}  // namespace

std::vector<GpuDigest> digest_report(const Report& report, const std::string& file, const Criteria& criteria) {
  if (report.fleet || (report.comparison && report.results.empty())) return {};
  if (report.devices.empty()) return {digest_gpu(report, nullptr, file, criteria)};
  std::vector<GpuDigest> digests;
  digests.reserve(report.devices.size());
  for (const DeviceInfo& device : report.devices) {
    if (!is_only_a_peer(report, device)) digests.push_back(digest_gpu(report, &device, file, criteria));
  }
  return digests;
}

}  // namespace cudaprobe
