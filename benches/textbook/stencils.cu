// The CUDA C++ versions of the kernels in stencils.rs.

extern "C" __global__ void stencil_1d(const float* input, int n, float* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) output[i] = 0.25f * input[i - 1] + 0.5f * input[i] + 0.25f * input[i + 1];
}

extern "C" __global__ void jacobi_2d(const float* input, int width, int height, float* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        int i = y * width + x;
        output[i] = 0.25f * (input[i - 1] + input[i + 1] + input[i - width] + input[i + width]);
    }
}

extern "C" __global__ void heat_3d(const float* input, int n, float* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z;
    if (x == 0 || y == 0 || z == 0 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int i = (z * n + y) * n + x;
    float neighbors = input[i - 1] + input[i + 1] + input[i - n] + input[i + n] + input[i - n * n] + input[i + n * n];
    output[i] = input[i] + 0.1f * (neighbors - 6.0f * input[i]);
}

extern "C" __global__ void game_of_life(const unsigned char* input, int width, int height, unsigned char* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int count = 0;
    for (int dy = 0; dy < 3; dy++) {
        for (int dx = 0; dx < 3; dx++) {
            int row = (y + height + dy - 1) % height, column = (x + width + dx - 1) % width;
            count += input[row * width + column] & 1;
        }
    }
    int i = y * width + x;
    output[i] = count == 3 || (count == 4 && (input[i] & 1) == 1);
}
