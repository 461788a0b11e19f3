// How the sums of wgmma_flex.cu get from a warp's registers to C.
#pragma once

#include "kernels/matmul/flex_task.cuh"
#include "kernels/matmul/hopper.cuh"

namespace cudaprobe::kernels::flex {

using namespace hopper;

// Of the blocks that split K, each finishes the rows of some warps. The same warp in the others sends it their sums,
// which land where the stages were.
template <int columns>
struct PartialSums {
  Place place;
  int splits;
  int owner;       // the split that finishes this warp's rows
  uint32_t inbox;  // this lane's part, in the owner
  uint32_t barrier;

  __device__ PartialSums(const Task& task, Place own, uint32_t shared, int warp)
      : place(own),
        splits(task.schedule.splits),
        owner(warp % splits),
        inbox(shared + stages_at + warp / splits * (splits - 1) * partial_bytes(columns) + threadIdx.x % 32 * 16),
        barrier(partials_barrier(shared)) {}

  // Warps whose rows lie beyond C send nothing.
  __device__ void expect(const Task& task, int top) const {
    const int warps_inside = max(0, min(task.consumer_warps, (task.m - top + warp_rows - 1) / warp_rows));
    const int owned_warps = (warps_inside + splits - 1 - place.split) / splits;
    arrive_expecting(barrier, owned_warps * (splits - 1) * partial_bytes(columns));
  }

  __device__ bool is_owner() const { return place.split == owner; }

  __device__ void send(const float (&sums)[columns / 2], const Task& task) const {
    const int sender = place.split - (place.split > owner ? 1 : 0);
    const int rank = task.rank_of(place.row, place.column, owner);
    const uint32_t to = address_in_block(inbox + sender * partial_bytes(columns), rank);
    const uint32_t owners_barrier = address_in_block(barrier, rank);
#pragma unroll
    for (int i = 0; i < columns / 8; ++i) send_to_block(to + i * 32 * 16, &sums[4 * i], owners_barrier);
  }

  __device__ void add_to(float (&sums)[columns / 2]) const {
    wait_for_phase(barrier, 0);
#pragma unroll 1
    for (int sender = 0; sender < splits - 1; ++sender) {
#pragma unroll
      for (int i = 0; i < columns / 8; ++i) {
        const uint4 part = read_chunk(inbox + sender * partial_bytes(columns) + i * 32 * 16);
        sums[4 * i] += __uint_as_float(part.x);
        sums[4 * i + 1] += __uint_as_float(part.y);
        sums[4 * i + 2] += __uint_as_float(part.z);
        sums[4 * i + 3] += __uint_as_float(part.w);
      }
    }
  }
};

// Rounds up to 64 columns of a warp's sums into an outbox. `address_of(i)` is this lane's for the i-th 16 columns.
template <Dtype type, bool transposed, int count, class AddressOf>
__device__ void fill_outbox(const float (&sums)[count], int first_column, const AddressOf& address_of) {
#pragma unroll
  for (int i = 0; i < box_columns / 16 && 16 * i < 2 * count; ++i) {
    uint32_t pairs[4] = {};
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) {
      const int sum = first_column / 2 + 8 * i + 2 * pair;
      if (sum < count) pairs[pair] = pack_pair<type>(sums[sum], sums[sum + 1]);
    }
    transposed ? store_matrices_transposed(address_of(i), pairs) : store_matrices(address_of(i), pairs);
  }
}

// An outbox has a line for each row or, transposed, for each column.
__device__ inline int line_of_lane(bool transposed, int i) {
  const int lane = threadIdx.x % 32;
  return transposed ? 16 * i + lane / 16 * 8 + lane % 8 : lane % 16;
}

__device__ inline int chunk_of_lane(bool transposed, int i) {
  const int lane = threadIdx.x % 32;
  return transposed ? lane / 8 % 2 : 2 * i + lane / 16;
}

// A tile that is narrower than a box cannot leave by TMA, so each lane writes 16 bytes at a time.
template <Dtype type, bool transposed, int count>
__device__ void store_narrow_rows(const float (&sums)[count], const Task& task, int top, int left, uint32_t outbox) {
  constexpr int chunks_in_row = count / 4;
  const int lane = threadIdx.x % 32;
  const auto address_of = [&](int line, int chunk) {
    return outbox + (transposed ? line * 32 + chunk * 16 : swizzled_offset(line, chunk));
  };
  fill_outbox<type, transposed>(
      sums, 0, [&](int i) { return address_of(line_of_lane(transposed, i), chunk_of_lane(transposed, i)); });
  __syncwarp();
#pragma unroll
  for (int chunk = lane; chunk - lane < warp_rows * chunks_in_row; chunk += 32) {
    const int row = transposed ? chunk % 2 * 8 : chunk / chunks_in_row;
    const int column = transposed ? chunk / 2 : chunk % chunks_in_row * 8;
    const uint32_t from = transposed ? address_of(column, row / 8) : address_of(row, column / 8);
    const int64_t index =
        transposed ? int64_t{left + column} * task.m + top + row : int64_t{top + row} * task.n + left + column;
    if (chunk < warp_rows * chunks_in_row && top + row < task.m && left + column < task.n)
      write_chunk(task.c + index, read_chunk(from));
  }
  __syncwarp();
}

// TMA stores lines of 128 bytes. Transposed, such a line takes the rows of a whole warpgroup, so that shares its
// outboxes.
template <Dtype type, bool transposed, int count>
__device__ void store_wide_rows(const float (&sums)[count], const CUtensorMap& c, const Task& task, int top, int left,
                                uint32_t own_outboxes, int warp) {
  constexpr int columns = 2 * count;
  constexpr int sharing_warps = transposed ? 4 : 1;
  const int place = warp % sharing_warps;
  const uint32_t outboxes = own_outboxes - place * task.outboxes * box_bytes;
  const bool sends = threadIdx.x % (32 * sharing_warps) == 0;
  const auto sync = [&] { transposed ? sync_warpgroup(warp / 4) : __syncwarp(); };
  int next_outbox = 0;
#pragma unroll
  for (int box = 0; box * box_columns < columns; ++box) {
    // A last box that would reach past the tile overlaps the one before it instead.
    const int first = min(box * box_columns, columns - box_columns);
    if (box == 0 || box >= task.outboxes) {
      if (sends) box == 0 || task.outboxes == 1 ? wait_for_stores<0>() : wait_for_stores<1>();
      sync();
    }
    const uint32_t outbox = outboxes + next_outbox * sharing_warps * box_bytes;
    if (++next_outbox == task.outboxes) next_outbox = 0;
    fill_outbox<type, transposed>(sums, first, [&](int i) {
      return outbox + swizzled_offset(line_of_lane(transposed, i), 2 * place + chunk_of_lane(transposed, i));
    });
    publish_shared_writes();
    sync();
    if (sends) store_box(c, transposed ? left + first : top, transposed ? top : left + first, outbox);
  }
}

template <Dtype type, int count>
__device__ void store_rows(const float (&sums)[count], const CUtensorMap& c, const Task& task, int top, int left,
                           uint32_t outboxes, int warp) {
  if constexpr (2 * count < box_columns) {
    task.transposed ? store_narrow_rows<type, true>(sums, task, top, left, outboxes)
                    : store_narrow_rows<type, false>(sums, task, top, left, outboxes);
  } else if (task.transposed) {
    store_wide_rows<type, true>(sums, c, task, top, left, outboxes, warp);
  } else if (top < task.m) {
    store_wide_rows<type, false>(sums, c, task, top, left, outboxes, warp);
  }
}

}  // namespace cudaprobe::kernels::flex
