// Checks every element of a GEMM against a sum in higher precision, without storing that sum.
// It shares no code with the kernels that it checks. ELEMENT and OUTPUT are types of elements.cuh.

#include "elements.cuh"

using Real = decltype(ELEMENT{}.get());

constexpr int TILE = 64;
constexpr int DEPTH = 32;
constexpr int SIDE = 16;  // threads along each edge of a tile
constexpr int SPAN = TILE / SIDE;

// Products of narrow inputs are exact in fp32. They are added DEPTH at a time and then moved to
// fp64, which keeps the check quick on cards with few fp64 units.
template <int input_bytes>
struct Sum {
  double total = 0;
  float recent = 0;
  __device__ void add(float a, float b) { recent += a * b; }
  __device__ void flush() { total += recent, recent = 0; }
  __device__ double value() const { return total; }
};

template <>
struct Sum<4> {
  double total = 0;
  __device__ void add(double a, double b) { total += a * b; }
  __device__ void flush() {}
  __device__ double value() const { return total; }
};

// Carries the rounding error of every product and addition, which doubles the precision.
template <>
struct Sum<8> {
  double total = 0, lost = 0;
  __device__ void add(double a, double b) {
    const double product = __dmul_rn(a, b);
    const double next = __dadd_rn(total, product);
    const double taken = next - total;
    lost += (total - (next - taken)) + (product - taken) + fma(a, b, -product);
    total = next;
  }
  __device__ void flush() {}
  __device__ double value() const { return total + lost; }
};

__device__ void load_tile(Real (&tile)[DEPTH][TILE + 1], const ELEMENT *matrix, bool k_major,
                          int rows, int k, int first_row, int first_k) {
  for (int i = threadIdx.x; i < TILE * DEPTH; i += SIDE * SIDE) {
    const int row = k_major ? i / DEPTH : i % TILE;
    const int depth = k_major ? i % DEPTH : i / TILE;
    const u64 r = first_row + row, d = first_k + depth;
    tile[depth][row] = r < rows && d < k ? matrix[k_major ? r * k + d : d * rows + r].get() : 0;
  }
}

// Adds to totals: the wrong elements, the squared errors and the squared reference. `old_c` is
// what C held before. With a tolerance of 0, C must be the reference rounded once.
extern "C" __global__ void __launch_bounds__(SIDE * SIDE)
check_gemm(const ELEMENT *a, const ELEMENT *b, const OUTPUT *c, const OUTPUT *old_c, int m, int n,
           int k, int a_k_major, int b_k_major, double alpha, double beta, double tolerance,
           double scale, double *totals) {
  __shared__ Real a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE + 1];
  const int first_row = blockIdx.y * TILE, first_column = blockIdx.x * TILE;
  const int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  Sum<sizeof(ELEMENT)> sums[SPAN * SPAN];

  for (int first_k = 0; first_k < k; first_k += DEPTH) {
    load_tile(a_tile, a, a_k_major, m, k, first_row, first_k);
    load_tile(b_tile, b, b_k_major, n, k, first_column, first_k);
    __syncthreads();
#pragma unroll 4
    for (int depth = 0; depth < DEPTH; ++depth)
#pragma unroll
      for (int i = 0; i < SPAN * SPAN; ++i)
        sums[i].add(a_tile[depth][y + i / SPAN * SIDE], b_tile[depth][x + i % SPAN * SIDE]);
#pragma unroll
    for (auto &sum : sums) sum.flush();
    __syncthreads();
  }

  double found[3] = {};
#pragma unroll
  for (int i = 0; i < SPAN * SPAN; ++i) {
    const int row = first_row + y + i / SPAN * SIDE, column = first_column + x + i % SPAN * SIDE;
    if (row >= m || column >= n) continue;
    const u64 place = u64(row) * n + column;
    double expected = alpha * sums[i].value() + (beta ? beta * old_c[place].get() : 0);
    if (OUTPUT rounded; tolerance == 0) rounded.set(expected), expected = rounded.get();
    const double error = fabs(c[place].get() - expected);
    // Negated, so that NaN is wrong.
    found[0] += !(error <= tolerance * (fabs(expected) + scale));
    found[1] += error * error;
    found[2] += expected * expected;
  }
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    for (int step = 16; step; step /= 2) found[i] += __shfl_down_sync(~0u, found[i], step);
    if (threadIdx.x % 32 == 0) atomicAdd(totals + i, found[i]);
  }
}
