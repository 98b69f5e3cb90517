//! Matrix products, matrix-vector products and quantized dot products, all row-major.

use crate::harness::{Family, Shape, TILE_SIZE, case, measure};
use gpu_algorithms::generate;
use gpu_runtime::prelude::*;
use gpu_workspace::random_bits;

const PRODUCT_SIDES: [usize; 4] = [19, 128, 1001, 1536];

#[kernel]
fn matmul_naive(a: &[f32], b: &[f32], n: usize, c: &mut Cells<f32>) {
    let column = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let row = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if row < n && column < n {
        let mut sum = 0.0;
        for k in 0..n {
            sum += a[row * n + k] * b[k * n + column];
        }
        c[row * n + column] = sum;
    }
}

#[kernel]
fn matmul_naive_u32(a: &[f32], b: &[f32], n: u32, c: &mut Cells<f32>) {
    let column = block_idx().x * block_dim().x + thread_idx().x;
    let row = block_idx().y * block_dim().y + thread_idx().y;
    if row < n && column < n {
        let mut sum = 0.0;
        for k in 0..n {
            sum += a[(row * n + k) as usize] * b[(k * n + column) as usize];
        }
        c[(row * n + column) as usize] = sum;
    }
}

#[kernel]
fn matmul_tiled(block: Block, a: &[f32], b: &[f32], n: usize, c: &mut Cells<f32>) {
    let a_tile = shared![[f32; TILE_SIZE]; TILE_SIZE];
    let b_tile = shared![[f32; TILE_SIZE]; TILE_SIZE];
    let (tx, ty) = (thread_idx().x as usize, thread_idx().y as usize);
    let column = block_idx().x as usize * TILE_SIZE + tx;
    let row = block_idx().y as usize * TILE_SIZE + ty;
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE_SIZE) {
        a_tile[ty][tx] = if row < n && start + tx < n { a[row * n + start + tx] } else { 0.0 };
        b_tile[ty][tx] =
            if start + ty < n && column < n { b[(start + ty) * n + column] } else { 0.0 };
        block.sync();
        for k in 0..TILE_SIZE {
            sum += a_tile[ty][k] * b_tile[k][tx];
        }
        block.sync();
    }
    if row < n && column < n {
        c[row * n + column] = sum;
    }
}

#[kernel]
fn matvec(a: &[f32], x: &[f32], width: usize, height: usize, y: &mut Cells<f32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < height {
        let row = &a[i * width..(i + 1) * width];
        y[i] = row.iter().zip(x).map(|(a, x)| a * x).sum();
    }
}

#[kernel]
fn matvec_transposed(a: &[f32], x: &[f32], width: usize, height: usize, y: &mut Cells<f32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < width {
        let mut sum = 0.0;
        for k in 0..height {
            sum += a[k * width + i] * x[k];
        }
        y[i] = sum;
    }
}

/// The dot product of `query` with each of `n` vectors of `len` elements.
#[kernel]
fn dot_i8(vectors: &[i8], query: &[i8], len: usize, n: usize, scores: &mut Cells<i32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let mut sum = 0;
        for k in 0..len {
            sum += vectors[i * len + k] as i32 * query[k] as i32;
        }
        scores[i] = sum;
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("matrices.cu"),
    cases: &[
        case!(matmul_naive, |bench| {
            let n = bench.select_size(PRODUCT_SIDES);
            let (a, b) = (bench.generate_floats(1, n * n)?, bench.generate_floats(2, n * n)?);
            let c = bench.device.zeroed(n * n)?;
            measure!(bench, Shape::cover_2d(n, n), matmul_naive(&a, &b, n), c)
        }),
        case!(matmul_naive_u32, |bench| {
            let n = bench.select_size(PRODUCT_SIDES);
            let (a, b) = (bench.generate_floats(1, n * n)?, bench.generate_floats(2, n * n)?);
            let c = bench.device.zeroed(n * n)?;
            measure!(bench, Shape::cover_2d(n, n), matmul_naive_u32(&a, &b, n as u32), c)
        }),
        case!(matmul_tiled, |bench| {
            let n = bench.select_size(PRODUCT_SIDES);
            let (a, b) = (bench.generate_floats(1, n * n)?, bench.generate_floats(2, n * n)?);
            let c = bench.device.zeroed(n * n)?;
            measure!(bench, Shape::cover_2d(n, n), matmul_tiled(&a, &b, n), c)
        }),
        case!(matvec, |bench| {
            let (width, height) = bench.get_extent();
            let (a, x) =
                (bench.generate_floats(1, width * height)?, bench.generate_floats(2, width)?);
            let y = bench.device.zeroed(height)?;
            measure!(bench, Shape::cover_1d(height), matvec(&a, &x, width, height), y)
        }),
        case!(matvec_transposed, |bench| {
            let (width, height) = bench.get_extent();
            let (a, x) =
                (bench.generate_floats(1, width * height)?, bench.generate_floats(2, height)?);
            let y = bench.device.zeroed(width)?;
            measure!(bench, Shape::cover_1d(width), matvec_transposed(&a, &x, width, height), y)
        }),
        case!(dot_i8, |bench| {
            let (n, len) = bench.select_size([(35, 9), (1024, 64), (500_009, 61), (1 << 22, 64)]);
            let [vectors, query] = [(1u64, n * len), (2, len)].map(|(seed, len)| {
                generate(bench.device, len, device_fn!(move |i: usize| random_bits(seed, i) as i8))
            });
            let (vectors, query, scores) = (vectors?, query?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), dot_i8(&vectors, &query, len, n), scores)
        }),
    ],
};
