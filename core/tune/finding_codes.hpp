// The codes of the findings that only a sweep makes. Scripts rely on them, so they never change.
#pragma once

#include "model/finding_codes.hpp"

namespace cudaprobe::finding_code {

CUDAPROBE_CODE(at_limit);
CUDAPROBE_CODE(best_block);
CUDAPROBE_CODE(block_compiled_in);
CUDAPROBE_CODE(block_is_fixed);
CUDAPROBE_CODE(counters_unavailable);
CUDAPROBE_CODE(divergence_cost);
CUDAPROBE_CODE(drops_elements);
CUDAPROBE_CODE(estimated_work);
CUDAPROBE_CODE(grid_axis_unused);
CUDAPROBE_CODE(grid_is_unused);
CUDAPROBE_CODE(grid_too_large);
CUDAPROBE_CODE(grid_too_small);
CUDAPROBE_CODE(headroom);
CUDAPROBE_CODE(host_code_left_out);
CUDAPROBE_CODE(hot_line);
CUDAPROBE_CODE(lines_unavailable);
CUDAPROBE_CODE(managed_memory);
CUDAPROBE_CODE(measured_work);
CUDAPROBE_CODE(mixed_clocks);
CUDAPROBE_CODE(no_agreement);
CUDAPROBE_CODE(no_line_information);
CUDAPROBE_CODE(no_output);
CUDAPROBE_CODE(no_survivor);
CUDAPROBE_CODE(not_reproduced);
CUDAPROBE_CODE(offsets_assumed);
CUDAPROBE_CODE(only_own_block);
CUDAPROBE_CODE(other_launch);
CUDAPROBE_CODE(output_changed);
CUDAPROBE_CODE(output_not_finite);
CUDAPROBE_CODE(param_has_no_effect);
CUDAPROBE_CODE(partial_output);
CUDAPROBE_CODE(possible_cause);
CUDAPROBE_CODE(reads_out_of_bounds);
CUDAPROBE_CODE(shared_overrun);
CUDAPROBE_CODE(short_kernel);
CUDAPROBE_CODE(single_voter);
CUDAPROBE_CODE(size_assumed);
CUDAPROBE_CODE(small_wall_gain);
CUDAPROBE_CODE(source_changed);
CUDAPROBE_CODE(source_differs);
CUDAPROBE_CODE(source_not_found);
CUDAPROBE_CODE(speedup);
CUDAPROBE_CODE(threads_to_fill);
CUDAPROBE_CODE(unlike_program);
CUDAPROBE_CODE(unproven_block);
CUDAPROBE_CODE(verified_by_agreement);
CUDAPROBE_CODE(verified_by_file);
CUDAPROBE_CODE(verified_by_program);
CUDAPROBE_CODE(what_changed);
CUDAPROBE_CODE(wrong_in_program);

}  // namespace cudaprobe::finding_code
