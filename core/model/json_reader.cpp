#include "model/json_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"

namespace cudaprobe {
namespace {

constexpr size_t deepest_nesting = 32;
constexpr size_t most_keys = 1000;
constexpr size_t most_containers = 500'000;
constexpr size_t most_values = 5'000'000;

// The library's own builder has no limits, lets a repeated key replace the first, and copies an object's whole
// contents each time it grows.
class DocumentBuilder {
 public:
  explicit DocumentBuilder(std::string_view text) : text_(text) {}

  Json take() { return std::move(values_.front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*digits*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool binary(const Json::binary_t& /*never_in_text*/) { return false; }
  bool start_object(size_t /*size*/) { return open(); }
  bool start_array(size_t /*size*/) { return open(); }

  bool key(const std::string& name) {
    const auto first = keys_.begin() + open_.back().first_key;
    if (std::find(first, keys_.end(), name) != keys_.end()) {
      throw input_error(fmt::format("an object has the key \"{:.40}\" twice", name));
    }
    if (keys_.end() - first == most_keys) throw input_error(fmt::format("an object has more than {} keys", most_keys));
    keys_.push_back(name);
    return true;
  }

  bool end_object() {
    const auto [first_key, first_value] = open_.back();
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(keys_.size() - first_key);
    for (size_t i = 0; first_key + i < keys_.size(); ++i) {
      members.emplace_back(std::move(keys_[first_key + i]), std::move(values_[first_value + i]));
    }
    return close(std::move(object));
  }

  bool end_array() {
    const auto first = values_.begin() + open_.back().first_value;
    return close(Json::array_t(std::make_move_iterator(first), std::make_move_iterator(values_.end())));
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) const {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) throw input_error("it holds a number that is too large");
    if (position > text_.size()) throw input_error("it is truncated: the JSON ends before it is complete");
    const std::string_view before = text_.substr(0, position - 1);
    const auto line = std::count(before.begin(), before.end(), '\n') + 1;
    if (open_.empty() && !values_.empty() && values_.front().is_object()) {
      throw input_error(fmt::format("more text follows the JSON (line {})", line),
                        "Save each run to a file of its own, with -o FILE.json.");
    }
    throw input_error(fmt::format("it is not valid JSON (line {})", line), "Reports are saved with -o FILE.json.");
  }

 private:
  struct Container {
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
  // The contents of every container that is still open, outermost first.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::vector<Container> open_;
  size_t value_count_ = 0;
  size_t container_count_ = 0;
};

}  // namespace

Json read_json(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) throw input_error("it is empty");
  // The parser would take this byte for the end of the text.
  if (text.find('\0') != std::string_view::npos) throw input_error("it is not valid JSON: it holds a zero byte");
  DocumentBuilder builder(text);
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace cudaprobe
