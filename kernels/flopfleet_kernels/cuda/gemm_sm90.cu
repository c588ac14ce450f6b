// The Hopper GEMM. Producer warpgroups fill a ring of stages, and consumer warpgroups multiply
// them with wgmma. The blocks of a cluster take neighbouring tiles, and share their operands.
//
// gemms/hopper.py describes the settings, which the host defines.

#include "sm90_loading.cuh"
#include "sm90_splitting.cuh"
#include "sm90_storing.cuh"

static_assert(PRODUCERS <= STAGES, "or a producer could run two laps ahead of a barrier");
static_assert(TMA_LOADS || CLUSTER == 1);
static_assert(sizeof(ELEMENT) == 2 || (A_K_MAJOR && B_K_MAJOR), "wgmma transposes only 16 bits");

// Issuing a wgmma waits for room in the tensor cores' queue. Where a second warpgroup keeps them
// busy, a stage is therefore released halfway through issuing the next one, not after it.
constexpr int EARLY_SLICES = CONSUMERS > 1 ? SLICES / 2 : SLICES;

// Other blocks' producers write into this stage too, so each must hear that it is free.
__device__ inline void release(Stage stage) {
  const u32 thread = threadIdx.x % WARPGROUP;
  if (thread >= CLUSTER) return;
  if constexpr (CLUSTER > 1) stage.drained().arrive_in_block(thread);
  else stage.drained().arrive();
}

template <int first, int end>
__device__ inline void start_slices(Sums &sums, Stage stage, int consumer, bool accumulate) {
  const u32 a = shared_address(stage.a()) + consumer * ROW_BLOCKS * MMA_ROWS * LINE;
  const u32 b = shared_address(stage.b());
  begin_mma();
#pragma unroll
  for (int slice = first; slice < end; ++slice)
#pragma unroll
    for (int block = 0; block < ROW_BLOCKS; ++block)
      wgmma(sums[block], A::slice(a + block * MMA_ROWS * LINE, slice), B::slice(b, slice),
            accumulate || slice > 0);
  commit_mma();
}

__device__ inline void multiply(Sums &sums, const Maps &maps, const Work &work, Stage &stage,
                                Outbox &outbox) {
  Stage previous;
  u32 done = 0;
  const auto multiply_until = [&](u32 end) {
#pragma unroll 1
    for (; done < end; ++done, previous = stage, stage.advance()) {
      if constexpr (PRODUCERS == 0) {
        wait_for_mma<0>();
        __syncthreads();
        if (threadIdx.x == 0)
          Requests(maps, outbox.product, work.corner).fill(stage, work.step(done));
      }
      stage.filled().wait(stage.parity);
      start_slices<0, EARLY_SLICES>(sums, stage, outbox.warp / 4, done > 0);
      // These stay in flight, so the tensor cores never wait for this loop.
      wait_for_mma<1>();
      if (PRODUCERS && done > 0) release(previous);
      if constexpr (EARLY_SLICES < SLICES)
        start_slices<EARLY_SLICES, SLICES>(sums, stage, outbox.warp / 4, true);
    }
  };
#pragma unroll
  for (int i = 0; i < HELD_CHUNKS; ++i) {
    multiply_until(1 + i * work.steps / (HELD_CHUNKS + 1));
    outbox.send_held(i);
  }
  multiply_until(work.steps);
  wait_for_mma<0>();
  if (PRODUCERS) release(previous);
#pragma unroll
  for (int i = 0; i < ROW_BLOCKS * TILE_N / 2; ++i) pin(sums[i / (TILE_N / 2)][i % (TILE_N / 2)]);
}

__device__ inline void consume(const Maps &maps, const Product &product, Work work, int warp) {
  // Set, though the first wgmma overwrites them: otherwise NVRTC 12.8 serialises every wgmma.
  Sums sums = {};
  Stage stage;
  Outbox outbox{product, work.plan, maps.c, warp};
  if (warp == 3 && work.plan.tma_stores && is_elected()) prefetch(maps.c);
  // Otherwise the producer waits, and nothing here begins without it.
  if constexpr (PRODUCERS == 0) wait_for_previous_kernel();
  do {
    multiply(sums, maps, work, stage, outbox);
    if (work.is_split) save_partial(sums, product, work, warp), outbox.clear();
    else outbox.take(sums, work.corner);
  } while (work.next());
#pragma unroll
  for (int i = 0; i < HELD_CHUNKS; ++i) outbox.send_held(i);
  wait_for_stores<0>();
}

extern "C" __global__ void
#if CLUSTER_M * CLUSTER_N > 1
    __cluster_dims__(CLUSTER, 1, 1)
#endif
    __launch_bounds__((CONSUMERS + PRODUCERS) * WARPGROUP, 1)
gemm(const __grid_constant__ Product product, const __grid_constant__ Plan plan,
     const __grid_constant__ Maps maps) {
  // Broadcast, so that the compiler knows it to be the same in every lane.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp == 0 && is_elected()) {
#pragma unroll
    for (u32 index = 0; index < STAGES; ++index) {
      Stage{index}.filled().init(TMA_LOADS ? 1 : WARPGROUP);
      Stage{index}.drained().init(CONSUMERS * CLUSTER);
    }
    if constexpr (CLUSTER > 1) publish_barriers();
  }
  // Every block has work.
  Work work{plan};
  work.next();
  if (TMA_LOADS && warp == 1 && is_elected()) {
    const Requests requests(maps, product, work.corner);
    prefetch(*requests.a.map), prefetch(*requests.b.map);
  }
  __syncthreads();
  if constexpr (CLUSTER > 1) cluster_sync();

  if (PRODUCERS && warp >= 4 * CONSUMERS) {
    if constexpr (CONSUMER_REGISTERS > 0) shrink_registers<PRODUCER_REGISTERS>();
    if constexpr (!TMA_LOADS) produce_with_threads(product, work, warp / 4 - CONSUMERS);
    else if (warp == 4 * CONSUMERS && is_elected()) produce_with_tma(maps, product, work);
  } else {
    if constexpr (CONSUMER_REGISTERS > 0) grow_registers<CONSUMER_REGISTERS>();
    consume(maps, product, work, warp);
  }
}
