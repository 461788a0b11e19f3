#include "tune/search/rebuilt_block.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.hpp"
#include "judge/advice_parts.hpp"
#include "launch/captured_inputs.hpp"
#include "tune/finding_codes.hpp"
#include "tune/ranking.hpp"

namespace cudaprobe {
namespace {

constexpr const char* flags_advice = "Give the file with --source, and its build's flags, such as -D, -I and -ccbin.";
constexpr const char* by_hand_advice =
    "To find out, make the edit, compare the program's output, and time its kernels with 'cudaprobe capture'.";

MadeLaunch describe_made_launch(const Capture& capture, KernelInterface kernel) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) kernel.parameters[i].name = std::to_string(i);
  MadeLaunch launch{base_name_of(capture.symbol), capture.geometry};
  launch.arguments.resize(kernel.parameters.size());
  for (const auto& [position, value] : captured_integers(capture, kernel))
    launch.arguments[std::stoul(position)] = value;
  return launch;
}

std::string as_sentence(std::string text) {
  text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text + ", and rebuild.";
}

}  // namespace

RebuiltBlock::RebuiltBlock(const Capture& capture, const KernelInterface& kernel, SourceOptions source,
                           ProgramLaunches program, SweepSubject subject, DeviceInfo device,
                           std::vector<Formula> blocks)
    : capture_(&capture),
      launch_(describe_made_launch(capture, kernel)),
      options_(std::move(source)),
      program_(std::move(program)),
      subject_(std::move(subject)),
      device_(std::move(device)),
      blocks_(std::move(blocks)) {}

const RebuiltCases& RebuiltBlock::plan() {
  if (planned_) return *planned_;
  planned_.emplace();
  const auto give_up = [&](const std::string& cause, const std::string& advice) {
    planned_.emplace();
    edits_.clear();
    obstacle_ = Finding{
        finding_code::source_not_found, options_.file ? Severity::warning : Severity::info,
        fmt::format("Its block may be compiled in, and it could not be rebuilt with another: {}.", cause), advice};
  };
  try {
    build();
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::interrupt) throw;
    give_up(error.what(), error.info().advice.value_or(flags_advice));
  } catch (const CaseFailure& failure) {
    give_up(failure.what(), "It needs nvcc. Set CUDA_HOME to the toolkit, or raise --compile-timeout.");
  }
  return *planned_;
}

void RebuiltBlock::build() {
  const std::string program =
      capture_->program && !capture_->program->command.empty() ? capture_->program->command.front() : "";
  source_.emplace(read_piece(capture_->path, capture_->cubin), capture_->symbol, launch_, program, options_);
  if (source_->own_values().empty()) return;
  std::vector<Dim3> wanted;
  wanted.reserve(blocks_.size());
  for (const Formula& block : blocks_) wanted.push_back(block.names().empty() ? block.extents({}) : unknown_dim3);
  std::vector<ConstantValues> variants = source_->other_values(wanted);
  std::erase_if(variants, [&](const ConstantValues& values) {
    return block_obstacle(device_, source_->block_with(values)).has_value();
  });
  if (variants.empty()) return;
  build_own();
  if (obstacle_) return;
  const std::vector<Compiled> built = source_->copy().build(variants, adds_fast_math_);
  for (size_t i = 0; i < variants.size(); ++i) add_rows({&*source_, &own_build_, &built[i], variants[i]});
  if (planned_->cases.empty()) planned_->own.reset();
}

void RebuiltBlock::build_own() {
  const Cubin programs = read_cubin(read_piece(capture_->path, capture_->cubin), capture_->path);
  const CubinKernel& wanted = *std::ranges::find(programs.kernels, capture_->symbol, &CubinKernel::symbol);
  const auto kernel_in = [&](const Compiled& build) {
    return EditedBuilds{.own = &build}.own_kernel(capture_->symbol);
  };
  const auto is_same = [&](const Compiled& build) {
    return kernel_in(build) != nullptr && kernel_in(build)->code_hash == wanted.code_hash;
  };
  own_build_ = source_->copy().build({source_->own_values()}, false).front();
  if (own_build_.status != Status::ok)
    throw input_error(
        fmt::format("{} does not compile: {}", shown_path(source_->copy().recipe().source), own_build_.first_error()));
  const CubinKernel* const kernel = kernel_in(own_build_);
  if (kernel == nullptr || kernel->parameter_bytes != wanted.parameter_bytes) {
    obstacle_ = differs("it has no kernel of this name with these parameters");
    return;
  }
  if (is_same(own_build_)) return;
  // The commonest flag that a cubin does not record.
  if (Compiled fast = source_->copy().build({source_->own_values()}, true).front(); is_same(fast)) {
    own_build_ = std::move(fast);
    adds_fast_math_ = true;
    return;
  }
  const ConstantValues& own = source_->own_values();
  planned_->own = plan_row(own_build_, kernel, capture_->geometry, params_of(own, {own.begin()->first}));
}

Params RebuiltBlock::params_of(const ConstantValues& values, const std::set<size_t>& named) const {
  Params params;
  for (const size_t constant : named) {
    std::string name = source_->name_of(constant);
    // These already name fields of a result.
    while (params.contains(name) ||
           std::set<std::string>{"block", "blocks", "paths", "size", "against", "grid", "shared"}.contains(name))
      name += "_";
    params[name] = values.at(constant);
  }
  return params;
}

Case RebuiltBlock::plan_row(const Compiled& build, const CubinKernel* kernel, const LaunchGeometry& geometry,
                            const Params& params) {
  Case row = plan_block(subject_, geometry.block, params, device_);
  std::optional<std::string> obstacle;
  if (build.status != Status::ok) {
    obstacle = "does not compile: " + build.first_error();
  } else if (kernel == nullptr) {
    obstacle = "that build has no such kernel with these parameters";
  } else if (std::ranges::min(geometry.grid) < 1 || geometry.dynamic_shared_bytes < 0) {
    obstacle = "the host code would launch no block";
  } else {
    row.result.sweep =
        describe_launch(device_, kernel->resources, geometry, [&](int64_t) { return geometry.dynamic_shared_bytes; });
    row.result.sweep->spill_bytes = build.spill_bytes(kernel->symbol);
    row.result.sweep->occupancy_api_threads.reset();
    obstacle = launch_obstacle(device_, kernel->resources, geometry);
  }
  if (obstacle) {
    set_failure(row.result, Status::skipped, std::move(*obstacle));
  } else {
    planned_->launches[row.result.id] = {build.cubin_path,      kernel->symbol,    geometry,
                                         capture_->cooperative, capture_->cluster, capture_->shared_carveout_percent,
                                         capture_->stack_bytes};
  }
  return row;
}

void RebuiltBlock::add_rows(const EditedBuilds& builds) {
  // The constant then only shapes the launch, and the program's own code has been tried at other blocks.
  if (builds.edited->status == Status::ok && !builds.changes_code_of(capture_->symbol)) return;
  const CubinKernel* const kernel = builds.edited_kernel(capture_->symbol);
  const std::set<size_t> changed = source_->changed_by(builds.values);
  BlockEdit edit{source_->describe_edit(builds.values)};
  if (kernel != nullptr) edit.effects = find_edit_effects(builds, capture_->symbol, launch_, program_);

  const LaunchGeometry& own = capture_->geometry;
  const Dim3 block = source_->block_with(builds.values);
  const CandidateLaunch scaled{.geometry = {.block = block}, .scales_shared = true};
  const LaunchGeometry guess = WantedCheck{}.geometry_of(scaled, own, capture_->cluster.value_or(Dim3{1, 1, 1}));
  std::vector<LaunchGeometry> geometries{guess, {own.grid, block, guess.dynamic_shared_bytes}};
  // Where part of the host code was not followed, a grid that seems to stay may well not.
  const auto worked_out = builds.edited_geometry(launch_);
  if (worked_out && worked_out->block == block && (!edit.effects.doubt || worked_out->grid != own.grid))
    geometries = {*worked_out};
  if (kernel == nullptr || geometries.front() == geometries.back()) geometries.resize(1);

  Params params = params_of(builds.values, changed);
  for (const LaunchGeometry& geometry : geometries) {
    Case& row = planned_->cases.emplace_back(plan_row(*builds.edited, kernel, geometry, params));
    row.result.sweep->launch = edit.effects.doubt ? std::nullopt : std::optional(as_sentence(edit.text));
    edits_.emplace(row.result.id, edit);
    params["grid"] = "kept";
  }
}

const BlockEdit* RebuiltBlock::edit_of(const std::string& id) const {
  return edits_.contains(id) ? &edits_.at(id) : nullptr;
}

Finding RebuiltBlock::differs(const std::string& how) const {
  return {finding_code::source_differs, Severity::warning,
          fmt::format("{} is not the source that was built, so no other value of {} was tried: {}.",
                      shown_path(source_->copy().recipe().source),
                      source_->name_of(source_->own_values().begin()->first), how),
          std::string("Build the program again if the source has changed. Otherwise its flags are missing. ") +
              flags_advice};
}

bool RebuiltBlock::accept_own(const Result& rebuilt, const Result& original) {
  if (!is_measured(rebuilt))
    obstacle_ = differs("at the program's own value, it " + rebuilt.reason.value_or("did not run"));
  seconds_saved_by_flags_ = is_measured(rebuilt) ? seconds_of(original) - seconds_of(rebuilt) : 0;
  return is_measured(rebuilt);
}

std::optional<std::string> RebuiltBlock::doubt_about(const Result& row, const Result& original) const {
  const BlockEdit* const edit = edit_of(row.id);
  if (edit == nullptr || edit->effects.doubt) return edit == nullptr ? std::nullopt : edit->effects.doubt;
  const double own = seconds_of(original);
  const bool is_faster = seconds_of(row) < own;
  if (!is_faster || seconds_saved_by_flags_ <= std::min(0.05 * own, (own - seconds_of(row)) / 4)) return std::nullopt;
  return fmt::format(
      "the rebuild takes {} less at the program's own value too, so the gain is partly that of other compiler flags",
      format_percent(seconds_saved_by_flags_ / own));
}

std::optional<std::string> RebuiltBlock::common_doubt() const {
  std::optional<std::string> first;
  for (const Case& one : planned_->cases) {
    const std::optional<std::string>& doubt = edits_.at(one.result.id).effects.doubt;
    if (!doubt && one.result.status == Status::ok) return std::nullopt;
    if (!first) first = doubt;
  }
  return first;
}

std::vector<Finding> RebuiltBlock::findings(const std::vector<const Result*>& rows, bool seems_fixed) const {
  const bool is_asked = seems_fixed || is_asked_for();
  if (obstacle_)
    return is_asked || obstacle_->code == finding_code::source_differs ? std::vector{*obstacle_}
                                                                       : std::vector<Finding>{};
  if (edits_.empty()) {
    if (!is_asked) return {};
    if (!source_->own_values().empty()) {
      return {
          {finding_code::block_compiled_in, Severity::info,
           fmt::format("No other value of {} gives other code and a block to try.", source_->describe_constants())}};
    }
    return {{finding_code::block_compiled_in, Severity::info,
             fmt::format(
                 "No macro, constant or template argument in {} was found that sets its block and is compiled into it.",
                 shown_path(source_->copy().recipe().source))}};
  }
  const auto ranked = fastest_first(rows);
  const Result* const original = original_among(ranked);
  const std::string lead = fmt::format("Its block is compiled in, by {}.", source_->describe_constants());
  std::vector<Finding> findings{Finding{
      finding_code::block_compiled_in, Severity::info,
      lead +
          (planned_->own
               ? " With the program's value, the source gives other machine code, so their outputs are compared first."
               : " With the program's value, the source gives the program's machine code.")}};
  if (const auto place = source_->place_of_constants()) {
    findings.front().file = place->path;
    findings.front().line = place->line;
  }
  const auto faster = faster_than_original(ranked);
  if (const auto doubt = faster.empty() ? std::nullopt : doubt_about(*faster.front(), *original)) {
    const Result& row = *faster.front();
    findings.push_back({finding_code::unproven_block, Severity::info,
                        fmt::format("Block {} is {} as fast in the replay, and gives that launch's output. But the "
                                    "edit is unproven, so it is not recommended: {}.",
                                    configuration_label(row), times(seconds_of(*original) / seconds_of(row)), *doubt),
                        fmt::format("The edit would be to {}. {}", edit_of(row.id)->text, by_hand_advice)});
  } else if (faster.empty() && common_doubt()) {
    findings.front().message =
        fmt::format("{} A replay of one launch cannot tell what another value is worth: {}.", lead, *common_doubt());
    findings.front().advice = by_hand_advice;
  }
  return findings;
}

}  // namespace cudaprobe
