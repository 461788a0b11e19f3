// The files that `sweep FILE` reads.
#include <algorithm>
#include <fstream>

#include "binary/cubin.hpp"
#include "binary/line_table.hpp"
#include "binary/ptx.hpp"
#include "binary/symbols.hpp"
#include "compile/declarations.hpp"
#include "compile/device_part.hpp"
#include "compile/launch_sites.hpp"
#include "compile/source_constants.hpp"
#include "compile/wrapper.hpp"
#include "harnesses.hpp"
#include "io/files.hpp"
#include "launch/npy.hpp"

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
    for (const CubinKernel& kernel : read.kernels) {
      const LineTable table = read_line_table(input, kernel.symbol, "input");
      table.definition();
      for (uint64_t offset = 0; offset < 4096; offset += 16) {
        for (const SourcePosition& one : table.at(offset)) require(one.line > 0 && one.file, "a position is whole");
      }
    }
  });
}

void declarations(const std::string& input) {
  for (const KernelDeclaration& kernel : find_kernel_declarations(decode_text(input))) {
    for (const DeclaredParameter& one : kernel.parameters) {
      require(one.name.empty() || is_identifier(one.name), "a parameter's name is an identifier");
    }
  }
  const auto lines = [](const std::string& text) { return std::ranges::count(text, '\n'); };
  const std::string preprocessed = "# 1 \"(command line)\"\n# 1 \"input\"\n" + input;
  const std::string part = without_code_at(preprocessed, {{"input", 1}, {"input", 3}}, {});
  require(lines(part) == lines(preprocessed), "the device part keeps every line");
  require(lines(expand_unroll_pragmas(input)) == lines(input), "a pragma keeps its lines");
  for (const SourceConstant& one : find_constants("input", input))
    require(one.place.line <= lines(input) + 1, "a constant is on a line of its file");
  const HostCode code({{.path = "input", .text = input}}, {{"32", 0}});
  follow_constants(code, read_launches(code), {0});
  read_kernel_traits(input, "increment");
  ptx_target(input);
  unless_refused([&] {
    const FunctionName function = parse_function_name(input);
    function.base();
    function.template_arguments();
    function.full();
  });
  unless_refused([&] { require(parse_value_type(input).lanes > 0, "a type has lanes"); });
}

}  // namespace cudaprobe::fuzz
