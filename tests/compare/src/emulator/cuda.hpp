// CUDA's qualifiers, and its intrinsics that do not depend on other threads, for the host's compiler.
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __builtin_assume(condition)

extern "C" void* memcpy(void*, const void*, __SIZE_TYPE__);

struct alignas(16) uint4 { unsigned x, y, z, w; };
template <class T> T __ldcs(const T* pointer) { return *pointer; }
template <class T> void __stcs(T* pointer, T value) { *pointer = value; }

// A fiber is not preempted inside these, so they are atomic.
template <class T> T atomicExch(T* pointer, T value) { T old = *pointer; return *pointer = value, old; }
template <class T> T atomicAdd(T* pointer, T value) { return (*pointer += value) - value; }

template <class T> T min(T a, T b) { return b < a ? b : a; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> shift % 32;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

#define MATH(name) \
    template <class... Rest> float name(float x, Rest... rest) { return __builtin_##name##f(x, rest...); } \
    template <class... Rest> double name(double x, Rest... rest) { return __builtin_##name(x, rest...); }
MATH(fabs) MATH(sqrt) MATH(fma) MATH(fmod) MATH(copysign) MATH(floor) MATH(ceil) MATH(round) MATH(rint) MATH(trunc)
MATH(exp) MATH(exp2) MATH(expm1) MATH(log) MATH(log2) MATH(log10) MATH(log1p) MATH(pow) MATH(cbrt) MATH(hypot)
MATH(sin) MATH(cos) MATH(tan) MATH(asin) MATH(acos) MATH(atan) MATH(atan2)
MATH(sinh) MATH(cosh) MATH(tanh) MATH(asinh) MATH(acosh) MATH(atanh)
inline float fmodf(float a, float b) { return fmod(a, b); }
// CUDA's ignore a signalling NaN too, which the C library's do not.
template <class T> T fmin(T a, T b) { return a != a || b < a ? b : a; }
template <class T> T fmax(T a, T b) { return a != a || b > a ? b : a; }

