#include "compile/launch_sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <tuple>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compile/declarations.hpp"
#include "compile/source_constants.hpp"

namespace cudaprobe {
namespace {

// A call, which gives a function's parameters their values.
struct CallFrame {
  const CodeFunction* function;
  std::vector<TokenRange> template_arguments;
  std::vector<TokenRange> arguments;
  const CallFrame* caller;
};

// A formula's text. One that C++ would hold as a float is a whole number all the same.
struct Term {
  std::string text;
  bool is_float = false;
};

// Which extent of a dim3 is meant. None for a plain number.
using Axis = std::optional<size_t>;

std::optional<Formula> as_formula(const std::string& text) {
  try {
    return Formula(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_float_word(const std::string& word) { return word == "float" || word == "double"; }

bool is_number_word(const std::string& word) {
  return is_float_word(word) || is_one_of(word, {"int", "unsigned", "long", "uint", "size_t", "int32_t", "uint32_t",
                                                 "int64_t", "uint64_t", "std", "::"});
}

// Puts each variable's definition and each small function's body in the place of its name. What it cannot follow
// becomes an unknown, and its tokens do not count as followed.
class LaunchReader {
 public:
  explicit LaunchReader(const HostCode& code) : code_(&code) {}

  HostLaunches read() && {
    for (const size_t open : code_->uses_of("<<<")) {
      for (const CallFrame* frame : ways_to(code_->function_around(open), 0)) read_site(open, frame);
    }
    return std::move(launches_);
  }

 private:
  const std::string& text(size_t at) const { return code_->text(at); }
  size_t partner(size_t at) const { return code_->tokens()[at].partner; }

  bool all_words(TokenRange range, bool (*holds)(const std::string&)) const {
    for (size_t at = range.begin; at < range.end; ++at) {
      if (!holds(text(at))) return false;
    }
    return range.size() > 0;
  }

  bool is_float_type(TokenRange type) const { return code_->has(type, "float") || code_->has(type, "double"); }

  std::optional<CallFrame> call_at(size_t name, const CallFrame* caller) const {
    const CodeFunction* const function = code_->host_function(text(name));
    const size_t open = text(name + 1) == "<" ? code_->angle_partner(name + 1).value_or(name) + 1 : name + 1;
    if (function == nullptr || text(open) != "(" || code_->function_around(name) == nullptr) return std::nullopt;
    return CallFrame{function, code_->items({name + 2, std::max(name + 2, open - 1)}),
                     code_->items(code_->inside(open)), caller};
  }

  std::vector<const CallFrame*> ways_to(const CodeFunction* function, int depth) {
    constexpr int deepest = 3;
    constexpr size_t most_ways = 16;
    std::vector<const CallFrame*> ways;
    if (function == nullptr || depth == deepest) return {nullptr};
    for (const size_t use : code_->uses_of(text(function->name))) {
      if (!call_at(use, nullptr)) continue;
      for (const CallFrame* caller : ways_to(code_->function_around(use), depth + 1))
        ways.push_back(&frames_.emplace_back(*call_at(use, caller)));
      if (ways.size() > most_ways) return {nullptr};
    }
    return ways.empty() ? std::vector<const CallFrame*>{nullptr} : ways;
  }

  void read_site(size_t open, const CallFrame* frame) {
    const size_t name =
        (text(open - 1) == ">" || text(open - 1) == ">>" ? code_->angle_partner(open - 1).value_or(open) : open) - 1;
    LaunchSite site{text(name), code_->place(open)};
    const std::vector<TokenRange> parts = code_->items(code_->inside(open));
    if (parts.size() < 2 || text(partner(open) + 1) != "(") return;
    for (size_t i = 0; i < 2 * first_block_formula; ++i)
      site.geometry.push_back(formula_or_unknown(parts[i / first_block_formula], frame, i % first_block_formula));
    site.geometry.push_back(parts.size() > 2 ? formula_or_unknown(parts[2], frame, std::nullopt) : Formula("0"));
    for (const TokenRange argument : code_->items({name + 2, std::max(name + 2, open - 1)}))
      site.template_constants.merge(constants_in(formula_or_unknown(argument, frame, std::nullopt)));
    // A trial gets the program's arguments, so a constant that goes into one is not accounted for.
    const size_t followed = launches_.followed.size();
    for (const TokenRange argument : code_->items(code_->inside(partner(open) + 1))) {
      const auto term = attempt([&] { return number(argument, frame); });
      site.arguments.push_back(term && !term->is_float ? as_formula(term->text) : std::nullopt);
    }
    launches_.followed.resize(followed);
    launches_.sites.push_back(std::move(site));
  }

  Formula formula_or_unknown(TokenRange range, const CallFrame* frame, Axis axis) {
    const auto term = attempt([&] { return whole(value(range, frame, axis)); });
    return Formula(term ? term->text : unknown(fmt::format("{}-", range.begin), frame, axis).text);
  }

  template <class Step>
  std::optional<Term> attempt(const Step& step) {
    constexpr int most_steps = 100000;
    if (depth_ == deepest_formula || ++steps_ > most_steps) return std::nullopt;
    const size_t followed = launches_.followed.size();
    ++depth_;
    std::optional<Term> term = step();
    --depth_;
    if (term && as_formula(term->text)) return term;
    launches_.followed.resize(followed);
    return std::nullopt;
  }

  static std::optional<Term> whole(std::optional<Term> term) { return term && !term->is_float ? term : std::nullopt; }

  Term unknown(const std::string& key, const CallFrame* frame, Axis axis) {
    const auto entry = unknowns_.try_emplace({key, frame, axis}, unknowns_.size()).first;
    return {fmt::format("u{}", entry->second)};
  }

  void note_dependent(size_t name, size_t use, const Term& term) {
    launches_.followed.push_back({use, name, constants_in(Formula(term.text))});
  }

  std::optional<Term> value(TokenRange range, const CallFrame* frame, Axis axis) {
    if (text(range.begin) == "dim3" && range.size() > 1 && partner(range.begin + 1) + 1 == range.end) ++range.begin;
    if (range.size() > 1 && partner(range.begin) + 1 == range.end) {
      const std::vector<TokenRange> parts = code_->items(code_->inside(range.begin));
      if (parts.size() == 1) return value(parts[0], frame, axis);
      if (!axis) return std::nullopt;
      return *axis < parts.size() ? whole(number(parts[*axis], frame)) : Term{"1"};
    }
    if (axis && is_identifier(text(range.begin)) && end_of_operand(range.begin) == range.end)
      return operand(range, frame, axis);
    return axis.value_or(0) == 0 ? number(range, frame) : Term{"1"};
  }

  std::optional<Term> number(TokenRange range, const CallFrame* frame) {
    Term sum;
    bool divides = false;
    for (size_t at = range.begin, end = 0; at < range.end; at = end) {
      end = is_identifier(text(at)) ? std::min(end_of_operand(at), range.end) : std::max(at, partner(at)) + 1;
      const auto part = part_of_number({at, end}, frame);
      if (!part) return std::nullopt;
      sum = {sum.text + part->text, sum.is_float || part->is_float};
      divides = divides || text(at) == "/";
    }
    return sum.is_float && divides ? std::nullopt : std::optional(sum);
  }

  std::optional<Term> part_of_number(TokenRange range, const CallFrame* frame) {
    const std::string& word = text(range.begin);
    if (const auto constant = code_->tokens()[range.begin].constant) {
      launches_.followed.push_back({range.begin});
      return Term{constant_name(*constant)};
    }
    if (const auto integer = literal_value(word)) return Term{std::to_string(*integer)};
    if (const auto digits = word.substr(0, word.find('.')); literal_value(digits))
      return word.find_first_not_of(".0f", digits.size()) == std::string::npos ? std::optional(Term{digits, true})
                                                                               : std::nullopt;
    if (word == "(") {
      const TokenRange inner = code_->inside(range.begin);
      return all_words(inner, is_number_word) ? Term{"", is_float_type(inner)} : bracketed(number(inner, frame));
    }
    if (is_identifier(word)) return operand(range, frame, std::nullopt);
    return word.find_first_not_of("+-*/%<>=!&|?:") == std::string::npos && word != "++" && word != "--"
               ? std::optional(Term{word})
               : std::nullopt;
  }

  static std::optional<Term> bracketed(std::optional<Term> term) {
    if (term && !is_identifier(term->text) && !to_integer(term->text)) term->text = "(" + term->text + ")";
    return term;
  }

  // A name, with its template arguments, members, subscripts and calls.
  size_t end_of_operand(size_t at) const {
    while (true) {
      const auto close =
          text(at + 1) == "<" && code_->variable_at(at) == nullptr ? code_->angle_partner(at + 1) : std::nullopt;
      if (is_one_of(text(at + 1), {"::", ".", "->"})) {
        at += 2;
      } else if (text(at + 1) == "(" || text(at + 1) == "[") {
        at = partner(at + 1);
      } else if (close && (text(*close + 1) == "(" || text(*close + 1) == "::")) {
        at = *close;
      } else {
        return at + 1;
      }
    }
  }

  std::optional<Term> operand(TokenRange range, const CallFrame* frame, Axis axis) {
    size_t name = range.begin;
    while (text(name + 1) == "::") name += 2;
    const CodeVariable* const variable = code_->variable_at(name);
    if (variable != nullptr && name + 1 == range.end) return variable_value(*variable, name, frame, axis);
    if (variable != nullptr && name + 3 == range.end && field_after(name) && may_be_dim3(*variable))
      return axis.value_or(0) == 0 ? variable_value(*variable, name, frame, field_after(name)) : Term{"1"};
    if (auto term = attempt([&] { return call_value({name, range.end}, frame, axis); })) return term;
    // Two calls may give two numbers. A method without arguments is taken for a member.
    std::string key = variable == nullptr ? "" : std::to_string(variable->name);
    for (size_t at = range.begin; at < range.end; ++at)
      key += text(at) == "(" && (variable == nullptr || text(at + 1) != ")") ? std::to_string(at) : text(at);
    return unknown(key, frame, axis == 0U ? std::nullopt : axis);
  }

  Axis field_after(size_t name) const {
    return text(name + 1) == "." && is_one_of(text(name + 2), {"x", "y", "z"}) ? Axis(text(name + 2)[0] - 'x')
                                                                               : std::nullopt;
  }

  bool may_be_dim3(const CodeVariable& variable) const {
    return code_->has(variable.type, "dim3") || code_->has(variable.type, "auto");
  }

  std::optional<Term> call_value(TokenRange range, const CallFrame* frame, Axis axis) {
    const std::string& name = text(range.begin);
    const size_t open = partner(range.end - 1);
    if (text(open) != "(" ||
        open != (text(range.begin + 1) == "<" ? code_->angle_partner(range.begin + 1).value_or(0) : range.begin) + 1)
      return std::nullopt;
    if (const auto call = call_at(range.begin, frame)) return returned_value(*call, range.begin, axis);
    const std::vector<TokenRange> arguments = code_->items(code_->inside(open));
    std::optional<Term> term;
    const TokenRange type =
        name == "static_cast" ? TokenRange{range.begin + 2, open - 1} : TokenRange{range.begin, open};
    if (arguments.size() == 1 && all_words(type, is_number_word)) {
      term = bracketed(number(arguments[0], frame));
      if (term && is_float_type(type)) term->is_float = true;
    } else if (arguments.size() == 1 && (name == "ceil" || name == "ceilf")) {
      term = rounded_up(arguments[0], frame);
    } else if (arguments.size() == 2 && is_one_of(name, {"min", "max", "ceil_div"})) {
      term = pair_of(name == "ceil_div" ? "cdiv" : name, whole(number(arguments[0], frame)),
                     whole(number(arguments[1], frame)));
    } else if (name == "sizeof" && arguments.size() == 1 && arguments[0].size() == 1) {
      term = Term{"sizeof(" + text(open + 1) + ")"};
    }
    return term && axis.value_or(0) > 0 ? Term{"1"} : term;
  }

  static std::optional<Term> pair_of(const std::string& function, const std::optional<Term>& first,
                                     const std::optional<Term>& second) {
    if (!first || !second) return std::nullopt;
    return Term{fmt::format("{}({},{})", function, first->text, second->text)};
  }

  // ceil(a / b), where one of the two is a float.
  std::optional<Term> rounded_up(TokenRange range, const CallFrame* frame) {
    while (text(range.begin) == "(" && partner(range.begin) + 1 == range.end) range = code_->inside(range.begin);
    std::optional<size_t> slash;
    for (size_t at = range.begin; at < range.end; at = partner(at) + 1) {
      if (is_one_of(text(at), {"+", "-", "%", "<<", ">>", "?"}) || (slash && (text(at) == "*" || text(at) == "/")))
        return std::nullopt;
      if (text(at) == "/") slash = at;
    }
    if (!slash) return std::nullopt;
    const auto dividend = number({range.begin, *slash}, frame);
    const auto divisor = number({*slash + 1, range.end}, frame);
    return dividend && divisor && (dividend->is_float || divisor->is_float) ? pair_of("cdiv", dividend, divisor)
                                                                            : std::nullopt;
  }

  std::optional<Term> returned_value(const CallFrame& call, size_t use, Axis axis) {
    const TokenRange body = call.function->body;
    const TokenRange returned{body.begin + 1, body.end - 1};
    if (text(body.begin) != "return" || code_->expression_from(returned.begin).end != returned.end) return std::nullopt;
    // With unknown parameters, what is left is the function's own dependence.
    const auto alone = attempt([&] { return whole(value(returned, nullptr, axis)); });
    if (!alone) return std::nullopt;
    note_dependent(call.function->name, use, *alone);
    return bracketed(whole(value(returned, &frames_.emplace_back(call), axis)));
  }

  std::optional<Term> variable_value(const CodeVariable& variable, size_t use, const CallFrame* frame, Axis axis) {
    if (axis && !may_be_dim3(variable) && *axis > 0 &&
        all_words({variable.type.end - 1, variable.type.end}, is_number_word))
      return Term{"1"};
    if (variable.is_global) frame = nullptr;
    const bool is_narrow = std::ranges::any_of(std::array{"bool", "char", "short", "*"},
                                               [&](const char* word) { return code_->has(variable.type, word); });
    auto term = is_narrow ? std::nullopt : attempt([&] { return whole(defined_value(variable, use, frame, axis)); });
    if (term) note_dependent(variable.name, use, *term);
    if (!term) term = unknown(std::to_string(variable.name), frame, axis == 0U ? std::nullopt : axis);
    term->is_float = is_float_type(variable.type);
    return bracketed(term);
  }

  std::optional<Term> defined_value(const CodeVariable& variable, size_t use, const CallFrame* frame, Axis axis) {
    if (variable.is_global && !variable.is_constant) return std::nullopt;
    const auto assignments = find_assignments(variable, axis);
    if (!assignments) return std::nullopt;
    if (variable.parameter_of != nullptr)
      return assignments->empty() ? argument_value(variable, frame, axis) : std::nullopt;
    const auto is_beside = [&](size_t at) {
      return code_->tokens()[at].enclosing == code_->tokens()[variable.name].enclosing &&
             code_->statement_start(at) == at;
    };
    // Otherwise the flow of control decides which one counts.
    const bool is_in_line = std::ranges::all_of(*assignments, is_beside);
    if (!is_in_line && (assignments->size() > 1 || variable.initializer || may_be_dim3(variable))) return std::nullopt;
    const auto last = std::find_if(assignments->rbegin(), assignments->rend(),
                                   [&](size_t at) { return code_->expression_from(at).end <= use; });
    if (last != assignments->rend() && field_after(*last)) return number(code_->expression_from(*last + 4), frame);
    if (last != assignments->rend()) return value(code_->expression_from(*last + 2), frame, axis);
    if (variable.initializer) return value(*variable.initializer, frame, axis);
    return axis && text(variable.name + 1) != ":" && code_->has(variable.type, "dim3") ? std::optional(Term{"1"})
                                                                                       : std::nullopt;
  }

  // Nothing if the variable is changed in any other way.
  std::optional<std::vector<size_t>> find_assignments(const CodeVariable& variable, Axis axis) const {
    std::vector<size_t> assignments;
    for (const size_t at : code_->uses_of(text(variable.name))) {
      if (variable.is_constant || at == variable.name || code_->variable_at(at) != &variable) continue;
      const Axis field = field_after(at);
      if (field && field != axis) continue;
      const std::string& next = text(at + (field ? 3 : 1));
      const bool takes_address = text(at - 1) == "&" && is_one_of(text(at - 2), {"(", ",", "=", ")", "{"});
      const bool is_updated = next.size() > 1 && next.ends_with('=') && !is_one_of(next, {"==", "!=", "<=", ">="});
      if (takes_address || is_updated || is_one_of(next, {"++", "--"}) || is_one_of(text(at - 1), {"++", "--", ">>"}))
        return std::nullopt;
      if (next == "=") assignments.push_back(at);
    }
    return assignments;
  }

  std::optional<Term> argument_value(const CodeVariable& parameter, const CallFrame* frame, Axis axis) {
    if (frame == nullptr || frame->function != parameter.parameter_of) return std::nullopt;
    const bool is_of_template = frame->function->template_parameters.contains(parameter.name);
    const auto declared =
        code_->items(is_of_template ? frame->function->template_parameters : frame->function->parameters);
    const auto position = std::ranges::count_if(declared, [&](TokenRange one) { return one.end <= parameter.name; });
    const std::vector<TokenRange>& given = is_of_template ? frame->template_arguments : frame->arguments;
    if (position < std::ssize(given)) return value(given[position], frame->caller, axis);
    return parameter.initializer ? value(*parameter.initializer, nullptr, axis) : std::nullopt;
  }

  const HostCode* code_;
  HostLaunches launches_;
  std::deque<CallFrame> frames_;
  std::map<std::tuple<std::string, const CallFrame*, Axis>, size_t> unknowns_;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

std::string constant_name(size_t constant) { return fmt::format("c{}", constant); }

std::set<size_t> constants_in(const Formula& formula) {
  std::set<size_t> constants;
  for (const std::string& name : formula.names()) {
    if (name.starts_with('c')) constants.insert(to_integer(name.substr(1)).value());
  }
  return constants;
}

HostLaunches read_launches(const HostCode& code) { return LaunchReader(code).read(); }

}  // namespace cudaprobe
