#include "compile/source_constants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "compile/declarations.hpp"

namespace cudaprobe {
namespace {

constexpr int64_t largest_block = 1024;

class ConstantFinder {
 public:
  ConstantFinder(const std::string& path, std::string_view text) : path_(&path), text_(text) {}

  std::vector<SourceConstant> find() && {
    const TokenizedSource source = tokenize(text_);
    for (const std::string_view directive : source.directives) look_at_macro(directive);
    const Tokens tokens = source.tokens;
    for (size_t i = 0; i + 3 < tokens.size(); ++i) {
      if (!is_identifier(tokens[i])) continue;
      const bool ends = std::string_view(";,}>").find(tokens[i + 3]) != std::string_view::npos;
      if (ends && (tokens[i + 1] == "=" || (tokens[i + 1] == "{" && tokens[i + 3] == "}")))
        add(tokens[i], tokens[i + 2]);
      if (tokens[i + 1] == "<") look_at_template(tokens.subspan(i));
    }
    return std::move(constants_);
  }

 private:
  SourceConstant* add(std::string_view name, std::string_view literal, bool is_template_argument = false) {
    const auto value = literal_value(literal);
    if (!value || *value < 1 || *value > largest_block) return nullptr;
    const size_t at = literal.data() - text_.data();
    if (at < counted_) counted_ = 0, line_ = 1;
    line_ += std::ranges::count(text_.substr(counted_, at - counted_), '\n');
    counted_ = at;
    return &constants_.emplace_back(SourceConstant{std::string(name),
                                                   is_template_argument,
                                                   *value,
                                                   std::string(literal.substr(literal.find_last_not_of("uUlL") + 1)),
                                                   {*path_, line_},
                                                   {literal}});
  }

  void look_at_macro(std::string_view directive) {
    const auto words = directive_words(directive);
    if (words.size() < 3 || words[0] != "define") return;
    if (words.size() == 3) add(words[1], words[2]);
    if (words.size() == 5 && words[2] == "(" && words[4] == ")") add(words[1], words[3]);
  }

  // `tokens` starts at a name that a < follows.
  void look_at_template(Tokens tokens) {
    const auto is_plain = [](std::string_view one) {
      return is_identifier(one) || literal_value(one) || one == "," || one == ":";
    };
    const auto close = std::find_if_not(tokens.begin() + 2, tokens.end(), is_plain);
    if (tokens.end() - close < 2 || *close != ">" || (close[1] != "(" && close[1] != "<")) return;
    const std::array<std::string_view, 3> launch_end{">", ">", ">"};
    const auto end = close[1] == "(" ? close : std::ranges::search(Tokens(close, tokens.end()), launch_end).begin();
    for (auto argument = tokens.begin() + 2; argument != close; ++argument) {
      const auto value = literal_value(*argument);
      if (!value || std::find(tokens.begin(), argument, *argument) != argument) continue;
      const auto is_same = [&](const SourceConstant& one) {
        return one.is_template_argument && one.name == tokens[0] && one.value == value;
      };
      const auto known = std::ranges::find_if(constants_, is_same);
      SourceConstant* const constant = known == constants_.end() ? add(tokens[0], *argument, true) : &*known;
      if (constant == nullptr) continue;
      // Changing each 32 in (n + 31) / 32 would leave a grid that is right for some sizes only.
      const bool rounds = *value > 2 && std::find(close, end, std::to_string(*value - 1)) != end;
      for (const std::string_view token : Tokens(argument, rounds ? close : end)) {
        if (token == *argument && token.data() != constant->literals.front().data())
          constant->literals.push_back(token);
      }
    }
  }

  const std::string* path_;
  std::string_view text_;
  size_t counted_ = 0;  // the offset that line_ is of
  int64_t line_ = 1;
  std::vector<SourceConstant> constants_;
};

}  // namespace

std::optional<int64_t> literal_value(std::string_view token) {
  if (token.empty() || std::isdigit(static_cast<unsigned char>(token[0])) == 0) return std::nullopt;
  const std::string digits =
      to_lower(replace_all(std::string(token.substr(0, token.find_last_not_of("uUlL") + 1)), "'", ""));
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with('0') ? 8 : 10;
  int64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, failure] = std::from_chars(digits.data() + (base == 16 ? 2 : 0), end, value, base);
  return failure == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

std::vector<SourceConstant> find_constants(const std::string& path, std::string_view text) {
  return ConstantFinder(path, text).find();
}

std::string tagged_literal(int64_t value, size_t rank) {
  // More digits than anyone writes.
  constexpr size_t fewest_digits = 20;
  return fmt::format("0x{:0{}x}", value, fewest_digits + rank);
}

}  // namespace cudaprobe
