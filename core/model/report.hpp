// Everything one run found. Every output format is a pure function of this.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/fields.hpp"
#include "model/checkup.hpp"
#include "model/comparison.hpp"
#include "model/device.hpp"
#include "model/finding_codes.hpp"
#include "model/fleet.hpp"
#include "model/profile.hpp"
#include "model/result.hpp"
#include "model/swept_file.hpp"
#include "model/topology.hpp"

namespace cudaprobe {

inline constexpr int64_t current_schema_version = 1;

std::string tool_version();

struct Environment {
  using Text = std::optional<std::string>;

  Text tool_version;
  Text command;
  Text time;  // UTC, ISO 8601
  Text hostname;
  Text label;                   // the user's, such as a commit
  std::optional<int64_t> rank;  // under a cluster launcher
  Text os;
  Text cpu;
  std::optional<int64_t> cpu_count;
  Text driver_version;
  Text driver_cuda_version;  // the newest CUDA that the driver supports
  Text runtime_version;
  Text module_loading;
  std::map<std::string, std::string> variables;  // those that change what CUDA sees or how fast it runs
  CUDAPROBE_FIELDS(tool_version, command, time, hostname, rank, os, cpu, cpu_count, driver_version, driver_cuda_version,
                   runtime_version, module_loading, variables, label)
};

enum class Severity { info, warning, error };
constexpr std::array<std::string_view, 3> enum_names(Severity /*tag*/) { return {"info", "warning", "error"}; }

// A conclusion drawn from the results: advice, or a reason to doubt a figure.
struct Finding {
  std::string code;
  Severity severity = Severity::info;
  std::string message;
  std::optional<std::string> advice;
  std::optional<int64_t> device;
  std::optional<std::string> subject;  // the id, or the start of the ids, that it is about
  // The source line that it is about.
  std::optional<std::string> file;
  std::optional<int64_t> line;
  std::optional<std::string> line_text;  // shown between the message and the advice
  CUDAPROBE_FIELDS(code, severity, message, advice, device, subject, file, line, line_text)
};

struct KernelDescription {
  std::string name;
  std::string description;
  CUDAPROBE_FIELDS(name, description)
};

// What `sweep --list` prints.
struct KernelCatalogue {
  std::vector<KernelDescription> kernels;
  CUDAPROBE_FIELDS(kernels)
};

struct Report {
  int64_t schema_version = current_schema_version;
  Environment environment;
  std::vector<DeviceInfo> devices;
  std::optional<Topology> topology;
  std::optional<ProgramRun> program;
  std::optional<Profile> profile;
  std::vector<SweptFile> swept_files;
  std::vector<Result> results;
  std::vector<Finding> findings;
  Inline<Checkup> checkup;
  Inline<KernelCatalogue> catalogue;
  std::optional<ErrorInfo> error;
  std::optional<Comparison> comparison;
  std::optional<Fleet> fleet;
  std::string file;  // where it was read from, to tell overlaid runs apart; never saved
  CUDAPROBE_FIELDS(schema_version, environment, devices, topology, program, profile, swept_files, results, findings,
                   checkup, catalogue, comparison, fleet, error)
};

const DeviceInfo* find_device(const Report& report, std::optional<int64_t> index);

// The report with the other GPUs' entries left out. The GPUs that are its peers stay listed.
Report only_device(Report report, int64_t index);

// As in the file of another GPU, saved with {gpu} in its name.
bool is_only_a_peer(const Report& report, const DeviceInfo& device);

// `cause` as a finding.
Finding finding_from(const ErrorInfo& cause);

int64_t count_findings(const Report& report, Severity severity);

// The swept file whose results have this name, or null.
const SweptFile* find_swept_file(const Report& report, const std::string& name);

bool lost_a_worker(const Report& report);

}  // namespace cudaprobe
