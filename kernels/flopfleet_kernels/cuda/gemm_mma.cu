// The portable GEMM: mma.sync on every GPU from sm_75 on. Rows of A and B begin on whole pieces.
//
// A block multiplies one tile, through a ring of stages in shared memory. Each warp takes a square
// of it, in groups of 16 rows or columns.
//
// The host defines TILE_M, TILE_N, WARP_SIDE, DEPTH_BYTES and STAGES.

#include "mma_sync.cuh"

constexpr int THREADS = 32 * (TILE_M / WARP_SIDE) * (TILE_N / WARP_SIDE);
constexpr int GROUPS = WARP_SIDE / 16;
constexpr int DEPTH = DEPTH_BYTES / sizeof(ELEMENT);
constexpr int SLICE = 32 / sizeof(ELEMENT), SLICES = DEPTH / SLICE;
constexpr int STAGE_BYTES = (TILE_M + TILE_N) * DEPTH_BYTES;
// Fragments are read one slice early, unless the block is too large for the registers.
constexpr bool READS_AHEAD = THREADS < 1024;

// A's or B's part of a stage. It lies as it does in global memory.
template <int side, bool k_major, bool is_a>
struct Operand {
  static constexpr int ROW_PIECES = (k_major ? DEPTH : side) * sizeof(ELEMENT) / PIECE;
  static constexpr int ROWS = k_major ? side : DEPTH, ROWS_AT_ONCE = THREADS / ROW_PIECES;
  static constexpr int OWN_PIECES = (ROWS + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE;
  // ldmatrix transposes only 16-bit elements. Pairs of bytes are parted afterwards, which leaves a
  // group's even rows in one half and its odd rows in the other.
  static constexpr bool INTERLEAVED = !k_major && sizeof(ELEMENT) == 1;

  const Matrix &matrix;
  int first;
  Transfer transfers[OWN_PIECES];

  // Swizzled, so that the same piece of eight rows lies in eight sets of banks.
  __device__ static u32 offset(u32 row, u32 piece) {
    const u32 twist = ROW_PIECES >= 8 ? row % 8 : row / (8 / ROW_PIECES) % ROW_PIECES;
    return (is_a ? 0 : TILE_M * DEPTH_BYTES) + (row * ROW_PIECES + (piece ^ twist)) * PIECE;
  }

  template <class Action>
  __device__ void for_own_pieces(Action action) {
#pragma unroll
    for (int i = 0; i < OWN_PIECES; ++i) {
      const u32 row = threadIdx.x / ROW_PIECES + i * ROWS_AT_ONCE;
      if (ROWS % ROWS_AT_ONCE == 0 || row < ROWS)
        action(transfers[i], row, threadIdx.x % ROW_PIECES);
    }
  }

  __device__ void start_loading(char *stage, int depth) {
    for_own_pieces([&](Transfer &transfer, u32 own_row, u32 piece) {
      const int row = (k_major ? first : depth) + own_row;
      const int byte = (k_major ? depth : first) * int(sizeof(ELEMENT)) + piece * PIECE;
      transfer.start(stage + offset(own_row, piece), matrix.at(row, byte),
                     row < matrix.rows && byte < matrix.row_bytes);
    });
  }

  __device__ void finish_loading(char *stage) {
    for_own_pieces([&](Transfer &transfer, u32 row, u32 piece) {
      transfer.finish(stage + offset(row, piece));
    });
  }

  // mma.sync wants a group's two halves of rows and of K in one order for A, and the other for B.
  __device__ static constexpr int word(int half, int deep) {
    return is_a ? half + 2 * deep : 2 * half + deep;
  }

  __device__ static void read_group(u32 (&words)[4], u32 stage, u32 group, int slice) {
    const u32 line = threadIdx.x % 8, odd = threadIdx.x / 8 % 2, upper = threadIdx.x / 16 % 2;
    const u32 half = is_a ? odd : upper, deep = is_a ? upper : odd;
    if constexpr (k_major) {
      load_matrices<false>(words, stage + offset(16 * group + 8 * half + line, 2 * slice + deep));
    } else if constexpr (!INTERLEAVED) {
      load_matrices<true>(words, stage + offset(SLICE * slice + 8 * deep + line, 2 * group + half));
    } else {
      u32 pairs[4];
      const u32 row = SLICE * slice + 16 * upper + line / 2 * 4 + 2 * odd + line % 2;
      load_matrices<true>(pairs, stage + offset(row, group));
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        words[word(0, i)] = __byte_perm(pairs[2 * i], pairs[2 * i + 1], 0x6420);
        words[word(1, i)] = __byte_perm(pairs[2 * i], pairs[2 * i + 1], 0x7531);
      }
    }
  }

  // Where in its group a line of one half belongs.
  __device__ static int position(int half, int line) {
    return INTERLEAVED ? 2 * line + half : 8 * half + line;
  }
};

using A = Operand<TILE_M, A_K_MAJOR, true>;
using B = Operand<TILE_N, B_K_MAJOR, false>;

struct Fragments {
  u32 a[GROUPS][4], b[GROUPS][4];
};

struct Warp {
  u32 first_a = threadIdx.x / 32 / (TILE_N / WARP_SIDE) * GROUPS;
  u32 first_b = threadIdx.x / 32 % (TILE_N / WARP_SIDE) * GROUPS;
  Accumulator<ELEMENT, FP16_SUMS> sums[GROUPS][GROUPS][2];

  __device__ Fragments read(const char *stage, int slice) const {
    Fragments read;
#pragma unroll
    for (int i = 0; i < GROUPS; ++i) {
      A::read_group(read.a[i], shared_address(stage), first_a + i, slice);
      B::read_group(read.b[i], shared_address(stage), first_b + i, slice);
    }
    return read;
  }

  __device__ void multiply(const Fragments &from) {
#pragma unroll
    for (int i = 0; i < GROUPS; ++i)
#pragma unroll
      for (int j = 0; j < 2 * GROUPS; ++j)
        sums[i][j / 2][j % 2].add(from.a[i], from.b[j / 2] + j % 2 * 2);
  }

  // Hands over each pair of neighbouring sums, with its row of C and its offset there.
  template <class Action>
  __device__ void for_pairs(const Product &product, Place corner, Action action) const {
    const int line = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * GROUPS; ++i) {
      const Row row(product, corner.row + 16 * (first_a + i / 2) + A::position(i % 2, line),
                    corner.column + 16 * first_b + B::position(0, pair));
#pragma unroll
      for (int j = 0; j < 2 * GROUPS; ++j) {
        const auto &halves = sums[i / 2][j / 2];
        const int left = i % 2 * 2, which = j % 2, group = j / 2 * 16;
        if constexpr (B::INTERLEAVED)
          action(row, halves[0].get(left + which), halves[1].get(left + which), group + 2 * which);
        else
          action(row, halves[which].get(left), halves[which].get(left + 1), group + 8 * which);
      }
    }
  }

  __device__ void store(const Product &product, Place corner) const {
    if (!product.takes_pairs())
      for_pairs(product, corner, [](const Row &row, Sum left, Sum right, int offset) {
        row.store_scaled(left, offset), row.store_scaled(right, offset + 1);
      });
    else
      for_pairs(product, corner, [](const Row &row, Sum left, Sum right, int offset) {
        row.store_pair(left, right, offset);
      });
  }
};

extern "C" __global__ void __launch_bounds__(THREADS)
gemm(const __grid_constant__ Product product, Sweep sweep) {
  extern __shared__ __align__(128) char stages[];
  const Place place = sweep.place(blockIdx.x);
  A a{product.a, place.row * TILE_M};
  B b{product.b, place.column * TILE_N};
  Warp warp;

  // Past the end of K, these load zeros.
  const auto stage = [&](u32 step) { return stages + step % STAGES * STAGE_BYTES; };
  const auto start_loading = [&](int step) {
    a.start_loading(stage(step), step * DEPTH);
    b.start_loading(stage(step), step * DEPTH);
    Transfer::commit();
  };
  const auto finish_loading = [&](int step) {
    a.finish_loading(stage(step));
    b.finish_loading(stage(step));
  };
  const auto await_stage = [] {
    Transfer::wait<STAGES - 2>();
    __syncthreads();
  };

  for (int step = 0; step < STAGES - 1; ++step) start_loading(step), finish_loading(step);
  await_stage();
  Fragments current = warp.read(stage(0), 0);
  for (int step = 0; step * DEPTH < product.k; ++step) {
#pragma unroll
    for (int slice = 1; slice <= SLICES; ++slice) {
      if (slice == SLICES) finish_loading(step + STAGES - 1), await_stage();
      if (!READS_AHEAD) warp.multiply(current);
      const Fragments next = warp.read(stage(step + slice / SLICES), slice % SLICES);
      if (slice == 1) start_loading(step + STAGES - 1);
      if (READS_AHEAD) warp.multiply(current);
      current = next;
    }
  }
  Transfer::wait<0>();
  warp.store(product, {a.first, b.first});
}
