// Element types, with conversions that need no CUDA header.

using u64 = unsigned long long;

template <class Number>
struct Plain {
  Number stored;
  __device__ Number get() const { return stored; }
  __device__ void set(Number value) { stored = value; }
};

struct int32 : Plain<int> {};
struct fp64 : Plain<double> {};
struct fp32 : Plain<float> {};
using tf32 = fp32;

struct int8 {
  signed char stored;
  __device__ float get() const { return stored; }
  __device__ void set(float value) { stored = (signed char)fminf(fmaxf(rintf(value), -127), 127); }
};

struct fp16 {
  unsigned short stored;
  __device__ float get() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
    return value;
  }
  __device__ void set(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(value)); }
};

struct bf16 {
  unsigned short stored;
  __device__ float get() const { return __uint_as_float(unsigned(stored) << 16); }
  __device__ void set(float value) { asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(stored) : "f"(value)); }
};

// e4m3. The hardware converts it only in pairs.
struct fp8 {
  unsigned char stored;
  __device__ float get() const {
    unsigned pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((unsigned short)stored));
    return fp16{(unsigned short)pair}.get();
  }
  __device__ void set(float value) {
    unsigned short pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    stored = (unsigned char)pair;
  }
};

template <class A, class B> constexpr bool same_type = false;
template <class A> constexpr bool same_type<A, A> = true;
