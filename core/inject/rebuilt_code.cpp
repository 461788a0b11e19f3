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
    const auto theirs = std::ranges::find(programs, variable.symbol, &CubinVariable::symbol);
    if (theirs == programs.end() || (to_program && variable.is_constant)) continue;
    if (theirs->bytes != variable.bytes)
      throw CaptureRefusal(fmt::format("the variable {} has another size", demangle(variable.symbol)));
    CUdeviceptr from = 0;
    CUdeviceptr to = 0;
    size_t bytes = 0;
    CHECKED_DRIVER(cuModuleGetGlobal, &from, &bytes, to_program ? module_ : program.module, variable.symbol.c_str());
    CHECKED_DRIVER(cuModuleGetGlobal, &to, &bytes, to_program ? program.module : module_, variable.symbol.c_str());
    CHECKED_DRIVER(cuMemcpyDtoDAsync, to, from, bytes, stream);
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
