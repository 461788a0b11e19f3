#include "model/report_json.hpp"

#include <fmt/format.h>

#include "model/json.hpp"
#include "model/text.hpp"

namespace cudaprobe {
namespace {

constexpr int deepest_nesting = 32;

// A scan of its own, because building and freeing a deep document is what costs time and stack.
void check_nesting(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (in_string) {
      if (letter == '\\') ++i;
      in_string = letter != '"';
    } else if (letter == '"') {
      in_string = true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > deepest_nesting) {
      throw input_error(fmt::format("it is nested more than {} levels deep", deepest_nesting));
    }
  }
}

Json parse_document(std::string_view text) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) throw input_error("it is empty");
  check_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw input_error("it is truncated: the JSON ends before it is complete");
    const auto line = std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(error.byte) - 1, '\n') + 1;
    throw input_error(fmt::format("it is not valid JSON (line {})", line), "Reports are saved with -o FILE.json.");
  } catch (const Json::out_of_range&) {
    throw input_error("it holds a number that is too large");
  }
}

void check_version(const Json& document) {
  if (!document.is_object() || !document.contains("schema_version")) {
    throw input_error("it is not a cudaprobe report: it has no schema_version");
  }
  const auto version = json_detail::read_child<int64_t>(document["schema_version"], "schema_version");
  if (version > current_schema_version) {
    throw input_error(fmt::format("it has schema version {}, newer than the {} this cudaprobe reads", version,
                                  current_schema_version),
                      "Upgrade cudaprobe.");
  }
  if (version < 1) throw input_error(fmt::format("it has the unknown schema version {}", version));
}

Report read_one_report(const Json& document) {
  check_version(document);
  if (!document.contains("results")) throw input_error("it is not a cudaprobe report: it has no results");
  auto report = from_json<Report>(document);
  for (size_t i = 0; i < report.results.size(); ++i) {
    // A default for any of these could pass for a real value.
    for (const char* key : {"id", "probe", "name", "status"}) {
      if (!document["results"][i].contains(key)) throw input_error(fmt::format("results[{}] has no {}", i, key));
    }
    for (const char* key : {"unit", "better"}) {
      if (report.results[i].value && !document["results"][i].contains(key)) {
        throw input_error(fmt::format("results[{}] has a value but no {}", i, key));
      }
    }
  }
  return report;
}

}  // namespace

std::string write_report_json(const std::vector<Report>& reports) {
  if (reports.size() == 1) return pretty_json(to_json(reports.front()));
  return pretty_json({{"schema_version", current_schema_version}, {"reports", to_json(reports)}, {"error", nullptr}});
}

std::vector<Report> read_report_json(std::string_view text) {
  const Json document = parse_document(text);
  try {
    check_version(document);
    const auto several = document.find("reports");
    if (document.contains("results") || several == document.end() || !several->is_array() || several->empty()) {
      return {read_one_report(document)};
    }
    std::vector<Report> reports;
    for (const Json& item : *several) reports.push_back(read_one_report(item));
    return reports;
  } catch (const JsonMismatch& mismatch) {
    throw input_error(fmt::format("{} {}", mismatch.path.substr(1), mismatch.what()));
  }
}

}  // namespace cudaprobe
