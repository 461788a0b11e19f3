#include "model/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/json_damage.hpp"

namespace cudaprobe {
namespace {

constexpr size_t deepest_nesting = 32;
constexpr ptrdiff_t most_keys = 1000;
constexpr size_t most_containers = 500'000;
constexpr size_t most_values = 5'000'000;
constexpr const char* encoding_advice = "Save it as UTF-8, or as UTF-16 with a byte-order mark.";

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

// Builds the document from the library's events. Its own builder has no limits, and lets a repeated key replace the
// first.
class LimitedBuilder : public Json::json_sax_t {
 public:
  explicit LimitedBuilder(std::string_view text) : text_(text) {}

  Json take_document() { return std::move(values_.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*token*/) override { return add(value); }
  // Copied, because the parser uses its buffer again.
  bool string(std::string& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(); }
  bool start_array(size_t /*size*/) override { return open(); }

  bool key(std::string& name) override {
    const auto first = keys_.begin() + open_.back().first_key;
    if (std::find(first, keys_.end(), name) != keys_.end()) {
      throw input_error(fmt::format("an object has the key \"{:.40}\" twice", name));
    }
    if (keys_.end() - first == most_keys) throw input_error(fmt::format("an object has more than {} keys", most_keys));
    keys_.push_back(name);
    return true;
  }

  bool end_object() override {
    const auto [first_key, first_value] = open_.back();
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    // Growing would copy every member, since their keys are const.
    members.reserve(keys_.size() - first_key);
    for (size_t i = 0; first_key + i < keys_.size(); ++i) {
      members.emplace_back(std::move(keys_[first_key + i]), std::move(values_[first_value + i]));
    }
    return close(std::move(object));
  }

  bool end_array() override {
    const auto first = values_.begin() + open_.back().first_value;
    return close(Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) override {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) throw input_error("it holds a number that is too large");
    if (auto damage = recognise_damage(text_)) throw Error(*damage);
    const size_t at = std::min(position - 1, text_.size());
    const ptrdiff_t line = std::count(text_.begin(), text_.begin() + at, '\n') + 1;
    if (open_.empty() && !values_.empty() && values_.front().is_object()) {
      throw input_error(fmt::format("more text follows the JSON (line {})", line),
                        "Save each run to a file of its own, with -o FILE.json.");
    }
    if (is_blank(text_.substr(at))) throw input_error("it is truncated: the JSON ends before it is complete");
    if (std::string_view(error.what()).find("ill-formed UTF-8") != std::string_view::npos) {
      throw input_error(fmt::format("it is not UTF-8 (line {})", line), encoding_advice);
    }
    throw input_error(fmt::format("it is not valid JSON (line {})", line), "Reports are saved with -o FILE.json.");
  }

 private:
  struct OpenContainer {
    ptrdiff_t first_key;
    ptrdiff_t first_value;
  };

  bool add(Json value) {
    if (++value_count_ > most_values) throw input_error(fmt::format("it holds more than {} values", most_values));
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (open_.size() == deepest_nesting) {
      throw input_error(fmt::format("it is nested more than {} levels deep", deepest_nesting));
    }
    if (++container_count_ > most_containers) {
      throw input_error(fmt::format("it holds more than {} objects and lists", most_containers));
    }
    open_.push_back({std::ssize(keys_), std::ssize(values_)});
    return true;
  }

  bool close(Json container) {
    keys_.resize(open_.back().first_key);
    values_.resize(open_.back().first_value);
    open_.pop_back();
    return add(std::move(container));
  }

  std::string_view text_;
  std::vector<OpenContainer> open_;
  // The contents of every container that is still open, outermost first.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  size_t value_count_ = 0;
  size_t container_count_ = 0;
};

}  // namespace

Json read_json(std::string_view text) {
  if (is_blank(text)) throw input_error("it is empty");
  // The parser would take one for the end of the text.
  if (text.find('\0') != std::string_view::npos)
    throw recognise_damage(text).value_or(input_error("it holds zero bytes, as no JSON does", encoding_advice));
  LimitedBuilder builder(text);
  Json::sax_parse(text.data(), text.data() + text.size(), &builder);
  return builder.take_document();
}

}  // namespace cudaprobe
