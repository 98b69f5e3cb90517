// The CUDA C++ versions of the kernels in matrices.rs.

extern "C" __global__ void matmul_naive(const float* a, const float* b, int n, float* c) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }
}

extern "C" __global__ void matmul_naive_u32(const float* a, const float* b, int n, float* c) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }
}

extern "C" __global__ void matmul_tiled(const float* a, const float* b, int n, float* c) {
    __shared__ float a_tile[TILE_SIZE][TILE_SIZE];
    __shared__ float b_tile[TILE_SIZE][TILE_SIZE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int column = blockIdx.x * TILE_SIZE + tx;
    int row = blockIdx.y * TILE_SIZE + ty;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE_SIZE) {
        a_tile[ty][tx] = row < n && start + tx < n ? a[row * n + start + tx] : 0.0f;
        b_tile[ty][tx] = start + ty < n && column < n ? b[(start + ty) * n + column] : 0.0f;
        __syncthreads();
        for (int k = 0; k < TILE_SIZE; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

extern "C" __global__ void matvec(const float* a, const float* x, int width, int height, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < height) {
        float sum = 0.0f;
        for (int k = 0; k < width; k++) sum += a[i * width + k] * x[k];
        y[i] = sum;
    }
}

extern "C" __global__ void matvec_transposed(const float* a, const float* x, int width, int height, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width) {
        float sum = 0.0f;
        for (int k = 0; k < height; k++) sum += a[k * width + i] * x[k];
        y[i] = sum;
    }
}

extern "C" __global__ void dot_i8(const signed char* vectors, const signed char* query, int len, int n, int* scores) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        int sum = 0;
        for (int k = 0; k < len; k++) sum += vectors[i * len + k] * query[k];
        scores[i] = sum;
    }
}
