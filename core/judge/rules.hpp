// The user's tolerances and limits, from flags or from a config file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaprobe {

// Matches an id, or its leading parts up to a slash. `*` stands for any text, and sizes may be typed as in flags.
class IdPattern {
 public:
  explicit IdPattern(std::string text);
  bool matches(std::string_view id) const;
  // Whether some id of this probe could match.
  bool suits_probe(const std::string& probe) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::string as_in_ids_;
};

struct PatternTolerance {
  IdPattern pattern;
  double share;
};

enum class Bound { min, max };

struct Limit {
  IdPattern pattern;
  Bound bound;
  double value;
  std::string unit;  // empty for the result's own
};

struct Rules {
  std::optional<double> tolerance;
  std::vector<PatternTolerance> tolerances;
  std::vector<Limit> limits;
  bool strict = false;

  // "5%" or "PATTERN=5%", or several between commas. Throws a usage error.
  void add_tolerances(std::string_view text);
  // "PATTERN=40" or "PATTERN=40GB/s". Throws a usage error.
  void add_limit(Bound bound, std::string_view text);
  void override_with(const Rules& later);

  // That of the last pattern that matches, or else the general one.
  std::optional<double> tolerance_for(std::string_view id) const;
  std::optional<double> limit_for(std::string_view id, Bound bound) const;
  // "38.2 GB/s is below the minimum of 40", or nothing when the value is within its limits.
  std::optional<std::string> missed_limit(std::string_view id, double value, const std::string& unit) const;
};

// One rule a line. Throws a bad_input error that names the line.
Rules read_rules(std::string_view text);

struct MetricName {
  std::string id;
  std::string unit;
};

// A mistyped pattern would check nothing and pass, so each throws a usage error for one that matches no metric.
void check_tolerance_patterns(const Rules& rules, const std::vector<MetricName>& metrics);
// Also for a limit whose unit is not that of everything it matches.
void check_limit_patterns(const Rules& rules, const std::vector<MetricName>& metrics);
// The part of that which shows before anything is measured.
void check_limit_probes(const Rules& rules, const std::vector<std::string>& probes);

}  // namespace cudaprobe
