// The files that `sweep FILE` reads.
#include <fstream>

#include "harnesses.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "launch_spec/cubin.hpp"
#include "launch_spec/npy.hpp"
#include "launch_spec/symbols.hpp"
#include "probes/sweep/compile/declarations.hpp"

namespace cudaprobe::fuzz {

void npy(const std::string& input) {
  static const TemporaryFolder folder;
  const std::string path = folder.path() / "input.npy";
  // Truncating a file makes some file systems flush it.
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << input;
  unless_refused([&] {
    const NpyFile file = open_npy(path);
    std::string data;
    read_npy(file, [&](int64_t /*offset*/, std::string_view piece) { data += piece; });
    require(data == input.substr(file.data_offset), "the data is the rest of the file");
  });
}

void cubin(const std::string& input) {
  unless_refused([&] {
    const Cubin read = read_cubin(input, "input");
    for (const CubinKernel& kernel : read.kernels) parse_function_name(demangle(kernel.symbol)).full();
    for (const CubinVariable& variable : read.variables) require(variable.bytes >= 0, "no size is negative");
  });
}

void declarations(const std::string& input) {
  for (const KernelDeclaration& kernel : find_kernel_declarations(decode_text(input))) {
    for (const std::string& name : kernel.parameter_names) {
      require(name.empty() || is_identifier(name), "a parameter's name is an identifier");
    }
  }
  unless_refused([&] {
    const FunctionName function = parse_function_name(input);
    function.base();
    function.template_arguments();
    function.full();
  });
  unless_refused([&] { require(parse_value_type(input).lanes > 0, "a type has lanes"); });
}

}  // namespace cudaprobe::fuzz
