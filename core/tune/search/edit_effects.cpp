#include "tune/search/edit_effects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compile/declarations.hpp"
#include "model/program.hpp"
#include "tune/verify/bounds_check.hpp"

namespace cudaprobe {
namespace {

// The symbol of a static kernel differs from build to build.
const CubinKernel* kernel_named_as(const Cubin& cubin, const std::string& symbol) {
  const auto found =
      std::ranges::find(cubin.kernels, demangle(symbol), [](const CubinKernel& one) { return demangle(one.symbol); });
  return found == cubin.kernels.end() ? nullptr : &*found;
}

// The same for the instances of a template that differ only in their numbers.
std::string name_without_numbers(const std::string& symbol) {
  const std::string name = parse_function_name(demangle(symbol)).name;
  std::string rest;
  for (const std::string_view token : tokenize(name).tokens) rest += literal_value(token) ? "#" : token;
  return rest;
}

class EffectFinder {
 public:
  EffectFinder(const EditedBuilds& builds, const ProgramLaunches& program)
      : builds_(&builds), program_(&program), changed_(builds.source->changed_by(builds.values)) {}

  EditEffects find(const std::string& symbol, const MadeLaunch& captured) && {
    effects_.doubt = builds_->source->find_other_effect(builds_->values);
    look_at_variables();
    const auto swept = std::ranges::find(program_->kernels, symbol, &LaunchedKernel::symbol);
    LaunchedKernel own = swept == program_->kernels.end() ? LaunchedKernel{symbol} : *swept;
    own.typical = captured.geometry;
    add_kernel(own, captured.arguments);
    for (const LaunchedKernel& other : program_->kernels) {
      if (other.symbol != symbol && is_changed(other.symbol) && add_kernel(other, {}))
        look_for_overruns(effects_.kernels.back());
    }
    look_for_unlisted_kernels(symbol);
    return std::move(effects_);
  }

 private:
  void doubt(std::string reason) {
    if (!effects_.doubt) effects_.doubt = std::move(reason);
  }

  static std::string shown(const std::string& symbol) {
    return shorten_name(parse_function_name(demangle(symbol)).name);
  }

  bool has_changed_constant(const LaunchSite& site) const {
    std::set<size_t> constants = site.template_constants;
    for (const Formula& formula : site.geometry) constants.merge(constants_in(formula));
    return std::ranges::any_of(constants, [&](size_t constant) { return changed_.contains(constant); });
  }

  bool is_changed(const std::string& symbol) const {
    const std::string name = base_name_of(symbol);
    return builds_->changes_code_of(symbol) ||
           std::ranges::any_of(builds_->source->sites(), [&](const LaunchSite& site) {
             return site.kernel == name && has_changed_constant(site);
           });
  }

  void look_at_variables() {
    for (const CubinVariable& variable : builds_->own->cubin.variables) {
      const auto is_same = [&](const CubinVariable& other) {
        return demangle(other.symbol) == demangle(variable.symbol) && other.bytes == variable.bytes;
      };
      if (std::ranges::none_of(builds_->edited->cubin.variables, is_same))
        doubt(
            fmt::format("it changes the variable {}, which a trial takes from the program", demangle(variable.symbol)));
    }
  }

  // The check scales each launch from the typical one, so that must give what the host code would.
  bool add_kernel(const LaunchedKernel& kernel, const std::vector<std::optional<int64_t>>& arguments) {
    const std::string name = base_name_of(kernel.symbol);
    const auto typical = builds_->edited_geometry({name, kernel.typical, arguments});
    const CubinKernel* const code = builds_->edited_kernel(kernel.symbol);
    if (code == nullptr) doubt(fmt::format("it also changes {}, which was not rebuilt", shown(kernel.symbol)));
    if (kernel.has_other_blocks)
      doubt(fmt::format("{} also runs with other blocks, at which it is not checked", shown(kernel.symbol)));
    const WantedCheck rule{.captured = kernel.typical};
    for (const int scaling : {0, 1, 2, 3}) {
      if (!typical || code == nullptr) break;
      CandidateLaunch launch{.geometry = *typical, .scales_grid = scaling < 2, .scales_shared = scaling % 2 == 1};
      const auto fits = [&](const LaunchGeometry& shape) {
        return shape == kernel.typical ||
               builds_->edited_geometry({name, shape}) == rule.geometry_of(launch, shape, {1, 1, 1});
      };
      if (!std::ranges::all_of(kernel.shapes, fits)) continue;
      if (builds_->changes_code_of(kernel.symbol))
        launch.rebuilt = RebuiltKernel{builds_->edited->cubin_path, code->symbol};
      effects_.kernels.push_back({kernel.symbol, kernel.typical, launch});
      return true;
    }
    doubt(fmt::format("the grid that {} would get could not be worked out from the host code", shown(kernel.symbol)));
    return false;
  }

  // Only the swept kernel is replayed between guards and under compute-sanitizer.
  void look_for_overruns(const EditedKernel& kernel) {
    const LaunchGeometry& own = kernel.typical;
    const LaunchGeometry& edited = kernel.launch.geometry;
    for (size_t axis = 0; axis < own.grid.size(); ++axis) {
      if (edited.grid[axis] * edited.block[axis] > own.grid[axis] * own.block[axis])
        doubt(fmt::format("it also starts more threads of {}, which could write past an array unseen",
                          shown(kernel.symbol)));
    }
    const int64_t own_bytes = builds_->own_kernel(kernel.symbol)->resources.static_shared_bytes;
    const int64_t bytes = builds_->edited_kernel(kernel.symbol)->resources.static_shared_bytes;
    if (bytes < own_bytes || bytes * volume(own.block) < own_bytes * volume(edited.block) ||
        may_overrun_shared(edited, own, 0))
      doubt(fmt::format("it also leaves {} less shared memory, which could be overrun unseen", shown(kernel.symbol)));
  }

  void look_for_unlisted_kernels(const std::string& symbol) {
    const HostCode& code = builds_->source->copy().code();
    for (const LaunchSite& site : builds_->source->sites()) {
      const auto is_its_kernel = [&](const CodeFunction& one) {
        return one.is_kernel && code.text(one.name) == site.kernel;
      };
      if (has_changed_constant(site) && std::ranges::none_of(code.functions(), is_its_kernel))
        doubt(fmt::format("it also changes the launch at {}, whose kernel is not known", shown_place(site.place)));
    }
    for (const CubinKernel& kernel : builds_->own->cubin.kernels) {
      if (!program_->is_complete && demangle(kernel.symbol) != demangle(symbol) && is_changed(kernel.symbol))
        doubt(fmt::format("it also changes {}, whose launches are not known", shown(kernel.symbol)));
    }
  }

  const EditedBuilds* builds_;
  const ProgramLaunches* program_;
  std::set<size_t> changed_;
  EditEffects effects_;
};

}  // namespace

std::string base_name_of(const std::string& symbol) { return parse_function_name(demangle(symbol)).base(); }

const CubinKernel* EditedBuilds::own_kernel(const std::string& symbol) const {
  return kernel_named_as(own->cubin, symbol);
}

const CubinKernel* EditedBuilds::edited_kernel(const std::string& symbol) const {
  const CubinKernel* const before = own_kernel(symbol);
  if (before == nullptr) return nullptr;
  std::vector<const CubinKernel*> found;
  for (const CubinKernel& one : edited->cubin.kernels) {
    if (one.parameter_bytes != before->parameter_bytes) continue;
    if (demangle(one.symbol) == demangle(symbol)) return &one;
    if (name_without_numbers(one.symbol) == name_without_numbers(symbol)) found.push_back(&one);
  }
  if (found.size() > 1)
    std::erase_if(found, [&](const CubinKernel* one) { return own_kernel(one->symbol) != nullptr; });
  return found.size() == 1 ? found.front() : nullptr;
}

bool EditedBuilds::changes_code_of(const std::string& symbol) const {
  const CubinKernel* const before = own_kernel(symbol);
  const CubinKernel* const after = edited_kernel(symbol);
  if (before == nullptr || after == nullptr) return before != nullptr;
  const auto facts = [](const CubinKernel& one) {
    return std::tuple(one.code_hash, one.resources.static_shared_bytes, one.resources.launch_bound, one.required_block);
  };
  // Relocatable code keeps the functions that a kernel calls apart from it.
  return facts(*before) != facts(*after) || source->copy().recipe().options.relocatable;
}

std::optional<LaunchGeometry> EditedBuilds::edited_geometry(const MadeLaunch& launch) const {
  return edited_launch(source->sites(), launch, source->names_with(source->own_values()), source->names_with(values));
}

EditEffects find_edit_effects(const EditedBuilds& builds, const std::string& symbol, const MadeLaunch& captured,
                              const ProgramLaunches& program) {
  return EffectFinder(builds, program).find(symbol, captured);
}

}  // namespace cudaprobe
