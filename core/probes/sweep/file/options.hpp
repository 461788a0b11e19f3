// What `sweep FILE` is asked to do, and the configurations that follow from it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launch_spec/arguments.hpp"
#include "launch_spec/launch_limits.hpp"
#include "probes/sweep/compile/compiler.hpp"
#include "probes/sweep/plan.hpp"

namespace cudaprobe {

inline constexpr int64_t most_configurations = 1024;

// -D NAME, -D NAME=VALUE or -D NAME=A,B,C
struct MacroAxis {
  std::string name;
  std::vector<std::string> values;  // none for a bare name, which is 1
};

struct FileSweepOptions {
  std::string path;
  SweepOptions sweep;
  std::optional<std::string> kernel;
  CompileOptions compile;
  std::optional<std::string> architecture;
  ArgumentOptions values;

  std::vector<MacroAxis> macros;
  std::vector<std::string> block_macros;
  std::vector<std::string> items_per_thread;  // for each dimension, a number or a macro's name
  std::optional<Shape> grid;
  int64_t shared_bytes = 0;
  int64_t shared_bytes_per_thread = 0;

  Work work;
  bool verify = true;
  std::optional<double> relative_tolerance;
};

MacroAxis parse_macro_axis(const std::string& text);
std::vector<std::string> parse_block_macros(const std::string& text);
std::vector<std::string> parse_items_per_thread(const std::string& text);
// "sm_90" or "sm_90a", also from "90" or "9.0".
std::string parse_architecture(const std::string& text);
int architecture_version(const std::string& architecture);

struct Configuration {
  LaunchShape shape;
  Macros macros;  // all that the compiler is given
  Params params;  // those that name the result
};

struct SearchSpace {
  Shape size;
  bool size_is_assumed = false;
  std::vector<Configuration> configurations;
  std::set<std::string> swept_macros;
};

// Throws a usage error for flags that contradict each other, and for too many configurations.
SearchSpace plan_search(const FileSweepOptions& options);

}  // namespace cudaprobe
