// The CUDA C++ versions of the kernels in irregular.rs.

extern "C" __global__ void
spmv_csr(const int* offsets, const int* columns, const float* values, const float* x, int n, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float sum = 0.0f;
        for (int k = offsets[i]; k < offsets[i + 1]; k++) sum += values[k] * x[columns[k]];
        y[i] = sum;
    }
}

extern "C" __global__ void gather(const float* values, const int* indices, int n, float* output) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        output[i] = values[indices[i]];
    }
}

extern "C" __global__ void embedding_lookup(const float* table, const int* tokens, int width, int n, float* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = table[tokens[i / width] * width + i % width];
}

extern "C" __global__ void binary_search(const unsigned* sorted, int len, const unsigned* keys, int n, int* indices) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i];
    int low = 0, high = len;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    indices[i] = low;
}

extern "C" __global__ void histogram_global(const int* values, int n, unsigned* bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[values[i]], 1u);
}

extern "C" __global__ void histogram_shared(const unsigned char* values, int n, unsigned* bins) {
    __shared__ unsigned counts[BLOCK_SIZE];
    int t = threadIdx.x;
    counts[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&counts[values[i]], 1u);
    }
    __syncthreads();
    atomicAdd(&bins[t], counts[t]);
}
