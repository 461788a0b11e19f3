#include "inject/rebuilt_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binary/symbols.hpp"
#include "io/files.hpp"

namespace cudaprobe {

RebuiltCode::RebuiltCode(const RebuiltKernel& kernel) {
  const std::string image = read_file(kernel.cubin_path, INT32_MAX);
  cubin_ = read_cubin(image, kernel.cubin_path);
  const auto found = std::ranges::find(cubin_.kernels, kernel.symbol, &CubinKernel::symbol);
  if (found == cubin_.kernels.end()) throw CaptureRefusal("its rebuilt code lacks the kernel");
  kernel_ = *found;
  CHECKED_DRIVER(cuModuleLoadData, &module_, image.data());
  CHECKED_DRIVER(cuModuleGetFunction, &function_, module_, kernel.symbol.c_str());
}

void RebuiltCode::copy_variables(const LaunchedCode& program, CUstream stream, bool to_program) const {
  for (const CubinVariable& variable : cubin_.variables) {
    const auto& programs = program.image->cubin.variables;
    // The symbol of what is in an unnamed namespace differs between builds.
    const auto theirs = std::ranges::find(programs, demangle(variable.symbol),
                                          [](const CubinVariable& one) { return demangle(one.symbol); });
    if (theirs == programs.end() || (to_program && variable.is_constant)) continue;
    if (theirs->bytes != variable.bytes)
      throw CaptureRefusal(fmt::format("the variable {} has another size", demangle(variable.symbol)));
    CUdeviceptr here = 0;
    CUdeviceptr there = 0;
    size_t bytes = 0;
    CHECKED_DRIVER(cuModuleGetGlobal, &here, &bytes, module_, variable.symbol.c_str());
    CHECKED_DRIVER(cuModuleGetGlobal, &there, &bytes, program.module, theirs->symbol.c_str());
    CHECKED_DRIVER(cuMemcpyDtoDAsync, to_program ? there : here, to_program ? here : there, bytes, stream);
  }
}

void RebuiltCode::take_variables(const LaunchedCode& program, CUstream stream) const {
  if (kernel_.parameter_bytes != program.kernel.parameter_bytes) throw CaptureRefusal("it has other parameters");
  copy_variables(program, stream, false);
}

void RebuiltCode::return_variables(const LaunchedCode& program, CUstream stream) const {
  copy_variables(program, stream, true);
}

}  // namespace cudaprobe
