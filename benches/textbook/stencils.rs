//! Stencils in one, two and three dimensions.

use crate::harness::{Family, Shape, case, measure};
use gpu_runtime::prelude::*;

#[kernel]
fn stencil_1d(input: &[f32], n: usize, output: &mut Cells<f32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i > 0 && i < n - 1 {
        output[i] = 0.25 * input[i - 1] + 0.5 * input[i] + 0.25 * input[i + 1];
    }
}

#[kernel]
fn jacobi_2d(input: &[f32], width: usize, height: usize, output: &mut Cells<f32>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x > 0 && y > 0 && x < width - 1 && y < height - 1 {
        let i = y * width + x;
        output[i] = 0.25 * (input[i - 1] + input[i + 1] + input[i - width] + input[i + width]);
    }
}

#[kernel]
fn heat_3d(input: &[f32], n: usize, output: &mut Cells<f32>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    let z = block_idx().z as usize;
    if x == 0 || y == 0 || z == 0 || x >= n - 1 || y >= n - 1 || z >= n - 1 {
        return;
    }
    let i = (z * n + y) * n + x;
    let neighbors = input[i - 1]
        + input[i + 1]
        + input[i - n]
        + input[i + n]
        + input[i - n * n]
        + input[i + n * n];
    output[i] = input[i] + 0.1 * (neighbors - 6.0 * input[i]);
}

/// One generation on a torus. A cell is alive if its lowest bit is set.
#[kernel]
fn game_of_life(input: &[u8], width: u32, height: u32, output: &mut Cells<u8>) {
    let x = block_idx().x * block_dim().x + thread_idx().x;
    let y = block_idx().y * block_dim().y + thread_idx().y;
    if x >= width || y >= height {
        return;
    }
    let mut count = 0;
    for dy in 0..3 {
        for dx in 0..3 {
            let (row, column) = ((y + height + dy - 1) % height, (x + width + dx - 1) % width);
            count += input[(row * width + column) as usize] & 1;
        }
    }
    let i = (y * width + x) as usize;
    output[i] = (count == 3 || (count == 4 && input[i] & 1 == 1)) as u8;
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("stencils.cu"),
    cases: &[
        case!(stencil_1d, |bench| {
            let n = bench.get_len();
            let input = bench.generate_floats(1, n)?;
            measure!(bench, Shape::cover_1d(n), stencil_1d(&input, n), bench.device.zeroed(n)?)
        }),
        case!(jacobi_2d, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_floats(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(
                bench,
                Shape::cover_2d(width, height),
                jacobi_2d(&input, width, height),
                output
            )
        }),
        case!(heat_3d, |bench| {
            let n = bench.select_size([7, 32, 251, 512]);
            let input = bench.generate_floats(1, n * n * n)?;
            let output = bench.device.zeroed(n * n * n)?;
            measure!(bench, Shape::cover_3d(n, n, n), heat_3d(&input, n), output)
        }),
        case!(game_of_life, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_bytes(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            let shape = Shape::cover_2d(width, height);
            measure!(bench, shape, game_of_life(&input, width as u32, height as u32), output)
        }),
    ],
};
