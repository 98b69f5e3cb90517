// The CUDA C++ versions of the kernels in particles.rs.

struct Vector {
    float x, y, z;
};

struct Particle {
    Vector position, velocity;
};

extern "C" __global__ void nbody(const Vector* positions, const float* masses, int n, Vector* accelerations) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Vector p = positions[i];
    Vector sum = {0.0f, 0.0f, 0.0f};
    for (int j = 0; j < n; j++) {
        Vector q = positions[j];
        float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
        float squared_distance = dx * dx + dy * dy + dz * dz + 0.01f;
        float factor = masses[j] / (squared_distance * sqrtf(squared_distance));
        sum.x += dx * factor;
        sum.y += dy * factor;
        sum.z += dz * factor;
    }
    accelerations[i] = sum;
}

extern "C" __global__ void integrate(float dt, int n, Particle* particles) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        Particle p = particles[i];
        p.velocity.y -= 9.81f * dt;
        p.position.x += p.velocity.x * dt;
        p.position.y += p.velocity.y * dt;
        p.position.z += p.velocity.z * dt;
        particles[i] = p;
    }
}

extern "C" __global__ void
nearest_centroid(const Vector* points, const Vector* centroids, int centroid_count, int n, int* labels) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        Vector p = points[i];
        int label = 0;
        float minimum = 3.40282347e38f;
        for (int k = 0; k < centroid_count; k++) {
            Vector q = centroids[k];
            float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
            float squared_distance = dx * dx + dy * dy + dz * dz;
            if (squared_distance < minimum) {
                label = k;
                minimum = squared_distance;
            }
        }
        labels[i] = label;
    }
}
