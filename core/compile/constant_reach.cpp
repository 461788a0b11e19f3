// Finds the uses of a constant that the launches' formulas do not account for.
#include "compile/launch_sites.hpp"

#include <algorithm>

namespace cudaprobe {
namespace {

bool is_in_static_assert(const HostCode& code, size_t at) {
  for (auto open = code.tokens()[at].enclosing; open; open = code.tokens()[*open].enclosing) {
    if (code.text(*open - 1) == "static_assert") return true;
  }
  return false;
}

// As it is, and to the terminal. A number that is worked out from it could be one of the program's results.
bool is_only_printed(const HostCode& code, TokenRange use) {
  while (code.text(use.begin - 1) == "::") use.begin -= 2;
  const std::string& before = code.text(use.begin - 1);
  const std::string& after = code.text(use.end);
  const size_t start = code.statement_start(use.begin);
  if (before == "<<" && (after == "<<" || after == ";"))
    return code.has({start, start + 3}, "cout") || code.has({start, start + 3}, "cerr");
  if (before != "," || (after != "," && after != ")") || code.text(start - 1) != "(") return false;
  return code.text(start - 2) == "printf" ||
         (code.text(start - 2) == "fprintf" && (code.text(start) == "stdout" || code.text(start) == "stderr"));
}

const CodeVariable* constant_defined_with(const HostCode& code, size_t at) {
  const auto found = std::ranges::find_if(code.variables(), [&](const CodeVariable& one) {
    const bool has_no_effects = one.is_global || code.has(one.type, "constexpr") || code.has(one.type, "enum");
    return one.is_constant && has_no_effects && one.initializer && one.initializer->contains(at);
  });
  return found == code.variables().end() ? nullptr : &*found;
}

}  // namespace

ConstantReach follow_constants(const HostCode& code, const HostLaunches& launches, const std::set<size_t>& constants) {
  const auto is_changed = [&](size_t constant) { return constants.contains(constant); };
  ConstantReach reach;
  std::set<size_t> names;
  std::set<size_t> open;
  const auto add_uses = [&](size_t name) {
    if (!names.insert(name).second) return;
    const auto variable = std::ranges::find(code.variables(), name, &CodeVariable::name);
    const bool is_global = variable == code.variables().end() || variable->is_global;
    if (is_global) reach.global_names.insert(code.text(name));
    for (const size_t use : code.uses_of(code.text(name))) {
      const CodeVariable* const meant = code.variable_at(use);
      if (use != name && (meant == nullptr ? is_global : meant->name == name)) open.insert(use);
    }
  };
  for (size_t at = 0; at < code.tokens().size(); ++at) {
    const CodeToken& token = code.tokens()[at];
    if (!token.constant || !is_changed(*token.constant)) continue;
    if (token.is_device_code) reach.reaches_device_code = true;
    if (!token.is_device_code) open.insert(at);
  }
  std::set<size_t> followed;
  for (const FollowedToken& token : launches.followed) {
    followed.insert(token.at);
    if (std::ranges::any_of(token.constants, is_changed)) add_uses(token.declaration);
  }

  std::set<size_t> others;
  while (!open.empty()) {
    const size_t at = open.extract(open.begin()).value();
    const TokenRange use{at, at + (code.text(at + 1) == "." ? 3 : 1)};
    if (const CodeVariable* const derived = constant_defined_with(code, at)) {
      add_uses(derived->name);
    } else if (!followed.contains(at) && code.text(use.end) != "=" && !is_in_static_assert(code, at) &&
               !is_only_printed(code, use)) {
      others.insert(at);
    }
  }
  if (!others.empty()) reach.other_use = code.place(*others.begin());

  const auto is_in_kernel = [&](const CodeToken& token) {
    return token.is_device_code && reach.global_names.contains(token.text);
  };
  const auto is_template_argument = [&](const LaunchSite& site) {
    return std::ranges::any_of(site.template_constants, is_changed);
  };
  reach.reaches_device_code = reach.reaches_device_code || std::ranges::any_of(code.tokens(), is_in_kernel) ||
                              std::ranges::any_of(launches.sites, is_template_argument);
  return reach;
}

}  // namespace cudaprobe
