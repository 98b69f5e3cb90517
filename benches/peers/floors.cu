// The kernels that measure the GPU's limits.
#include "common.cuh"

__global__ void increment(const f32* from, f32* to) { *to = *from + 1; }

// the host address that receives the driver's handle of `increment`
void increment_handle(Call c) { cudaGetFuncBySymbol(c.buffer<cudaFunction_t>(0), (const void*)increment); }

// Reads memory at the GPU's full bandwidth, for the floor of work that writes almost nothing.
__global__ void read_kernel(const uint4* words, u32* out) {
    u32 all = 0;
    #pragma unroll
    for (int k = 0; k < 4; ++k) {
        uint4 word = words[blockIdx.x * size_t(1024) + k * 256 + threadIdx.x];
        all |= word.x & word.y & word.z & word.w;
    }
    if (all == ~0u) *out = all;
}

// input, output, bytes
void read_all(Call c) { read_kernel<<<c[2] / (1024 * 16), 256, 0, c.stream>>>(c.buffer<uint4>(0), c.buffer<u32>(1)); }

PEER(launch_handle, increment_handle)
PEER(read_bytes, read_all)
