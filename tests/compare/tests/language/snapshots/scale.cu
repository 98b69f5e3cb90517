namespace program {

struct alignas(4) Dim3 {
    u32 x;
    u32 y;
    u32 z;
};
static_assert(sizeof(Dim3) == 12);

RS_FN Dim3 thread_idx() {
    return {rs::position<rs::THREADS_X>(threadIdx.x), rs::position<rs::THREADS_Y>(threadIdx.y), rs::position<rs::THREADS_Z>(threadIdx.z)};
}

extern "C" __global__ void scale_kernel(
    rs::Site site,
    f32 factor,
    f32* y_data, usize y_len, const usize* __restrict__ y_count
) {
    rs::Slice<f32> y(y_data, rs::length(y_len, y_count));
    usize i = usize(thread_idx().x);
    rs::at(y, i, site(LINE)) = ::fmax(rs::at(y, i, site(LINE)), 0.0f) * factor;
}

extern "C" __global__ void scale_coarsened(
    rs::Site site,
    f32 factor,
    f32* y_data, usize y_len, const usize* __restrict__ y_count
) {
    rs::Slice<f32> y(y_data, rs::length(y_len, y_count));
    u32 bound = blockIdx.x;
    u32 bound_4 = bound * 4u;
    i64 bound_5 = i64(bound_4);
    i64 bound_6 = rs::wrapping_add(bound_5, i64(3));
    u32 bound_7 = site.source_location;
    i64 bound_8 = i64(bound_7);
    u32 bound_9 = threadIdx.x;
    usize bound_11 = usize(bound_9);
    i64 bound_12 = i64(bound_11);
    i64 bound_13 = i64(y.len);
    if (bool(bool((bound_6 <= i64(4294967295)) & (bound_6 < bound_8)) & bool((bound_11 <= 281474976710656ull) & (bound_12 < bound_13)))) {
        {
            u32 block_2 = (blockIdx.x * 4u) + 0u;
            u32 block_3 = block_2 + 1u;
            u32 block_4 = block_2 + 2u;
            u32 block_5 = block_2 + 3u;
            usize i = usize(threadIdx.x);
            site.select_thread(0u);
            f32 t_2 = ::fmax(y.item[i], 0.0f) * factor;
            site.select_thread(1u);
            f32 t_3 = ::fmax(y.item[i], 0.0f) * factor;
            site.select_thread(2u);
            f32 t_4 = ::fmax(y.item[i], 0.0f) * factor;
            site.select_thread(3u);
            f32 t_5 = ::fmax(y.item[i], 0.0f) * factor;
            y.item[i] = t_2;
            y.item[i] = t_3;
            y.item[i] = t_4;
            y.item[i] = t_5;
        }
    } else {
        #pragma unroll 1
        for (u32 copy = 0u; copy < 4u; ++copy) {
            site.select_thread(copy);
            {
                u32 block = (blockIdx.x * 4u) + copy;
                if (block >= site.source_location) {
                    goto break_0;
                }
                usize i = usize(threadIdx.x);
                rs::at(y, i, site(LINE)) = ::fmax(rs::at(y, i, site(LINE)), 0.0f) * factor;
            }
            break_0:;
        }
    }
}

}
