// The CUDA C++ versions of the kernels in convolutions.rs.

extern "C" __global__ void convolution_1d(const float* input, const float* taps, int tap_count, int n, float* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float sum = 0.0f;
        for (int k = 0; k < tap_count; k++) sum += input[i + k] * taps[k];
        output[i] = sum;
    }
}

extern "C" __global__ void
convolution_7x7(const float* input, const float* weights, int width, int height, float* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0.0f;
    for (int dy = -3; dy <= 3; dy++) {
        for (int dx = -3; dx <= 3; dx++) {
            int row = y + dy, column = x + dx;
            if (row >= 0 && row < height && column >= 0 && column < width) {
                float weight = weights[(dy + 3) * 7 + dx + 3];
                sum += input[row * width + column] * weight;
            }
        }
    }
    output[y * width + x] = sum;
}

extern "C" __global__ void max_pool(const float* input, int width, int height, float* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        float maximum = -3.40282347e38f;
        for (int dy = 0; dy < 2; dy++) {
            for (int dx = 0; dx < 2; dx++) maximum = fmaxf(maximum, input[(2 * y + dy) * 2 * width + 2 * x + dx]);
        }
        output[y * width + x] = maximum;
    }
}
