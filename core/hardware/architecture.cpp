#include "hardware/architecture.hpp"

#include <algorithm>
#include <array>

namespace cudaprobe {
namespace {

constexpr std::array<Architecture, 14> architectures{{
    {60, "Pascal", 64, 0, 0, 0, 2048, 32, 64, 48},
    {61, "Pascal", 128, 0, 0, 0, 2048, 32, 96, 48},
    {70, "Volta", 64, 1024, 0, 0, 2048, 32, 96, 96},
    {75, "Turing", 64, 1024, 0, 0, 1024, 16, 64, 64},
    {80, "Ampere", 64, 2048, 1024, 0, 2048, 32, 164, 163},
    {86, "Ampere", 128, 1024, 0, 0, 1536, 16, 100, 99},
    {87, "Ampere", 128, 0, 0, 0, 1536, 16, 164, 163},
    {89, "Ada", 128, 1024, 512, 2048, 1536, 24, 100, 99},
    {90, "Hopper", 128, 4096, 2048, 8192, 2048, 32, 228, 227},
    {100, "Blackwell", 128, 8192, 4096, 16384, 2048, 32, 228, 227},
    {103, "Blackwell", 128, 8192, 4096, 16384, 2048, 32, 228, 227},
    {110, "Blackwell", 128, 0, 0, 0, 1536, 24, 228, 227},
    {120, "Blackwell", 128, 1024, 0, 0, 1536, 24, 100, 99},
    {121, "Blackwell", 128, 0, 0, 0, 1536, 24, 100, 99},
}};

// A vGPU is named after its profile, as in "L40-48Q", and that name need not tell which card it is on.
bool is_vgpu_name(const std::string& product) {
  const size_t size = product.rfind('-') + 1;
  const size_t series = product.find_first_not_of("0123456789", size);
  return size > 0 && series > size && series + 1 == product.size() &&
         std::string_view("ABCQ").find(product.back()) != std::string_view::npos;
}

// The share of its architecture's tensor rate that a product has; nothing where that is not established.
std::optional<double> tensor_share(const std::string& product, int version) {
  const auto named = [&](std::string_view word) { return product.find(word) != std::string::npos; };
  const bool consumer = named("GeForce");
  if (is_vgpu_name(product)) return std::nullopt;
  if (consumer && (version == 86 || version == 89 || version == 120)) return 0.5;
  if (consumer || named("GTX") || named("A10G") || product.ends_with("L40")) return std::nullopt;
  // Turing workstation cards without "RTX" in their name have no tensor cores.
  if (version == 75 && !named("RTX") && !product.ends_with("T4") && !product.ends_with("T4G")) return std::nullopt;
  // These parts are cut down by an amount that the driver does not report.
  if (product.ends_with("H20") || named("H20-") || named("H20 ") || product.ends_with("L20")) return std::nullopt;
  return 1.0;
}

// Hopper and data-centre Blackwell are rated below their boost clocks. Each clock here gives the datasheet's figure.
std::optional<int64_t> rated_tensor_clock_khz(const DeviceInfo& device, int version) {
  const auto named = [&](std::string_view word) { return device.name.value_or("").find(word) != std::string::npos; };
  if (version == 90)
    return std::min<int64_t>(*device.sm_clock_khz, named("PCIe") ? 1'620'000 : named("NVL") ? 1'545'000 : 1'830'000);
  if (version / 10 != 10) return device.sm_clock_khz;
  if (named("GB200")) return 2'007'700;
  if (named(" B200") || named(" B300")) return 1'855'800;
  return std::nullopt;
}

void derive_tensor_peaks(DeviceInfo& device, const Architecture& architecture) {
  const auto share = tensor_share(device.name.value_or(""), architecture.sm_version);
  const auto rated_khz = rated_tensor_clock_khz(device, architecture.sm_version);
  if (!share || !rated_khz || architecture.fp16_flops == 0) return;
  const int64_t clock_khz = *rated_khz;
  const auto tflops = [&](int flops_per_clock) -> std::optional<double> {
    if (flops_per_clock == 0) return std::nullopt;
    return *share * flops_per_clock * static_cast<double>(*device.sm_count) * static_cast<double>(clock_khz) / 1e9;
  };
  device.peaks.tensor_clock_khz = clock_khz;
  device.peaks.tensor_fp16_tflops = tflops(architecture.fp16_flops);
  if (architecture.sm_version >= 80) device.peaks.tensor_bf16_tflops = tflops(architecture.fp16_flops);
  device.peaks.tensor_tf32_tflops = tflops(architecture.tf32_flops);
  device.peaks.tensor_fp8_tflops = tflops(architecture.fp8_flops);
}

}  // namespace

std::optional<Architecture> find_architecture(int version) {
  for (const Architecture& architecture : architectures) {
    if (architecture.sm_version == version) return architecture;
  }
  return std::nullopt;
}

std::optional<double> pcie_gb_per_second(int64_t generation, int64_t width) {
  constexpr std::array<double, 6> gigabits_per_lane{2.5 * 8 / 10,     5.0 * 8 / 10,     8.0 * 128 / 130,
                                                    16.0 * 128 / 130, 32.0 * 128 / 130, 64.0 * 242 / 256};
  if (generation < 1 || generation > std::ssize(gigabits_per_lane) || width < 1) return std::nullopt;
  return gigabits_per_lane.at(generation - 1) / 8 * static_cast<double>(width);
}

std::optional<double> fp64_matmul_peak_tflops(const DeviceInfo& device) {
  const std::optional<double> vector_rate = device.peaks.fp64_tflops;
  const int version = sm_version(device).value_or(0);
  if (!vector_rate || (version != 80 && version != 90)) return vector_rate;
  // Twice the vector rate on a whole part, and not established on one whose fp64 is cut down.
  return device.fp32_to_fp64_ratio == 2 ? std::optional(2 * *vector_rate) : std::nullopt;
}

bool halves_fp32_accumulation(const DeviceInfo& device) {
  return tensor_share(device.name.value_or(""), sm_version(device).value_or(0)).value_or(1) < 1;
}

bool has_tensor_cores(const DeviceInfo& device) {
  const int version = sm_version(device).value_or(0);
  return version >= 70 && (version != 75 || device.peaks.tensor_fp16_tflops ||
                           device.name.value_or("").find("RTX") != std::string::npos ||
                           device.name.value_or("").find("T4-") != std::string::npos);
}

void derive_peaks(DeviceInfo& device) {
  device.peaks = {};
  // Integrated and coherently linked GPUs (Jetson, Grace) do not copy over the PCIe link they report.
  const bool integrated = device.integrated.value_or(false);
  if (!integrated && !device.uses_host_page_tables.value_or(false)) {
    device.peaks.pcie_gb_per_second =
        pcie_gb_per_second(device.pcie_max_generation.value_or(0), device.pcie_max_width.value_or(0));
  }

  const auto architecture = find_architecture(sm_version(device).value_or(0));
  if (!architecture) return;
  device.architecture = architecture->name;
  device.fp32_cores_per_sm = architecture->fp32_lanes;

  // The formula is established for whole discrete cards only.
  if (!integrated && !device.mig.value_or(false) && device.memory_clock_khz > 0 && device.memory_bus_bits > 0) {
    device.peaks.memory_gb_per_second =
        2 * static_cast<double>(*device.memory_clock_khz) * static_cast<double>(*device.memory_bus_bits) / 8 / 1e6;
  }

  if (device.sm_count <= 0 || device.sm_clock_khz <= 0) return;
  device.fp32_cores = *device.sm_count * architecture->fp32_lanes;
  device.peaks.fp32_tflops =
      2 * static_cast<double>(*device.fp32_cores) * static_cast<double>(*device.sm_clock_khz) / 1e9;
  if (device.fp32_to_fp64_ratio > 0) {
    device.peaks.fp64_tflops = *device.peaks.fp32_tflops / static_cast<double>(*device.fp32_to_fp64_ratio);
  }
  derive_tensor_peaks(device, *architecture);
}

}  // namespace cudaprobe
