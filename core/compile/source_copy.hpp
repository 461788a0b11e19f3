// A private copy of a source file and the user's headers, in which constants can be given other values.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "compile/build_recipe.hpp"
#include "compile/compiler.hpp"
#include "compile/host_code.hpp"
#include "compile/source_constants.hpp"

namespace cudaprobe {

// By the position of each constant among a source's.
using ConstantValues = std::map<size_t, int64_t>;

// The place of a constant that a -D flag defines.
inline constexpr const char* build_flags_name = "(build flags)";

class SourceCopy {
 public:
  // Throws a bad_input error if the source cannot be read or preprocessed.
  SourceCopy(BuildRecipe recipe, std::string architecture);
  SourceCopy(const SourceCopy&) = delete;
  SourceCopy& operator=(const SourceCopy&) = delete;

  const BuildRecipe& recipe() const { return recipe_; }
  std::set<std::string> files() const;
  const std::vector<SourceConstant>& constants() const { return constants_; }
  // As it stands. Each token that came from a constant says from which.
  const HostCode& code() const { return *code_; }
  // The text of that line.
  std::string line_at(const SourcePlace& place) const;
  // With those of the macros that are made of them.
  std::set<std::string> with_derived_macros(std::set<std::string> names) const;

  // Builds the whole file with nvcc, once for each. They all give values to the same constants. The cubins last as
  // long as this does.
  std::vector<Compiled> build(const std::vector<ConstantValues>& variants, bool adds_fast_math);
  // Where these values change the host code by more than their own numbers, as they can through #if or ##.
  std::optional<SourcePlace> find_other_host_code(const ConstantValues& values) const;

 private:
  void read_files();
  std::string mirrored(const std::string& path) const;
  KernelFile write(const std::map<size_t, std::string>& spellings) const;
  std::string with_spellings(const std::string& path, const std::map<size_t, std::string>& spellings) const;
  CompileOptions mirrored_options() const;
  Preprocessed preprocess(const KernelFile& file, const CompileOptions& options) const;
  HostCode read_code(const ConstantValues& values) const;

  BuildRecipe recipe_;
  std::string architecture_;
  TemporaryFolder folder_;
  std::map<std::string, std::string> texts_;  // by path
  std::vector<SourceConstant> constants_;
  std::optional<HostCode> code_;
  std::vector<std::unique_ptr<Compiler>> compilers_;
};

}  // namespace cudaprobe
