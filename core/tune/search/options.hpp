// What `sweep FILE` is asked to do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/compiler.hpp"
#include "launch/arguments.hpp"
#include "launch/formula.hpp"
#include "tune/plan.hpp"

namespace cudaprobe {

// NAME, NAME=VALUE or NAME=A,B,C, from -D or --param
struct SweptAxis {
  std::string name;
  std::vector<std::string> values;  // none for a bare name, which is 1
};

struct LaunchRule {
  std::vector<Formula> blocks;  // none for the default list
  std::optional<Formula> grid;  // none for a guess
};

struct FileSweepOptions {
  std::string path;
  std::vector<Shape> sizes;  // none for one that is assumed
  bool warm_cache = false;
  Explain explain = Explain::no_row;
  std::optional<std::string> kernel;
  CompileOptions compile;
  std::optional<std::string> architecture;
  ArgumentOptions values;

  std::vector<SweptAxis> macros;
  std::vector<SweptAxis> params;
  std::vector<Formula> conditions;
  std::vector<std::string> block_macros;
  LaunchRule launch;
  std::vector<std::string> items_per_thread;  // for each dimension, a number or an axis's name
  std::optional<Formula> shared_bytes;
  int64_t shared_bytes_per_thread = 0;
  bool cooperative = false;  // even where the code does not show it

  std::optional<std::string> from;    // a capture that has the inputs
  std::optional<std::string> source;  // of a captured kernel, whose block may be compiled in
  std::optional<std::string> against;
  LaunchRule against_launch;  // what it leaves out is as in `launch`

  std::optional<Formula> bytes;
  std::optional<Formula> flops;
  bool verify = true;
  std::optional<double> relative_tolerance;
};

SweptAxis parse_macro_axis(const std::string& text);
SweptAxis parse_param_axis(const std::string& text);
std::vector<std::string> parse_block_macros(const std::string& text);
std::vector<std::string> parse_items_per_thread(const std::string& text);
// "sm_90" or "sm_90a", also from "90", "9.0" or "compute_90".
std::string parse_architecture(const std::string& text);
int architecture_version(const std::string& architecture);

// Throws a usage error for flags that contradict each other.
void check_consistency(const FileSweepOptions& options);

}  // namespace cudaprobe
