#include "compile/host_code.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "compile/declarations.hpp"

namespace cudaprobe {
namespace {

using WordSet = std::set<std::string_view>;

bool opens_group(const std::string& text) { return text == "(" || text == "[" || text == "{" || text == "<<<"; }

// Whether the two, with nothing between them, are one operator or one number.
bool joins(const std::string& first, std::string_view second) {
  static const WordSet operators{"::", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",  "++",
                                 "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="};
  const auto is_digit = [](char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; };
  if (is_digit(first[0])) return second == "." || (first.back() == '.' && (is_digit(second[0]) || second == "f"));
  return (first == "." && is_digit(second[0])) || operators.contains(first + std::string(second));
}

}  // namespace

HostCode::HostCode(const std::vector<Stretch>& stretches, const std::map<std::string, size_t>& tags) {
  for (const Stretch& stretch : stretches) add_tokens(stretch);
  pair_brackets();
  for (size_t at = 0; at < tokens_.size();) at = read_declaration(at);
  for (size_t at = 0; at < tokens_.size(); ++at) {
    if (const auto tag = tags.find(text(at)); tag != tags.end()) tokens_[at].constant = tag->second;
    if (!tokens_[at].is_device_code) uses_[text(at)].push_back(at);
  }
  for (const CodeFunction& function : functions_) {
    if (tokens_[function.name].is_device_code) continue;
    add_parameters(function, function.template_parameters);
    add_parameters(function, function.parameters);
  }
  for (size_t at = 0; at < tokens_.size(); ++at) {
    if (!tokens_[at].is_device_code && is_identifier(text(at))) add_variable(at);
  }
  for (size_t i = 0; i < variables_.size(); ++i) variables_by_name_.emplace(text(variables_[i].name), i);
}

void HostCode::add_tokens(const Stretch& stretch) {
  const auto file = std::make_shared<const std::string>(stretch.path);
  int64_t line = stretch.first_line;
  const char* last_end = stretch.text.data();
  // The tokenizer passes over string and character literals, and directives.
  const auto skip_to = [&](const char* end) {
    const std::string gap(last_end, end);
    const std::string literal = trim(gap.substr(0, gap.find("\n#")));
    if (literal.find_first_of("\"'") != std::string::npos && !literal.starts_with('#'))
      tokens_.push_back({literal, file, line});
    line += std::ranges::count(gap, '\n');
  };
  for (const std::string_view word : tokenize(stretch.text).tokens) {
    const bool is_adjacent = word.data() == last_end && last_end != stretch.text.data();
    skip_to(word.data());
    last_end = word.data() + word.size();
    // Some editors write a launch as << < and >> >.
    const std::string& last = text(tokens_.size() - 1);
    const bool is_chevron = is_in_launch_ ? last == ">>" && word == ">" : last == "<<" && word == "<";
    if (is_chevron) is_in_launch_ = !is_in_launch_;
    if (is_chevron || (is_adjacent && joins(last, word))) {
      tokens_.back().text += word;
    } else {
      tokens_.push_back({std::string(word), file, line});
    }
  }
  skip_to(stretch.text.data() + stretch.text.size());
}

void HostCode::pair_brackets() {
  std::vector<size_t> open;
  for (size_t at = 0; at < tokens_.size(); ++at) {
    CodeToken& token = tokens_[at];
    token.partner = at;
    const bool closes = token.text == ")" || token.text == "]" || token.text == "}" || token.text == ">>>";
    if (closes && !open.empty()) {
      tokens_[token.partner = open.back()].partner = at;
      open.pop_back();
    }
    if (!open.empty()) token.enclosing = open.back();
    if (opens_group(token.text)) open.push_back(at);
  }
  for (const size_t at : open) tokens_[at].partner = tokens_.size();
}

// Reads one declaration outside functions, or the head of a namespace or a class. Returns where the next starts.
size_t HostCode::read_declaration(size_t start) {
  static const WordSet no_names{"__attribute__", "decltype", "alignas", "noexcept", "static_assert"};
  CodeFunction function;
  WordSet attributes;
  bool has_parameters = false;
  bool has_initializer = false;
  size_t at = start;
  for (; at < tokens_.size() && text(at) != ";" && text(at) != "}"; ++at) {
    if (text(at) == "{" && !has_initializer) break;
    if (text(at) == "template" && text(at + 1) == "<") {
      function.template_parameters = {at + 2, angle_partner(at + 1).value_or(at + 2)};
      at = function.template_parameters.end;
    } else if (text(at) == "=" && !has_parameters && text(at - 1) != "operator") {
      has_initializer = true;
    } else if (opens_group(text(at))) {
      if (text(at - 1) == "__attribute__") attributes.insert(text(at + 2));
      if (text(at) == "(" && !has_parameters && !has_initializer && !no_names.contains(text(at - 1)) && at > start) {
        has_parameters = true;
        function.name = text(at - 1) == ">" ? std::max<size_t>(1, angle_partner(at - 1).value_or(at)) - 1 : at - 1;
        function.parameters = inside(at);
      }
      at = tokens_[at].partner;
    }
  }
  if (!has_parameters) return at + 1;
  const bool has_body = text(at) == "{";
  if (has_body) at = (function.body = inside(at)).end;
  function.is_kernel = attributes.contains("global");
  if (function.is_kernel || (has_body && attributes.contains("device") && !attributes.contains("host"))) {
    for (size_t i = start; i <= at && i < tokens_.size(); ++i) tokens_[i].is_device_code = true;
  }
  if (has_body || function.is_kernel) functions_.push_back(function);
  return at + 1;
}

const std::string& HostCode::text(size_t at) const {
  static const std::string none;
  return at < tokens_.size() ? tokens_[at].text : none;
}

const std::vector<size_t>& HostCode::uses_of(const std::string& word) const {
  static const std::vector<size_t> none;
  const auto found = uses_.find(word);
  return found == uses_.end() ? none : found->second;
}

bool HostCode::has(TokenRange range, const std::string& word) const {
  for (size_t at = range.begin; at < range.end; ++at) {
    if (text(at) == word) return true;
  }
  return false;
}

TokenRange HostCode::expression_from(size_t begin) const {
  size_t at = begin;
  while (at < tokens_.size() && text(at) != "," && text(at) != ";" && tokens_[at].partner >= at)
    at = tokens_[at].partner + 1;
  return {begin, std::min(at, tokens_.size())};
}

std::vector<TokenRange> HostCode::items(TokenRange list) const {
  std::vector<TokenRange> parts;
  for (size_t at = list.begin; at < list.end; at = parts.back().end + 1) {
    TokenRange part{at, at};
    for (; part.end < list.end && text(part.end) != ","; ++part.end) {
      // A template's arguments have commas of their own.
      const auto close = text(part.end) == "<" && part.end > at && is_identifier(text(part.end - 1))
                             ? angle_partner(part.end)
                             : std::nullopt;
      part.end = close && *close < list.end ? *close : std::max(part.end, tokens_[part.end].partner);
    }
    parts.push_back({at, std::min(part.end, list.end)});
  }
  return parts;
}

size_t HostCode::statement_start(size_t at) const {
  for (; at > 0; --at) {
    const CodeToken& before = tokens_[at - 1];
    if (before.text == ";" || opens_group(before.text) || (before.text == "}" && text(at) != ",")) break;
    at = std::min(at, before.partner + 1);
  }
  return at;
}

std::optional<size_t> HostCode::angle_partner(size_t at) const {
  static const WordSet stops{";", "{", "}", "&&", "||", "?", ""};
  const bool goes_on = text(at) == "<";
  int depth = 0;
  for (size_t i = at; !stops.contains(text(i)); goes_on ? ++i : --i) {
    depth += text(i) == "<" ? 1 : text(i) == ">" ? -1 : text(i) == ">>" ? -2 : 0;
    if (goes_on ? depth <= 0 : depth >= 0) return i;
    if (goes_on ? tokens_[i].partner < i : tokens_[i].partner > i) break;
    i = tokens_[i].partner;
  }
  return std::nullopt;
}

const CodeFunction* HostCode::function_around(size_t at) const {
  const auto next = std::ranges::upper_bound(functions_, at, {}, &CodeFunction::name);
  return next != functions_.begin() && next[-1].body.contains(at) ? &next[-1] : nullptr;
}

const CodeFunction* HostCode::host_function(const std::string& name) const {
  const auto is_it = [&](const CodeFunction& one) {
    return text(one.name) == name && !tokens_[one.name].is_device_code;
  };
  return std::ranges::count_if(functions_, is_it) == 1 ? &*std::ranges::find_if(functions_, is_it) : nullptr;
}

void HostCode::add_parameters(const CodeFunction& function, TokenRange list) {
  for (const TokenRange item : items(list)) {
    size_t end = item.begin;
    while (end < item.end && text(end) != "=" && text(end) != "[") ++end;
    if (end < item.begin + 2 || !is_identifier(text(end - 1))) continue;
    CodeVariable parameter{end - 1, {item.begin, end - 1}, {end - 1, function.body.end}};
    if (text(end) == "=") parameter.initializer = {end + 1, item.end};
    parameter.parameter_of = &function;
    variables_.push_back(parameter);
  }
}

// Nothing unless the name is being declared.
std::optional<TokenRange> HostCode::type_before(size_t name) const {
  static const WordSet no_types{"return", "else", "case",  "goto",      "new",   "delete", "throw",    "do",
                                "sizeof", "if",   "while", "namespace", "class", "struct", "typename", "enum"};
  const auto is_type = [&](size_t at) { return is_identifier(text(at)) && !no_types.contains(text(at)); };
  const auto open = tokens_[name].enclosing;
  if (open && text(*open) == "{" && (text(name - 1) == "{" || text(name - 1) == ",")) {
    const TokenRange head{statement_start(*open), *open};
    if (has(head, "enum")) return head;
  }
  if (text(name - 1) != "," && !is_type(name - 1)) return std::nullopt;
  if (text(name - 1) == "," && open && text(*open) != "{") return std::nullopt;
  TokenRange type{statement_start(name), statement_start(name)};
  while (type.end < name && (is_type(type.end) || text(type.end) == "::")) ++type.end;
  if (text(name - 1) != ",") return TokenRange{type.begin, name};
  // The last of those words is the statement's first variable.
  if (type.size() < 2 || text(type.end - 2) == "::") return std::nullopt;
  return TokenRange{type.begin, type.end - 1};
}

void HostCode::add_variable(size_t name) {
  static const WordSet followers{"=", "(", "{", ";", ",", ":"};
  if (!followers.contains(text(name + 1))) return;
  const auto type = type_before(name);
  if (!type) return;
  const bool is_global = function_around(name) == nullptr;
  auto open = tokens_[name].enclosing;
  const bool is_in_parentheses = open && text(*open) != "{";
  if (is_global && (is_in_parentheses || text(name + 1) == "(" || has(*type, "template"))) return;
  while (open && text(*open) != "{") open = tokens_[*open].enclosing;
  CodeVariable variable{name, *type,
                        is_global || !open ? TokenRange{0, tokens_.size()} : TokenRange{name, tokens_[*open].partner}};
  // What a loop or a lambda declares has no one value.
  if (!is_in_parentheses && text(name + 1) == "=") variable.initializer = expression_from(name + 2);
  if (!is_in_parentheses && opens_group(text(name + 1)))
    variable.initializer = {name + 1, tokens_[name + 1].partner + 1};
  // The program's own values would take the place of those that a rebuild gives to the GPU's variables.
  variable.is_constant = !has(*type, "__attribute__") && !is_in_parentheses &&
                         std::ranges::any_of(std::array{"const", "constexpr", "enum", "using"},
                                             [&](const char* word) { return has(*type, word); });
  variable.is_global = is_global;
  variables_.push_back(variable);
}

const CodeVariable* HostCode::variable_at(size_t at) const {
  if (text(at - 1) == "." || text(at - 1) == "->") return nullptr;
  const CodeVariable* local = nullptr;
  std::vector<const CodeVariable*> globals;
  for (auto [it, end] = variables_by_name_.equal_range(text(at)); it != end; ++it) {
    const CodeVariable& one = variables_[it->second];
    if (one.is_global) globals.push_back(&one);
    if (!one.is_global && one.scope.contains(at) && (local == nullptr || one.name > local->name)) local = &one;
  }
  if (local != nullptr && text(at - 1) != "::") return local;
  return globals.size() == 1 ? globals.front() : nullptr;
}

std::optional<SourcePlace> HostCode::first_difference(const HostCode& other) const {
  const auto is_host_code = [](const CodeToken& token) { return !token.is_device_code; };
  auto theirs = std::ranges::find_if(other.tokens_, is_host_code);
  for (const CodeToken& ours : tokens_) {
    if (ours.is_device_code) continue;
    if (theirs == other.tokens_.end() || ours.constant != theirs->constant ||
        (!ours.constant && ours.text != theirs->text))
      return SourcePlace{*ours.file, ours.line};
    theirs = std::find_if(theirs + 1, other.tokens_.end(), is_host_code);
  }
  return theirs == other.tokens_.end() ? std::nullopt : std::optional(SourcePlace{*theirs->file, theirs->line});
}

}  // namespace cudaprobe
