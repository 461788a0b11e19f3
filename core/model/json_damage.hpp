// What happens to a JSON file on its way through CI and version control.
#pragma once

#include <optional>
#include <string_view>

#include "model/error.hpp"

namespace cudaprobe {

// For text that did not parse: the cause and its cure, if it is one of the usual ones.
std::optional<Error> recognise_damage(std::string_view text);

}  // namespace cudaprobe
