// How the Hopper GEMM divides its work and its shared memory.

#include "hopper.cuh"
#include "product.cuh"

constexpr int WARPGROUP = 128;
constexpr int CLUSTER = CLUSTER_M * CLUSTER_N;
// Of one wgmma, and of one warp's part in it.
constexpr int MMA_ROWS = 64, STRIP_ROWS = 16;
constexpr int ROW_BLOCKS = TILE_M / CONSUMERS / MMA_ROWS;
// Every row in shared memory is one line, and a step through K takes one line's worth.
constexpr int LINE = 128, DEPTH = LINE / sizeof(ELEMENT), SLICES = 4;

using Sums = Sum[ROW_BLOCKS][TILE_N / 2];

struct alignas(16) FourSums {
  Sum sums[4];
};

constexpr int TILE_FOURS = TILE_M * TILE_N / 4;

// The first `whole_tiles` go to the clusters in turn. The rest are too few to fill a wave, so
// `splits` clusters share the steps of each.
struct Plan {
  Sweep sweep;
  Divisor splits;
  u32 steps, whole_tiles, tma_stores, eager;
  FourSums *partials;

  // The first element of one block's part of a cluster's tile.
  __device__ Place corner(u32 tile, u32 rank) const {
    const auto [row, column] = sweep.place(tile);
    return {int(row * CLUSTER_M + rank % CLUSTER_M) * TILE_M,
            int(column * CLUSTER_N + rank / CLUSTER_M) * TILE_N};
  }

  // One block's part of a split tile. The sums lie as they did in its registers.
  __device__ FourSums *partial(u32 block) const { return partials + block * TILE_FOURS; }
};

__device__ inline u32 own_rank() { return CLUSTER > 1 ? cluster_rank() : 0; }

// This block's tiles one after another, and last its part of a split one.
struct Work {
  const Plan &plan;
  u32 next_tile = blockIdx.x / CLUSTER;
  bool is_split = false;
  int steps = plan.steps, first_step = 0, stride = -1;
  Place corner;

  __device__ int step(int index) const { return first_step + index * stride; }

  __device__ bool next() {
    if (is_split) return false;
    u32 tile = next_tile;
    if (tile < plan.whole_tiles) {
      next_tile += gridDim.x / CLUSTER;
      // Every other wave runs backwards through K, and so begins with what is still in L2.
      stride = -stride, first_step = stride > 0 ? 0 : steps - 1;
    } else {
      const u32 cluster = blockIdx.x / CLUSTER;
      tile = plan.whole_tiles + cluster / plan.splits;
      if (tile >= plan.sweep.rows * plan.sweep.columns) return false;
      is_split = true, stride = plan.splits.value, first_step = cluster % plan.splits;
      steps = (plan.steps - first_step + stride - 1) / plan.splits;
    }
    corner = plan.corner(tile, own_rank());
    return true;
  }
};

// A's or B's part of a stage, as it lies in global memory: one panel of `side` rows if it is
// K-major, and otherwise square panels side by side.
template <int side, bool is_k_major>
struct Operand {
  static constexpr bool K_MAJOR = is_k_major;
  static constexpr int PANELS = K_MAJOR ? 1 : (side + DEPTH - 1) / DEPTH;
  static constexpr int ROWS = K_MAJOR ? side : DEPTH;
  static constexpr int PANEL_BYTES = ROWS * LINE, BYTES = PANELS * PANEL_BYTES;

  // Where a panel begins in its matrix.
  __device__ static Place origin(int panel, int first, int step) {
    return K_MAJOR ? Place{first, step * DEPTH} : Place{step * DEPTH, first + panel * DEPTH};
  }

  // One of the slices of K that a step multiplies.
  __device__ static u64 slice(u32 address, int index) {
    constexpr int bytes = K_MAJOR ? LINE / SLICES : PANEL_BYTES / SLICES;
    return swizzled_tile(address, index * bytes, PANEL_BYTES);
  }
};

using A = Operand<TILE_M, A_K_MAJOR>;
using B = Operand<TILE_N, B_K_MAJOR>;

__device__ inline u32 swizzled(u32 row, u32 byte) { return row * LINE + (byte ^ row % 8 * PIECE); }

// The stages, then the output buffers, then the barriers. The swizzle repeats every 1024 bytes.
extern __shared__ __align__(1024) char storage[];

constexpr int STAGE_BYTES = A::BYTES + B::BYTES, CHUNK_BYTES = STRIP_ROWS * LINE;

__device__ inline char *output_buffer(int warp, int buffer) {
  return storage + STAGES * STAGE_BYTES + (warp * OUTPUT_BUFFERS + buffer) * CHUNK_BYTES;
}

// A place in the ring of stages.
struct Stage {
  u32 index = 0, parity = 0;

  __device__ char *a() const { return storage + index * STAGE_BYTES; }
  __device__ char *b() const { return a() + A::BYTES; }
  __device__ Barrier filled() const {
    return {shared_address(output_buffer(4 * CONSUMERS, 0)) + 16 * index};
  }
  __device__ Barrier drained() const { return {filled().address + 8}; }
  __device__ void advance() {
    if (++index == STAGES) index = 0, parity ^= 1;
  }
};
