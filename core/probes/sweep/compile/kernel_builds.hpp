// Picks the kernel that the user means, and builds it once for each set of macros.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launch_spec/kernel_interface.hpp"
#include "probes/sweep/compile/compiler.hpp"

namespace cudaprobe {

struct BuildOrder {
  std::optional<std::string> kernel;  // as the user typed it
  std::vector<Macros> variants;       // at least one
  std::set<std::string> swept_macros;
};

class KernelBuilds {
 public:
  // Builds one variant, which is enough to know the interface. Throws a bad_input error for source that does not
  // compile or overrides a swept macro, and a usage error that lists the kernels when the choice is unclear.
  KernelBuilds(const KernelFile& file, const CompileOptions& options, const std::string& architecture,
               BuildOrder order);

  // A variant that does not compile is no error. One that changes the kernel's parameters is.
  void build_the_rest(const std::function<void(size_t done)>& progress);

  const KernelInterface& interface() const { return interface_; }
  const Compiled& first() const { return builds_.at(first_); }
  // A build that is ok has `answers.kernel`.
  const std::map<Macros, Compiled>& builds() const { return builds_; }

 private:
  Compiled build_from_source(const Macros& macros);
  Compiled build_ready_made();
  void learn_variable_types(Compiled& compiled);
  void refuse_overrides(const Compiled& compiled) const;
  void describe_interface();

  const KernelFile* file_;
  BuildOrder order_;
  Compiler compiler_;
  Questions questions_;
  Macros first_;
  std::map<Macros, Compiled> builds_;
  KernelInterface interface_;
};

}  // namespace cudaprobe
