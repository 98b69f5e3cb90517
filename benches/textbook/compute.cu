// The CUDA C++ versions of the kernels in compute.rs.

extern "C" __global__ void mandelbrot(int width, int height, int max_iterations, int* counts) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float c_re = 3.0f * x / width - 2.0f;
    float c_im = 2.0f * y / height - 1.0f;
    float re = 0.0f, im = 0.0f;
    int count = 0;
    while (count < max_iterations && re * re + im * im <= 4.0f) {
        float next_re = re * re - im * im + c_re;
        im = 2.0f * re * im + c_im;
        re = next_re;
        count++;
    }
    counts[y * width + x] = count;
}

extern "C" __global__ void hash_rounds(int round_count, int n, unsigned* hashes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        unsigned hash = i;
        for (int round = 0; round < round_count; round++) {
            hash = (hash ^ round) * 0xcc9e2d51u;
            hash = hash << 15 | hash >> 17;
            hash ^= hash >> 13;
        }
        hashes[i] = hash;
    }
}

extern "C" __global__ void xorshift_u64(int round_count, int n, unsigned long long* states) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned long long state = i + 1ull;
        for (int round = 0; round < round_count; round++) {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
        }
        states[i] = state;
    }
}

extern "C" __global__ void polynomial(const float* coefficients, int degree, const float* input, int n, float* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float x = input[i];
        float sum = 0.0f;
        for (int k = degree; k >= 0; k--) sum = sum * x + coefficients[k];
        output[i] = sum;
    }
}
