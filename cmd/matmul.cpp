#include "probes/matmul.hpp"

#include <algorithm>

#include "cmd/flags.hpp"
#include "cmd/probes.hpp"
#include "model/parse.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

Probe matmul_probe(const MatmulOptions& options) {
  return planned_probe([options](const DeviceInfo& device) { return plan_matmul(options, device); });
}

std::vector<Shape> parse_matmul_sizes(const std::string& text) {
  std::vector<Shape> sizes;
  for (const std::string& item : parse_list(text)) {
    const Shape size = matmul_extents(parse_shape(item));
    if (std::find(sizes.begin(), sizes.end(), size) == sizes.end()) sizes.push_back(size);
  }
  return sizes;
}

std::function<void()> add_matmul_flags(CLI::App& command, Invocation& invocation) {
  const auto options = std::make_shared<MatmulOptions>();
  const auto names_types = std::make_shared<bool>(false);
  add_list(command, "--size", "N or MxNxK (default 4096)",
           [options](const std::string& text) { options->sizes = parse_matmul_sizes(text); });
  add_list(command, "--dtype", join(matmul_dtypes(), ", ") + " (default fp32; with --all, all)",
           [options, names_types](const std::string& text) {
             options->dtypes = parse_choices(text, matmul_dtypes());
             *names_types = true;
           });
  add_list(command, "--kernel", join(matmul_kernels(), ", ") + " (default all that take the type)",
           [options](const std::string& text) { options->kernels = parse_choices(text, matmul_kernels()); });
  return [options, names_types, &invocation] {
    if (invocation.output.all && !*names_types) options->dtypes = matmul_dtypes();
    check_matmul_options(*options);
    run_probes(invocation, {matmul_probe(*options)});
  };
}

Probe matmul_for_bench(Depth depth) {
  if (depth == Depth::everything) return matmul_probe({.dtypes = matmul_dtypes()});
  return [](Supervisor& supervisor, const DeviceInfo& device) {
    supervisor.run(device, plan_matmul({}, device));
    supervisor.run(device, plan_matmul({.dtypes = {"bf16"}, .kernels = {"tuned", "cublas"}}, device));
  };
}

}  // namespace

ProbeCommand matmul_command() {
  return {"matmul", "How near its arithmetic peak the GPU gets", add_matmul_flags, matmul_for_bench};
}

}  // namespace cudaprobe
