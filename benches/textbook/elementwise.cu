// The CUDA C++ versions of the kernels in elementwise.rs.

extern "C" __global__ void vector_add(const float* a, const float* b, int n, float* sum) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

extern "C" __global__ void saxpy(float a, const float* x, int n, float* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        y[i] += a * x[i];
    }
}

extern "C" __global__ void gelu(const float* input, int n, float* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float x = input[i];
    output[i] = 0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
}

extern "C" __global__ void brighten_u8(const unsigned char* input, unsigned char amount, int n, unsigned char* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = min(input[i] + amount, 255);
}

extern "C" __global__ void mix_i16(const short* a, const short* b, int n, short* output) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        output[i] = min(max(a[i] + b[i], -32768), 32767);
    }
}

extern "C" __global__ void triad_f64(const double* a, const double* b, int n, double* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) output[i] = a[i] + 3.0 * b[i];
}

struct Complex {
    float re, im;
};

extern "C" __global__ void complex_multiply(const Complex* a, const Complex* b, int n, Complex* output) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        Complex p = a[i], q = b[i];
        output[i] = {p.re * q.re - p.im * q.im, p.re * q.im + p.im * q.re};
    }
}
