// A tile whose K is split. Each block saves its sums, and a second kernel adds them up, so that no
// block ever waits for another.

#include "overlap.cuh"
#include "sm90_storing.cuh"

__device__ inline void save_partial(const Sums &sums, const Product &product, const Work &work,
                                    int warp) {
  FourSums *partial = work.plan.partial(blockIdx.x);
#pragma unroll
  for (int block = 0; block < ROW_BLOCKS; ++block) {
    const int row = strip_row(warp, block);
    if (work.corner.row + row + sum_place(0).row >= product.m) continue;
#pragma unroll
    for (int i = 0; i < TILE_N / 2; i += 4) {
      const Sum *own = sums[block] + i;
      partial[row * TILE_N / 4 + i / 4 * 32 + lane()] = {own[0], own[1], own[2], own[3]};
    }
  }
}

// Adds up the parts of the split tiles, always in the same order. A thread takes four sums, and
// has `at_once` parts of them on their way.
template <int at_once>
__device__ inline void add_partials(const Product &product, const Plan &plan) {
  constexpr int strip_threads = STRIP_ROWS * TILE_N / 4, apart = CLUSTER * TILE_FOURS;
  const u32 split_tile = blockIdx.y / CLUSTER, rank = blockIdx.y % CLUSTER;
  const u32 thread = blockIdx.x * WARPGROUP + threadIdx.x;
  const Place corner = plan.corner(plan.whole_tiles + split_tile, rank);
  const Place place = sum_place(thread % strip_threads / 32 * 4);
  const int row = corner.row + thread / strip_threads * STRIP_ROWS + place.row;
  const int column = corner.column + place.column;
  const FourSums *part = plan.partial(split_tile * plan.splits.value * CLUSTER + rank) + thread;
  if (row >= product.m || column >= product.n) return;
  wait_for_previous_kernel();
  if (plan.eager) let_next_kernel_start();

  Sum total[4] = {};
#pragma unroll 1
  for (int left = plan.splits.value; left > 0; left -= at_once, part += at_once * apart) {
    FourSums parts[at_once] = {};
#pragma unroll
    for (int i = 0; i < at_once; ++i)
      if (i < left) parts[i] = part[i * apart];
#pragma unroll
    for (int i = 0; i < 4 * at_once; ++i) total[i % 4] += parts[i / 4].sums[i % 4];
  }
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    const Row target(product, row + 4 * i, column);
    if (product.takes_pairs()) target.store_pair(total[i], total[i + 1], 0);
    else target.store_scaled(total[i], 0), target.store_scaled(total[i + 1], 1);
  }
}

extern "C" __global__ void __launch_bounds__(WARPGROUP, 16)
add_few_partials(const __grid_constant__ Product product, const __grid_constant__ Plan plan) {
  add_partials<4>(product, plan);
}

extern "C" __global__ void __launch_bounds__(WARPGROUP, 4)
add_many_partials(const __grid_constant__ Product product, const __grid_constant__ Plan plan) {
  add_partials<16>(product, plan);
}
