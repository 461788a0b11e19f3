#include "compile/kernel_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "binary/line_table.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t most_threads = 1024;

// The word after this one among ptxas's options, which a cubin records.
std::optional<std::string> recorded_option(const std::string& cubin, const std::string& name) {
  const size_t start = cubin.find(name + " ");
  if (start == std::string::npos) return std::nullopt;
  const size_t value = start + name.size() + 1;
  return cubin.substr(value, cubin.find(' ', value) - value);
}

BuildRecipe with_given(BuildRecipe recipe, const SourceOptions& given, const std::string& cubin) {
  CompileOptions& options = recipe.options;
  for (const std::string& folder : given.compile.include_folders)
    options.include_folders.push_back(real_path(folder + "/"));
  for (const auto& [name, value] : given.macros) recipe.macros[name] = value;
  options.flags.insert(options.flags.end(), given.compile.flags.begin(), given.compile.flags.end());
  if (given.compile.standard != CompileOptions().standard) options.standard = given.compile.standard;
  options.fast_math = options.fast_math || given.compile.fast_math;
  options.relocatable = options.relocatable || given.compile.relocatable;
  options.linked_files = given.compile.linked_files;
  options.timeout_seconds = given.compile.timeout_seconds;
  const auto registers = recorded_option(cubin, "-maxrregcount");
  if (registers && to_integer(*registers) && options.flags.empty())
    options.flags.push_back({"-maxrregcount", registers});
  return recipe;
}

double doublings_from(const ConstantValues& own, const ConstantValues& values) {
  double total = 0;
  for (const auto& [constant, value] : values)
    total += std::abs(std::log2(static_cast<double>(value) / static_cast<double>(own.at(constant))));
  return total;
}

}  // namespace

std::string shown_path(const std::string& path) {
  const std::string here = real_path("./") + "/";
  return printable(path.starts_with(here) ? path.substr(here.size())
                                          : std::filesystem::path(path).lexically_normal().string());
}

std::string shown_place(const SourcePlace& place) { return fmt::format("{}:{}", shown_path(place.path), place.line); }

KernelSource::KernelSource(const std::string& cubin, const std::string& symbol, MadeLaunch launch,
                           const std::string& program, const SourceOptions& given)
    : launch_(std::move(launch)) {
  std::optional<std::string> file = given.file;
  const auto defined = read_line_table(cubin, symbol, "the program's code").definition();
  std::error_code ignored;
  if (!file && defined && std::filesystem::is_regular_file(defined->file->path, ignored)) file = defined->file->path;
  search_.emplace(file, launch_.kernel, program);
  if (search_->candidates().empty()) {
    throw input_error(
        defined ? fmt::format("it was built from {}, which is not there", printable(defined->file->path))
                : "the program has no line information",
        defined ? "Give its file with --source." : "Build with -lineinfo, or give the kernel's file with --source.");
  }
  std::string architecture = fmt::format("sm_{}", read_cubin(cubin, "the program's code").sm_version);
  if (recorded_option(cubin, "-arch") == architecture + "a") architecture += "a";
  std::optional<Error> first_failure;
  for (std::vector<BuildRecipe> recipes : search_->candidates()) {
    for (BuildRecipe& recipe : recipes) recipe = with_given(std::move(recipe), given, cubin);
    try {
      open(recipes, architecture);
    } catch (const Error& error) {
      if (error.category() != ErrorCategory::input) throw;
      if (!first_failure) first_failure = error;
    }
    if (copy_) break;
  }
  if (!copy_) {
    throw first_failure.value_or(
        input_error(fmt::format("{} does not define {}", file ? shown_path(*file) : "no recorded file", launch_.kernel),
                    "Give the file that is compiled with --source, and its -D and -I flags."));
  }
  if (!find_in_launches() && !find_overridden()) find_by_value();
}

// Takes the one that defines the kernel and may have made the launch, or else that defines it.
void KernelSource::open(const std::vector<BuildRecipe>& recipes, const std::string& architecture) {
  constexpr size_t most_recipes = 8;
  std::vector<std::pair<std::unique_ptr<SourceCopy>, HostLaunches>> defining;
  std::vector<size_t> launching;
  for (size_t i = 0; i < recipes.size() && recipes.size() <= most_recipes; ++i) {
    copy_ = std::make_unique<SourceCopy>(recipes[i], architecture);
    launches_ = read_launches(copy_->code());
    const NamedIntegers names = names_with({});
    const bool defines = kernel_function() != nullptr;
    if (defines &&
        std::ranges::any_of(sites(), [&](const LaunchSite& site) { return may_have_made(site, launch_, names); }))
      launching.push_back(defining.size());
    if (defines) defining.emplace_back(std::move(copy_), std::move(launches_));
    copy_.reset();
  }
  if (recipes.size() > most_recipes || (launching.empty() ? defining.size() : launching.size()) > 1) {
    throw input_error(
        fmt::format("it is compiled in {} ways, such as in {}", recipes.size(), shown_path(recipes[0].source)),
        "Give the program's own file with --source.");
  }
  if (!defining.empty()) std::tie(copy_, launches_) = std::move(defining[launching.empty() ? 0 : launching.front()]);
}

const CodeFunction* KernelSource::kernel_function() const {
  const HostCode& code = copy_->code();
  const auto found = std::ranges::find_if(code.functions(), [&](const CodeFunction& one) {
    return one.is_kernel && one.body.size() > 0 && code.text(one.name) == launch_.kernel;
  });
  return found == code.functions().end() ? nullptr : &*found;
}

bool KernelSource::is_compiled_in(size_t constant) const {
  // It has the size of a block as often as not, and is the hardware's.
  const std::string name = replace_all(to_lower(copy_->constants()[constant].name), "_", "");
  if (name.ends_with("warpsize") || name.ends_with("threadsperwarp") || name == "warp" || name == "kwarp") return false;
  return follow_constants(copy_->code(), launches_, {constant}).reaches_device_code;
}

std::set<size_t> KernelSource::block_constants(const LaunchSite& site) const {
  std::set<size_t> constants;
  for (size_t axis = 0; axis < launch_.geometry.block.size(); ++axis)
    constants.merge(constants_in(site.geometry[first_block_formula + axis]));
  std::erase_if(constants, [&](size_t constant) { return !is_compiled_in(constant); });
  return constants;
}

bool KernelSource::find_in_launches() {
  constexpr size_t most_constants = 3;
  const NamedIntegers names = names_with({});
  for (const LaunchSite& site : sites()) {
    if (!may_have_made(site, launch_, names) || !block_at(site, names)) continue;
    for (const size_t constant : block_constants(site)) {
      if (own_values_.size() < most_constants) own_values_[constant] = copy_->constants()[constant].value;
    }
    if (own_values_.empty()) continue;
    site_ = &site;
    return true;
  }
  return false;
}

// A -D flag that nothing recorded leaves the source with another value than the program's.
bool KernelSource::find_overridden() {
  NamedIntegers names = names_with({});
  if (std::ranges::any_of(sites(), [&](const LaunchSite& site) { return may_have_made(site, launch_, names); }))
    return false;
  for (const LaunchSite& site : sites()) {
    const std::set<size_t> constants = site.kernel == launch_.kernel ? block_constants(site) : std::set<size_t>{};
    if (constants.size() != 1) continue;
    names = names_with({});
    for (int64_t value = 1; value <= most_threads; ++value) {
      names[constant_name(*constants.begin())] = value;
      if (block_at(site, names) != launch_.geometry.block || !may_have_made(site, launch_, names)) continue;
      own_values_[*constants.begin()] = value;
      site_ = &site;
      return true;
    }
  }
  return false;
}

// Where no launch shows it: a constant of the kernel that equals an extent of the block.
void KernelSource::find_by_value() {
  const HostCode& code = copy_->code();
  const TokenRange kernel{kernel_function()->name, kernel_function()->body.end};
  std::vector<size_t> constants;
  for (const LaunchSite& site : sites()) {
    if (site.kernel == launch_.kernel) std::ranges::copy(site.template_constants, std::back_inserter(constants));
  }
  for (size_t at = 0; at < code.tokens().size(); ++at) {
    const auto constant = code.tokens()[at].constant;
    if (!constant) continue;
    const CodeVariable* const variable = code.variable_at(at - 2);
    const bool is_named_there =
        variable != nullptr && variable->name == at - 2 && variable->is_global && code.has(kernel, code.text(at - 2));
    if (kernel.contains(at) || is_named_there) constants.push_back(*constant);
  }
  for (const size_t constant : constants) {
    const int64_t value = copy_->constants()[constant].value;
    if (value == 1 || std::ranges::count(launch_.geometry.block, value) == 0 || !is_compiled_in(constant)) continue;
    own_values_[constant] = value;
    return;
  }
}

NamedIntegers KernelSource::names_with(const ConstantValues& values) const {
  NamedIntegers names;
  for (size_t i = 0; i < copy_->constants().size(); ++i)
    names[constant_name(i)] = values.contains(i) ? values.at(i) : copy_->constants()[i].value;
  return names;
}

Dim3 KernelSource::block_with(const ConstantValues& values) const {
  if (site_ != nullptr) return block_at(*site_, names_with(values)).value_or(unknown_dim3);
  Dim3 block = launch_.geometry.block;
  std::ranges::replace(block, own_values_.begin()->second, values.begin()->second);
  return block;
}

std::vector<ConstantValues> KernelSource::other_values(const std::vector<Dim3>& wanted) const {
  constexpr size_t most_variants = 16;
  std::vector<ConstantValues> variants{{}};
  for (const auto& [constant, own] : own_values_) {
    std::set<int64_t> values{own};
    for (int64_t power = 1; power <= most_threads; power *= 2) values.insert(power);
    for (const Dim3& block : wanted) values.insert(block.begin(), block.end());
    for (ConstantValues variant : std::exchange(variants, {})) {
      for (const int64_t value : values) {
        variant[constant] = value;
        variants.push_back(variant);
      }
    }
  }
  // Less than a warp gains nothing, and with several constants the builds are better spent on larger blocks.
  const int64_t fewest = std::min<int64_t>(own_values_.size() == 1 ? 32 : 64, volume(launch_.geometry.block));
  std::erase_if(variants, [&](const ConstantValues& values) {
    const Dim3 block = block_with(values);
    const bool is_wanted = wanted.empty() ? volume(block) >= fewest : std::ranges::count(wanted, block) > 0;
    return block == launch_.geometry.block || !is_wanted || volume(block) > most_threads;
  });
  std::ranges::stable_sort(variants, {},
                           [&](const ConstantValues& values) { return doublings_from(own_values_, values); });
  variants.resize(std::min(variants.size(), most_variants));
  return variants;
}

std::set<size_t> KernelSource::changed_by(const ConstantValues& values) const {
  std::set<size_t> changed;
  for (const auto& [constant, value] : values) {
    if (value != own_values_.at(constant)) changed.insert(constant);
  }
  return changed;
}

std::string KernelSource::name_of(size_t constant) const {
  const SourceConstant& one = copy_->constants()[constant];
  if (!one.is_template_argument) return one.name;
  const HostCode& code = copy_->code();
  const auto function =
      std::ranges::find(code.functions(), one.name, [&](const CodeFunction& f) { return code.text(f.name); });
  const auto token = std::ranges::find(code.tokens(), std::optional(constant), &CodeToken::constant);
  if (function == code.functions().end() || token == code.tokens().end()) return one.name;
  size_t position = 0;
  for (size_t at = token - code.tokens().begin(); at > 0 && code.text(at) != "<"; --at)
    position += code.text(at) == "," ? 1 : 0;
  const std::vector<TokenRange> parameters = code.items(function->template_parameters);
  if (position >= parameters.size()) return one.name;
  const TokenRange parameter = parameters[position];
  return code.text(parameter.end - (code.text(parameter.end - 2) == "=" ? 3 : 1));
}

std::string KernelSource::describe_constants() const {
  std::vector<std::string> parts;
  for (const auto& [constant, value] : own_values_) {
    const SourcePlace& place = copy_->constants()[constant].place;
    parts.push_back(name_of(constant) +
                    (place.path == build_flags_name ? " in the build's flags" : " at " + shown_place(place)));
  }
  return join_words(parts);
}

std::optional<SourcePlace> KernelSource::place_of_constants() const {
  for (const auto& [constant, value] : own_values_) {
    const SourcePlace& place = copy_->constants()[constant].place;
    if (place.path != build_flags_name) return place;
  }
  return std::nullopt;
}

std::string KernelSource::describe_edit(const ConstantValues& values) const {
  std::vector<std::string> parts;
  for (const size_t constant : changed_by(values)) {
    const SourceConstant& one = copy_->constants()[constant];
    const std::string place = shown_place(one.place);
    const int64_t value = values.at(constant);
    const int64_t own = own_values_.at(constant);
    if (one.literals.size() > 1) {
      parts.push_back(
          fmt::format("change each {} to {} where {} is launched, from {} on", one.value, value, one.name, place));
    } else if (one.place.path == build_flags_name) {
      parts.push_back(fmt::format("set {0} to {1} in the build's flags (-D{0}={1})", one.name, value));
    } else {
      parts.push_back(fmt::format("set {} to {} at {}", name_of(constant), value, place));
    }
    if (own != one.value)
      parts.back() += fmt::format(", or wherever the build got {} in the place of that {}", own, one.value);
  }
  return join_words(parts);
}

std::optional<std::string> KernelSource::find_other_effect(const ConstantValues& values) const {
  const std::set<size_t> changed = changed_by(values);
  std::vector<std::string> names;
  names.reserve(changed.size());
  for (const size_t constant : changed) names.push_back(name_of(constant));
  const std::string subject = join_words(names, "or");
  if (site_ == nullptr)
    return fmt::format("no launch in {} was seen to take its block from {}", shown_path(copy_->recipe().source),
                       subject);
  const ConstantReach reach = follow_constants(copy_->code(), launches_, changed);
  if (const auto place = reach.other_use ? reach.other_use : copy_->find_other_host_code(values)) {
    constexpr size_t longest_line = 80;
    return fmt::format("{} also changes the host code at {} ({})", subject, shown_place(*place),
                       printable(copy_->line_at(*place).substr(0, longest_line)));
  }
  for (const size_t constant : changed) {
    const SourceConstant& one = copy_->constants()[constant];
    std::set<std::string> spread = reach.global_names;
    if (!one.is_template_argument) spread.insert(one.name);
    const auto file = one.place.path == build_flags_name || own_values_.at(constant) != one.value
                          ? std::nullopt
                          : std::optional(one.place.path);
    if (const auto user = search_->other_user(copy_->files(), file, copy_->with_derived_macros(spread)))
      return fmt::format("{} also depends on {}, and was not rebuilt", shown_path(*user), name_of(constant));
  }
  return std::nullopt;
}

}  // namespace cudaprobe
