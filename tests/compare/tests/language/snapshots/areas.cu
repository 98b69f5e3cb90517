namespace program {

struct alignas(8) GridStride {
    usize start;
    usize end;
    usize step;
};
static_assert(sizeof(GridStride) == 24);

struct alignas(4) Shape {
    i32 tag;
    f32 Circle_0;
    f32 Rectangle_width;
    f32 Rectangle_height;
};
static_assert(sizeof(Shape) == 16);

struct alignas(4) Option_Shape {
    i32 tag;
    Shape Some_0;
};
static_assert(sizeof(Option_Shape) == 20);

RS_FN GridStride grid_stride(usize n_) {
    u32 x = rs::extent<rs::THREADS_X>(blockDim.x), y = rs::extent<rs::THREADS_Y>(blockDim.y), z = rs::extent<rs::THREADS_Z>(blockDim.z);
    u32 rank = rs::position<rs::THREADS_X>(threadIdx.x);
    if ((y | z | gridDim.y | gridDim.z) == 1) return {usize(blockIdx.x) * x + rank, n_, usize(gridDim.x) * x};
    rank += (threadIdx.z * y + threadIdx.y) * x;
    usize block = usize(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, threads = x * y * z;
    return {block * threads + rank, n_, usize(gridDim.z * gridDim.y) * gridDim.x * threads};
}

RS_FN Option_Shape parse(rs::Array<f32, 2> argument) {
    f32 width = argument.item[0ull];
    f32 height = argument.item[1ull];
    if (height == 0.0f) {
        return Option_Shape{1/*Some*/, Shape{0/*Circle*/, width}};
    } else if (width < 0.0f) {
        return Option_Shape{0/*None*/};
    } else {
        return Option_Shape{1/*Some*/, Shape{1/*Rectangle*/, {}, width, height}};
    }
    rs::unreachable();
}

RS_FN f32 area(Shape* self) {
    if (self->tag == 0/*Circle*/) {
        f32 radius = self->Circle_0;
        return (3.1415927f * radius) * radius;
    } else {
        f32 width = self->Rectangle_width;
        f32 height = self->Rectangle_height;
        return width * height;
    }
    rs::unreachable();
}

extern "C" __global__ void areas_kernel(
    rs::Site site,
    const rs::Array<f32, 2>* __restrict__ sizes_data, usize sizes_len, const usize* __restrict__ sizes_count,
    f32* out_data, usize out_len, const usize* __restrict__ out_count
) {
    rs::Slice<rs::Array<f32, 2>> sizes(sizes_data, rs::length(sizes_len, sizes_count));
    rs::Slice<f32> out(out_data, rs::length(out_len, out_count));
    GridStride t = grid_stride(sizes.len);
    usize bound = t.start;
    usize bound_2 = t.end;
    i64 bound_5 = i64(bound_2);
    i64 bound_6 = rs::wrapping_add(bound_5, i64(-1));
    i64 bound_7 = i64(sizes.len);
    i64 bound_8 = i64(out.len);
    if (bool(bool((bound <= 281474976710656ull) & (bound_2 <= 281474976710656ull)) & bool((bound_6 < bound_7) & (bound_6 < bound_8)))) {
        for (usize i = t.start; i < t.end; i += usize(t.step)) {
            Option_Shape t_2 = parse(sizes.item[i]);
            if (t_2.tag != 1/*Some*/) {
                continue;
            }
            Shape shape = t_2.Some_0;
            out.item[i] = area(&shape);
        }
    } else {
        for (usize i = t.start; i < t.end; i += usize(t.step)) {
            Option_Shape t_2 = parse(rs::at(sizes, i, site(LINE)));
            if (t_2.tag != 1/*Some*/) {
                continue;
            }
            Shape shape = t_2.Some_0;
            rs::at(out, i, site(LINE)) = area(&shape);
        }
    }
}

}
