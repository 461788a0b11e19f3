// What `doctor` saw, apart from its results and findings. Anything it could not learn is empty, never zero.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "model/result.hpp"

namespace cudaprobe {

enum class LibraryKind { driver, stub, compatibility };
constexpr std::array<std::string_view, 3> enum_names(LibraryKind /*tag*/) {
  return {"driver", "stub", "compatibility"};
}

// The libcuda that the loader picks.
struct DriverLibrary {
  std::string path;
  std::string real_path;  // with links followed
  LibraryKind kind = LibraryKind::driver;
  std::optional<std::string> version;  // from the real file's name
  std::optional<std::string> cuda_version;
  CUDAPROBE_FIELDS(path, real_path, kind, version, cuda_version)
};

struct DeviceNode {
  std::string path;
  bool accessible = false;  // for reading and writing, by this user
  CUDAPROBE_FIELDS(path, accessible)
};

struct Software {
  using Text = std::optional<std::string>;

  bool nvidia_on_pci_bus = false;
  Text kernel_module_version;
  std::optional<std::vector<std::string>> kernel_modules;  // NVIDIA's, and nouveau
  std::vector<DeviceNode> device_nodes;
  std::optional<DriverLibrary> libcuda;
  Text nvcc_path;
  Text nvcc_version;
  Text container;  // which kind, if any
  bool wsl = false;
  std::map<std::string, std::string> variables;  // those that pick libraries, beyond the ones every report has
  std::optional<int64_t> cuda_gpu_count;
  std::optional<int64_t> nvml_gpu_count;
  std::optional<int64_t> nvml_error;
  Text nvml_problem;  // why there are no health readings

  CUDAPROBE_FIELDS(nvidia_on_pci_bus, kernel_module_version, kernel_modules, device_nodes, libcuda, nvcc_path,
                   nvcc_version, container, wsl, variables, cuda_gpu_count, nvml_gpu_count, nvml_error, nvml_problem)
};

struct GpuProcess {
  int64_t pid = 0;  // in a container, it may be the host's number
  std::optional<std::string> name;
  std::optional<int64_t> memory_bytes;
  CUDAPROBE_FIELDS(pid, name, memory_bytes)
};
using GpuProcesses = std::optional<std::vector<GpuProcess>>;

struct MigInstance {
  std::string uuid;
  GpuProcesses processes;
  CUDAPROBE_FIELDS(uuid, processes)
};

// One card, as NVML sees it.
struct Health {
  using Count = std::optional<int64_t>;
  using Flag = std::optional<bool>;

  int64_t nvml_index = 0;
  std::optional<std::string> uuid;
  std::optional<std::string> name;
  bool lost = false;  // it no longer answers on the bus

  Flag ecc;
  Count uncorrected_errors;  // since the driver loaded
  Count corrected_errors;
  Count lifetime_uncorrected_errors;
  Count remapped_rows;
  Flag remap_pending;
  Flag remap_failed;
  Flag page_retirement_pending;

  Count pcie_replays;
  Count pcie_replays_under_load;
  Count pcie_idle_generation;
  Count pcie_idle_width;
  Count pcie_card_generation;  // what the card could do in the best slot

  GpuProcesses processes;
  std::optional<double> utilization;  // 0 to 1, before any load of ours
  Flag mig_mode;
  std::vector<MigInstance> mig_instances;
  Flag persistence_mode;

  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
  Count temperature_celsius;
  Count slowdown_celsius;

  CUDAPROBE_FIELDS(nvml_index, uuid, name, lost, ecc, uncorrected_errors, corrected_errors, lifetime_uncorrected_errors,
                   remapped_rows, remap_pending, remap_failed, page_retirement_pending, pcie_replays,
                   pcie_replays_under_load, pcie_idle_generation, pcie_idle_width, pcie_card_generation, processes,
                   utilization, mig_mode, mig_instances, persistence_mode, power_limit_watts, default_power_limit_watts,
                   temperature_celsius, slowdown_celsius)
};

// A check that is right or wrong, and not timed.
struct ComputeCheck {
  std::string name;  // "context", "kernel" or "memory"
  Status status = Status::ok;
  std::optional<std::string> reason;
  std::optional<int64_t> bytes;  // of memory tested
  CUDAPROBE_FIELDS(name, status, reason, bytes)
};

// The whole of --stress. Its initial and sustained rates are results.
struct StressRun {
  double seconds = 0;
  int64_t products = 0;
  int64_t wrong_products = 0;
  std::optional<int64_t> highest_celsius;
  std::optional<double> highest_watts;
  std::optional<std::map<std::string, double>> throttle_seconds;
  CUDAPROBE_FIELDS(seconds, products, wrong_products, highest_celsius, highest_watts, throttle_seconds)
};

struct GpuCheckup {
  std::optional<int64_t> device;  // empty for a card that only NVML could list
  std::vector<ComputeCheck> checks;
  std::optional<Health> health;
  std::optional<StressRun> stress;
  CUDAPROBE_FIELDS(device, checks, health, stress)
};

struct Checkup {
  Software software;
  std::vector<GpuCheckup> checkups;
  CUDAPROBE_FIELDS(software, checkups)
};

}  // namespace cudaprobe
