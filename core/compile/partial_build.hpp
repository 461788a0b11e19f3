// Builds a file that does not compile whole, leaving out only the headers and the code that the compiler objects to.
#pragma once

#include <set>
#include <string>

#include "compile/device_part.hpp"
#include "compile/toolchain.hpp"

namespace cudaprobe {

struct Omissions {
  std::set<std::string> headers;
  std::set<std::string> substitutes;  // lines that give what those must have brought, such as an #include
  std::set<SourcePlace> places;
  bool is_checked = false;        // for macros that the headers may define
  bool skips_frameworks = false;  // some of the headers exist, and are left out for speed
};

// Starts from these omissions, and adds to them. If it needs none, its route says that the file was built whole.
Compiled build_in_part(Toolchain& toolchain, const Target& target, const ReflectionQuery& query,
                       const WantedCode& wanted, Omissions& omissions);

}  // namespace cudaprobe
