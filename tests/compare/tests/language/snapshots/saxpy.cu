namespace program {

struct alignas(8) GridStride {
    usize start;
    usize end;
    usize step;
};
static_assert(sizeof(GridStride) == 24);

RS_FN GridStride grid_stride(usize n_) {
    u32 x = rs::extent<rs::THREADS_X>(blockDim.x), y = rs::extent<rs::THREADS_Y>(blockDim.y), z = rs::extent<rs::THREADS_Z>(blockDim.z);
    u32 rank = rs::position<rs::THREADS_X>(threadIdx.x);
    if ((y | z | gridDim.y | gridDim.z) == 1) return {usize(blockIdx.x) * x + rank, n_, usize(gridDim.x) * x};
    rank += (threadIdx.z * y + threadIdx.y) * x;
    usize block = usize(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, threads = x * y * z;
    return {block * threads + rank, n_, usize(gridDim.z * gridDim.y) * gridDim.x * threads};
}

extern "C" __global__ void saxpy_kernel(
    rs::Site site,
    f32 a,
    const f32* __restrict__ x_data, usize x_len, const usize* __restrict__ x_count,
    f32* y_data, usize y_len, const usize* __restrict__ y_count
) {
    rs::Slice<f32> x(x_data, rs::length(x_len, x_count));
    rs::Slice<f32> y(y_data, rs::length(y_len, y_count));
    GridStride t = grid_stride(y.len);
    usize bound = t.start;
    usize bound_2 = t.end;
    i64 bound_5 = i64(bound_2);
    i64 bound_6 = rs::wrapping_add(bound_5, i64(-1));
    i64 bound_7 = i64(x.len);
    i64 bound_8 = i64(y.len);
    if (bool(bool((bound <= 281474976710656ull) & (bound_2 <= 281474976710656ull)) & bool((bound_6 < bound_7) & (bound_6 < bound_8)))) {
        for (usize i = t.start; i < t.end; i += usize(t.step)) {
            f32 t_2 = a * x.item[i];
            y.item[i] += t_2;
        }
    } else {
        for (usize i = t.start; i < t.end; i += usize(t.step)) {
            f32 t_2 = a * rs::at(x, i, site(LINE));
            rs::at(y, i, site(LINE)) += t_2;
        }
    }
}

extern "C" __global__ void saxpy_coarsened(
    rs::Site site,
    f32 a,
    const f32* __restrict__ x_data, usize x_len, const usize* __restrict__ x_count,
    f32* y_data, usize y_len, const usize* __restrict__ y_count
) {
    rs::Slice<f32> x(x_data, rs::length(x_len, x_count));
    rs::Slice<f32> y(y_data, rs::length(y_len, y_count));
    u32 bound = blockIdx.x;
    u32 bound_4 = bound * 4u;
    i64 bound_5 = i64(bound_4);
    i64 bound_6 = rs::wrapping_add(bound_5, i64(3));
    u32 bound_7 = site.source_location;
    i64 bound_8 = i64(bound_7);
    u32 bound_9 = blockDim.x;
    usize bound_11 = usize(bound_9);
    i64 bound_12 = i64(bound_11);
    i64 bound_13 = rs::wrapping_mul(bound_5, bound_12);
    i64 bound_14 = rs::wrapping_mul(bound_6, bound_12);
    u32 bound_15 = threadIdx.x;
    usize bound_17 = usize(bound_15);
    i64 bound_18 = i64(bound_17);
    i64 bound_19 = rs::wrapping_add(bound_13, bound_18);
    i64 bound_20 = rs::wrapping_add(bound_14, bound_18);
    usize bound_21 = y.len;
    usize bound_22 = usize(bound_7);
    usize bound_25 = bound_22 * bound_11;
    i64 bound_26 = i64(bound_21);
    i64 bound_27 = i64(bound_25);
    i64 bound_28 = rs::wrapping_add(bound_19, bound_27);
    i64 bound_29 = i64(x.len);
    i64 bound_30 = i64(y.len);
    if (bool(bool(bool(bool((bound_6 <= i64(4294967295)) & (bound_6 < bound_8)) & bool((bound_11 <= 281474976710656ull) & (bound_5 <= i64(2147483647)))) & bool(bool((bound_12 <= i64(2147483647)) & (bound_6 <= i64(2147483647))) & bool((bound_17 <= 281474976710656ull) & (bound_21 <= 281474976710656ull)))) & bool(bool(bool((bound_25 <= 281474976710656ull) & (bound_20 < bound_26)) & bool((bound_26 <= bound_28) & (bound_20 < bound_29))) & (bound_20 < bound_30)))) {
        {
            u32 block_2 = (blockIdx.x * 4u) + 0u;
            u32 block_3 = block_2 + 1u;
            u32 block_4 = block_2 + 2u;
            u32 block_5 = block_2 + 3u;
            GridStride t_3 = GridStride{(usize(block_2) * usize(blockDim.x)) + usize(threadIdx.x), y.len, usize(site.source_location) * usize(blockDim.x)};
            GridStride t_4 = GridStride{(usize(block_3) * usize(blockDim.x)) + usize(threadIdx.x), y.len, usize(site.source_location) * usize(blockDim.x)};
            GridStride t_5 = GridStride{(usize(block_4) * usize(blockDim.x)) + usize(threadIdx.x), y.len, usize(site.source_location) * usize(blockDim.x)};
            GridStride t_6 = GridStride{(usize(block_5) * usize(blockDim.x)) + usize(threadIdx.x), y.len, usize(site.source_location) * usize(blockDim.x)};
            usize i_2 = t_3.start;
            usize i_3 = t_4.start;
            usize i_4 = t_5.start;
            usize i_5 = t_6.start;
            {
                f32 t_7 = a * x.item[i_2];
                f32 t_8 = a * x.item[i_3];
                f32 t_9 = a * x.item[i_4];
                f32 t_10 = a * x.item[i_5];
                f32 t_12 = t_7;
                f32 t_13 = t_8;
                f32 t_14 = t_9;
                f32 t_15 = t_10;
                f32 t_17 = y.item[i_2];
                f32 t_18 = y.item[i_3];
                f32 t_19 = y.item[i_4];
                f32 t_20 = y.item[i_5];
                f32 t_22 = t_17 + t_12;
                f32 t_23 = t_18 + t_13;
                f32 t_24 = t_19 + t_14;
                f32 t_25 = t_20 + t_15;
                y.item[i_2] = t_22;
                y.item[i_3] = t_23;
                y.item[i_4] = t_24;
                y.item[i_5] = t_25;
            }
        }
    } else {
        #pragma unroll 1
        for (u32 copy = 0u; copy < 4u; ++copy) {
            site.select_thread(copy);
            {
                u32 block = (blockIdx.x * 4u) + copy;
                if (block >= site.source_location) {
                    goto break_2;
                }
                GridStride t = GridStride{(usize(block) * usize(blockDim.x)) + usize(threadIdx.x), y.len, usize(site.source_location) * usize(blockDim.x)};
                usize bound_31 = t.start;
                usize bound_32 = t.end;
                i64 bound_35 = i64(bound_32);
                i64 bound_36 = rs::wrapping_add(bound_35, i64(-1));
                i64 bound_37 = i64(x.len);
                i64 bound_38 = i64(y.len);
                if (bool(bool((bound_31 <= 281474976710656ull) & (bound_32 <= 281474976710656ull)) & bool((bound_36 < bound_37) & (bound_36 < bound_38)))) {
                    for (usize i = t.start; i < t.end; i += usize(t.step)) {
                        f32 t_2 = a * x.item[i];
                        y.item[i] += t_2;
                    }
                } else {
                    for (usize i = t.start; i < t.end; i += usize(t.step)) {
                        f32 t_2 = a * rs::at(x, i, site(LINE));
                        rs::at(y, i, site(LINE)) += t_2;
                    }
                }
            }
            break_2:;
        }
    }
}

}
