#include "model/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

constexpr size_t deepest_nesting = 32;
constexpr ptrdiff_t most_keys = 1000;
constexpr size_t most_containers = 500'000;
constexpr size_t most_values = 5'000'000;

// The library's parser has no limits, lets a repeated key replace the first, and is too slow for a fleet's reports.
// It still decodes the rare token that is not plain.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : text_(text) {}

  Json document() {
    Json read = value(0);
    skip_blanks();
    if (at_ == text_.size()) return read;
    if (!read.is_object()) reject();
    throw input_error(fmt::format("more text follows the JSON (line {})", line()),
                      "Save each run to a file of its own, with -o FILE.json.");
  }

 private:
  Json value(size_t depth) {
    if (++value_count_ > most_values) throw input_error(fmt::format("it holds more than {} values", most_values));
    skip_blanks();
    switch (next()) {
      case '{':
        return object(depth);
      case '[':
        return array(depth);
      case '"':
        return string();
      case 't':
        return word("true", true);
      case 'f':
        return word("false", false);
      case 'n':
        return word("null", nullptr);
      default:
        return number();
    }
  }

  Json object(size_t depth) {
    const ptrdiff_t first_key = std::ssize(keys_);
    const ptrdiff_t first_value = std::ssize(values_);
    for (bool more = open(depth, '}'); more; more = continues('}')) {
      skip_blanks();
      add_key(first_key);
      skip_blanks();
      expect(':');
      values_.push_back(value(depth + 1));
    }
    Json read = Json::object();
    auto& members = read.get_ref<Json::object_t&>();
    // Growing would copy every member, since their keys are const.
    members.reserve(keys_.size() - first_key);
    for (size_t i = 0; first_key + i < keys_.size(); ++i) {
      members.emplace_back(std::move(keys_[first_key + i]), std::move(values_[first_value + i]));
    }
    keys_.resize(first_key);
    values_.resize(first_value);
    return read;
  }

  void add_key(ptrdiff_t first_key) {
    std::string key = string();
    const auto first = keys_.begin() + first_key;
    if (std::find(first, keys_.end(), key) != keys_.end()) {
      throw input_error(fmt::format("an object has the key \"{:.40}\" twice", key));
    }
    if (keys_.end() - first == most_keys) throw input_error(fmt::format("an object has more than {} keys", most_keys));
    keys_.push_back(std::move(key));
  }

  Json array(size_t depth) {
    const ptrdiff_t first = std::ssize(values_);
    for (bool more = open(depth, ']'); more; more = continues(']')) values_.push_back(value(depth + 1));
    Json read = Json::array_t(std::make_move_iterator(values_.begin() + first), std::make_move_iterator(values_.end()));
    values_.resize(first);
    return read;
  }

  // Each returns whether an item follows.
  bool open(size_t depth, char closer) {
    if (depth == deepest_nesting) {
      throw input_error(fmt::format("it is nested more than {} levels deep", deepest_nesting));
    }
    if (++container_count_ > most_containers) {
      throw input_error(fmt::format("it holds more than {} objects and lists", most_containers));
    }
    ++at_;
    skip_blanks();
    return !take(closer);
  }
  bool continues(char closer) {
    skip_blanks();
    if (take(',')) return true;
    expect(closer);
    return false;
  }

  std::string string() {
    const size_t start = at_;
    expect('"');
    bool plain = true;
    while (!take('"')) {
      if (take('\\') || static_cast<unsigned char>(next()) > 0x7F) plain = false;
      if (static_cast<unsigned char>(next()) < ' ') reject();
      ++at_;
    }
    if (plain) return std::string(text_.substr(start + 1, at_ - start - 2));
    const Json decoded = decode_from(start);
    if (!decoded.is_string()) throw not_json();
    return decoded.get<std::string>();
  }

  Json number() {
    const size_t start = at_;
    take('-');
    if (!take('0')) digits();
    const size_t end_of_integer = at_;
    if (take('.')) digits();
    if (take('e') || take('E')) {
      if (!take('-')) take('+');
      digits();
    }
    const std::string_view token = text_.substr(start, at_ - start);
    if (at_ == end_of_integer) {
      if (const auto integer = to_integer(token)) return *integer;
    } else if (const auto real = to_number(token)) {
      return *real;
    }
    Json decoded = decode_from(start);
    if (!decoded.is_number()) throw input_error("it holds a number that is too large");
    return decoded;
  }

  void digits() {
    const size_t start = at_;
    while (next() >= '0' && next() <= '9') ++at_;
    if (at_ == start) reject();
  }

  Json word(std::string_view letters, Json meaning) {
    for (const char letter : letters) expect(letter);
    return meaning;
  }

  Json decode_from(size_t start) const {
    return Json::parse(text_.substr(start, at_ - start), nullptr, /*allow_exceptions=*/false);
  }

  // At the end of the text, a byte that no JSON holds.
  char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  bool take(char wanted) {
    if (next() != wanted) return false;
    ++at_;
    return true;
  }
  void expect(char wanted) {
    if (!take(wanted)) reject();
  }
  void skip_blanks() {
    while (next() == ' ' || next() == '\n' || next() == '\r' || next() == '\t') ++at_;
  }

  ptrdiff_t line() const { return std::count(text_.begin(), text_.begin() + at_, '\n') + 1; }
  Error not_json() const {
    return input_error(fmt::format("it is not valid JSON (line {})", line()), "Reports are saved with -o FILE.json.");
  }
  [[noreturn]] void reject() const {
    if (text_.find_first_not_of(" \t\r\n", at_) != std::string_view::npos) throw not_json();
    throw input_error("it is truncated: the JSON ends before it is complete");
  }

  std::string_view text_;
  size_t at_ = 0;
  // The contents of every container that is still open, outermost first.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  size_t value_count_ = 0;
  size_t container_count_ = 0;
};

}  // namespace

Json read_json(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) throw input_error("it is empty");
  return JsonReader(text).document();
}

}  // namespace cudaprobe
