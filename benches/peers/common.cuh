// Definitions that all CUDA peers share.
//
// Each peer takes its arguments as 64-bit words, enqueues its work on the stream, and returns a
// CUDA error code.
#include <algorithm>
#include <cstdint>
#include <cuda/std/tuple>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using i32 = int32_t;
using u64 = uint64_t;
using f32 = float;
using f64 = double;

struct Triple {
    u32 a, b, c;
    __host__ __device__ bool operator<(Triple other) const { return a < other.a; }
    __host__ __device__ Triple operator+(Triple other) const { return {a + other.a, b + other.b, c + other.c}; }
    __host__ __device__ Triple operator*(Triple other) const { return {a * other.a, b * other.b, c * other.c}; }
};

// The key decomposer of a `Triple`, for CUB's radix sorts.
struct ByFirst {
    __host__ __device__ cuda::std::tuple<u32&> operator()(Triple& key) const { return {key.a}; }
};

struct Call {
    const u64* words;
    cudaStream_t stream;
    size_t operator[](int index) const { return words[index]; }
    template <class T> T* buffer(int index) const { return reinterpret_cast<T*>(words[index]); }
};

#define PEER(name, ...) \
    extern "C" int name(const u64* words, cudaStream_t stream) { __VA_ARGS__(Call{words, stream}); return cudaGetLastError(); }

#define EACH_ELEMENT(peers) peers(u8) peers(u16) peers(i32) peers(u64) peers(f32) peers(f64) peers(Triple)

inline unsigned blocks_for(size_t n) { return unsigned((n + 255) / 256); }
__device__ inline size_t get_global_index() { return blockIdx.x * size_t(256) + threadIdx.x; }

// Returns the bin of `value`, among 2^bits equal bins over the range of the inputs.
template <class T> __device__ u32 bin_of(T value, u32 bits) {
    if constexpr (std::is_same_v<T, Triple>) return value.a >> (32 - bits);
    else if constexpr (std::is_floating_point_v<T>) return u32(value * T(1 << bits));
    else return std::make_unsigned_t<T>(value) >> (8 * sizeof(T) - bits);
}

// An atomic addition. A narrow integer takes a compare-and-swap of its word.
template <class T> __device__ void add(T* cell, T value) {
    if constexpr (std::is_same_v<T, Triple>) {
        atomicAdd(&cell->a, value.a), atomicAdd(&cell->b, value.b), atomicAdd(&cell->c, value.c);
    } else if constexpr (std::is_same_v<T, u64>) {
        atomicAdd(reinterpret_cast<unsigned long long*>(cell), value);
    } else if constexpr (sizeof(T) < 4) {
        u32 byte_offset = size_t(cell) % 4, shift = 8 * byte_offset, mask = u32(T(~0)) << shift;
        u32* word = reinterpret_cast<u32*>(reinterpret_cast<u8*>(cell) - byte_offset);
        u32 old = *word, assumed;
        do {
            assumed = old;
            old = atomicCAS(word, assumed, (assumed & ~mask) | ((assumed + (u32(value) << shift)) & mask));
        } while (old != assumed);
    } else {
        atomicAdd(cell, value);
    }
}
