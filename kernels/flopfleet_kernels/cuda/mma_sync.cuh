// Named wrappers for the warp-wide instructions of sm_75 and later.
// The host defines FP16_SUMS, and TURING for what sm_75 lacks.

#include "product.cuh"

// Four 8 x 8 matrices of 16-bit elements. Each lane gives the address of one row.
template <bool transposed>
__device__ inline void load_matrices(u32 (&words)[4], u32 row_address) {
#define LOAD_MATRICES(how)                                                                \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])           \
               : "r"(row_address)                                                         \
               : "memory")
  if constexpr (transposed) LOAD_MATRICES(".trans");
  else LOAD_MATRICES("");
}

// A piece on its way to shared memory, or zeros. Turing holds it in registers meanwhile.
struct Transfer {
#if TURING
  uint4 piece;
  __device__ void start(char *, const char *source, bool is_inside) {
    piece = is_inside ? *(const uint4 *)source : uint4{};
  }
  __device__ void finish(char *target) const { *(uint4 *)target = piece; }
  template <int pending> __device__ static void wait() {}
  __device__ static void commit() {}
#else
  __device__ void start(char *target, const char *source, bool is_inside) {
    asm volatile(
        "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(target)),
        "l"(source), "r"(is_inside ? PIECE : 0)
        : "memory");
  }
  __device__ void finish(char *) const {}
  template <int pending> __device__ static void wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
  }
  __device__ static void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
#endif
};

#define MMA(form, sums, a, b) "mma.sync.aligned." form " " sums ", " a ", " b ", " sums ";\n"
#define MMA_INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])
#define FOUR_SUMS(kind) kind(sums[0]), kind(sums[1]), kind(sums[2]), kind(sums[3])
#define WHOLE_MMA(form, kind) \
  asm(MMA(form, "{%0, %1, %2, %3}", "{%4, %5, %6, %7}", "{%8, %9}") : FOUR_SUMS(kind) : MMA_INPUTS)

// 16 x 8 sums, of 32 bytes of K at a time. Turing's instructions take a half or a quarter of that.
template <class Element, bool fp16_sums>
struct Accumulator {
  typename SumOf<Element>::Type sums[4] = {};

  __device__ Sum get(int i) const { return sums[i]; }

  __device__ void add(const u32 (&a)[4], const u32 *b) {
    if constexpr (same_type<Element, bf16>) {
      WHOLE_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    } else if constexpr (same_type<Element, fp8>) {
      WHOLE_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f");
    } else if constexpr (same_type<Element, fp16> && !TURING) {
      WHOLE_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    } else if constexpr (same_type<Element, fp16>) {
#define HALF(a, b) MMA("m16n8k8.row.col.f32.f16.f16.f32", "{%0, %1, %2, %3}", a, b)
      asm(HALF("{%4, %5}", "{%8}") HALF("{%6, %7}", "{%9}") : FOUR_SUMS("+f") : MMA_INPUTS);
    } else if constexpr (!TURING) {
      WHOLE_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    } else {
#define QUARTER(sums, a, b) MMA("m8n8k16.row.col.s32.s8.s8.s32", sums, a, b)
      asm(QUARTER("{%0, %1}", "{%4}", "{%8}") QUARTER("{%2, %3}", "{%5}", "{%8}")
          QUARTER("{%0, %1}", "{%6}", "{%9}") QUARTER("{%2, %3}", "{%7}", "{%9}")
          : FOUR_SUMS("+r") : MMA_INPUTS);
    }
  }
};

template <>
struct Accumulator<fp16, true> {
  u32 pairs[2] = {};

  __device__ Sum get(int i) const {
    return fp16{(unsigned short)(pairs[i / 2] >> i % 2 * 16)}.get();
  }

  __device__ void add(const u32 (&a)[4], const u32 *b) {
#define NARROW(shape, a, b) MMA(shape ".row.col.f16.f16.f16.f16", "{%0, %1}", a, b)
#if TURING
    asm(NARROW("m16n8k8", "{%2, %3}", "{%6}") NARROW("m16n8k8", "{%4, %5}", "{%7}")
#else
    asm(NARROW("m16n8k16", "{%2, %3, %4, %5}", "{%6, %7}")
#endif
        : "+r"(pairs[0]), "+r"(pairs[1]) : MMA_INPUTS);
  }
};
