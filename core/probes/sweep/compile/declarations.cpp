#include "probes/sweep/compile/declarations.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "model/text.hpp"

namespace cudaprobe {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

size_t length_through(std::string_view text, std::string_view end, size_t from) {
  const size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

// Up to the first `end` or line break that no backslash escapes.
size_t escaped_length(std::string_view text, char end) {
  size_t i = 1;
  while (i < text.size() && text[i] != end && text[i] != '\n') i += text[i] == '\\' ? 2 : 1;
  return std::min(text.size(), i < text.size() && text[i] == '\n' ? i : i + 1);
}

// The length of the comment or literal that starts the text, or 0.
size_t ignored_length(std::string_view text) {
  if (text.starts_with("//")) return escaped_length(text, '\n');
  if (text.starts_with("/*")) return length_through(text, "*/", 2);
  if (text.starts_with("R\"")) {
    constexpr size_t longest_tag = 16;
    const std::string_view tag = text.substr(2, longest_tag + 1);
    return length_through(text, ")" + std::string(tag.substr(0, tag.find('('))) + "\"", 2);
  }
  if (text.starts_with("\\\n")) return 2;
  return text[0] == '"' || text[0] == '\'' ? escaped_length(text, text[0]) : 0;
}

// Words and single signs, without comments, literals and directives.
std::vector<std::string_view> tokenize(std::string_view text) {
  std::vector<std::string_view> tokens;
  bool in_directive = false;
  while (!text.empty()) {
    size_t length = ignored_length(text);
    if (length == 0) {
      length = 1;
      const bool number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
      const auto continues = [&](char c) { return is_word_character(c) || (number && c == '\''); };
      while (is_word_character(text[0]) && length < text.size() && continues(text[length])) ++length;
      in_directive = text[0] == '#' || (in_directive && text[0] != '\n');
      if (!in_directive && text[0] > ' ') tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

// The position of the bracket that closes the one at `open`, or the end.
size_t closing_token(Tokens tokens, size_t open) {
  const std::string_view closer = tokens[open] == "(" ? ")" : "}";
  int depth = 0;
  size_t i = open;
  for (; i < tokens.size(); ++i) {
    depth += tokens[i] == tokens[open] ? 1 : tokens[i] == closer ? -1 : 0;
    if (depth == 0) break;
  }
  return i;
}

std::vector<std::string> parameter_names_in(Tokens list) {
  static const std::set<std::string_view> qualifiers{"const",  "volatile", "__restrict__",     "__restrict",
                                                     "struct", "typename", "__grid_constant__"};
  static const std::set<std::string_view> type_words{"int", "long", "short", "char", "double", "unsigned"};
  if (list.empty() || (list.size() == 1 && list[0] == "void")) return {};
  std::vector<std::string> names(1);
  int depth = 0;
  bool has_type = false;
  bool in_default = false;
  for (size_t i = 0; i < list.size(); ++i) {
    const std::string_view token = list[i];
    // In `float (*a)[N]`, the parentheses hold the name.
    const bool around_name = token == "(" && i + 1 < list.size() && list[i + 1] == "*";
    if (token == "<" || token == "[" || (token == "(" && !around_name)) ++depth;
    if (token == ">" || token == "]" || token == ")") depth = std::max(0, depth - 1);
    if (depth > 0) continue;
    in_default = in_default || token == "=";
    if (token == ",") {
      names.emplace_back();
      has_type = in_default = false;
    } else if (!in_default && is_identifier(token) && !qualifiers.contains(token)) {
      if (has_type && !type_words.contains(token) && list[i - 1] != ":") names.back() = token;
      has_type = true;
    }
  }
  return names;
}

// `statement` starts where the declaration does, and runs to the end of the file.
std::optional<KernelDeclaration> read_declaration(Tokens statement, size_t keyword) {
  std::optional<KernelDeclaration> found;
  size_t i = keyword + 1;
  for (; i < statement.size() && statement[i] != "{" && statement[i] != ";"; ++i) {
    if (statement[i] != "(") continue;
    const std::string_view name = statement[i - 1];
    const size_t close = closing_token(statement, i);
    // Attributes such as __launch_bounds__ stand on either side of the name, and macros for them before it.
    if (is_identifier(name) && !(name.starts_with("__") && name.ends_with("__")) && name != "noexcept") {
      found = {std::string(name), statement[0] == "template",
               parameter_names_in(statement.subspan(i + 1, close - i - 1))};
    }
    i = close;
  }
  if (found && i < statement.size() && statement[i] == "{") {
    const Tokens body = statement.subspan(i, closing_token(statement, i) - i);
    found->uses_dynamic_shared = std::find(body.begin(), body.end(), "extern") != body.end();
  }
  return found;
}

// "ops::" for the brace that follows `namespace ops`.
std::string scope_opened_by(Tokens statement) {
  std::string scope;
  for (auto token = std::find(statement.begin(), statement.end(), "namespace"); token != statement.end(); ++token) {
    if (is_identifier(*token) && *token != "namespace") scope += std::string(*token) + "::";
  }
  return scope;
}

}  // namespace

std::vector<KernelDeclaration> find_kernel_declarations(std::string_view source) {
  const std::vector<std::string_view> all = tokenize(source);
  const Tokens tokens = all;
  std::vector<KernelDeclaration> kernels;
  std::vector<std::string> scopes;
  size_t statement = 0;
  bool declared = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == "__global__" && !std::exchange(declared, true)) {
      if (auto kernel = read_declaration(tokens.subspan(statement), i - statement)) {
        kernel->name.insert(0, join(scopes, ""));
        kernels.push_back(std::move(*kernel));
      }
    }
    if (tokens[i] == "{") scopes.push_back(scope_opened_by(tokens.subspan(statement, i - statement)));
    if (tokens[i] == "}" && !scopes.empty()) scopes.pop_back();
    if (tokens[i] == "{" || tokens[i] == "}" || tokens[i] == ";") {
      statement = i + 1;
      declared = false;
    }
  }
  return kernels;
}

bool defines_without_guard(std::string_view source, const std::string& macro) {
  for (const std::string& line : split(source, "\n")) {
    if (!line.starts_with('#')) continue;
    const auto words = tokenize(std::string_view(line).substr(1));
    if (words.size() < 2 || std::find(words.begin(), words.end(), macro) == words.end()) continue;
    if (words[0].starts_with("if")) return false;
    if (words[0] == "define" && words[1] == macro) return true;
  }
  return false;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::all_of(text.begin(), text.end(), is_word_character);
}

}  // namespace cudaprobe
