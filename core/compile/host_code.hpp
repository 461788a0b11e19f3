// The user's part of a preprocessed file, read as far as its functions and its variables. That is enough to follow a
// number to the launches that it shapes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/compiled.hpp"
#include "compile/preprocessed.hpp"

namespace cudaprobe {

struct TokenRange {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool contains(size_t at) const { return at >= begin && at < end; }
};

struct CodeToken {
  std::string text;  // an operator, a number or a string is one token
  std::shared_ptr<const std::string> file;
  int64_t line = 0;
  std::optional<size_t> constant;  // that it came from
  bool is_device_code = false;
  std::optional<size_t> enclosing;  // the bracket that it is in
  size_t partner = 0;               // of a bracket; otherwise its own position
};

struct CodeFunction {
  size_t name = 0;
  TokenRange template_parameters;
  TokenRange parameters;
  TokenRange body;  // without its braces
  bool is_kernel = false;
};

struct CodeVariable {
  size_t name = 0;
  TokenRange type;
  TokenRange scope;
  std::optional<TokenRange> initializer;  // with its brackets, unless it follows a =
  bool is_constant = false;
  bool is_global = false;
  const CodeFunction* parameter_of = nullptr;
};

class HostCode {
 public:
  // `tags` gives the constant that each spelling stands for.
  HostCode(const std::vector<Stretch>& stretches, const std::map<std::string, size_t>& tags);
  HostCode(HostCode&&) = default;
  HostCode& operator=(HostCode&&) = default;

  const std::vector<CodeToken>& tokens() const { return tokens_; }
  // Empty beyond either end.
  const std::string& text(size_t at) const;
  SourcePlace place(size_t at) const { return {*tokens_[at].file, tokens_[at].line}; }
  // Where the host code has this word.
  const std::vector<size_t>& uses_of(const std::string& word) const;
  bool has(TokenRange range, const std::string& word) const;
  TokenRange inside(size_t open) const { return {open + 1, tokens_[open].partner}; }
  // The parts between its outermost commas.
  std::vector<TokenRange> items(TokenRange list) const;
  // Up to the comma, semicolon or closing bracket that ends it.
  TokenRange expression_from(size_t begin) const;
  size_t statement_start(size_t at) const;
  // The other end of a template's < or >.
  std::optional<size_t> angle_partner(size_t at) const;

  // Kernels are here even if they are only declared.
  const std::vector<CodeFunction>& functions() const { return functions_; }
  const CodeFunction* function_around(size_t at) const;
  // Null unless the host code defines exactly one of this name.
  const CodeFunction* host_function(const std::string& name) const;

  const std::vector<CodeVariable>& variables() const { return variables_; }
  // What the name at this position means. Null if that is not known, or if it could be several.
  const CodeVariable* variable_at(size_t at) const;

  // The first token of host code that the other has not, leaving aside the values of constants.
  std::optional<SourcePlace> first_difference(const HostCode& other) const;

 private:
  void add_tokens(const Stretch& stretch);
  void pair_brackets();
  size_t read_declaration(size_t start);
  std::optional<TokenRange> type_before(size_t name) const;
  void add_variable(size_t name);
  void add_parameters(const CodeFunction& function, TokenRange list);

  std::vector<CodeToken> tokens_;
  std::map<std::string, std::vector<size_t>> uses_;
  std::vector<CodeFunction> functions_;
  std::vector<CodeVariable> variables_;
  std::multimap<std::string, size_t> variables_by_name_;
  bool is_in_launch_ = false;  // a system macro such as NULL starts another stretch
};

}  // namespace cudaprobe
