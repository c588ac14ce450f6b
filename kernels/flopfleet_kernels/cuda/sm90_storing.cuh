// How the Hopper GEMM's sums reach C. Each warp stores its own strips, a chunk of one line by 16
// rows at a time, through buffers of its own.

#include "sm90_plan.cuh"

constexpr int LINE_COLUMNS = LINE / sizeof(OUTPUT);
constexpr int CHUNK_COLUMNS = TILE_N < LINE_COLUMNS ? TILE_N : LINE_COLUMNS;
constexpr int STRIP_CHUNKS = (TILE_N + LINE_COLUMNS - 1) / LINE_COLUMNS;
constexpr int CHUNKS = ROW_BLOCKS * STRIP_CHUNKS, FIRST_HELD = CHUNKS - HELD_CHUNKS;

__device__ inline int lane() { return threadIdx.x % 32; }

// Within the tile, of this warp's strip in one of its warpgroup's row blocks.
__device__ inline int strip_row(int warp, int block) {
  return (warp / 4 * ROW_BLOCKS + block) * MMA_ROWS + warp % 4 * STRIP_ROWS;
}

// Within the strip, of one of this lane's sums.
__device__ inline Place sum_place(int index) {
  return {lane() / 4 + index / 2 % 2 * 8, index / 4 * 8 + lane() % 4 * 2 + index % 2};
}

// The last chunk of a strip overlaps the one before it rather than leave the tile.
__device__ constexpr int chunk_column(int chunk) {
  const int column = chunk % STRIP_CHUNKS * CHUNK_COLUMNS;
  return column < TILE_N - CHUNK_COLUMNS ? column : TILE_N - CHUNK_COLUMNS;
}

// The copy engine swizzles only whole lines.
__device__ inline u32 chunk_offset(u32 row, u32 byte) {
  return CHUNK_COLUMNS == LINE_COLUMNS ? swizzled(row, byte) : row * TILE_N * sizeof(OUTPUT) + byte;
}

// A lane's part of a chunk, in the output type.
struct Chunk {
  static constexpr int WORDS = CHUNK_COLUMNS * sizeof(OUTPUT) / 8;
  u32 words[WORDS];

  __device__ static Chunk of(const Sums &sums, int chunk) {
    Chunk made;
    const Sum *own = sums[chunk / STRIP_CHUNKS] + chunk_column(chunk) / 2;
#pragma unroll
    for (int i = 0; i < WORDS; ++i)
      if constexpr (sizeof(OUTPUT) == 2) made.words[i] = pack<OUTPUT>(own[2 * i], own[2 * i + 1]);
      else made.words[i] = bits_of(own[i]);
    return made;
  }

  __device__ void write(char *buffer) const {
    if constexpr (sizeof(OUTPUT) == 2) {
#pragma unroll
      for (int i = 0; i < WORDS; i += 4)
        store_matrices(words + i, buffer + chunk_offset(lane() % 16, 8 * i + lane() / 16 * PIECE));
    } else {
#pragma unroll
      for (int i = 0; i < WORDS; i += 2) {
        const auto [row, column] = sum_place(i);
        *(uint2 *)(buffer + chunk_offset(row, column * 4)) = {words[i], words[i + 1]};
      }
    }
  }
};

// Takes a finished tile. Its last HELD_CHUNKS stay in registers, to be sent one by one while the
// tensor cores work on the next tile.
struct Outbox {
  const Product &product;
  const Plan &plan;
  const TensorMap &map;
  int warp;
  // Below C while nothing is held.
  Place corner = {product.m, 0};
  int buffer = 0;
  Chunk held[HELD_CHUNKS ? HELD_CHUNKS : 1];

  __device__ void take(Sums &sums, Place tile_corner) {
    corner = tile_corner;
    if (__builtin_expect(product.is_scaled(), false)) scale(sums);
#pragma unroll
    for (int chunk = 0; chunk < FIRST_HELD; ++chunk) send(Chunk::of(sums, chunk), chunk);
#pragma unroll
    for (int i = 0; i < HELD_CHUNKS; ++i) held[i] = Chunk::of(sums, FIRST_HELD + i);
  }

  __device__ void send_held(int index) { send(held[index], FIRST_HELD + index); }

  // The chunks are set too, so that the compiler knows their registers to be free until now.
  __device__ void clear() {
    corner.row = product.m;
#pragma unroll
    for (Chunk &chunk : held) chunk = {};
  }

 private:
  __device__ void scale(Sums &sums) const {
#pragma unroll
    for (int block = 0; block < ROW_BLOCKS; ++block)
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Place first = sum_place(2 * half);
        const Row row(product, corner.row + strip_row(warp, block) + first.row,
                      corner.column + first.column);
#pragma unroll
        for (int i = 0; i < TILE_N / 4; ++i) {
          Sum &sum = sums[block][i / 2 * 4 + 2 * half + i % 2];
          sum = row.scaled(sum, i / 2 * 8 + i % 2);
        }
      }
  }

  __device__ void send(const Chunk &sent, int chunk) {
    const int row = corner.row + strip_row(warp, chunk / STRIP_CHUNKS);
    const int column = corner.column + chunk_column(chunk);
    if (row >= product.m || column >= product.n) return;
    char *source = output_buffer(warp, buffer);
    if (++buffer == OUTPUT_BUFFERS) buffer = 0;
    wait_for_stores<OUTPUT_BUFFERS - 1>();
    __syncwarp();
    sent.write(source);
    if (__builtin_expect(plan.tma_stores, true)) {
      publish_shared_writes();
      __syncwarp();
      if (is_elected()) store_box(map, column, row, shared_address(source));
    } else {
      __syncwarp();
      copy_rows(source, row, column);
    }
  }

  // For rows of C that the copy engine cannot write.
  __device__ void copy_rows(const char *source, int first_row, int first_column) const {
    const int rows = min(STRIP_ROWS, product.m - first_row);
    const int columns = min(CHUNK_COLUMNS, product.n - first_column);
    OUTPUT *target = product.at(first_row, first_column + lane());
#pragma unroll 4
    for (int row = 0; row < rows; ++row, target += product.n)
#pragma unroll
      for (int i = 0; i < CHUNK_COLUMNS; i += 32)
        if (i + lane() < columns)
          target[i] = *(const OUTPUT *)(source + chunk_offset(row, (i + lane()) * sizeof(OUTPUT)));
  }
};
