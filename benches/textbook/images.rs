//! Image kernels on two-dimensional grids.

use crate::harness::{Family, Shape, TILE_SIZE, case, measure};
use gpu_runtime::prelude::*;

#[kernel]
fn grayscale(rgb: &[u8], width: usize, height: usize, gray: &mut Cells<u8>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x < width && y < height {
        let i = y * width + x;
        let (r, g, b) = (rgb[3 * i] as f32, rgb[3 * i + 1] as f32, rgb[3 * i + 2] as f32);
        gray[i] = (0.299 * r + 0.587 * g + 0.114 * b) as u8;
    }
}

#[kernel]
fn threshold(input: &[u8], width: u32, height: u32, output: &mut Cells<u8>) {
    let x = block_idx().x * block_dim().x + thread_idx().x;
    let y = block_idx().y * block_dim().y + thread_idx().y;
    if x >= width || y >= height {
        return;
    }
    let i = (y * width + x) as usize;
    output[i] = if input[i] > 127 { 255 } else { 0 };
}

#[kernel]
fn sobel(input: &[u8], width: usize, height: usize, output: &mut Cells<u8>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x == 0 || y == 0 || x >= width - 1 || y >= height - 1 {
        return;
    }
    let get_pixel = |x: usize, y: usize| input[y * width + x] as i32;
    let gx = get_pixel(x + 1, y - 1) + 2 * get_pixel(x + 1, y) + get_pixel(x + 1, y + 1)
        - get_pixel(x - 1, y - 1)
        - 2 * get_pixel(x - 1, y)
        - get_pixel(x - 1, y + 1);
    let gy = get_pixel(x - 1, y + 1) + 2 * get_pixel(x, y + 1) + get_pixel(x + 1, y + 1)
        - get_pixel(x - 1, y - 1)
        - 2 * get_pixel(x, y - 1)
        - get_pixel(x + 1, y - 1);
    output[y * width + x] = (gx.abs() + gy.abs()).min(255) as u8;
}

#[kernel]
fn box_blur(input: &[u8], width: usize, height: usize, output: &mut Cells<u8>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x >= width || y >= height {
        return;
    }
    let mut sum = 0;
    for dy in -1..=1 {
        for dx in -1..=1 {
            let row = (y as i32 + dy).clamp(0, height as i32 - 1) as usize;
            let column = (x as i32 + dx).clamp(0, width as i32 - 1) as usize;
            sum += input[row * width + column] as u32;
        }
    }
    output[y * width + x] = (sum / 9) as u8;
}

#[kernel]
fn transpose_naive(input: &[f32], width: usize, height: usize, output: &mut Cells<f32>) {
    let x = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    let y = (block_idx().y * block_dim().y + thread_idx().y) as usize;
    if x < width && y < height {
        output[x * height + y] = input[y * width + x];
    }
}

#[kernel]
fn transpose_tiled(
    block: Block,
    input: &[f32],
    width: usize,
    height: usize,
    output: &mut Cells<f32>,
) {
    let tile = shared![[f32; TILE_SIZE + 1]; TILE_SIZE];
    let (tx, ty) = (thread_idx().x as usize, thread_idx().y as usize);
    let (left, top) = (block_idx().x as usize * TILE_SIZE, block_idx().y as usize * TILE_SIZE);
    if left + tx < width && top + ty < height {
        tile[ty][tx] = input[(top + ty) * width + left + tx];
    }
    block.sync();
    if left + ty < width && top + tx < height {
        output[(left + ty) * height + top + tx] = tile[tx][ty];
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("images.cu"),
    cases: &[
        case!(grayscale, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_bytes(1, 3 * width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(
                bench,
                Shape::cover_2d(width, height),
                grayscale(&input, width, height),
                output
            )
        }),
        case!(threshold, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_bytes(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            let shape = Shape::cover_2d(width, height);
            measure!(bench, shape, threshold(&input, width as u32, height as u32), output)
        }),
        case!(sobel, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_bytes(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(bench, Shape::cover_2d(width, height), sobel(&input, width, height), output)
        }),
        case!(box_blur, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_bytes(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(bench, Shape::cover_2d(width, height), box_blur(&input, width, height), output)
        }),
        case!(transpose_naive, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_floats(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(
                bench,
                Shape::cover_2d(width, height),
                transpose_naive(&input, width, height),
                output
            )
        }),
        case!(transpose_tiled, |bench| {
            let (width, height) = bench.get_extent();
            let input = bench.generate_floats(1, width * height)?;
            let output = bench.device.zeroed(width * height)?;
            measure!(
                bench,
                Shape::cover_2d(width, height),
                transpose_tiled(&input, width, height),
                output
            )
        }),
    ],
};
