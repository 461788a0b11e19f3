#include "doctor/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "doctor/health_rules.hpp"
#include "doctor/python.hpp"
#include "doctor/stress.hpp"
#include "hardware/sensors.hpp"
#include "probes/matmul/params.hpp"
#include "probes/memcpy/transfer_curve.hpp"
#include "render/parts/cells.hpp"
#include "render/sections.hpp"
#include "render/verdict.hpp"

namespace cudaprobe {
namespace {

using Fact = std::optional<std::string>;
using Facts = std::vector<std::pair<std::string, Fact>>;

// What could not be read says so, and never passes for healthy.
Table fact_table(const Facts& facts) {
  Table table{{{"", Align::left}, {"", Align::left}}, {}};
  for (const auto& [label, fact] : facts) {
    table.rows.push_back({{label, Tone::quiet}, fact ? Cell{*fact} : Cell{"unavailable", Tone::quiet}});
  }
  return table;
}

template <class Value>
Fact fact_from(const char* pattern, const std::optional<Value>& value) {
  return value ? Fact(fmt::format(fmt::runtime(pattern), *value)) : std::nullopt;
}

Fact either(std::optional<bool> flag, const char* yes, const char* no) {
  return flag ? Fact(*flag ? yes : no) : std::nullopt;
}

// The first fact, with those of the others that are known.
Fact with_details(Fact first, std::initializer_list<Fact> details) {
  for (const Fact& detail : details) {
    if (first && detail) *first += ", " + *detail;
  }
  return first;
}

std::string show_module(const Software& software) {
  const std::string modules = join(software.kernel_modules.value_or(std::vector<std::string>{}), ", ");
  if (software.kernel_module_version)
    return *software.kernel_module_version + (modules.empty() ? "" : " (" + modules + ")");
  return modules.empty() ? "none found" : modules;
}

std::string show_nodes(const Software& software) {
  std::vector<std::string> nodes;
  nodes.reserve(software.device_nodes.size());
  for (const DeviceNode& node : software.device_nodes)
    nodes.push_back(node.path + (node.accessible ? "" : node.blocked_by_cgroup ? " (blocked)" : " (denied)"));
  return nodes.empty() ? "none" : join(nodes, ", ");
}

std::string show_library(const std::optional<DriverLibrary>& library) {
  if (!library) return "did not load";
  const char* const kind = library->kind == LibraryKind::stub            ? " (the toolkit's stub)"
                           : library->kind == LibraryKind::compatibility ? " (a compatibility copy)"
                                                                         : "";
  return library->path + (library->real_path == library->path ? "" : " -> " + library->real_path) + kind;
}

Section software_section(const Software& software, const Environment& environment) {
  std::vector<std::string> setting{environment.os.value_or("an unknown system")};
  if (software.wsl) setting.emplace_back("WSL");
  if (software.container) setting.push_back(fmt::format("in a container ({})", *software.container));
  const auto nvcc = software.nvcc_path ? fmt::format("{} at {}", software.nvcc_version.value_or("an unknown version"),
                                                     *software.nvcc_path)
                                       : "none found";
  Facts facts{{"System", join(setting, ", ")},
              {"PCI bus", software.pci_gpus.size() > 1 ? "has " + format_count(software.pci_gpus.size(), "NVIDIA GPU")
                          : software.nvidia_on_pci_bus ? "has an NVIDIA GPU"
                                                       : "shows no NVIDIA GPU"},
              {"Kernel module", show_module(software)},
              {"Device nodes", show_nodes(software)},
              {"libcuda", show_library(software.libcuda)},
              {"Driver", with_details(fact_from("supports CUDA {}", environment.driver_cuda_version),
                                      {fact_from("version {}", environment.driver_version)})},
              {"Runtime", fact_from("CUDA {}, built into cudaprobe", environment.runtime_version)},
              {"nvcc", nvcc},
              {"CUDA sees", software.cuda_gpu_count ? format_count(*software.cuda_gpu_count, "GPU") : "nothing"},
              {"NVML sees", software.nvml_gpu_count ? format_count(*software.nvml_gpu_count, "GPU")
                                                    : fact_from("unavailable: {}", software.nvml_problem)}};
  std::string label = "Variables";
  for (const auto* variables : {&environment.variables, &software.variables}) {
    for (const auto& [name, value] : *variables)
      facts.emplace_back(std::exchange(label, ""), fmt::format("{}={}", name, value));
  }
  if (!label.empty()) facts.emplace_back(label, "none that affect CUDA");
  return {"Software", {}, {fact_table(facts)}, {}};
}

Cell outcome_of_run(const FrameworkRun& run) {
  const std::string gpu = run.device ? fmt::format("GPU {}", *run.device) : "a GPU";
  if (run.status == Status::ok) return {"computed on " + gpu, Tone::good};
  return {run.stage == PythonStage::import ? "did not import" : "did not compute on " + gpu, Tone::bad};
}

Section python_section(const PythonEnvironment& python) {
  Section section{"Python", {}, {fact_table({{"Interpreter", python.interpreter}})}, {}};
  std::vector<Row>& rows = section.tables.front().rows;
  for (const Framework& framework : python.frameworks) {
    const Fact build = framework.has_cuda == false ? "without CUDA" : fact_from("for CUDA {}", framework.cuda_version);
    rows.push_back({{framework_title(framework), Tone::quiet},
                    {*with_details(framework.version.value_or("an unknown version"), {build})}});
    for (const FrameworkRun& run : framework.runs) rows.push_back({{}, outcome_of_run(run)});
  }
  if (python.frameworks.empty()) rows.push_back({{"Frameworks", Tone::quiet}, {"found none of PyTorch, JAX and CuPy"}});
  if (!python.asked) {
    section.notes = {{"Only its files were read. To run a Python's frameworks on the GPU:", Tone::quiet},
                     {.text = "cudaprobe doctor --python " + shell_word(python.interpreter), .code = true}};
  }
  return section;
}

Section computes_section(const GpuCheckup& gpu) {
  const std::map<std::string, std::pair<const char*, const char*>> words{
      {"context", {"Context", "created"}},
      {"kernel", {"Kernel", "a matmul matched its reference"}},
      {"memory", {"Memory", "held every pattern"}}};
  Table table = fact_table({});
  for (const ComputeCheck& check : gpu.checks) {
    const auto known = words.find(check.name);
    const std::string tested = check.bytes ? format_bytes(static_cast<double>(*check.bytes)) + " " : "";
    const Cell outcome = check.status == Status::ok
                             ? Cell{tested + (known == words.end() ? "ok" : known->second.second), Tone::good}
                             : Cell{fmt::format("{}: {}", name_of(check.status), check.reason.value_or("")),
                                    is_failure(check.status) ? Tone::bad : Tone::quiet};
    table.rows.push_back({{known == words.end() ? check.name : known->second.first, Tone::quiet}, outcome});
  }
  return {"It computes", {}, {table}, {}};
}

Fact show_xids(const Report& report, const GpuCheckup& gpu) {
  const auto& log = report.checkup->software.kernel_log;
  if (!log || log->problem) return std::nullopt;
  std::vector<std::string> xids;
  for (const XidError& xid : xids_of(report, gpu))
    xids.push_back(fmt::format("{} ({} ago)", xid.number, format_duration(xid.age_seconds)));
  return xids.empty() ? "none in the kernel log" : join(xids, ", ");
}

Section health_section(const Report& report, const GpuCheckup& gpu) {
  const DeviceInfo* const device = find_device(report, gpu.device);
  const Health health = gpu.health.value_or(Health{});
  const auto users = !health.processes           ? Fact()
                     : health.processes->empty() ? "none listed"
                                                 : describe_processes(*health.processes);
  const bool slice = device != nullptr && device->mig == true;
  const Facts facts{
      {"Serial", health.serial},
      {"VBIOS", health.vbios},
      {"Recovery action", health.recovery_action ? Fact(name_of(*health.recovery_action)) : std::nullopt},
      {"Xid errors", show_xids(report, gpu)},
      {"ECC", either(health.ecc, "on", "off")},
      {"ECC errors",
       with_details(!health.uncorrected_errors && health.lifetime_uncorrected_errors
                        ? "unavailable"
                        : fact_from("{} uncorrected", health.uncorrected_errors),
                    {fact_from("{} corrected", health.corrected_errors),
                     fact_from("{} uncorrected in the card's life", health.lifetime_uncorrected_errors)})},
      {"Remapped rows", with_details(fact_from("{}", health.remapped_rows),
                                     {either(health.remap_pending, "one is pending", "none pending"),
                                      either(health.remap_failed, "one failed", "none failed")})},
      {"Retired pages", with_details(either(health.page_retirement_pending, "one is pending", "none pending"),
                                     {fact_from("{} so far", health.retired_pages)})},
      {"SRAM errors", either(health.sram_threshold_exceeded, "past the threshold", "within the threshold")},
      {"Repairs", either(health.repair_pending, "one is pending", "none pending")},
      {"InfoROM", either(health.inforom_corrupt, "corrupt", "valid")},
      {"Slowdowns", !health.slowdowns           ? Fact()
                    : health.slowdowns->empty() ? "none"
                                                : join(*health.slowdowns, ", ")},
      {"Idle link", format_link(health.pcie_idle_generation, health.pcie_idle_width)},
      {"PCIe replays", with_details(fact_from("{}", health.pcie_replays),
                                    {fact_from("{} during this check", health.pcie_replays_under_load)})},
      {"Other processes", users},
      {"MIG", either(health.mig_mode, slice ? "on; this is one slice" : "on", "off")},
      {"Compute mode", device == nullptr ? Fact() : device->compute_mode},
      {"Persistence", either(health.persistence_mode, "on", "off")},
      {"Power limit", with_details(fact_from("{:.0f} W", health.power_limit_watts),
                                   {fact_from("default {:.0f} W", health.default_power_limit_watts)})},
      {"Temperature", with_details(fact_from("{} C", health.temperature_celsius),
                                   {fact_from("slows down at {} C", health.slowdown_celsius)})}};
  return {"Health", {}, {fact_table(facts)}, {}};
}

std::string load_label(const Result& result) {
  if (result.probe == stress_probe) return "Stress, " + result.name;
  if (is_matmul(result)) return "Matmul, " + matmul_params(result).dtype.value_or("");
  return direction_title(result.name);
}

Cell throttle_cell(const Telemetry& seen) {
  if (!seen.throttle_reasons) return {"unavailable", Tone::quiet};
  std::vector<std::string> reasons;
  bool slowed = false;
  for (const auto& [reason, share] : *seen.throttle_reasons) {
    if (reason != "idle") reasons.push_back(reason);
    slowed = slowed || is_slowdown(reason);
  }
  return {reasons.empty() ? "none" : join(reasons, ", "), slowed ? Tone::warning : Tone::plain};
}

Section load_section(const Report& report, const DeviceInfo& device) {
  Table table{{{"", Align::left},
               {"Value"},
               {"", Align::left},
               {"Of peak"},
               {"MHz"},
               {"Link", Align::left},
               {"Throttle", Align::left}},
              {}};
  std::vector<const Result*> results;
  Fact placement;
  for (const Result& result : report.results) {
    if (result.device != device.index) continue;
    const Telemetry seen = result.telemetry.value_or(Telemetry{});
    const bool crosses_link = result.method.host_buffers.has_value();
    const Fact link = format_link(seen.pcie_generation, seen.pcie_width);
    table.rows.push_back({{load_label(result)},
                          value_cell(result),
                          {result.unit},
                          percent_cell(result.share_of_peak, 0),
                          count_cell(seen.sm_clock_mhz),
                          !crosses_link ? Cell{}
                          : link        ? Cell{replace_all(*link, "PCIe ", "")}
                                        : unknown_cell(),
                          throttle_cell(seen)});
    results.push_back(&result);
    if (crosses_link) placement = result.method.host_buffers;
  }
  if (results.empty()) return {};
  Section section{"Under load", {}, {table}, explain_statuses(results, load_label)};
  if (placement) section.lead.push_back({fmt::format("Host buffers are pinned, and {}.", *placement), Tone::quiet});
  return section;
}

Section stress_section(const Report& report, const GpuCheckup& gpu) {
  const StressRun& run = *gpu.stress;
  Facts facts{{"Products", fmt::format("{} verified in {}, {} wrong", run.products, format_duration(run.seconds),
                                       run.wrong_products)}};
  const auto add_time = [&facts](const char* label, std::optional<double> seconds) {
    if (seconds) facts.emplace_back(label, format_duration(*seconds) + " into the run");
  };
  add_time("Went wrong", run.wrong_at_seconds);
  add_time("Began to slow", run.slowed_at_seconds);
  add_time("First held back", run.held_back_at_seconds);
  if (run.memory_bytes)
    facts.emplace_back("Memory", format_bytes(static_cast<double>(*run.memory_bytes)) + " written and read back");
  for (const ResultGroup& group : group_results(report.results)) {
    const Result* const initial = group.measured("initial");
    const Result* const sustained = group.measured("sustained");
    if (group.device != gpu.device || initial == nullptr || sustained == nullptr) continue;
    facts.emplace_back("Matmul",
                       with_details(matmul_params(*initial).dtype,
                                    {fact_from("side {}", matmul_params(*initial).m), initial->method.variant}));
    facts.emplace_back("Sustained", format_percent(*sustained->value / *initial->value) + " of the initial rate");
  }
  facts.emplace_back("Temperature", fact_from("up to {} C", run.highest_celsius));
  const auto limit = gpu.health ? gpu.health->power_limit_watts : std::nullopt;
  const Fact share = run.sustained_watts && limit
                         ? Fact(fmt::format("typically {:.0f} W, {} of the limit", *run.sustained_watts,
                                            format_percent(*run.sustained_watts / *limit)))
                         : std::nullopt;
  facts.emplace_back("Power", with_details(fact_from("up to {:.0f} W", run.highest_watts), {share}));
  std::vector<std::string> reasons;
  for (const auto& [reason, seconds] : run.throttle_seconds.value_or(std::map<std::string, double>{})) {
    reasons.push_back(fmt::format("{} for {}", reason, format_seconds(seconds)));
  }
  facts.emplace_back("Throttle", !run.throttle_seconds ? Fact() : reasons.empty() ? "none" : join(reasons, ", "));
  return {"Stress", {}, {fact_table(facts)}, {}};
}

void add_gpu_sections(const Report& report, const GpuCheckup& gpu, const Views& views, bool all, Document& document) {
  const DeviceInfo* const device = find_device(report, gpu.device);
  if (device == nullptr) {
    if (!gpu.health) return;
    document.push_back(health_section(report, gpu));
    document.back().title = fmt::format("Health of card {} in nvidia-smi: {}", gpu.health->nvml_index,
                                        gpu.health->name.value_or("unknown"));
    return;
  }
  document.push_back(all ? device_section(*device, report.environment, false)
                         : Section{fmt::format("GPU {}: {}", device->index, device->name.value_or("unknown")),
                                   {{with_details(device->uuid, {device->pci_address}).value_or(""), Tone::quiet}}});
  document.push_back(computes_section(gpu));
  document.push_back(health_section(report, gpu));
  document.push_back(load_section(report, *device));
  if (!report.checkup->quick) document.push_back(expectation_section(report, *device, views, all));
  if (gpu.stress) document.push_back(stress_section(report, gpu));
  for (const ResultGroup& group : group_results(report.results)) {
    if (all && group.device == gpu.device) document.push_back(detail_section(group));
  }
}

}  // namespace

Document doctor_sections(const Report& report, const Views& views, bool all) {
  if (report.checkup->quick && !all) {
    return {{.title = one_line_verdict(report),
             .prominence = Prominence::verdict,
             .tone = verdict_note(report).tone,
             .title_unwrapped = true}};
  }
  const Environment& environment = report.environment;
  const Fact run = with_details(fmt::format("cudaprobe {} doctor", environment.tool_version.value_or("")),
                                {environment.hostname, environment.time});
  Document document{{.lead = {{*run, Tone::quiet}}}, software_section(report.checkup->software, environment)};
  for (const GpuCheckup& gpu : report.checkup->checkups) add_gpu_sections(report, gpu, views, all, document);
  if (const auto& python = report.checkup->software.python) document.push_back(python_section(*python));
  std::string marks;
  for (const Section& section : document) marks += marks_in(section.tables);
  if (const auto legend = explain_marks({}, marks)) document.push_back({.notes = {*legend}});
  for (Finding finding : report.findings) {
    if (finding.device && report.devices.size() > 1) {
      finding.message = fmt::format("GPU {}: {}", *finding.device, finding.message);
    }
    document.push_back({fmt::format("Finding: {}", finding.code), {}, {}, finding_notes(finding)});
  }
  document.push_back(closing_verdict(verdict_note(report)));
  return document;
}

}  // namespace cudaprobe
