#include "probes/sweep/compile/kernel_builds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "probes/sweep/compile/kernel_choice.hpp"

namespace cudaprobe {
namespace {

std::string with_macros(const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros) text += fmt::format(" {}={}", name, value);
  return text.empty() ? "" : " with" + text;
}

Error compile_error(const KernelFile& file, const Macros& macros, const Compiled& compiled) {
  const std::string& path = file.path;
  if (compiled.status == Status::timed_out) {
    return {error_code::measurement_failed, fmt::format("{}: {}", path, compiled.log), "Raise --compile-timeout."};
  }
  return input_error(
      fmt::format("{} does not compile{} ({}):\n{}", path, with_macros(macros), compiled.compiler, compiled.errors()),
      file.kind == KernelFile::Kind::source
          ? "If it needs headers or macros, give -I, -D or --block-macros."
          : "PTX must be for this architecture or an older one, and no newer than the toolkit.");
}

// A function's static variable has no name outside it.
bool can_be_named(const CubinVariable& variable) { return !variable.symbol.starts_with("_ZZ"); }

// The names that all of a kernel's declarations agree on.
void add_declared_facts(KernelInterface& interface, const std::vector<KernelDeclaration>& declared) {
  std::vector<std::set<std::string>> names(interface.parameters.size());
  for (const KernelDeclaration& one : declared) {
    if (FunctionName{one.name}.base() != FunctionName{interface.name}.base()) continue;
    if (one.parameter_names.size() != names.size()) continue;
    interface.uses_dynamic_shared = interface.uses_dynamic_shared || one.uses_dynamic_shared;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!one.parameter_names[i].empty()) names[i].insert(one.parameter_names[i]);
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].size() == 1) interface.parameters[i].name = *names[i].begin();
  }
}

}  // namespace

KernelBuilds::KernelBuilds(const KernelFile& file, const CompileOptions& options, const std::string& architecture,
                           BuildOrder order)
    : file_(&file), order_(std::move(order)), compiler_(file, options, architecture) {
  // A static_assert or a shared-memory limit may rule out some variants, so a spread of them is tried.
  constexpr size_t most_attempts = 8;
  const size_t count = order_.variants.size();
  const size_t attempts = std::min(count, most_attempts);
  std::optional<Error> first_error;
  for (size_t attempt = 0; attempt < attempts; ++attempt) {
    first_ = order_.variants[attempt * (count - 1) / std::max<size_t>(1, attempts - 1)];
    Compiled compiled = file.kind == KernelFile::Kind::source ? build_from_source(first_) : build_ready_made();
    if (compiled.status == Status::ok) {
      builds_[first_] = std::move(compiled);
      describe_interface();
      return;
    }
    if (!first_error) first_error = compile_error(file, first_, compiled);
    if (compiled.status == Status::timed_out) break;
  }
  throw Error(first_error.value());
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

Compiled KernelBuilds::build_from_source(const Macros& macros) {
  const auto declared = find_kernel_declarations(file_->contents);
  questions_ = {macros, guess_kernel(order_.kernel, declared)};
  Compiled compiled = compiler_.compile(questions_);
  if (compiled.status == Status::timed_out) return compiled;
  if (!compiled.answers.kernel) {
    // Without the guess, an error is the file's own, and the cubin lists its kernels.
    Compiled plain = questions_.kernel ? compiler_.compile({macros}) : compiled;
    if (plain.status != Status::ok) return plain;
    refuse_overrides(plain);
    const auto is_its_template = [&](const KernelDeclaration& one) {
      return one.is_template && questions_.kernel && questions_.kernel->name.starts_with(one.name + "<");
    };
    if (compiled.status != Status::ok && std::any_of(declared.begin(), declared.end(), is_its_template))
      return compiled;
    const CubinKernel chosen = choose_kernel(file_->path, order_.kernel, plain.cubin, declared);
    questions_.kernel = parse_function_name(demangle(chosen.symbol));
    // Only an overload needs its parameters spelt out, and a template's may depend on names that are not in scope.
    if (!questions_.kernel->template_arguments().empty()) questions_.kernel->parameters.reset();
    compiled = compiler_.compile(questions_);
    if (compiled.status != Status::ok) return compiled;
    if (!compiled.answers.kernel) compiled.answers.kernel = chosen;
  }
  refuse_overrides(compiled);
  compiler_.keep_to(compiled.kind);
  learn_variable_types(compiled);
  return compiled;
}

// Only a file with variables pays for this second compilation. If it fails, --symbol asks for the types instead.
void KernelBuilds::learn_variable_types(Compiled& compiled) {
  Questions asking = questions_;
  for (const CubinVariable& variable : compiled.cubin.variables) {
    if (can_be_named(variable)) asking.variables.push_back(demangle(variable.symbol));
  }
  if (!asking.variables.empty()) compiled.answers.variable_types = compiler_.compile(asking).answers.variable_types;
}

void KernelBuilds::refuse_overrides(const Compiled& compiled) const {
  for (const std::string& name : compiled.answers.overridden_macros) {
    if (!order_.swept_macros.contains(name)) continue;
    throw input_error(fmt::format("{} overrides the swept macro {} with its own #define", file_->path, name),
                      fmt::format("Put that #define between #ifndef {} and #endif.", name));
  }
}

void KernelBuilds::describe_interface() {
  const Answers& answers = first().answers;
  const CubinKernel& kernel = answers.kernel.value();
  interface_.name = parse_function_name(demangle(kernel.symbol)).name;
  interface_.uses_dynamic_shared = kernel.has_only_dynamic_shared;
  const bool typed = answers.parameter_types.size() == kernel.parameter_bytes.size();
  for (size_t i = 0; i < kernel.parameter_bytes.size(); ++i) {
    interface_.parameters.push_back(
        {"", typed ? parse_value_type(answers.parameter_types[i]) : ValueType{}, kernel.parameter_bytes[i]});
  }
  for (const CubinVariable& variable : first().cubin.variables) {
    const std::string name = demangle(variable.symbol);
    const auto type = answers.variable_types.find(name);
    interface_.variables.push_back(
        {name, variable, type == answers.variable_types.end() ? ValueType{} : parse_value_type(type->second)});
  }
  if (file_->kind != KernelFile::Kind::source) return;
  add_declared_facts(interface_, find_kernel_declarations(file_->contents));
  // With a swept macro among its template arguments, the kernel has another name in each build.
  const auto arguments = questions_.kernel->template_arguments();
  for (const std::string& macro : order_.swept_macros) {
    if (join(arguments, ",").find(macro) != std::string::npos) interface_.name = questions_.kernel->name;
  }
}

void KernelBuilds::build_the_rest(const std::function<void(size_t done)>& progress) {
  std::vector<Questions> rest;
  for (const Macros& macros : order_.variants) {
    if (!builds_.contains(macros)) rest.push_back({macros, questions_.kernel});
  }
  std::vector<Compiled> built = compiler_.compile_all(rest, progress);
  for (size_t i = 0; i < rest.size(); ++i) {
    const Compiled& one = builds_[rest[i].macros] = std::move(built[i]);
    if (one.status != Status::ok) continue;
    refuse_overrides(one);
    const Answers& known = first().answers;
    if (!one.answers.kernel || one.answers.parameter_types != known.parameter_types ||
        one.answers.kernel->parameter_bytes != known.kernel->parameter_bytes) {
      throw usage_error(
          fmt::format("{} takes ({}){}, but ({}){}", interface_.name, join(known.parameter_types, ", "),
                      with_macros(first_), join(one.answers.parameter_types, ", "), with_macros(rest[i].macros)),
          "Kernels with different parameters cannot be compared. Run one sweep for each.");
    }
  }
}

}  // namespace cudaprobe
