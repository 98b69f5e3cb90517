// CUB's building blocks, each in a kernel that applies it to every tile of an input.
#include "common.cuh"
#include <cub/cub.cuh>

constexpr int THREADS = 256, SORTED_ITEMS = 4, COUNTED_ITEMS = 16, INDEX_BITS = 4;

template <class T> __device__ T load_or(const T* input, size_t n, T fallback) {
    return get_global_index() < n ? input[get_global_index()] : fallback;
}

template <class T> __device__ T get_max_key() {
    T key;
    memset(&key, 0xff, sizeof key);
    return key;
}

template <class T> __global__ void warp_reduce(const T* input, T* output, size_t n) {
    __shared__ typename cub::WarpReduce<T>::TempStorage storage[THREADS / 32];
    T result = cub::WarpReduce<T>(storage[threadIdx.x / 32]).Sum(load_or(input, n, T{}));
    if (threadIdx.x % 32 == 0 && get_global_index() < n) output[get_global_index() / 32] = result;
}

template <class T> __global__ void warp_scan(const T* input, T* output, size_t n) {
    __shared__ typename cub::WarpScan<T>::TempStorage storage[THREADS / 32];
    T result;
    cub::WarpScan<T>(storage[threadIdx.x / 32]).InclusiveSum(load_or(input, n, T{}), result);
    if (get_global_index() < n) output[get_global_index()] = result;
}

template <class T> __global__ void warp_sort(const T* input, T* output, size_t n) {
    __shared__ typename cub::WarpMergeSort<T, 1>::TempStorage storage[THREADS / 32];
    T keys[] = {load_or(input, n, get_max_key<T>())};
    cub::WarpMergeSort<T, 1>(storage[threadIdx.x / 32]).StableSort(keys, [](T a, T b) { return a < b; });
    if (get_global_index() < n) output[get_global_index()] = keys[0];
}

template <class T> __global__ void block_reduce(const T* input, T* output, size_t n) {
    __shared__ typename cub::BlockReduce<T, THREADS>::TempStorage storage;
    T result = cub::BlockReduce<T, THREADS>(storage).Sum(load_or(input, n, T{}));
    if (threadIdx.x == 0) output[blockIdx.x] = result;
}

template <class T> __global__ void block_scan(const T* input, T* output, size_t n) {
    using Scan = cub::BlockScan<T, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage storage;
    T result;
    Scan(storage).ExclusiveSum(load_or(input, n, T{}), result);
    if (get_global_index() < n) output[get_global_index()] = result;
}

template <class T> __global__ void block_sort(const T* input, T* output, size_t n) {
    using Sort = cub::BlockRadixSort<T, THREADS, SORTED_ITEMS>;
    __shared__ typename Sort::TempStorage storage;
    size_t first = get_global_index() * SORTED_ITEMS;
    T keys[SORTED_ITEMS];
    for (int i = 0; i < SORTED_ITEMS; ++i) keys[i] = first + i < n ? input[first + i] : get_max_key<T>();
    if constexpr (std::is_same_v<T, Triple>) Sort(storage).Sort(keys, ByFirst{});
    else Sort(storage).Sort(keys);
    for (int i = 0; i < SORTED_ITEMS; ++i)
        if (first + i < n) output[first + i] = keys[i];
}

// One atomic per value, as in the faster of CUB's two methods, which takes only full tiles.
template <class T> __global__ void block_histogram(const T* input, u32* output, size_t n) {
    __shared__ u32 counts[THREADS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    size_t first = blockIdx.x * size_t(THREADS * COUNTED_ITEMS) + threadIdx.x;
    T values[COUNTED_ITEMS];
    for (int i = 0; i < COUNTED_ITEMS; ++i)
        if (first + i * THREADS < n) values[i] = input[first + i * THREADS];
    for (int i = 0; i < COUNTED_ITEMS; ++i)
        if (first + i * THREADS < n) atomicAdd(counts + bin_of(values[i], 8), 1);
    __syncthreads();
    output[get_global_index()] = counts[threadIdx.x];
}

// CUB lacks these two, so each value takes one atomic.
template <class T> __device__ u32 get_output_index(T value) { return (blockIdx.x << INDEX_BITS) + bin_of(value, INDEX_BITS); }

template <class T> __global__ void warp_histogram(const T* input, u32* output, size_t n) {
    if (size_t i = get_global_index(); i < n) atomicAdd(output + get_output_index(input[i]), 1);
}

template <class T> __global__ void warp_scatter(const T* input, T* output, size_t n) {
    if (size_t i = get_global_index(); i < n) add(output + get_output_index(input[i]), input[i]);
}

// input, output, n, blocks
template <class T, class U, void (*KERNEL)(const T*, U*, size_t)> void on_tiles(Call c) {
    KERNEL<<<c[3], THREADS, 0, c.stream>>>(c.buffer<T>(0), c.buffer<U>(1), c[2]);
}

#define ON_TILES(name, T, U) PEER(name##_##T, on_tiles<T, U, name<T>>)
#define SUMMED(T) ON_TILES(warp_reduce, T, T) ON_TILES(warp_scan, T, T) ON_TILES(block_reduce, T, T) ON_TILES(block_scan, T, T) \
    ON_TILES(warp_histogram, T, u32) ON_TILES(block_histogram, T, u32) ON_TILES(warp_scatter, T, T)
#define SORTED(T) ON_TILES(warp_sort, T, T) ON_TILES(block_sort, T, T)

SUMMED(u8) SUMMED(u16) SUMMED(f32) SUMMED(f64) SUMMED(Triple)
SORTED(u8) SORTED(u16) SORTED(u32) SORTED(u64) SORTED(Triple)
