namespace program {

struct alignas(1) Block {
};
static_assert(sizeof(Block) == 1);

struct alignas(8) Tuple_Slice_f32_usize {
    rs::Slice<f32> _0;
    usize _1;
};
static_assert(sizeof(Tuple_Slice_f32_usize) == 24);

struct alignas(4) Dim3 {
    u32 x;
    u32 y;
    u32 z;
};
static_assert(sizeof(Dim3) == 12);

struct alignas(8) GridStride {
    usize start;
    usize end;
    usize step;
};
static_assert(sizeof(GridStride) == 24);

struct alignas(8) Closure {
    rs::Slice<f32> values;
};
static_assert(sizeof(Closure) == 16);

struct alignas(8) Map_GridStride_Closure {
    GridStride inner;
    Closure function;
};
static_assert(sizeof(Map_GridStride_Closure) == 40);

struct alignas(1) Closure_2 {
};
static_assert(sizeof(Closure_2) == 1);

struct alignas(4) Option_f32 {
    i32 tag;
    f32 Some_0;
};
static_assert(sizeof(Option_f32) == 8);

struct alignas(8) Tuple_Map_GridStride_Closure_usize {
    Map_GridStride_Closure* _0;
    usize _1;
};
static_assert(sizeof(Tuple_Map_GridStride_Closure_usize) == 16);

struct alignas(8) Option_usize {
    i32 tag;
    usize Some_0;
};
static_assert(sizeof(Option_usize) == 16);

RS_FN Dim3 thread_idx() {
    return {rs::position<rs::THREADS_X>(threadIdx.x), rs::position<rs::THREADS_Y>(threadIdx.y), rs::position<rs::THREADS_Z>(threadIdx.z)};
}

RS_FN GridStride grid_stride(usize n_) {
    u32 x = rs::extent<rs::THREADS_X>(blockDim.x), y = rs::extent<rs::THREADS_Y>(blockDim.y), z = rs::extent<rs::THREADS_Z>(blockDim.z);
    u32 rank = rs::position<rs::THREADS_X>(threadIdx.x);
    if ((y | z | gridDim.y | gridDim.z) == 1) return {usize(blockIdx.x) * x + rank, n_, usize(gridDim.x) * x};
    rank += (threadIdx.z * y + threadIdx.y) * x;
    usize block = usize(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, threads = x * y * z;
    return {block * threads + rank, n_, usize(gridDim.z * gridDim.y) * gridDim.x * threads};
}

RS_FN f32 block_maximum_closure(rs::Site site, Closure* captures, usize i) {
    return rs::at(captures->values, i, site(LINE));
}

RS_FN Map_GridStride_Closure map(GridStride self, Closure function) {
    return Map_GridStride_Closure{self, function};
}

RS_FN f32 call_max(Closure_2* captures, f32 argument, f32 argument_2) {
    return ::fmax(argument, argument_2);
}

RS_FN f32 fold(rs::Site site, Map_GridStride_Closure self, f32 total, Closure_2 function) {
    while (true) {
        Map_GridStride_Closure* this_ = &self;
        usize index = self.inner.start;
        if (index >= self.inner.end) {
            break;
        }
        self.inner.start = index + self.inner.step;
        Option_usize t_2 = Option_usize{1/*Some*/, index};
        usize item_2 = t_2.Some_0;
        Option_f32 t = Option_f32{1/*Some*/, block_maximum_closure(site, &this_->function, item_2)};
        f32 item = t.Some_0;
        total = call_max(&function, total, item);
    }
    return total;
}

RS_FN Dim3 block_idx() {
    return {blockIdx.x, blockIdx.y, blockIdx.z};
}

extern "C" __global__ void __launch_bounds__(256) block_maximum_kernel(
    rs::Site site,
    const f32* __restrict__ values_data, usize values_len, const usize* __restrict__ values_count,
    f32* maxima_data, usize maxima_len, const usize* __restrict__ maxima_count
) {
    Block block{};
    rs::Slice<f32> values(values_data, rs::length(values_len, values_count));
    rs::Slice<f32> maxima(maxima_data, rs::length(maxima_len, maxima_count));
    __shared__ struct alignas(16) { rs::Array<f32, 256> all; } storage;
    rs::Slice<f32> tile = rs::as_slice(&storage.all);
    usize rank = usize(thread_idx().x);
    f32 t = fold(site(LINE), map(grid_stride(values.len), Closure{values}), -3.4028235e38f, Closure_2{});
    rs::at(tile, rank, site(LINE)) = t;
    usize half = 128ull;
    for (u32 iterations = 0; half > 0ull; rs::watch(site, iterations)) {
        __syncthreads();
        if (rank < half) {
            f32 t_2 = rs::at(tile, rank, site(LINE));
            rs::at(tile, rank, site(LINE)) = ::fmax(t_2, rs::at(tile, rank | half, site(LINE)));
        }
        half /= 2ull;
    }
    if (rank == 0ull) {
        rs::at(maxima, usize(block_idx().x), site(LINE)) = rs::at(tile, 0ull, site(LINE));
        return;
    } else {
        return;
    }
}

}
