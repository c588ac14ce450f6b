// What our GEMMs share: C = alpha * A * B + beta * C, for row-major matrices.
// The host defines ELEMENT and OUTPUT (types of elements.cuh), A_K_MAJOR and B_K_MAJOR.

#include "elements.cuh"
#include "pieces.cuh"

template <class Element> struct SumOf { using Type = float; };
template <> struct SumOf<int8> { using Type = int; };
using Sum = SumOf<ELEMENT>::Type;

template <class Output>
__device__ inline u32 pack(float low, float high) {
  u32 pair;
  if constexpr (same_type<Output, bf16>)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("{ .reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2;\n"
        "mov.b32 %0, {low, high}; }" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}

__device__ inline u32 bits_of(float sum) { return __float_as_uint(sum); }
__device__ inline u32 bits_of(int sum) { return sum; }

struct Product {
  Matrix a, b;
  OUTPUT *c;
  int m, n, k;
  float alpha, beta;

  __device__ bool is_scaled() const { return alpha != 1 || beta != 0; }

  __device__ bool takes_pairs() const { return n % 2 == 0 && !is_scaled(); }

  __device__ OUTPUT *at(int row, int column) const { return c + u64(row) * n + column; }
};

// A row of C from one column on. What lies outside C is neither read nor written.
struct Row {
  const Product &product;
  OUTPUT *first;
  int length;

  __device__ Row(const Product &product, int row, int column)
      : product(product), first(product.at(row, column)),
        length(row < product.m ? product.n - column : 0) {}

  // With a beta of 0, C is not read: it may hold NaN.
  __device__ Sum scaled(Sum sum, int offset) const {
    OUTPUT old{};
    if (offset < (product.beta != 0 ? length : 0)) old = first[offset];
    return Sum(product.alpha) * sum + Sum(product.beta) * old.get();
  }

  __device__ void store(Sum sum, int offset) const {
    if (offset < length) first[offset].set(sum);
  }

  // Two neighbours at once, the first in an even column, if the product takes pairs.
  __device__ void store_pair(Sum left, Sum right, int offset) const {
    if (offset >= length) return;
    if constexpr (sizeof(OUTPUT) == 2) *(u32 *)(first + offset) = pack<OUTPUT>(left, right);
    else *(uint2 *)(first + offset) = {bits_of(left), bits_of(right)};
  }

  __device__ void store_scaled(Sum sum, int offset = 0) const {
    store(scaled(sum, offset), offset);
  }
};

struct Place {
  int row, column;
};

// A division would take a tenth of a small product's time. The host gives 2^63 / value, rounded up.
struct Divisor {
  u64 inverse;
  u32 value;

  __device__ friend u32 operator/(u32 dividend, const Divisor &by) {
    return __umul64hi(2 * dividend, by.inverse);
  }
  __device__ friend u32 operator%(u32 dividend, const Divisor &by) {
    return dividend - dividend / by * by.value;
  }
};

// Tiles are taken in bands, column by column and turning at each end, so that those in flight
// together share their operands in L2.
struct Sweep {
  Divisor band_tiles, height, last_height;
  u32 rows, columns;

  __device__ Place place(u32 tile) const {
    const u32 band = tile / band_tiles, within = tile % band_tiles, top = band * height.value;
    const Divisor own_height = top + height.value <= rows ? height : last_height;
    const u32 across = within / own_height;
    return {int(top + within % own_height), int(band % 2 ? columns - 1 - across : across)};
  }
};
