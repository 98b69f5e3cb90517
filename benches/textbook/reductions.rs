//! Row reductions and normalizations.

use crate::harness::{BLOCK_SIZE, Family, Shape, case, measure};
use gpu_runtime::prelude::*;

/// The width and height of the input.
const EXTENTS: [(usize, usize); 4] = [(301, 3), (512, 128), (3001, 5003), (4096, 65536)];

/// Combines the `value` of all threads of the block, with a tree reduction in `partials`.
#[device]
fn reduce_block(
    block: Block,
    partials: &mut Cells<f32>,
    value: f32,
    combine: impl Fn(f32, f32) -> f32,
) -> f32 {
    let t = thread_idx().x as usize;
    partials[t] = value;
    block.sync();
    let mut stride = BLOCK_SIZE / 2;
    while stride > 0 {
        if t < stride {
            partials[t] = combine(partials[t], partials[t + stride]);
        }
        block.sync();
        stride /= 2;
    }
    let result = partials[0];
    block.sync();
    result
}

#[kernel]
fn row_sum(block: Block, input: &[f32], width: usize, sums: &mut Cells<f32>) {
    let partials = shared![f32; BLOCK_SIZE];
    let row = block_idx().x as usize;
    let mut sum = 0.0;
    let mut k = thread_idx().x as usize;
    while k < width {
        sum += input[row * width + k];
        k += block_dim().x as usize;
    }
    let sum = reduce_block(block, partials, sum, |a, b| a + b);
    if thread_idx().x == 0 {
        sums[row] = sum;
    }
}

#[kernel]
fn row_argmax(input: &[f32], width: usize, height: usize, indices: &mut Cells<u32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i >= height {
        return;
    }
    let (mut best_index, mut maximum) = (0, f32::MIN);
    for (k, &value) in input[i * width..(i + 1) * width].iter().enumerate() {
        if value > maximum {
            best_index = k;
            maximum = value;
        }
    }
    indices[i] = best_index as u32;
}

#[kernel]
fn softmax(block: Block, input: &[f32], width: usize, output: &mut Cells<f32>) {
    let partials = shared![f32; BLOCK_SIZE];
    let (start, t) = (block_idx().x as usize * width, thread_idx().x as usize);
    let step = block_dim().x as usize;
    let mut maximum = f32::MIN;
    for k in (t..width).step_by(step) {
        maximum = maximum.max(input[start + k]);
    }
    let maximum = reduce_block(block, partials, maximum, |a, b| a.max(b));
    let mut sum = 0.0;
    for k in (t..width).step_by(step) {
        sum += (input[start + k] - maximum).exp();
    }
    let sum = reduce_block(block, partials, sum, |a, b| a + b);
    for k in (t..width).step_by(step) {
        output[start + k] = (input[start + k] - maximum).exp() / sum;
    }
}

#[kernel]
fn layer_norm(
    block: Block,
    input: &[f32],
    scale: &[f32],
    bias: &[f32],
    width: usize,
    output: &mut Cells<f32>,
) {
    let partials = shared![f32; BLOCK_SIZE];
    let (start, t) = (block_idx().x as usize * width, thread_idx().x as usize);
    let row = &input[start..start + width];
    let mut sum = 0.0;
    for k in (t..width).step_by(BLOCK_SIZE) {
        sum += row[k];
    }
    let mean = reduce_block(block, partials, sum, |a, b| a + b) / width as f32;
    let mut squares = 0.0;
    for k in (t..width).step_by(BLOCK_SIZE) {
        squares += (row[k] - mean) * (row[k] - mean);
    }
    let variance = reduce_block(block, partials, squares, |a, b| a + b) / width as f32;
    let factor = 1.0 / (variance + 1e-5).sqrt();
    for k in (t..width).step_by(BLOCK_SIZE) {
        output[start + k] = (row[k] - mean) * factor * scale[k] + bias[k];
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("reductions.cu"),
    cases: &[
        case!(row_sum, |bench| {
            let (width, height) = bench.select_size(EXTENTS);
            let input = bench.generate_floats(1, width * height)?;
            let (shape, output) = (Shape::from_block_count(height), bench.device.zeroed(height)?);
            measure!(bench, shape, row_sum(&input, width), output)
        }),
        case!(row_argmax, |bench| {
            let (width, height) = bench.select_size(EXTENTS);
            let input = bench.generate_floats(1, width * height)?;
            let (shape, output) = (Shape::cover_1d(height), bench.device.zeroed(height)?);
            measure!(bench, shape, row_argmax(&input, width, height), output)
        }),
        case!(softmax, |bench| {
            let (width, height) = bench.select_size(EXTENTS);
            let input = bench.generate_floats(1, width * height)?;
            let (shape, output) =
                (Shape::from_block_count(height), bench.device.zeroed(width * height)?);
            measure!(bench, shape, softmax(&input, width), output)
        }),
        case!(layer_norm, |bench| {
            let (width, height) = bench.select_size(EXTENTS);
            let input = bench.generate_floats(1, width * height)?;
            let (scale, bias) =
                (bench.generate_floats(2, width)?, bench.generate_floats(3, width)?);
            let (shape, output) =
                (Shape::from_block_count(height), bench.device.zeroed(width * height)?);
            measure!(bench, shape, layer_norm(&input, &scale, &bias, width), output)
        }),
    ],
};
