// The textbook kernels on matrices.
#include "common.cuh"

// A block shifts a row one element to the right, holding one chunk in registers between two
// barriers.
template <class T> __global__ void shift_by_one(T* matrix, size_t width, size_t height) {
    for (size_t y = blockIdx.x; y < height; y += gridDim.x) {
        T* row = matrix + y * width;
        T current = threadIdx.x < width ? row[threadIdx.x] : T{};
        for (size_t start = 0; start < width; start += blockDim.x) {
            size_t x = start + threadIdx.x;
            T next = x + blockDim.x < width ? row[x + blockDim.x] : T{};
            __syncthreads();
            if (x < width) row[x + 1 < width ? x + 1 : 0] = current;
            __syncthreads();
            current = next;
        }
    }
}

// matrix, width, height, threads
template <class T> void shift(Call c) {
    shift_by_one<<<std::min<size_t>(c[2], 1 << 16), c[3], 0, c.stream>>>(c.buffer<T>(0), c[1], c[2]);
}

template <class T> __device__ void reverse(T* row, u32 len) {
    for (u32 x = threadIdx.x; x < len / 2; x += blockDim.x) {
        T low = row[x], high = row[len - 1 - x];
        row[x] = high, row[len - 1 - x] = low;
    }
}

// A block reverses a row, and then its two parts.
template <class T> __global__ void reversal_kernel(T* matrix, const int64_t* amounts, u32 width) {
    T* row = matrix + size_t(blockIdx.x) * width;
    u32 amount = amounts[blockIdx.x];
    reverse(row, width);
    __syncthreads();
    reverse(row, amount), reverse(row + amount, width - amount);
}

// matrix, amounts below the width, width, height, a second matrix
template <class T> void shift_by_reversal(Call c) {
    reversal_kernel<<<c[3], std::clamp<size_t>(c[2] / 2, 32, 1024), 0, c.stream>>>(c.buffer<T>(0), c.buffer<int64_t>(1), c[2]);
}

template <class T> __global__ void gather_kernel(const T* matrix, const int64_t* amounts, T* shifted, u32 width, u32 n) {
    u32 i = get_global_index();
    if (i >= n) return;
    u32 amount = amounts[i / width];
    shifted[i] = matrix[i % width < amount ? i + width - amount : i - amount];
}

// as `shift_by_reversal`: it gathers into the second matrix, and copies that back
template <class T> void shift_by_copy(Call c) {
    gather_kernel<<<blocks_for(c[2] * c[3]), 256, 0, c.stream>>>(c.buffer<T>(0), c.buffer<int64_t>(1), c.buffer<T>(4), c[2], c[2] * c[3]);
    cudaMemcpyAsync(c.buffer<T>(0), c.buffer<T>(4), c[2] * c[3] * sizeof(T), cudaMemcpyDeviceToDevice, c.stream);
}

// Blocks of 32x8 threads move tiles of 32x32 through shared memory.
template <class T> using Tile = T[32][33];

inline dim3 tiles_for(size_t width, size_t height) { return dim3((width + 31) / 32, (height + 31) / 32); }

template <class T> __device__ void load_tile(Tile<T> tile, const T* matrix, u32 side, u32 tile_x, u32 tile_y) {
    for (u32 step = 0; step < 32; step += 8) {
        u32 x = 32 * tile_x + threadIdx.x, y = 32 * tile_y + threadIdx.y + step;
        if (x < side && y < side) tile[threadIdx.y + step][threadIdx.x] = matrix[size_t(y) * side + x];
    }
}

template <class T> __device__ void store_transposed(Tile<T> tile, T* matrix, u32 side, u32 tile_x, u32 tile_y, bool swaps) {
    for (u32 step = 0; step < 32; step += 8) {
        u32 x = 32 * tile_y + threadIdx.x, y = 32 * tile_x + threadIdx.y + step;
        if (x < side && y < side) matrix[size_t(y) * side + x] = tile[threadIdx.x][(threadIdx.y + step) ^ (swaps && (y ^ 1) < side)];
    }
}

template <class T> __global__ void swap_kernel(const T* matrix, T* output, u32 side) {
    __shared__ Tile<T> tile;
    load_tile<T>(tile, matrix, side, blockIdx.x, blockIdx.y);
    __syncthreads();
    store_transposed<T>(tile, output, side, blockIdx.x, blockIdx.y, true);
}

// matrix, output, side
template <class T> void swap_and_transpose(Call c) {
    swap_kernel<<<tiles_for(c[2], c[2]), dim3(32, 8), 0, c.stream>>>(c.buffer<T>(0), c.buffer<T>(1), c[2]);
}

template <class T> __global__ void exchange_kernel(T* matrix, u32 side) {
    __shared__ Tile<T> primary, mirrored;
    if (blockIdx.x < blockIdx.y) return;
    load_tile<T>(primary, matrix, side, blockIdx.x, blockIdx.y);
    load_tile<T>(mirrored, matrix, side, blockIdx.y, blockIdx.x);
    __syncthreads();
    store_transposed<T>(primary, matrix, side, blockIdx.x, blockIdx.y, false);
    store_transposed<T>(mirrored, matrix, side, blockIdx.y, blockIdx.x, false);
}

// matrix, side
template <class T> void transpose_in_place(Call c) {
    exchange_kernel<<<tiles_for(c[1], c[1]), dim3(32, 8), 0, c.stream>>>(c.buffer<T>(0), c[1]);
}

// A thread computes four cells of a column.
template <class T> __global__ void product_kernel(const T* left, const T* right, T* output, u32 side, u32 columns) {
    __shared__ T a[32][32], b[32][32];
    u32 x = 32 * blockIdx.x + threadIdx.x, top = 32 * blockIdx.y;
    T accumulators[4] = {};
    for (u32 first = 0; first < side; first += 32) {
        for (u32 y = threadIdx.y; y < 32; y += 8) {
            a[y][threadIdx.x] = top + y < side && first + threadIdx.x < side ? left[size_t(top + y) * side + first + threadIdx.x] : T{};
            b[y][threadIdx.x] = first + y < side && x < columns ? right[size_t(first + y) * columns + x] : T{};
        }
        __syncthreads();
        for (u32 k = 0; k < 32; ++k)
            for (u32 i = 0; i < 4; ++i) accumulators[i] = accumulators[i] + a[threadIdx.y + 8 * i][k] * b[k][threadIdx.x];
        __syncthreads();
    }
    for (u32 i = 0; i < 4; ++i)
        if (u32 y = top + threadIdx.y + 8 * i; y < side && x < columns) output[size_t(y) * columns + x] = accumulators[i];
}

// a square left factor, the right one, output, side, the right one's columns
template <class T> void product(Call c) {
    product_kernel<<<tiles_for(c[4], c[3]), dim3(32, 8), 0, c.stream>>>(c.buffer<T>(0), c.buffer<T>(1), c.buffer<T>(2), c[3], c[4]);
}

#define PEERS(T) PEER(shift_##T, shift<T>) PEER(shift_by_reversal_##T, shift_by_reversal<T>) PEER(shift_by_copy_##T, shift_by_copy<T>) \
    PEER(swap_and_transpose_##T, swap_and_transpose<T>) PEER(transpose_in_place_##T, transpose_in_place<T>) PEER(product_##T, product<T>)

EACH_ELEMENT(PEERS)
