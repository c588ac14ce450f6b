// How the Hopper GEMM fills its stages.

#include "overlap.cuh"
#include "sm90_plan.cuh"

// An `edge` map's box ends with the matrix: filling rows past it with zeros is slower than reading.
struct OperandMaps {
  TensorMap whole, edge;
};

struct Maps {
  OperandMaps a, b;
  TensorMap c;
};

// The `sharers` blocks that need this operand each fetch some of its rows, for all of them. What
// lies past M or N is not fetched, and reaches only sums that nobody stores.
template <class Operand, int sharers>
struct Request {
  static constexpr int OWN_ROWS = Operand::ROWS / sharers;

  const TensorMap *map;
  int first, skipped, boxes;
  u32 blocks, bytes;

  __device__ Request(const OperandMaps &maps, int first, int extent, int own_share, u32 blocks)
      : map(&maps.whole), first(first), skipped(own_share * OWN_ROWS), blocks(blocks) {
    const int inside = max(extent - first, 0);
    if constexpr (Operand::K_MAJOR) {
      boxes = inside > skipped, bytes = min(inside, Operand::ROWS) * LINE;
      if (inside < skipped + OWN_ROWS) map = &maps.edge;
    } else {
      boxes = min((inside + DEPTH - 1) / DEPTH, Operand::PANELS);
      bytes = boxes * Operand::PANEL_BYTES;
    }
  }

  __device__ void send(char *target, int step, Barrier filled) const {
#pragma unroll
    for (int panel = 0; panel < Operand::PANELS; ++panel) {
      if (panel >= boxes) break;
      const u32 box = shared_address(target) + panel * Operand::PANEL_BYTES + skipped * LINE;
      const auto [row, column] = Operand::origin(panel, first, step);
      if constexpr (sharers > 1) multicast_box(box, *map, column, row + skipped, filled, blocks);
      else load_box(box, *map, column, row, filled);
    }
  }
};

// How one thread has the copy engine fill a tile's stages. Ranks run down the cluster's columns.
struct Requests {
  static constexpr u32 FIRST_COLUMN = (1 << CLUSTER_M) - 1;
  static constexpr u32 FIRST_ROW = ((1 << CLUSTER) - 1) / FIRST_COLUMN;

  Request<A, CLUSTER_N> a;
  Request<B, CLUSTER_M> b;

  __device__ Requests(const Maps &maps, const Product &product, Place corner,
                      u32 row = own_rank() % CLUSTER_M, u32 column = own_rank() / CLUSTER_M)
      : a(maps.a, corner.row, product.m, column, FIRST_ROW << row),
        b(maps.b, corner.column, product.n, row, FIRST_COLUMN << column * CLUSTER_M) {}

  __device__ void fill(Stage stage, int step) const {
    stage.filled().arrive_expecting(a.bytes + b.bytes);
    a.send(stage.a(), step, stage.filled());
    b.send(stage.b(), step, stage.filled());
  }
};

__device__ inline void produce_with_tma(const Maps &maps, const Product &product, Work work) {
  const Plan &plan = work.plan;
  Stage stage;
  do {
    const Requests requests(maps, product, work.corner);
#pragma unroll 1
    for (int i = 0; i < work.steps; ++i, stage.advance()) {
      stage.drained().wait(stage.parity ^ 1);
      // As late as can be, so that all the arithmetic above overlaps the previous kernel.
      if (i == 0) wait_for_previous_kernel();
      requests.fill(stage, work.step(i));
      if (i == 0 && plan.eager) let_next_kernel_start();
    }
  } while (work.next());
  // This block may not leave while another can still signal its barriers.
  if constexpr (CLUSTER > 1)
#pragma unroll 1
    for (int i = 0; i < STAGES; ++i, stage.advance()) stage.drained().wait(stage.parity ^ 1);
}

// One thread's pieces of an operand whose rows the copy engine cannot read.
template <class Operand>
struct LoosePieces {
  static constexpr int ROW_PIECES = LINE / PIECE, ROWS_AT_ONCE = WARPGROUP / ROW_PIECES;
  static constexpr int ROUNDS = Operand::ROWS / ROWS_AT_ONCE;

  const Matrix &matrix;
  int first, step;
  LoosePiece pieces[Operand::PANELS][ROUNDS];

  __device__ LoosePieces(const Matrix &matrix, int first, int step)
      : matrix(matrix), first(first), step(step) {}

  __device__ void fetch() {
    for_each([](const LooseReader &reader, LoosePiece &piece, int below, u32) {
      reader.fetch(piece, below);
    });
  }

  __device__ void write(char *target) {
    for_each([&](const LooseReader &reader, LoosePiece &piece, int below, u32 place) {
      const bool is_past_k = !Operand::K_MAJOR && below >= reader.rows;
      *(uint4 *)(target + place) = is_past_k ? uint4{} : reader.join(piece);
    });
  }

 private:
  template <class Action>
  __device__ void for_each(Action action) {
    const u32 own_row = threadIdx.x % WARPGROUP / ROW_PIECES;
    const u32 own_byte = threadIdx.x % ROW_PIECES * PIECE;
#pragma unroll
    for (int panel = 0; panel < Operand::PANELS; ++panel) {
      const auto [row, column] = Operand::origin(panel, first, step);
      const LooseReader reader(matrix, row + own_row, column * sizeof(ELEMENT) + own_byte);
#pragma unroll
      for (int round = 0; round < ROUNDS; ++round) {
        const int below = round * ROWS_AT_ONCE;
        if (Operand::K_MAJOR && round > 0 && row + below >= matrix.rows) break;
        action(reader, pieces[panel][round], below,
               panel * Operand::PANEL_BYTES + below * LINE + swizzled(own_row, own_byte));
      }
    }
  }
};

// The producers fill the stages in turn, so that several are on their way at once.
__device__ inline void produce_with_threads(const Product &product, Work work, int producer) {
  Stage stage;
  int turn = 0;
  wait_for_previous_kernel();
  if (work.plan.eager) let_next_kernel_start();
  do {
    for (int i = 0; i < work.steps; ++i, stage.advance()) {
      const bool is_mine = turn == producer;
      if (++turn == PRODUCERS) turn = 0;
      if (!is_mine) continue;
      LoosePieces<A> a{product.a, work.corner.row, work.step(i)};
      LoosePieces<B> b{product.b, work.corner.column, work.step(i)};
      a.fetch(), b.fetch();
      stage.drained().wait(stage.parity ^ 1);
      a.write(stage.a()), b.write(stage.b());
      publish_shared_writes();
      stage.filled().arrive();
    }
  } while (work.next());
}
