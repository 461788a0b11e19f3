#include "probes/sweep/compile/kernel_builds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/terminal.hpp"
#include "launch_spec/problem_size.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/compile_errors.hpp"
#include "probes/sweep/compile/kernel_choice.hpp"
#include "probes/sweep/compile/tokens.hpp"

namespace cudaprobe {
namespace {

// A function's static variable has no name outside it.
bool can_be_named(const CubinVariable& variable) { return !variable.symbol.starts_with("_ZZ"); }

std::string handle_kind(const std::string& type) {
  if (type == "cudaTextureObject_t" || type == "CUtexObject") return "a texture object";
  if (type == "cudaSurfaceObject_t" || type == "CUsurfObject") return "a surface object";
  if (type == "cudaStream_t" || type == "cudaGraphConditionalHandle") return "a handle of the runtime";
  return type.find("CUtensorMap") == std::string::npos ? "" : "a tensor map";
}

// What all of a kernel's declarations agree on. Returns the last of them, which is the definition if any is.
std::optional<KernelDeclaration> add_declared_facts(KernelInterface& interface, const SourceTree& sources) {
  std::optional<KernelDeclaration> last;
  const std::string base = FunctionName{interface.name}.base();
  std::vector<std::set<std::string>> names(interface.parameters.size());
  for (size_t left = sources.files.size(); left > 0; --left) {
    const std::string& text = sources.files[left - 1].text;
    if (text.find(base) == std::string::npos) continue;
    for (const KernelDeclaration& one : find_kernel_declarations(text)) {
      if (FunctionName{one.name}.base() != base || one.parameters.size() != names.size()) continue;
      last = one;
      interface.uses_dynamic_shared = interface.uses_dynamic_shared || one.uses_dynamic_shared;
      for (size_t i = 0; i < names.size(); ++i) {
        Parameter& parameter = interface.parameters[i];
        if (!one.parameters[i].name.empty()) names[i].insert(one.parameters[i].name);
        if (parameter.handle.empty()) parameter.handle = handle_kind(one.parameters[i].type);
        const ValueType pointee{.element = parameter.type.element, .lanes = parameter.type.lanes};
        parameter.bounds_ranges |=
            one.parameters[i].bounds_ranges && is_integer_scalar(pointee) && format_of(*pointee.element).bytes >= 4;
      }
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].size() == 1) interface.parameters[i].name = *names[i].begin();
  }
  return last;
}

// Completes a template's name. A macro named as one of its parameters would break the file, so it becomes a --param.
BuildOrder bind_template(BuildOrder order, const std::vector<KernelDeclaration>& declared) {
  std::set<std::string> names;
  for (const auto& [name, value] : order.variants.front()) names.insert(name);
  order.kernel = complete_template(order.kernel, declared, names, order.params);
  for (const KernelDeclaration& one : declared) {
    if (!order.kernel || FunctionName{one.name}.base() != parse_function_name(*order.kernel).base()) continue;
    for (const DeclaredParameter& parameter : one.template_parameters) {
      if (names.contains(parameter.name)) order.params.push_back(parameter.name);
    }
  }
  return order;
}

// The words of the command line that may refer to something in the file.
std::string mentioned_names(const BuildOrder& order) {
  std::set<std::string> words{order.kernel.value_or("")};
  for (const Settings& variant : order.variants) {
    for (const auto& [name, value] : variant) {
      if (!to_integer(value)) words.insert(value);
    }
  }
  return join({words.begin(), words.end()}, "\n");
}

void learn_traits(Compiled& compiled) {
  compiled.traits = read_kernel_traits(compiled.ptx, compiled.answers.kernel.value().symbol);
  compiled.ptx = {};
}

}  // namespace

KernelBuilds::KernelBuilds(const KernelFile& file, const CompileOptions& options, const std::string& architecture,
                           BuildOrder order)
    : file_(&file),
      declared_(find_kernel_declarations(file.kind == KernelFile::Kind::source ? file.contents : "")),
      order_(bind_template(std::move(order), declared_)),
      compiler_(file, options, architecture, mentioned_names(order_)) {
  std::vector<Settings> variants;
  std::set<Settings> seen;
  for (const Settings& settings : order_.variants) {
    if (seen.insert(variant_of(settings)).second) variants.push_back(variant_of(settings));
  }
  // A static_assert or a shared-memory limit may rule out some variants, so a spread of them is tried.
  constexpr size_t most_attempts = 8;
  const size_t attempts = std::min(variants.size(), most_attempts);
  std::optional<Error> first_error;
  std::string previous;
  for (size_t attempt = 0; attempt < attempts; ++attempt) {
    first_ = variants[attempt * (variants.size() - 1) / std::max<size_t>(1, attempts - 1)];
    Compiled compiled = file.kind == KernelFile::Kind::source ? build_from_source(first_) : build_ready_made();
    if (compiled.status == Status::ok) {
      learn_traits(builds_[first_] = std::move(compiled));
      describe_interface();
      return;
    }
    if (!first_error) first_error = compile_error(file, compiler_.sources(), macros_of(first_), compiled);
    const std::string error = compiled.first_error();
    const bool is_in_every_variant = error.find("undefined") != std::string::npos && error == previous;
    if (compiled.status == Status::timed_out || is_in_every_variant) break;
    previous = error;
  }
  throw Error(first_error.value());
}

Macros KernelBuilds::macros_of(const Settings& settings) const {
  Macros macros = settings;
  for (const std::string& name : order_.params) macros.erase(name);
  return macros;
}

Settings KernelBuilds::variant_of(Settings settings) const {
  const std::string kernel = order_.kernel.value_or("");
  for (const std::string& name : order_.params) {
    if (!has_token(tokenize(kernel).tokens, name)) settings.erase(name);
  }
  return settings;
}

std::string KernelBuilds::substitute(const std::string& text, const Settings& settings) const {
  std::string result;
  size_t copied = 0;
  for (const std::string_view token : tokenize(text).tokens) {
    if (std::ranges::find(order_.params, token) == order_.params.end()) continue;
    const auto at = static_cast<size_t>(token.data() - text.data());
    result += text.substr(copied, at - copied) + settings.at(std::string(token));
    copied = at + token.size();
  }
  return result + text.substr(copied);
}

std::string KernelBuilds::name_of_instance(const Settings& settings) const {
  return order_.kernel ? substitute(interface_.name, settings) : interface_.name;
}

Compiled KernelBuilds::build_ready_made() {
  Compiled compiled = compiler_.compile({});
  if (compiled.status != Status::ok) return compiled;
  const CubinKernel kernel = choose_kernel(file_->path, order_.kernel, compiled.cubin, {});
  compiled.answers.kernel = kernel;
  compiled.answers.parameter_types =
      parse_function_name(demangle(kernel.symbol)).parameters.value_or(std::vector<std::string>{});
  return compiled;
}

Compiled KernelBuilds::build_from_source(const Settings& settings) {
  const Macros macros = macros_of(settings);
  kernel_ = guess_kernel(order_.kernel, declared_);
  const auto given = order_.kernel ? std::optional(substitute(*order_.kernel, settings)) : std::nullopt;
  Questions questions{macros, guess_kernel(given, declared_)};
  Compiled compiled = compiler_.compile(questions);
  if (compiled.status == Status::timed_out) return compiled;
  if (!compiled.answers.kernel) {
    // Without the guess, an error is the file's own, and the cubin lists its kernels.
    Compiled plain = questions.kernel ? compiler_.compile({macros}) : compiled;
    if (plain.status != Status::ok) return plain;
    refuse_overrides(plain);
    const auto is_its_template = [&](const KernelDeclaration& one) {
      return one.is_template && questions.kernel && questions.kernel->name.starts_with(one.name + "<");
    };
    if (compiled.status != Status::ok && (given != order_.kernel || std::ranges::any_of(declared_, is_its_template))) {
      return compiled;
    }
    const CubinKernel chosen = choose_kernel(file_->path, given, plain.cubin, declared_);
    questions.kernel = parse_function_name(demangle(chosen.symbol));
    // Only an overload needs its parameters spelt out, and a template's may depend on names that are not in scope.
    if (!questions.kernel->template_arguments().empty()) questions.kernel->parameters.reset();
    if (given == order_.kernel) kernel_ = questions.kernel;
    compiled = compiler_.compile(questions);
    if (compiled.status != Status::ok) return compiled;
    if (!compiled.answers.kernel) compiled.answers.kernel = chosen;
  }
  refuse_overrides(compiled);
  compiler_.keep_to(compiled.route);
  learn_variable_types(compiled, questions);
  return compiled;
}

// Only a file with variables pays for this second compilation. If it fails, --symbol asks for the types instead.
void KernelBuilds::learn_variable_types(Compiled& compiled, Questions questions) {
  for (const CubinVariable& variable : compiled.cubin.variables) {
    if (can_be_named(variable)) questions.variables.push_back(demangle(variable.symbol));
  }
  if (questions.variables.empty()) return;
  compiled.answers.variable_types = compiler_.compile(questions).answers.variable_types;
}

void KernelBuilds::refuse_overrides(const Compiled& compiled) const {
  for (const std::string& name : compiled.answers.overridden_macros) {
    if (!order_.swept.contains(name)) continue;
    throw input_error(fmt::format("{} overrides the swept macro {} with its own #define", file_->path, name),
                      fmt::format("Put that #define between #ifndef {} and #endif.", name));
  }
}

void KernelBuilds::describe_interface() {
  const Answers& answers = first().answers;
  const CubinKernel& kernel = answers.kernel.value();
  interface_.name = parse_function_name(demangle(kernel.symbol)).name;
  interface_.uses_dynamic_shared = kernel.has_only_dynamic_shared;
  interface_.traits = first().traits;
  const bool typed = answers.parameter_types.size() == kernel.parameter_bytes.size();
  for (size_t i = 0; i < kernel.parameter_bytes.size(); ++i) {
    const ValueType type = typed ? parse_value_type(answers.parameter_types[i]) : ValueType{};
    interface_.parameters.push_back({"", type, kernel.parameter_bytes[i], handle_kind(type.text)});
  }
  for (const CubinVariable& variable : first().cubin.variables) {
    const std::string name = demangle(variable.symbol);
    const auto type = answers.variable_types.find(name);
    interface_.variables.push_back(
        {name, variable, type == answers.variable_types.end() ? ValueType{} : parse_value_type(type->second)});
  }
  if (file_->kind != KernelFile::Kind::source) return;
  declaration_ = add_declared_facts(interface_, compiler_.sources());
  // With a swept name among its template arguments, the kernel has another name in each build.
  const std::string arguments = join(kernel_->template_arguments(), ",");
  for (const std::string& name : order_.swept) {
    if (has_token(tokenize(arguments).tokens, name)) interface_.name = kernel_->name;
  }
}

void KernelBuilds::build(const std::vector<Settings>& variants) {
  std::set<Settings> missing;
  for (const Settings& settings : variants) {
    if (!builds_.contains(variant_of(settings))) missing.insert(variant_of(settings));
  }
  std::vector<Questions> questions;
  questions.reserve(missing.size());
  for (const Settings& variant : missing) {
    Questions& one = questions.emplace_back(Questions{macros_of(variant), kernel_});
    if (order_.kernel) one.kernel->name = substitute(kernel_->name, variant);
  }
  ProgressBar progress;
  std::vector<Compiled> built =
      compiler_.compile_all(questions, [&](size_t done) { progress.show(done, missing.size(), "compiling"); });
  auto next = built.begin();
  for (const Settings& variant : missing) {
    Compiled& one = builds_[variant] = std::move(*next++);
    if (one.status != Status::ok) continue;
    refuse_overrides(one);
    const Answers& known = first().answers;
    if (!one.answers.kernel || one.answers.parameter_types != known.parameter_types ||
        one.answers.kernel->parameter_bytes != known.kernel->parameter_bytes) {
      throw usage_error(
          fmt::format("{} takes ({}){}, but ({}){}", interface_.name, join(known.parameter_types, ", "),
                      with_settings(first_), join(one.answers.parameter_types, ", "), with_settings(variant)),
          "Kernels with different parameters cannot be compared. Run one sweep for each.");
    }
    learn_traits(one);
  }
}

}  // namespace cudaprobe
