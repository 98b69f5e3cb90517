// The peers among CUB's device-wide calls. It is fastest with 32-bit counts, which every size here fits.
#include "common.cuh"
#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

// Runs a CUB call with the scratch memory from the warm-up, so that no timed run allocates. All
// calls share it, since separate allocations would exhaust the GPU's memory.
static void* scratch;
static size_t scratch_capacity;
template <class F> void with_scratch(F call) {
    size_t needed = 0;
    call(nullptr, needed);
    if (needed > scratch_capacity) cudaFree(scratch), cudaMalloc(&scratch, scratch_capacity = needed);
    call(scratch, scratch_capacity);
}

template <class T> struct Below {
    T limit;
    __host__ __device__ bool operator()(T value) const { return value < limit; }
};

// input, output, count, n, the limit's address on the host
template <class T> void select_if(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceSelect::If(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), c.buffer<size_t>(2), int(c[3]), Below<T>{*c.buffer<T>(4)}, c.stream);
    });
}

// as `select_if`, where the output initially holds the input
template <class T> void select_in_place(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceSelect::If(scratch, bytes, c.buffer<T>(1), c.buffer<size_t>(2), int(c[3]), Below<T>{*c.buffer<T>(4)}, c.stream);
    });
}

// as `select_if`, with a mask instead of the limit
template <class T> void select_by_mask(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceSelect::Flagged(scratch, bytes, c.buffer<T>(0), c.buffer<bool>(4), c.buffer<T>(1), c.buffer<size_t>(2), int(c[3]), c.stream);
    });
}

// as `select_if`, with indices as the output
template <class T> void select_indices(Call c) {
    auto passes = thrust::make_transform_iterator(c.buffer<T>(0), Below<T>{*c.buffer<T>(4)});
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<u32>(0), passes, c.buffer<size_t>(1), c.buffer<size_t>(2), int(c[3]), c.stream);
    });
}

// as `select_if`; those that fail fill the output from its end
template <class T> void partition(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DevicePartition::If(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), c.buffer<size_t>(2), int(c[3]), Below<T>{*c.buffer<T>(4)}, c.stream);
    });
}

template <class T> __global__ void flag(const T* keys, bool* flags, size_t n, T limit) {
    if (size_t i = get_global_index(); i < n) flags[i] = keys[i] < limit;
}

// four inputs, four outputs, flags, count, n, the limit's address on the host
template <class T> void select_columns(Call c) {
    flag<<<blocks_for(c[10]), 256, 0, c.stream>>>(c.buffer<T>(0), c.buffer<bool>(8), c[10], *c.buffer<T>(11));
    for (int column = 0; column < 4; ++column) {
        u64 words[] = {c[column], c[4 + column], c[9], c[10], c[8]};
        select_by_mask<T>({words, c.stream});
    }
}

// input, output, n
template <class T> void scan(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceScan::ExclusiveSum(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), int(c[2]), c.stream);
    });
}

template <class T> void sum(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceReduce::Sum(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), int(c[2]), c.stream);
    });
}

template <class T> void sort(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        if constexpr (std::is_same_v<T, Triple>) cub::DeviceRadixSort::SortKeys(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), int(c[2]), ByFirst{}, c.stream);
        else cub::DeviceRadixSort::SortKeys(scratch, bytes, c.buffer<T>(0), c.buffer<T>(1), int(c[2]), 0, 8 * sizeof(T), c.stream);
    });
}

// keys, sorted keys, values, sorted values, n
template <class T> void sort_pairs(Call c) {
    with_scratch([&](void* scratch, size_t& bytes) {
        cub::DeviceRadixSort::SortPairs(scratch, bytes, c.buffer<u32>(0), c.buffer<u32>(1), c.buffer<T>(2), c.buffer<T>(3), int(c[4]), 0, 32, c.stream);
    });
}

struct Fraction {
    __host__ __device__ f32 operator()(Triple value) const { return f32(value.a >> 8) / (1 << 24); }
};

// input, counts, n, the bits of a bin
template <class T> void histogram_even(Call c) {
    auto count = [&](auto samples, auto end) {
        with_scratch([&](void* scratch, size_t& bytes) {
            cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, c.buffer<u32>(1), (1 << c[3]) + 1, decltype(end)(0), end, int(c[2]), c.stream);
        });
    };
    if constexpr (std::is_same_v<T, Triple>) count(thrust::make_transform_iterator(c.buffer<T>(0), Fraction{}), 1.0f);
    else if constexpr (std::is_floating_point_v<T>) count(c.buffer<T>(0), T(1));
    else count(c.buffer<T>(0), 1 << 8 * sizeof(T));
}

#define SELECTED(T) PEER(select_##T, select_if<T>) PEER(select_in_place_##T, select_in_place<T>) \
    PEER(select_by_mask_##T, select_by_mask<T>) PEER(select_indices_##T, select_indices<T>) PEER(partition_##T, partition<T>) \
    PEER(select_columns_##T, select_columns<T>) PEER(sum_##T, sum<T>) PEER(histogram_even_##T, histogram_even<T>)
#define SCANNED(T) PEER(scan_##T, scan<T>)
#define SORTED(T) PEER(sort_##T, sort<T>) PEER(sort_pairs_##T, sort_pairs<T>)

SELECTED(u8) SELECTED(u16) SELECTED(f32) SELECTED(f64) SELECTED(Triple)
SCANNED(u8) SCANNED(u16) SCANNED(i32) SCANNED(u64) SCANNED(Triple)
SORTED(u8) SORTED(u16) SORTED(u32) SORTED(u64) SORTED(Triple)
