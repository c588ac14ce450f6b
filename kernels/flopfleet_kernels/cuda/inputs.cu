// Input data, and the checks of a copy and of guard bands. ELEMENT is a type of elements.cuh.

#include "elements.cuh"

// In the order of flopfleet.vocabulary.Data.
enum Data { NORMAL, UNIFORM, INTS, ZEROS };

// SplitMix64: any element's random bits follow from its index, with no state.
__device__ inline u64 random_bits(u64 seed, u64 index) {
  u64 bits = seed + (index + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  return bits ^ (bits >> 31);
}

// Drawn in fp64 only for fp64, whose low mantissa bits would otherwise be zero and save power.
template <class Real>
__device__ Real draw(int data, u64 bits) {
  constexpr bool integer = same_type<ELEMENT, int8>;
  const Real first = (Real(unsigned(bits >> 32)) + Real(0.5)) * Real(0x1p-32);
  const Real second = Real(bits << 32 | bits >> 32) * Real(0x1p-64);
  switch (data) {
    case NORMAL: return sqrt(-2 * log(first)) * cospi(2 * second) * (integer ? 32 : 1);
    case UNIFORM: return second * (integer ? 127 : 1);
    case INTS: return int(bits % 7) - 3;
    default: return 0;
  }
}

extern "C" __global__ void fill(ELEMENT *elements, u64 count, int data, u64 seed) {
  using Real = decltype(elements->get() * 1.f);
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    elements[i].set(draw<Real>(data, random_bits(seed, i)));
}

extern "C" __global__ void count_differences(const ELEMENT *a, const ELEMENT *b, u64 count,
                                             u64 *differences) {
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    if (a[i].stored != b[i].stored) atomicAdd(differences, 1);
}

extern "C" __global__ void audit_guards(unsigned char *first, u64 bytes, u64 guard_bytes,
                                        int poison, double *disturbed) {
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < 2 * guard_bytes;
       i += gridDim.x * blockDim.x) {
    unsigned char &guard = (first - guard_bytes)[i < guard_bytes ? i : i + bytes];
    if (guard != poison) guard = poison, atomicAdd(disturbed, 1);
  }
}
