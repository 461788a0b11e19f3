// Says why a file does not compile, and which flag would help.
#pragma once

#include <string>

#include "model/error.hpp"
#include "probes/sweep/compile/compiled.hpp"
#include "probes/sweep/compile/includes.hpp"

namespace cudaprobe {

// " with A=1 B=2", or nothing.
std::string with_settings(const Macros& settings);

Error compile_error(const KernelFile& file, const SourceTree& sources, const Macros& macros, const Compiled& compiled);

}  // namespace cudaprobe
