// Sweeps that vary something other than the block, and so have no block to recommend.
#pragma once

#include <optional>

#include "model/report.hpp"
#include "model/result_group.hpp"

namespace cudaprobe {

inline constexpr std::string_view tile_study_prefix = "matmul-";
inline bool is_tile_study_name(const std::string& name) { return name.starts_with(tile_study_prefix); }

// In a saved report, `method.variant` ends with this for the tile that the cost model of `matmul` ranks first.
inline constexpr std::string_view chosen_mark = ", the model's first choice";
// The row of that tile, or null.
const Result* cost_models_choice(const std::vector<const Result*>& rows);

bool is_study(const Report& report, const ResultGroup& sweep);
std::optional<Finding> conclude_study(const ResultGroup& sweep);

}  // namespace cudaprobe
