// The CUDA C++ versions of the kernels in reductions.rs.

template <class Combine> __device__ float reduce_block(float* partials, float value, Combine combine) {
    int t = threadIdx.x;
    partials[t] = value;
    __syncthreads();
    for (int stride = BLOCK_SIZE / 2; stride > 0; stride /= 2) {
        if (t < stride) partials[t] = combine(partials[t], partials[t + stride]);
        __syncthreads();
    }
    float result = partials[0];
    __syncthreads();
    return result;
}

extern "C" __global__ void row_sum(const float* input, int width, float* sums) {
    __shared__ float partials[BLOCK_SIZE];
    int row = blockIdx.x;
    float sum = 0.0f;
    for (int k = threadIdx.x; k < width; k += blockDim.x) sum += input[row * width + k];
    sum = reduce_block(partials, sum, [](float a, float b) { return a + b; });
    if (threadIdx.x == 0) sums[row] = sum;
}

extern "C" __global__ void row_argmax(const float* input, int width, int height, int* indices) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= height) return;
    int best_index = 0;
    float maximum = -3.40282347e38f;
    for (int k = 0; k < width; k++) {
        float value = input[i * width + k];
        if (value > maximum) {
            best_index = k;
            maximum = value;
        }
    }
    indices[i] = best_index;
}

extern "C" __global__ void softmax(const float* input, int width, float* output) {
    __shared__ float partials[BLOCK_SIZE];
    int start = blockIdx.x * width, t = threadIdx.x;
    int step = blockDim.x;
    float maximum = -3.40282347e38f;
    for (int k = t; k < width; k += step) maximum = fmaxf(maximum, input[start + k]);
    maximum = reduce_block(partials, maximum, [](float a, float b) { return fmaxf(a, b); });
    float sum = 0.0f;
    for (int k = t; k < width; k += step) sum += expf(input[start + k] - maximum);
    sum = reduce_block(partials, sum, [](float a, float b) { return a + b; });
    for (int k = t; k < width; k += step) output[start + k] = expf(input[start + k] - maximum) / sum;
}

extern "C" __global__ void
layer_norm(const float* input, const float* scale, const float* bias, int width, float* output) {
    __shared__ float partials[BLOCK_SIZE];
    int start = blockIdx.x * width, t = threadIdx.x;
    const float* row = input + start;
    float sum = 0.0f;
    for (int k = t; k < width; k += BLOCK_SIZE) sum += row[k];
    float mean = reduce_block(partials, sum, [](float a, float b) { return a + b; }) / width;
    float squares = 0.0f;
    for (int k = t; k < width; k += BLOCK_SIZE) squares += (row[k] - mean) * (row[k] - mean);
    float variance = reduce_block(partials, squares, [](float a, float b) { return a + b; }) / width;
    float factor = 1.0f / sqrtf(variance + 1e-5f);
    for (int k = t; k < width; k += BLOCK_SIZE) output[start + k] = (row[k] - mean) * factor * scale[k] + bias[k];
}
