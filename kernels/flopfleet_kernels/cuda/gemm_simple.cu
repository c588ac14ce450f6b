// The first two steps of the ladder, without tensor cores. Each thread sums one element of C.

#include "product.cuh"

// Of row `side` of A, or column `side` of B.
template <bool k_major>
__device__ inline Sum element(const Matrix &matrix, int side, int depth) {
  const int row = k_major ? side : depth, byte = (k_major ? depth : side) * sizeof(ELEMENT);
  const bool is_inside = row < matrix.rows && byte < matrix.row_bytes;
  return is_inside ? ((ELEMENT *)matrix.at(row, byte))->get() : 0;
}

extern "C" __global__ void __launch_bounds__(SIDE * SIDE) naive(Product product) {
  const int row = blockIdx.y * SIDE + threadIdx.x / SIDE;
  const int column = blockIdx.x * SIDE + threadIdx.x % SIDE;
  Sum sum = 0;
  for (int depth = 0; depth < product.k; ++depth)
    sum += element<A_K_MAJOR>(product.a, row, depth) * element<B_K_MAJOR>(product.b, column, depth);
  Row(product, row, column).store_scaled(sum);
}

// Neighbouring threads read neighbouring elements, whichever way the matrix lies.
template <bool k_major>
__device__ inline void load_tile(Sum (&tile)[SIDE][SIDE + 1], const Matrix &matrix, int first_side,
                                 int first_depth) {
  const int slow = threadIdx.x / SIDE, fast = threadIdx.x % SIDE;
  const int side = k_major ? slow : fast, depth = k_major ? fast : slow;
  tile[side][depth] = element<k_major>(matrix, first_side + side, first_depth + depth);
}

extern "C" __global__ void __launch_bounds__(SIDE * SIDE) shared_tiles(Product product) {
  // The spare column puts each row in another bank.
  __shared__ Sum a[SIDE][SIDE + 1], b[SIDE][SIDE + 1];
  const int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  Sum sum = 0;
  for (int first = 0; first < product.k; first += SIDE) {
    load_tile<A_K_MAJOR>(a, product.a, blockIdx.y * SIDE, first);
    load_tile<B_K_MAJOR>(b, product.b, blockIdx.x * SIDE, first);
    __syncthreads();
#pragma unroll
    for (int depth = 0; depth < SIDE; ++depth) sum += a[y][depth] * b[x][depth];
    __syncthreads();
  }
  Row(product, blockIdx.y * SIDE + y, blockIdx.x * SIDE + x).store_scaled(sum);
}
