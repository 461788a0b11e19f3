#include "model/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/format.hpp"
#include "base/text.hpp"

namespace cudaprobe {
namespace {

struct Wording {
  std::string_view key;
  std::string_view words;
};

// By the start of an id. {} is the result's name, and a word in braces is one of its parameters. The first that fits is
// taken, and the parameters that it leaves out follow it.
constexpr Wording label_patterns[] = {
    {"init-cost/driver", "Starting the driver"},
    {"init-cost/context", "Creating the context"},
    {"init-cost/first-malloc", "First cudaMalloc in a context"},
    {"init-cost/first-launch", "First launch of a kernel"},
    {"init-cost/warm-launch", "Second launch of a kernel"},
    {"init-cost/reset", "Destroying the context"},
    {"init-cost/context-again", "Creating the context again"},
    {"init-cost/implicit-first-call", "Start-up (a bare first cudaMalloc)"},
    {"init-cost/implicit-second-call", "Second cudaMalloc"},
    {"init-cost/first-kernel", "First kernel, {api} API, {loading} loading"},
    {"init-cost/module-load", "Loading a {code} module, {cache} cache"},
    {"init-cost/module-load", "Loading a {code} module"},
    {"init-cost/cublas-load", "Loading cuBLAS, {loading} loading"},
    {"init-cost/cublas-handle", "Creating a cuBLAS handle, {loading} loading"},
    {"init-cost/cublas-first-product", "First cuBLAS product, {loading} loading"},
    {"init-cost/cublas-second-product", "Second cuBLAS product, {loading} loading"},

    {"memcpy/h2d", "{memory} copy to the GPU, {bytes}"},
    {"memcpy/d2h", "{memory} copy to the host, {bytes}"},
    {"memcpy/d2d", "Copy in {memory} memory, {bytes}"},
    {"memcpy/h2d-both", "{memory} duplex copy to the GPU, {bytes}"},
    {"memcpy/d2h-both", "{memory} duplex copy to the host, {bytes}"},
    {"memcpy/small-copies", "{count} copies of {bytes}, {way}"},
    {"memcpy/pitched", "Pitched copy {direction}, {extents}"},
    {"memcpy/symbol", "Symbol copy {direction}, {target}"},
    {"memcpy/overlap", "Overlap of {bytes}: {step}"},
    {"memcpy/allocation", "Allocating {bytes} of {memory} memory"},
    {"memcpy/opengl", "Handing {bytes} to OpenGL, {way}"},

    {"launch/enqueue", "Host time in a launch"},
    {"launch/round-trip", "Launch and wait"},
    {"launch/back-to-back", "Launch in a chain"},
    {"launch/graph-node", "Launch in a graph"},
    {"launch/api", "Launch through the {api} API"},
    {"launch/arguments", "Launch with {bytes} of arguments"},
    {"launch/grid", "Launch with a grid of {blocks}"},
    {"launch/kind", "{kind} launch"},
    {"launch/wait", "Launch and wait on the {on}"},
    {"launch/syncthreads", "Barrier of {threads} threads"},

    {"links/h2d", "Copy to the GPU"},
    {"links/d2h", "Copy to the host"},
    {"links/h2d-together", "Copy to {gpus} GPUs at once"},
    {"links/d2h-together", "Copy from {gpus} GPUs at once"},
    {"links/write-engine", "Peer write by copy engine ({connection})"},
    {"links/write-engine-both", "Duplex peer write by copy engine ({connection})"},
    {"links/read-engine", "Peer read by copy engine ({connection})"},
    {"links/read-engine-both", "Duplex peer read by copy engine ({connection})"},
    {"links/write-kernel", "Peer write by kernel ({connection})"},
    {"links/write-kernel-both", "Duplex peer write by kernel ({connection})"},
    {"links/read-kernel", "Peer read by kernel ({connection})"},
    {"links/read-kernel-both", "Duplex peer read by kernel ({connection})"},
    {"links/copy-latency", "Latency of a peer copy ({connection})"},
    {"links/load-latency", "Latency of a peer load ({connection})"},
    {"links/atomic-latency", "Latency of a peer atomic ({connection})"},

    {"memory/latency", "Memory latency, {bytes} in use"},
    {"memory/host-latency", "Mapped host memory, latency"},
    {"memory/stride", "Reads at a {words}-word stride"},
    {"memory/bank-conflict", "Shared reads, {ways} to a bank"},
    {"memory/constant", "Constant reads, {addresses} in a warp"},
    {"memory/spill", "Kernel held to {register_limit} registers"},
    {"memory", "{level}, {}"},

    {"matmul", "Matmul {dtype}, {}, side {side}"},
    {"matmul", "Matmul {dtype}, {}, {m}x{n}x{k}"},
    {"stress", "Stress {dtype}, {}, side {side}"},
    {"stress", "Stress {dtype}, {}, {m}x{n}x{k}"},
    {"sweep", "Kernel {against} (the reference for {}), block {block}"},
    {"sweep", "Kernel {}, block {block}"},

    {"profile/wall", "Wall time"},
    {"profile/step", "A steady step"},
    {"profile/kernel", "Kernel {name}"},
    {"profile/kernel", "Time in kernels"},
    {"profile/startup", "Time in start-up and loading"},
    {"profile/allocation", "Time in allocation"},
    {"profile/copy", "Time in copies"},
    {"profile/launch", "Time in launches and waits"},
    {"profile/shutdown", "Time in shutdown"},
    {"profile/host", "Time in host code"},
};

constexpr Wording value_wordings[] = {
    {"direction=h2d", "to the GPU"},
    {"direction=d2h", "to the host"},
    {"step=h2d", "the copy in"},
    {"step=d2h", "the copy out"},
    {"step=kernel", "the kernel"},
    {"step=all", "all steps"},
    {"memory=managed-prefetch", "prefetched"},
    {"code=ptx", "PTX"},
    {"level=shared", "Shared memory"},
    {"level=constant", "Constant memory"},
    {"level=texture", "Texture"},
    {"level=device", "Device memory"},
};

struct IdParts {
  std::string probe;
  std::string name;
  std::vector<std::pair<std::string, std::string>> params;
};

// A name or a value may hold a slash, so only a slash before "KEY=" starts a parameter.
IdParts split_id(const std::string& id) {
  const auto is_in_key = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  IdParts parts{id.substr(0, id.find('/'))};
  for (size_t slash = parts.probe.size(); slash < id.size();) {
    const size_t next = std::min(id.find('/', slash + 1), id.size());
    const std::string piece = id.substr(slash + 1, next - slash - 1);
    const auto key_end = std::ranges::find_if_not(piece, is_in_key);
    if (slash == parts.probe.size()) {
      parts.name = piece;
    } else if (key_end != piece.end() && *key_end == '=') {
      parts.params.emplace_back(std::string(piece.begin(), key_end), std::string(key_end + 1, piece.end()));
    } else {
      (parts.params.empty() ? parts.name : parts.params.back().second) += "/" + piece;
    }
    slash = next;
  }
  return parts;
}

// A product of square matrices has one side in place of m, n and k.
IdParts with_one_side(IdParts id) {
  const auto is_extent = [](const auto& param) {
    return param.first == "m" || param.first == "n" || param.first == "k";
  };
  const auto first = std::ranges::find_if(id.params, is_extent);
  if (first == id.params.end()) return id;
  const std::string side = first->second;
  const auto is_side = [&](const auto& param) { return is_extent(param) && param.second == side; };
  if (std::ranges::count_if(id.params, is_side) != 3) return id;
  std::erase_if(id.params, is_side);
  id.params.emplace_back("side", side);
  return id;
}

std::string value_in_words(const std::string& key, std::string value) {
  if (const auto bytes = to_integer(value); key == "bytes" && bytes > 0) return format_exact_bytes(*bytes);
  while (key == "block" && value.ends_with("x1")) value.resize(value.size() - 2);
  const auto* const known = std::ranges::find(value_wordings, key + "=" + value, &Wording::key);
  return known == std::end(value_wordings) ? value : std::string(known->words);
}

// Nothing if the id lacks a parameter that the pattern has.
std::optional<std::string> fill_pattern(std::string_view pattern, IdParts id) {
  std::string label;
  for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    const size_t close = pattern.find('}');
    const std::string_view field = pattern.substr(open + 1, close - open - 1);
    label += pattern.substr(0, open);
    pattern.remove_prefix(close + 1);
    if (field.empty()) {
      label += id.name;
      continue;
    }
    const auto param = std::ranges::find_if(id.params, [&](const auto& one) { return one.first == field; });
    if (param == id.params.end()) return std::nullopt;
    label += value_in_words(param->first, param->second);
    id.params.erase(param);
  }
  label += pattern;
  // These may be the user's own macros, so they stay as they were typed.
  for (const auto& [key, value] : id.params) label += fmt::format(", {} {}", key, value);
  return label;
}

}  // namespace

std::string label_of(const std::string& id, std::optional<int64_t> peer) {
  const IdParts parts = split_id(id);
  for (const auto& [start, pattern] : label_patterns) {
    if (start != parts.probe && start != parts.probe + "/" + parts.name) continue;
    auto label = fill_pattern(pattern, pattern.ends_with("{side}") ? with_one_side(parts) : parts);
    if (!label || label->empty()) continue;
    label->front() = static_cast<char>(std::toupper(static_cast<unsigned char>(label->front())));
    return with_peer(*label, peer);
  }
  return with_peer(parts.probe + fill_pattern(parts.name.empty() ? "" : " {}", parts).value(), peer);
}

}  // namespace cudaprobe
