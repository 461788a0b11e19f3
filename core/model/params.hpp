// A result's parameters as a probe's own struct, whose members are all optional.
#pragma once

#include <optional>
#include <string>

#include "model/result.hpp"

namespace cudaprobe {

// A parameter that is absent or of another type stays empty, since a report may come from any version.
template <Record Typed>
Typed params_as(const Result& result) {
  Typed typed;
  for_each_field(typed, [&]<class T>(std::string_view name, std::optional<T>& member) {
    member = find_param<T>(result.params, std::string(name));
  });
  return typed;
}

template <Record Typed>
Params to_params(const Typed& typed) {
  Params params;
  for_each_field(typed, [&](std::string_view name, const auto& member) {
    if (member) params.emplace(name, *member);
  });
  return params;
}

}  // namespace cudaprobe
