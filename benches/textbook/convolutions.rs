//! Convolutions and pooling.

use crate::harness::{Family, Shape, case, measure};
use gpu_runtime::prelude::*;

/// `input` has `n + tap_count - 1` elements.
#[kernel]
fn convolution_1d(
    input: &[f32],
    taps: &[f32],
    tap_count: usize,
    n: usize,
    output: &mut Cells<f32>,
) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let mut sum = 0.0;
        for k in 0..tap_count {
            sum += input[i + k] * taps[k];
        }
        output[i] = sum;
    }
}

#[kernel]
fn convolution_7x7(
    input: &[f32],
    weights: &[f32],
    width: usize,
    height: usize,
    output: &mut Cells<f32>,
) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0.0;
    for dy in -3..=3 {
        for dx in -3..=3 {
            let (row, column) = (y as i32 + dy, x as i32 + dx);
            if row >= 0 && row < height as i32 && column >= 0 && column < width as i32 {
                let weight = weights[((dy + 3) * 7 + dx + 3) as usize];
                sum += input[row as usize * width + column as usize] * weight;
            }
        }
    }
    output[y * width + x] = sum;
}

/// `width` and `height` are those of `output`, and half those of `input`.
#[kernel]
fn max_pool(input: &[f32], width: usize, height: usize, output: &mut Cells<f32>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x < width && y < height {
        let mut maximum = f32::MIN;
        for dy in 0..2 {
            for dx in 0..2 {
                maximum = maximum.max(input[(2 * y + dy) * 2 * width + 2 * x + dx]);
            }
        }
        output[y * width + x] = maximum;
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("convolutions.cu"),
    cases: &[
        case!(convolution_1d, |bench| {
            let (n, tap_count) = (bench.get_len(), 31usize);
            let input = bench.generate_floats(1, n + tap_count - 1)?;
            let (taps, output) = (bench.generate_floats(2, tap_count)?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), convolution_1d(&input, &taps, tap_count, n), output)
        }),
        case!(convolution_7x7, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_floats(1, width * height)?;
            let weights = bench.generate_floats(2, 7 * 7)?;
            let (shape, output) =
                (Shape::cover_2d(width, height), bench.device.zeroed(width * height)?);
            measure!(bench, shape, convolution_7x7(&input, &weights, width, height), output)
        }),
        case!(max_pool, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_floats(1, 4 * width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(bench, Shape::cover_2d(width, height), max_pool(&input, width, height), output)
        }),
    ],
};
