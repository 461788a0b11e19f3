// libFuzzer's entry point. CUDAPROBE_HARNESS chooses the harness.
#include <cstdio>
#include <cstdlib>
#include <map>

#include "harnesses.hpp"
#include "io/host.hpp"

namespace cudaprobe::fuzz {
namespace {

using Harness = void (*)(const std::string&);

Harness chosen_harness() {
  const std::map<std::string, Harness> harnesses{
      {"sizes", sizes}, {"arguments", arguments},       {"npy", npy},
      {"cubin", cubin}, {"declarations", declarations}, {"reports", reports},
      {"rules", rules}, {"formulas", formulas},         {"captures", captures}};
  const auto found = harnesses.find(environment_variable("CUDAPROBE_HARNESS").value_or(""));
  if (found != harnesses.end()) return found->second;
  std::fputs("Set CUDAPROBE_HARNESS to one of:", stderr);
  for (const auto& [name, harness] : harnesses) std::fprintf(stderr, " %s", name.c_str());
  std::fputs("\n", stderr);
  std::_Exit(2);
}

}  // namespace
}  // namespace cudaprobe::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most_size, unsigned seed) {
  using namespace cudaprobe::fuzz;
  static const bool reads_json = chosen_harness() == reports;
  const auto changed = reads_json && seed % 4 != 0 ? mutate_json({data, data + size}, seed) : std::nullopt;
  if (!changed || changed->size() > most_size) return LLVMFuzzerMutate(data, size, most_size);
  return changed->copy(reinterpret_cast<char*>(data), most_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto harness = cudaprobe::fuzz::chosen_harness();
  harness(std::string(data, data + size));
  return 0;
}
// NOLINTEND(readability-identifier-naming)
