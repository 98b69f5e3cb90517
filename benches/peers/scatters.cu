// The textbook scatter kernels.
#include "common.cuh"

struct Placement { u32 target, x, y; };
struct Sides { u32 width, height; };

// A block of 32x8 threads applies one patch, under its target's lock if `Apply::LOCKS`.
template <class T, class Apply> __global__ void patch_kernel(const T* values, const Placement* placements, T* targets, Sides patch, Sides target, int* locks, Apply apply) {
    Placement at = placements[blockIdx.x];
    bool is_leader = threadIdx.x == 0 && threadIdx.y == 0;
    if (Apply::LOCKS) {
        if (is_leader) {
            while (atomicCAS(locks + at.target, 0, 1)) {}
            __threadfence();
        }
        __syncthreads();
    }
    const T* from = values + size_t(blockIdx.x) * patch.width * patch.height;
    T* to = targets + (size_t(at.target) * target.height + at.y) * target.width + at.x;
    for (u32 x = threadIdx.x; x < patch.width; x += 32)
        for (u32 y = threadIdx.y; y < patch.height; y += 8) apply(to + y * target.width + x, from[y * patch.width + x]);
    if (Apply::LOCKS) {
        __threadfence();
        __syncthreads();
        if (is_leader) atomicExch(locks + at.target, 0);
    }
}

struct AtomicSum {
    static constexpr bool LOCKS = false;
    template <class T> __device__ void operator()(T* cell, T value) const { add(cell, value); }
};
struct LockedSum {
    static constexpr bool LOCKS = true;
    template <class T> __device__ void operator()(T* cell, T value) const { *cell = *cell + value; }
};
struct LockedProduct {
    static constexpr bool LOCKS = true;
    template <class T> __device__ void operator()(T* cell, T value) const { *cell = *cell * value; }
};

// values, placements, targets, patches, the patch's sides, the target's sides, locks
template <class T, class Apply> void patches(Call c) {
    patch_kernel<<<c[3], dim3(32, 8), 0, c.stream>>>(
        c.buffer<T>(0), c.buffer<Placement>(1), c.buffer<T>(2), Sides{u32(c[4]), u32(c[5])}, Sides{u32(c[6]), u32(c[7])}, c.buffer<int>(8), Apply{});
}

template <class T> struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Four { T part[4]; };

template <class T> __device__ void add_quad(T* corner, int right, int down, Four<T> values) {
    for (int k = 0; k < 4; ++k) add(corner + k / 2 * down + k % 2 * right, values.part[k]);
}

template <class T> __global__ void quad_kernel(const int2* points, const Four<T>* values, T* grid, size_t n, int width) {
    if (size_t i = get_global_index(); i < n) add_quad(grid + points[i].y * width + points[i].x, 1, width, values[i]);
}

// points, values, grid, n, width
template <class T> void quads(Call c) {
    quad_kernel<<<blocks_for(c[3]), 256, 0, c.stream>>>(c.buffer<int2>(0), c.buffer<Four<T>>(1), c.buffer<T>(2), c[3], c[4]);
}

template <class T> __global__ void computed_kernel(const int2* points, Four<T> even, Four<T> odd, T* grid, size_t n, int width) {
    if (size_t i = get_global_index(); i < n) add_quad(grid + points[i].y * width + points[i].x, 1, width, i % 2 ? odd : even);
}

// as `quads`, with the values of even and of odd points on the host
template <class T> void computed_quads(Call c) {
    Four<T> values[2];
    memcpy(values, c.buffer<T>(1), sizeof values);
    computed_kernel<<<blocks_for(c[3]), 256, 0, c.stream>>>(c.buffer<int2>(0), values[0], values[1], c.buffer<T>(2), c[3], c[4]);
}

// A thread takes one channel of one point.
__global__ void splat_kernel(const float2* points, const f32* values, f32* grid, u32 n, int width, u32 channels) {
    u32 i = get_global_index();
    if (i >= n) return;
    float2 at = points[i / channels];
    f32 x = floorf(at.x), y = floorf(at.y), right = at.x - x, down = at.y - y;
    f32 top = values[i] * (1 - down), bottom = values[i] * down;
    Four<f32> weighted = {{top * (1 - right), top * right, bottom * (1 - right), bottom * right}};
    add_quad(grid + (int(y) * width + int(x)) * channels + i % channels, channels, width * channels, weighted);
}

// points, values, grid, n, width, channels
void splat(Call c) {
    splat_kernel<<<blocks_for(c[3] * c[5]), 256, 0, c.stream>>>(c.buffer<float2>(0), c.buffer<f32>(1), c.buffer<f32>(2), c[3] * c[5], c[4], c[5]);
}

template <class T> __global__ void count_kernel(const T* input, u32* counts, size_t n, u32 bits) {
    if (size_t i = get_global_index(); i < n) atomicAdd(counts + bin_of(input[i], bits), 1);
}

// input, counts, n, the bits of a bin
template <class T> void histogram(Call c) {
    cudaMemsetAsync(c.buffer<u32>(1), 0, sizeof(u32) << c[3], c.stream);
    count_kernel<<<blocks_for(c[2]), 256, 0, c.stream>>>(c.buffer<T>(0), c.buffer<u32>(1), c[2], c[3]);
}

// nvcc aggregates the atomics of a warp into one.
template <class T> __global__ void append_kernel(const T* input, T* list, unsigned long long* count, size_t n, T limit) {
    if (size_t i = get_global_index(); i < n && input[i] < limit) list[atomicAdd(count, 1)] = input[i];
}

// input, list, count, n, the limit's address on the host
template <class T> void append(Call c) {
    append_kernel<<<blocks_for(c[3]), 256, 0, c.stream>>>(c.buffer<T>(0), c.buffer<T>(1), c.buffer<unsigned long long>(2), c[3], *c.buffer<T>(4));
}

#define PEERS(T) PEER(patches_sum_##T, patches<T, AtomicSum>) PEER(patches_locked_sum_##T, patches<T, LockedSum>) \
    PEER(quads_##T, quads<T>) PEER(computed_quads_##T, computed_quads<T>) PEER(histogram_##T, histogram<T>) PEER(append_##T, append<T>)

EACH_ELEMENT(PEERS)
PEER(patches_product_f32, patches<f32, LockedProduct>)
PEER(splat_f32, splat)
