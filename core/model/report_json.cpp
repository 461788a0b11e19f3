#include "model/report_json.hpp"

#include <fmt/format.h>

#include <set>

#include "base/json_reader.hpp"
#include "base/text.hpp"

namespace cudaprobe {
namespace {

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

// A default for any of these could pass for a real value.
void check_required_fields(const Json& result, size_t index) {
  for (const char* key : {"id", "probe", "name", "status"}) {
    if (!result.contains(key)) throw input_error(fmt::format("results[{}] has no {}", index, key));
  }
  if (!result.contains("value") || result["value"].is_null()) return;
  for (const char* key : {"unit", "better"}) {
    if (!result.contains(key)) throw input_error(fmt::format("results[{}] has a value but no {}", index, key));
  }
}

// With two of anything, whichever a reader took would be a guess.
void check_unambiguous(const Report& report) {
  std::set<int64_t> indices;
  for (const DeviceInfo& device : report.devices) {
    if (!indices.insert(device.index).second) throw input_error(fmt::format("it lists GPU {} twice", device.index));
  }
  std::set<ResultKey> seen;
  for (const Result& result : report.results) {
    if (!seen.insert(key_of(result)).second) {
      throw input_error(fmt::format("it has {} twice for one GPU", result.id));
    }
  }
}

// All that differs in the reports of earlier releases. Version 0.1 swept one file, and saved it as `swept_file`.
void migrate(const Json& document, Report& report) {
  if (const auto only = document.find("swept_file"); report.swept_files.empty() && only != document.end()) {
    SweptFile& file = report.swept_files.emplace_back(json_detail::read_child<SweptFile>(*only, "swept_file"));
    file.name = file.kernel;
  }
  // Before 0.3.0, matmul's `tuned` always ran the cost model's first choice.
  for (Result& result : report.results) {
    if (auto& variant = result.method.variant)
      *variant = replace_all(*variant, ", as in tuned", ", the model's first choice");
  }
}

Report read_one_report(const Json& document) {
  check_version(document);
  if (!document.contains("results")) throw input_error("it is not a cudaprobe report: it has no results");
  auto report = from_json<Report>(document);
  for (size_t i = 0; i < report.results.size(); ++i) check_required_fields(document["results"][i], i);
  check_unambiguous(report);
  migrate(document, report);
  return report;
}

// Parts that only some commands fill in are left out.
Json saved_form(const Report& report) {
  Json fields = to_json(report);
  Json document;
  for (const auto& field : fields.items()) {
    const bool is_optional = field.key() == "topology" || field.key() == "program" || field.key() == "profile";
    if (is_optional && field.value().is_null()) continue;
    if (field.key() == "swept_files" && report.swept_files.empty()) continue;
    document[field.key()] = std::move(field.value());
  }
  return document;
}

}  // namespace

std::string write_report_json(const std::vector<Report>& reports) {
  if (reports.size() == 1) return pretty_json(saved_form(reports.front()));
  Json all = Json::array();
  for (const Report& report : reports) all.push_back(saved_form(report));
  return pretty_json({{"schema_version", current_schema_version}, {"reports", all}, {"error", nullptr}});
}

std::vector<Report> read_report_json(std::string_view text) {
  const Json document = read_json(text);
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

template Json to_json(const Result& value);
template Json to_json(const DeviceInfo& value);
template Result from_json(const Json& json);
template DeviceInfo from_json(const Json& json);

}  // namespace cudaprobe
