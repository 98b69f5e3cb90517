//! Compute-bound loops.

use crate::harness::{Family, Shape, case, measure};
use gpu_runtime::prelude::*;

const THREAD_COUNTS: [usize; 4] = [35, 1 << 14, 3_000_017, 1 << 24];

#[kernel]
fn mandelbrot(width: u32, height: u32, max_iterations: u32, counts: &mut Cells<u32>) {
    let x = block_idx().x * block_dim().x + thread_idx().x;
    let y = block_idx().y * block_dim().y + thread_idx().y;
    if x >= width || y >= height {
        return;
    }
    let c_re = 3.0 * x as f32 / width as f32 - 2.0;
    let c_im = 2.0 * y as f32 / height as f32 - 1.0;
    let (mut re, mut im) = (0.0f32, 0.0f32);
    let mut count = 0;
    while count < max_iterations && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
        count += 1;
    }
    counts[(y * width + x) as usize] = count;
}

#[kernel]
fn hash_rounds(round_count: u32, n: usize, hashes: &mut Cells<u32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let mut hash = i as u32;
        for round in 0..round_count {
            hash = (hash ^ round).wrapping_mul(0xcc9e_2d51).rotate_left(15);
            hash ^= hash >> 13;
        }
        hashes[i] = hash;
    }
}

#[kernel]
fn xorshift_u64(round_count: usize, n: usize, states: &mut Cells<u64>) {
    for i in grid_stride(n) {
        let mut state = i as u64 + 1;
        for _ in 0..round_count {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
        }
        states[i] = state;
    }
}

#[kernel]
fn polynomial(
    coefficients: &[f32],
    degree: usize,
    input: &[f32],
    n: usize,
    output: &mut Cells<f32>,
) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let x = input[i];
        let mut sum = 0.0;
        for k in (0..=degree).rev() {
            sum = sum * x + coefficients[k];
        }
        output[i] = sum;
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("compute.cu"),
    cases: &[
        case!(mandelbrot, |bench| {
            let (width, height) =
                bench.select_size([(21, 19), (256, 256), (2003, 1501), (4096, 4096)]);
            let (shape, counts) =
                (Shape::cover_2d(width, height), bench.device.zeroed(width * height)?);
            measure!(bench, shape, mandelbrot(width as u32, height as u32, 512u32), counts)
        }),
        case!(hash_rounds, |bench| {
            let n = bench.select_size(THREAD_COUNTS);
            measure!(bench, Shape::cover_1d(n), hash_rounds(256u32, n), bench.device.zeroed(n)?)
        }),
        case!(xorshift_u64, |bench| {
            let n = bench.select_size(THREAD_COUNTS);
            let states = bench.device.zeroed(n)?;
            measure!(bench, Shape::for_grid_stride(n), xorshift_u64(100usize, n), states)
        }),
        case!(polynomial, |bench| {
            let (n, degree) = (bench.select_size(THREAD_COUNTS), 255usize);
            let coefficients = bench.generate_floats(1, degree + 1)?;
            let (input, output) = (bench.generate_floats(2, n)?, bench.device.zeroed(n)?);
            measure!(
                bench,
                Shape::cover_1d(n),
                polynomial(&coefficients, degree, &input, n),
                output
            )
        }),
    ],
};
