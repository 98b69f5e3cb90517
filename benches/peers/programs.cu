// The timed parts of the examples nbody, warp and mosaic, in plain CUDA with no bounds checks.
//
// Arguments: `nbody BODIES STEPS`, `warp HEIGHT` or `mosaic HEIGHT TILE`. It prints as they do.
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int THREADS = 256;

static int blocks_for(size_t n) { return int((n + THREADS - 1) / THREADS); }

__device__ size_t get_global_index() { return blockIdx.x * size_t(THREADS) + threadIdx.x; }

__device__ float noise(size_t i) { return (unsigned((i * 0x9e3779b97f4a7c15) >> 32) * 0x85ebca6bu >> 8) / float(1 << 24); }

template <class F> __global__ void for_each(size_t n, F visit) {
    if (get_global_index() < n) visit(get_global_index());
}

template <class F> void launch_for_each(size_t n, F visit) { for_each<<<blocks_for(n), THREADS>>>(n, visit); }

template <class T> T* zeroed(size_t n) {
    T* values;
    cudaMalloc(&values, n * sizeof(T));
    cudaMemset(values, 0, n * sizeof(T));
    return values;
}

// Times `repeats` runs, after a warm-up.
template <class F> float measure_milliseconds(int repeats, F run) {
    cudaEvent_t begin, end;
    cudaEventCreate(&begin), cudaEventCreate(&end);
    run();
    cudaEventRecord(begin);
    for (int i = 0; i < repeats; i++) run();
    cudaEventRecord(end), cudaEventSynchronize(end);
    float time;
    cudaEventElapsedTime(&time, begin, end);
    return time;
}

__global__ void __launch_bounds__(THREADS, 4) kick(float time, const float4* __restrict__ bodies, float3* velocities, int n) {
    __shared__ float4 tile[THREADS];
    int index = get_global_index();
    float4 self_body = index < n ? bodies[index] : float4{};
    float3 acceleration{};
    for (int first = 0; first < n; first += THREADS) {
        tile[threadIdx.x] = first + threadIdx.x < n ? bodies[first + threadIdx.x] : float4{};
        __syncthreads();
#pragma unroll 16
        for (int other = 0; other < THREADS; other++) {
            float4 body = tile[other];
            float x = body.x - self_body.x, y = body.y - self_body.y, z = body.z - self_body.z;
            float inverse_distance = rsqrtf(x * x + y * y + z * z + 0.01f);
            float strength = body.w * inverse_distance * inverse_distance * inverse_distance;
            acceleration.x += x * strength, acceleration.y += y * strength, acceleration.z += z * strength;
        }
        __syncthreads();
    }
    if (index < n) velocities[index].x += acceleration.x * time, velocities[index].y += acceleration.y * time, velocities[index].z += acceleration.z * time;
}

float nbody(int n, int steps) {
    auto bodies = zeroed<float4>(n);
    auto velocities = zeroed<float3>(n);
    launch_for_each(n, [=] __device__(size_t i) { bodies[i] = {4 * noise(3 * i), 4 * noise(3 * i + 1), noise(3 * i + 2), 1.0f / n}; });
    auto drift = [=] __device__(size_t i) {
        float3 velocity = velocities[i];
        bodies[i].x += 0.01f * velocity.x, bodies[i].y += 0.01f * velocity.y, bodies[i].z += 0.01f * velocity.z;
    };
    return measure_milliseconds(steps, [&] {
        launch_for_each(n, drift);
        kick<<<blocks_for(n), THREADS>>>(0.02f, bodies, velocities, n);
        launch_for_each(n, drift);
    });
}

// One kernel splats, with an atomic add for each corner and channel.
float warp(int height) {
    int width = height * 16 / 9, n = width * height;
    auto pixels = zeroed<float4>(n), frame = zeroed<float4>(n);
    auto motion = zeroed<float2>(n);
    auto sums = zeroed<float>(5 * size_t(n));
    launch_for_each(n, [=] __device__(int i) {
        float x = i % width - width / 2.0f, y = i / width - height / 2.0f;
        float inwards = fmaxf(1 - 2 * hypotf(x, y) / height, 0), angle = 2 * inwards * inwards;
        motion[i] = {x * cosf(angle) - y * sinf(angle) - x, x * sinf(angle) + y * cosf(angle) - y};
        pixels[i] = {noise(i), 0.5f, 0.25f, 1};
    });
    auto splat = [=] __device__(int i) {
        float4 p = pixels[i];
        float load[] = {p.x * p.w, p.y * p.w, p.z * p.w, p.w, 1};
        float x = i % width + 0.5f * motion[i].x, y = i / width + 0.5f * motion[i].y;
        for (int corner = 0; corner < 4; corner++) {
            int column = int(floorf(x)) + corner % 2, row = int(floorf(y)) + corner / 2;
            if (column < 0 || column >= width || row < 0 || row >= height) continue;
            float weight = (1 - fabsf(x - column)) * (1 - fabsf(y - row));
            for (int c = 0; c < 5; c++) atomicAdd(&sums[5 * (size_t(row) * width + column) + c], weight * load[c]);
        }
    };
    auto normalize_pixel = [=] __device__(size_t i) {
        const float* s = sums + 5 * i;
        frame[i] = s[4] < 1e-3f ? pixels[i] : float4{s[0] / s[3], s[1] / s[3], s[2] / s[3], s[3] / s[4]};
    };
    return measure_milliseconds(1, [&] {
        cudaMemsetAsync(sums, 0, 5 * size_t(n) * sizeof(float));
        launch_for_each(n, splat);
        launch_for_each(n, normalize_pixel);
    });
}

// No atomic computes a mean, so this sums weighted colours and divides afterwards.
float mosaic(int height, int side) {
    int width = height * 16 / 9, pitch = side / 3, area = side * side;
    int columns = (width - side + pitch - 1) / pitch + 1, rows = (height - side + pitch - 1) / pitch + 1;
    size_t tiles = 2 * columns * rows, cells = 2 * size_t(width) * height;
    auto corners = zeroed<size_t>(tiles);
    auto values = zeroed<float4>(tiles * area), images = zeroed<float4>(cells);
    launch_for_each(tiles, [=] __device__(int i) {
        int x = i % columns * pitch + (noise(2 * i) - 0.5f) * pitch, y = i / columns % rows * pitch + (noise(2 * i + 1) - 0.5f) * pitch;
        corners[i] = (size_t(i / (columns * rows)) * height + min(max(y, 0), height - side)) * width + min(max(x, 0), width - side);
    });
    launch_for_each(tiles * area, [=] __device__(size_t i) { values[i] = {0.25f, 0.5f, 0.75f, noise(i)}; });
    auto add = [=] __device__(unsigned i) {
        float4 v = values[i], weighted = {v.x * v.w, v.y * v.w, v.z * v.w, v.w};
        float4* cell = images + corners[i / area] + i % area / side * width + i % side;
#if __CUDA_ARCH__ >= 900
        atomicAdd(cell, weighted);
#else
        atomicAdd(&cell->x, weighted.x), atomicAdd(&cell->y, weighted.y), atomicAdd(&cell->z, weighted.z), atomicAdd(&cell->w, v.w);
#endif
    };
    auto divide = [=] __device__(size_t i) {
        float4 s = images[i];
        images[i] = {s.x / s.w, s.y / s.w, s.z / s.w, s.w};
    };
    return measure_milliseconds(1, [&] {
        cudaMemsetAsync(images, 0, cells * sizeof(float4));
        launch_for_each(tiles * area, add);
        launch_for_each(cells, divide);
    });
}

int main(int count, char** arguments) {
    std::string name = count > 2 ? arguments[1] : "";
    auto number = [&](int at) { return at < count ? atoi(arguments[at]) : 1; };
    float time = name == "nbody" ? nbody(number(2), number(3)) : name == "warp" ? warp(number(2)) : name == "mosaic" ? mosaic(number(2), number(3)) : -1;
    if (cudaError_t error = cudaDeviceSynchronize(); error || time < 0) {
        fprintf(stderr, "error: %s\n", error ? cudaGetErrorString(error) : "name a program and its sizes");
        return 1;
    }
    printf("Time: %.3f ms\n", time);
}
