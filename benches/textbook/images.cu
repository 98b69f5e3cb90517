// The CUDA C++ versions of the kernels in images.rs.

extern "C" __global__ void grayscale(const unsigned char* rgb, int width, int height, unsigned char* gray) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        int i = y * width + x;
        float r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
        gray[i] = (unsigned char)(0.299f * r + 0.587f * g + 0.114f * b);
    }
}

extern "C" __global__ void threshold(const unsigned char* input, int width, int height, unsigned char* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int i = y * width + x;
    output[i] = input[i] > 127 ? 255 : 0;
}

extern "C" __global__ void sobel(const unsigned char* input, int width, int height, unsigned char* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1) return;
    auto get_pixel = [&](int x, int y) { return (int)input[y * width + x]; };
    int gx = get_pixel(x + 1, y - 1) + 2 * get_pixel(x + 1, y) + get_pixel(x + 1, y + 1)
        - get_pixel(x - 1, y - 1) - 2 * get_pixel(x - 1, y) - get_pixel(x - 1, y + 1);
    int gy = get_pixel(x - 1, y + 1) + 2 * get_pixel(x, y + 1) + get_pixel(x + 1, y + 1)
        - get_pixel(x - 1, y - 1) - 2 * get_pixel(x, y - 1) - get_pixel(x + 1, y - 1);
    output[y * width + x] = min(abs(gx) + abs(gy), 255);
}

extern "C" __global__ void box_blur(const unsigned char* input, int width, int height, unsigned char* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    unsigned sum = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            int row = min(max(y + dy, 0), height - 1);
            int column = min(max(x + dx, 0), width - 1);
            sum += input[row * width + column];
        }
    }
    output[y * width + x] = sum / 9;
}

extern "C" __global__ void transpose_naive(const float* input, int width, int height, float* output) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) output[x * height + y] = input[y * width + x];
}

extern "C" __global__ void transpose_tiled(const float* input, int width, int height, float* output) {
    __shared__ float tile[TILE_SIZE][TILE_SIZE + 1];
    int tx = threadIdx.x, ty = threadIdx.y;
    int left = blockIdx.x * TILE_SIZE, top = blockIdx.y * TILE_SIZE;
    if (left + tx < width && top + ty < height) tile[ty][tx] = input[(top + ty) * width + left + tx];
    __syncthreads();
    if (left + ty < width && top + tx < height) output[(left + ty) * height + top + tx] = tile[tx][ty];
}
