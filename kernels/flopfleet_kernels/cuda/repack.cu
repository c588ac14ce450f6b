// Copies A and B to matrices whose rows are aligned, and padded with zeros. Either may be left out.
// The host defines THREADS, and the PIECES that each copies.

#include "overlap.cuh"
#include "pieces.cuh"

struct Copy {
  Matrix source, target;
};

extern "C" __global__ void __launch_bounds__(THREADS)
repack(Copy a, Copy b, u32 blocks_for_a, u32 eager) {
  const bool is_a = blockIdx.x < blocks_for_a;
  const auto [source, target] = is_a ? a : b;
  const u64 first = u64(blockIdx.x - (is_a ? 0 : blocks_for_a)) * THREADS * PIECES + threadIdx.x;
  const u32 row_pieces = target.pitch / PIECE;

  int rows[PIECES], bytes[PIECES];
#pragma unroll
  for (int i = 0; i < PIECES; ++i) {
    rows[i] = (first + i * THREADS) / row_pieces;
    bytes[i] = (first + i * THREADS) % row_pieces * PIECE;
  }
  wait_for_previous_kernel();
  if (eager) let_next_kernel_start();
  LoosePiece pieces[PIECES];
#pragma unroll
  for (int i = 0; i < PIECES; ++i) LooseReader(source, rows[i], bytes[i]).fetch(pieces[i]);
#pragma unroll
  for (int i = 0; i < PIECES; ++i)
    if (rows[i] < source.rows)
      *(uint4 *)target.at(rows[i], bytes[i]) =
          LooseReader(source, rows[i], bytes[i]).join(pieces[i]);
}
