// The source of a kernel that a program launched, and the constants in it that set the kernel's block.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compile/edited_launch.hpp"
#include "compile/source_copy.hpp"
#include "compile/source_search.hpp"

namespace cudaprobe {

// What the user says of the source. It adds to what the build has recorded.
struct SourceOptions {
  std::optional<std::string> file;
  CompileOptions compile;
  Macros macros;
};

class KernelSource {
 public:
  // `cubin` is the program's, and has the kernel `symbol`. Throws a bad_input error that says why there is no source.
  KernelSource(const std::string& cubin, const std::string& symbol, MadeLaunch launch, const std::string& program,
               const SourceOptions& given);

  SourceCopy& copy() { return *copy_; }
  const SourceCopy& copy() const { return *copy_; }
  const std::vector<LaunchSite>& sites() const { return launches_.sites; }

  // Of the constants that set the block, as the program was built. Empty if none was found.
  const ConstantValues& own_values() const { return own_values_; }
  // Those that give the wanted blocks, or else the usual ones. The nearest to the program's come first.
  std::vector<ConstantValues> other_values(const std::vector<Dim3>& wanted = {}) const;
  Dim3 block_with(const ConstantValues& values) const;
  // Every constant's value, for the sites' formulas.
  NamedIntegers names_with(const ConstantValues& values) const;
  std::set<size_t> changed_by(const ConstantValues& values) const;

  // "WIDTH", or a template parameter's name.
  std::string name_of(size_t constant) const;
  // "WIDTH at halve.cu:4"
  std::string describe_constants() const;
  // Of the first of them that is in a file.
  std::optional<SourcePlace> place_of_constants() const;
  // "set WIDTH to 256 at halve.cu:4"
  std::string describe_edit(const ConstantValues& values) const;

  // What the host code does with the changed constants, besides shaping launches and printing them.
  std::optional<std::string> find_other_effect(const ConstantValues& values) const;

 private:
  void open(const std::vector<BuildRecipe>& recipes, const std::string& architecture);
  bool is_compiled_in(size_t constant) const;
  std::set<size_t> block_constants(const LaunchSite& site) const;
  bool find_in_launches();
  bool find_overridden();
  void find_by_value();
  const CodeFunction* kernel_function() const;

  MadeLaunch launch_;
  std::optional<SourceSearch> search_;
  std::unique_ptr<SourceCopy> copy_;
  HostLaunches launches_;
  ConstantValues own_values_;
  const LaunchSite* site_ = nullptr;  // whose block they set
};

// From the working folder, if it is in there.
std::string shown_path(const std::string& path);
std::string shown_place(const SourcePlace& place);

}  // namespace cudaprobe
