// Matrices in global memory, which move in pieces of 16 bytes.

using u32 = unsigned;
using u64 = unsigned long long;

constexpr int PIECE = 16;

__device__ inline u32 shared_address(const void *pointer) {
  return u32(__cvta_generic_to_shared(pointer));
}

struct Matrix {
  char *first;
  int rows, row_bytes;
  u64 pitch;

  __device__ char *at(int row, int byte) const { return first + row * pitch + byte; }
};

// A piece that may begin anywhere, held as the two aligned pieces around it.
struct LoosePiece {
  uint4 low, high;
};

// Reads the piece at one byte of a row, and of the rows a multiple of 16 below it: all lie equally
// far from alignment. Fetching is apart from joining, so that a thread can have many on their way.
// Past the end of its row a piece is zero, and below the last row it is anything.
struct LooseReader {
  const char *aligned;
  u64 pitch;
  int offset, wanted, rows;

  __device__ LooseReader(const Matrix &matrix, int row, int byte)
      : pitch(matrix.pitch), offset(u64(matrix.at(row, byte)) % PIECE),
        wanted(min(max(matrix.row_bytes - byte, 0), PIECE)), rows(matrix.rows - row) {
    aligned = matrix.at(row, byte) - offset;
  }

  __device__ void fetch(LoosePiece &piece, int below = 0) const {
    const char *address = aligned + below * pitch;
    load(piece.low, address, below < (wanted ? rows : 0));
    load(piece.high, address + PIECE, below < (offset + wanted > PIECE ? rows : 0));
  }

  __device__ uint4 join(const LoosePiece &piece) const {
    const auto &[low, high] = piece;
    u32 words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; ++i) words[i] = offset & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words[i] = offset & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      words[i] = __funnelshift_r(words[i], words[i + 1], 8 * offset) &
                 __funnelshift_lc(~0u, 0, 8 * max(wanted - 4 * i, 0));
    return {words[0], words[1], words[2], words[3]};
  }

 private:
  __device__ static void load(uint4 &piece, const char *address, bool is_inside) {
    asm volatile(
        "{ .reg .pred inside; setp.ne.b32 inside, %5, 0;\n"
        "@inside ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4]; }"
        : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
        : "l"(address), "r"(int(is_inside)));
  }
};
