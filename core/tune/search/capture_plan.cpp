#include "tune/search/capture_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "launch/address_ranges.hpp"
#include "launch/captured_inputs.hpp"
#include "tune/finding_codes.hpp"
#include "tune/search/case_planner.hpp"

namespace cudaprobe {
namespace {

std::unique_ptr<KernelBuilds> load_captured_code(const KernelFile& code, const Capture& capture,
                                                 const DeviceInfo& device) {
  const int built_for = read_cubin(code.contents, code.path).sm_version;
  if (!runs_on(built_for, device)) {
    throw input_error(fmt::format("{} was captured on {} with code for sm_{}, which does not run on sm_{}", code.path,
                                  capture.gpu, built_for, sm_version(device).value()),
                      "Capture the launch again on this GPU.");
  }
  auto builds = std::make_unique<KernelBuilds>(code, CompileOptions{}, fmt::format("sm_{}", built_for),
                                               BuildMatrix{capture.symbol, {Settings{}}});
  if (!std::ranges::equal(builds->interface().parameters, capture.arguments, {}, &Parameter::bytes,
                          &FilePiece::bytes)) {
    throw input_error(code.path + " is a damaged capture: its arguments are not those of its kernel");
  }
  return builds;
}

std::unique_ptr<KernelBuilds> build_edited_source(const KernelFile& file, const FileSweepOptions& options,
                                                  const DeviceInfo& device, const KernelBuilds& captured) {
  BuildMatrix matrix = plan_builds(options, options.launch, device);
  const FunctionName name{captured.interface().name};
  // With axes, a template takes its arguments from them.
  if (!matrix.kernel && kernels_declared_in(file).contains(name.base())) {
    matrix.kernel = options.params.empty() ? name.name : name.base();
  }
  auto builds = std::make_unique<KernelBuilds>(file, options.compile, architecture_for(file, options, device), matrix);
  if (takes_same_inputs(builds->interface(), captured.interface())) return builds;
  const auto list = [](const KernelInterface& kernel) {
    std::vector<std::string> types;
    types.reserve(kernel.parameters.size());
    for (const Parameter& one : kernel.parameters) {
      types.push_back(one.type.text.empty() ? fmt::format("{} bytes", one.bytes) : one.type.text);
    }
    return join(types, ", ");
  };
  throw usage_error(fmt::format("--from: {} takes ({}), and the captured kernel takes ({})", builds->interface().name,
                                list(builds->interface()), list(captured.interface())),
                    "Both get the same inputs, so they need the same parameters.");
}

// The program's own launch is replayed too, and needs its variables even where the source has dropped them.
KernelInterface with_programs_variables(KernelInterface kernel, const Capture& capture) {
  for (const SavedMemory& saved : capture.variables) {
    const std::string name = demangle(saved.symbol);
    if (saved.changes.empty() && std::ranges::count(kernel.variables, name, &Variable::name) == 0) {
      kernel.variables.push_back({name});
    }
  }
  return kernel;
}

void add_captured_attributes(const Capture& capture, bool sets_cluster, PlannedCases& planned) {
  for (auto& [id, launch] : planned.launches) {
    if (sets_cluster) launch.cluster = capture.cluster;
    launch.shared_carveout_percent = capture.shared_carveout_percent;
    launch.stack_bytes = capture.stack_bytes;
  }
}

OriginalLaunch describe_original(const Capture& capture, const std::string& id, const KernelBuilds& code,
                                 bool tries_all) {
  const Cubin cubin = read_cubin(code.file().contents, code.file().path);
  const auto found = std::ranges::find(cubin.kernels, capture.symbol, &CubinKernel::symbol);
  if (found == cubin.kernels.end()) throw input_error(code.file().path + " is a damaged capture: it lacks its kernel");
  const CubinKernel& kernel = *found;
  const ProgramKernel* const listed =
      capture.program && !capture.program->kernels.empty() ? &capture.program->kernels.front() : nullptr;
  using namespace std::string_view_literals;
  return {.id = id,
          .replay_hazards = capture.replay_hazards,
          .tries_all = tries_all,
          .is_only_launch = listed != nullptr && listed->calls == 1,
          .has_other_shapes = listed != nullptr && listed->shape_share < listed->share * (1 - 1e-12),
          // Its line table names the Python file.
          .is_triton = kernel.required_block && code.file().contents.find(".py\0"sv) != std::string::npos,
          .static_shared_bytes = kernel.resources.static_shared_bytes,
          .cluster = capture.cluster.value_or(Dim3{1, 1, 1}),
          .worker_variables = variables_to_hold({&capture, 1})};
}

std::vector<Finding> find_capture_caveats(const Capture& capture) {
  if (std::ranges::none_of(capture.allocations, &SavedMemory::is_managed)) return {};
  return {{finding_code::managed_memory, Severity::warning,
           "It uses managed memory, which is replayed as device memory. The times leave out page migration.",
           "If it takes much longer in the program, prefetch with cudaMemPrefetchAsync."}};
}

}  // namespace

void check_capture_options(const FileSweepOptions& options, bool has_source) {
  const CompileOptions& compile = options.compile;
  const bool compiles = !options.macros.empty() || !options.block_macros.empty() || compile.fast_math ||
                        !compile.include_folders.empty() || !compile.linked_files.empty() || !compile.flags.empty();
  if (compiles && !has_source) {
    throw usage_error("a capture holds machine code, so the compiler's flags cannot apply",
                      "Give the source too, as in 'cudaprobe sweep kernel.cu --from CAPTURE'.");
  }
  const std::vector<std::pair<const char*, bool>> settled{{"--size", !options.sizes.empty()},
                                                          {"--arg", !options.values.arguments.empty()},
                                                          {"--symbol", !options.values.symbols.empty()},
                                                          {"--expect", !options.values.expectations.empty()},
                                                          {"--against", options.against.has_value()},
                                                          {"--no-verify", !options.verify}};
  for (const auto& [flag, is_given] : settled) {
    if (is_given)
      throw usage_error(fmt::format("{} cannot apply: a capture has the program's inputs and output", flag));
  }
  for (const auto* axes : {&options.macros, &options.params}) {
    for (const SweptAxis& axis : *axes) {
      if (axis.name != "grid" && axis.name != "shared") continue;
      throw usage_error(fmt::format("'{}' names a field of a capture's results, so it cannot be an axis", axis.name));
    }
  }
}

KernelFile captured_code(const Capture& capture, const std::string& shown) {
  KernelFile code{shown, KernelFile::Kind::cubin, read_piece(capture.path, capture.cubin)};
  read_cubin(code.contents, "the code in " + shown);
  return code;
}

FilePlan plan_capture_sweep(const SweptSources& sources, const FileSweepOptions& options, const DeviceInfo& device,
                            const NameSweep& name_sweep) {
  const Capture& capture = sources.capture.value();
  FilePlan plan{load_captured_code(sources.against ? *sources.against : sources.file, capture, device)};
  KernelBuilds& captured = *plan.builds;
  if (sources.against) {
    plan.against = std::exchange(plan.builds, build_edited_source(sources.file, options, device, captured));
  }
  KernelBuilds& builds = *plan.builds;
  const KernelInterface kernel = with_programs_variables(builds.interface(), capture);
  const PlannedArguments arguments = plan_captured_arguments(capture, kernel, options.values);

  std::vector<Configuration> configurations = plan_capture_search(capture, options, captured_integers(capture, kernel));
  std::vector<NamedIntegers> scopes;
  scopes.reserve(configurations.size());
  for (const Configuration& one : configurations) scopes.push_back(one.names);
  const std::string short_name = shorten_name(kernel.name);
  const SweepSubject subject =
      describe_subject(name_sweep(short_name), captured_threads(capture), options, arguments.inputs, scopes);
  PlannedCases others = CasePlanner{&builds, &options, options.launch, {}, device, subject}.plan(configurations);
  const auto has_fixed_cluster = [](const KernelBuilds& code) {
    return volume(code.first().reflection.kernel->cluster) > 1;
  };
  add_captured_attributes(capture, !sources.against || (!has_fixed_cluster(captured) && !has_fixed_cluster(builds)),
                          others);

  const FileSweepOptions as_captured{.cooperative = capture.cooperative};
  const auto against = sources.against ? std::optional<std::string>("the program") : std::nullopt;
  PlannedCases own =
      CasePlanner{&captured, &as_captured, {}, {}, device, subject, against}.plan({original_configuration(capture)});
  add_captured_attributes(capture, true, own);
  Result& original = own.cases.front().result;
  if (original.status != Status::ok) {
    throw input_error(fmt::format("the captured launch cannot be made on this GPU: {}", original.reason.value_or("")));
  }
  original.original.emplace();

  const Compiled& first = builds.first();
  const char* const grid =
      options.launch.grid ? options.launch.grid->text().c_str() : "scaled to the program's threads";
  SweepPlan& sweep = plan.sweeps.emplace_back(
      SweepPlan{.description = {builds.file().path, kernel.name, subject.kernel,
                                first.compiler.empty() ? std::nullopt : std::optional(first.compiler),
                                first.architecture, grid, arguments.descriptions},
                .spec = {arguments.inputs, own.launches},
                .cases = std::move(others.cases),
                .findings = find_capture_caveats(capture),
                .relative_tolerance = options.relative_tolerance,
                .explain = options.explain,
                .original = describe_original(capture, original.id, captured, !options.launch.blocks.empty())});
  sweep.spec.configurations.merge(others.launches);
  if (against) {
    sweep.against = std::move(own.cases);
  } else {
    const auto same = std::ranges::find(sweep.cases, original.id, [](const Case& one) { return one.result.id; });
    sweep.cases.insert(same == sweep.cases.end() ? sweep.cases.begin() : sweep.cases.erase(same), own.cases.front());
  }
  for (Case& one : sweep.cases) {
    if (auto& line = one.result.sweep->launch) line = replace_all(*line, kernel.name, short_name);
  }
  return plan;
}

}  // namespace cudaprobe
