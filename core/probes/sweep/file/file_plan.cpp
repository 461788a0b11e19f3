#include "probes/sweep/file/file_plan.hpp"

#include <fmt/format.h>

#include "model/architecture.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/kernel_builds.hpp"
#include "probes/sweep/file/suspicions.hpp"
#include "probes/sweep/occupancy.hpp"

namespace cudaprobe {
namespace {

std::string architecture_for(const KernelFile& file, const FileSweepOptions& options, const DeviceInfo& device) {
  const int version = sm_version(device).value();
  const bool ready_made = file.kind == KernelFile::Kind::cubin;
  std::string architecture = ready_made ? fmt::format("sm_{}", read_cubin(file.contents, file.path).sm_version)
                                        : options.architecture.value_or(fmt::format("sm_{}", version));
  // Machine code also runs on later minor versions.
  const int built_for = architecture_version(architecture);
  if (built_for / 10 != version / 10 || built_for > version) {
    throw input_error(
        fmt::format("{} is for {}, which does not run on sm_{}", ready_made ? file.path : "--arch", architecture,
                    version),
        ready_made ? fmt::format("Compile it with -arch=sm_{}.", version) : "Leave --arch out, or add --dry-run.");
  }
  return architecture;
}

BuildOrder builds_needed(const FileSweepOptions& options, const SearchSpace& space, const DeviceInfo& device) {
  BuildOrder order{options.kernel, {}, space.swept_macros};
  std::set<Macros> seen;
  for (const Configuration& one : space.configurations) {
    if (!block_obstacle(device, one.shape.block) && seen.insert(one.macros).second)
      order.variants.push_back(one.macros);
  }
  // Even then, the rows need the kernel's name.
  if (order.variants.empty()) order.variants.push_back(space.configurations.front().macros);
  return order;
}

std::string describe_grid(const FileSweepOptions& options) {
  if (options.grid) return "fixed at " + format_shape(*options.grid);
  if (options.items_per_thread.empty()) return "one thread for each item";
  return fmt::format("one thread for each {} items", join(options.items_per_thread, " by "));
}

std::string dim3_literal(Shape extents) {
  while (extents.size() > 1 && extents.back() == 1) extents.pop_back();
  const std::string list = replace_all(format_shape(extents), "x", ", ");
  return extents.size() == 1 ? list : "dim3(" + list + ")";
}

std::string launch_line(const KernelInterface& kernel, bool fast_math, const Configuration& configuration,
                        const LaunchConfiguration& order, int64_t default_shared_bytes) {
  std::string line = fast_math ? " --use_fast_math" : "";
  for (const auto& [macro, value] : configuration.macros) line += fmt::format(" -D{}={}", macro, value);
  if (!line.empty()) line = "/*" + line + " */ ";
  if (order.dynamic_shared_bytes > default_shared_bytes) {
    line += fmt::format("cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {}); ", kernel.name,
                        order.dynamic_shared_bytes);
  }
  std::vector<std::string> arguments;
  arguments.reserve(kernel.parameters.size());
  for (const Parameter& parameter : kernel.parameters) {
    arguments.push_back(parameter.name.empty() ? fmt::format("arg{}", arguments.size()) : parameter.name);
  }
  return line + fmt::format("{}<<<{}, {}{}>>>({});", kernel.name, dim3_literal(order.grid), dim3_literal(order.block),
                            order.dynamic_shared_bytes > 0 ? fmt::format(", {}", order.dynamic_shared_bytes) : "",
                            join(arguments, ", "));
}

void mark_unbuilt(Result& result, const Compiled& build) {
  // ptxas enforces this limit, and says so only in words.
  if (build.first_error().find("too much shared data") != std::string::npos) {
    set_failure(result, Status::skipped, "its static shared memory is over the limit of 48 KiB");
  } else {
    set_failure(result, build.status,
                (build.status == Status::failed ? "does not compile: " : "") + build.first_error());
  }
}

void add_case(FilePlan& plan, const SweepSubject& subject, const Configuration& configuration,
              const FileSweepOptions& options, const DeviceInfo& device) {
  LaunchShape shape = configuration.shape;
  Result& result = plan.sweep.cases.emplace_back(plan_block(subject, shape.block, configuration.params, device)).result;
  if (result.status != Status::ok) return;
  const Compiled& build = plan.builds->builds().at(configuration.macros);
  if (build.status != Status::ok) return mark_unbuilt(result, build);

  const CubinKernel& kernel = build.answers.kernel.value();
  if (kernel.required_block.value_or(shape.block) != shape.block) {
    return set_failure(result, Status::skipped,
                       "the kernel requires the block " + format_shape(*kernel.required_block));
  }
  // A grid is made of whole clusters.
  for (size_t axis = 0; axis < shape.grid.size() && !options.grid; ++axis) {
    shape.grid[axis] = divide_up(shape.grid[axis], kernel.cluster[axis]) * kernel.cluster[axis];
  }
  result.sweep = describe_launch(device, kernel.resources, shape, [&](int64_t threads) {
    return options.shared_bytes + options.shared_bytes_per_thread * threads;
  });
  result.sweep->spill_bytes = build.spill_bytes(kernel.symbol);
  // The API's answer holds for one build, and here each block has its own.
  if (!options.block_macros.empty()) result.sweep->occupancy_api_threads.reset();
  if (auto obstacle = launch_obstacle(device, kernel.resources, shape)) {
    return set_failure(result, Status::skipped, std::move(*obstacle));
  }
  const LaunchConfiguration order{build.cubin_path, kernel.symbol, Shape(shape.grid.begin(), shape.grid.end()),
                                  Shape(shape.block.begin(), shape.block.end()), shape.dynamic_shared_bytes};
  plan.sweep.spec.configurations[result.id] = order;
  result.sweep->launch = launch_line(plan.builds->interface(), options.compile.fast_math, configuration, order,
                                     device.shared_per_block_bytes.value() - kernel.resources.static_shared_bytes);
}

}  // namespace

FilePlan plan_file_sweep(const KernelFile& file, const FileSweepOptions& options, const SearchSpace& space,
                         const DeviceInfo& device, const NameSweep& name_sweep) {
  const std::string architecture = architecture_for(file, options, device);
  const BuildOrder order = builds_needed(options, space, device);
  ProgressBar progress;
  progress.show(0, order.variants.size(), "compiling");
  FilePlan plan{std::make_unique<KernelBuilds>(file, options.compile, architecture, order)};
  const KernelInterface& kernel = plan.builds->interface();
  // A mistake in the arguments should not have to wait for every build.
  PlannedArguments arguments = plan_arguments(kernel, space.size, options.values);
  plan.builds->build_the_rest([&](size_t done) { progress.show(done, order.variants.size(), "compiling"); });

  const std::string& compiler = plan.builds->first().compiler;
  plan.sweep.description = {file.path,
                            kernel.name,
                            name_sweep(kernel.name),
                            compiler.empty() ? std::nullopt : std::optional(compiler),
                            architecture,
                            describe_grid(options),
                            std::move(arguments.descriptions)};
  plan.sweep.spec.inputs = std::move(arguments.inputs);
  plan.sweep.verify = options.verify;
  plan.sweep.relative_tolerance = options.relative_tolerance;
  plan.sweep.findings = find_suspicions(file, *plan.builds, plan.sweep.spec.inputs, options, space);

  // A kernel may touch only a little of its buffers, so their size never excuses a flush.
  double working_set_bytes = 0;
  for (const BufferInput& buffer : plan.sweep.spec.inputs.buffers) {
    if (options.sweep.warm_cache) working_set_bytes += buffer.contents.bytes();
  }
  const SweepSubject subject{plan.sweep.description.name, space.size, options.work,
                             std::min(working_set_bytes, options.work.bytes.value_or(working_set_bytes)),
                             options.sweep.warm_cache};
  for (const Configuration& one : space.configurations) add_case(plan, subject, one, options, device);
  return plan;
}

DeviceInfo limits_of_architecture(int version) {
  const auto architecture = find_architecture(version);
  if (!architecture) throw usage_error(fmt::format("the limits of sm_{} are not known", version));
  DeviceInfo device;
  device.compute_capability = fmt::format("{}.{}", version / 10, version % 10);
  device.warp_size = 32;
  device.max_threads_per_block = 1024;
  device.max_block_dims = Shape{1024, 1024, 64};
  device.max_grid_dims = Shape{INT32_MAX, 65535, 65535};
  device.registers_per_sm = device.registers_per_block = 65536;
  device.max_threads_per_sm = architecture->max_threads;
  device.max_warps_per_sm = architecture->max_threads / 32;
  device.max_blocks_per_sm = architecture->max_blocks;
  device.shared_per_block_bytes = 48 << 10;
  device.shared_per_sm_bytes = architecture->shared_kib << 10;
  device.shared_per_block_optin_bytes = architecture->shared_per_block_kib << 10;
  device.shared_reserved_per_block_bytes = version >= 80 ? 1024 : 0;
  return device;
}

}  // namespace cudaprobe
