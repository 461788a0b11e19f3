#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/report.hpp"

namespace cudaprobe {

// About the whole machine: its topology, its pairs and its copies with the host.
std::vector<Finding> advise_on_links(const Report& report);

// The result of this name that a GPU has with the host or with a peer, whatever its status; or null.
const Result* find_link_result(const Report& report, const std::string& name, int64_t device,
                               std::optional<int64_t> peer = std::nullopt);

}  // namespace cudaprobe
