//! Forward warping: each pixel moves along its motion vector, and is splatted onto the four pixels
//! around its destination. Each output pixel is the weighted mean of its contributions.

use crate::common::{self, Result};
use gpu_algorithms::{Quads, Size};
use gpu_runtime::prelude::*;

pub type Rgba = [f32; 4];

/// A pixel with less total weight than this is a hole, and keeps its old colour.
const MIN_WEIGHT: f32 = 1e-3;

/// Red, green and blue premultiplied by alpha, so that transparent colours do not bleed, then alpha
/// and a weight.
type Contribution = [f32; 5];

#[device]
fn premultiply([red, green, blue, alpha]: Rgba) -> Contribution {
    [red * alpha, green * alpha, blue * alpha, alpha, 1.0]
}

#[device]
fn compute_destination(index: usize, width: usize, motion: [f32; 2], time: f32) -> [f32; 2] {
    [(index % width) as f32 + time * motion[0], (index / width) as f32 + time * motion[1]]
}

#[device]
fn compute_mean([red, green, blue, alpha, weight]: Contribution, old: Rgba) -> Rgba {
    let unpremultiply = |level: f32| if alpha > 0.0 { level / alpha } else { 0.0 };
    if weight < MIN_WEIGHT {
        old
    } else {
        [unpremultiply(red), unpremultiply(green), unpremultiply(blue), alpha / weight]
    }
}

#[kernel]
fn prepare_splats(
    width: usize,
    time: f32,
    pixels: &[Rgba],
    motion: &[[f32; 2]],
    destinations: &mut Cells<[f32; 2]>,
    contributions: &mut Cells<Contribution>,
) {
    for i in grid_stride(pixels.len()) {
        (destinations[i], contributions[i]) =
            (compute_destination(i, width, motion[i], time), premultiply(pixels[i]));
    }
}

#[kernel]
fn normalize_sums(sums: &[Contribution], pixels: &[Rgba], frame: &mut Cells<Rgba>) {
    for i in grid_stride(frame.len()) {
        frame[i] = compute_mean(sums[i], pixels[i]);
    }
}

/// The frame at `time`, which runs from 0 to 1 along the motion.
pub fn warp(
    pixels: &Buffer<Rgba>,
    motion: &Buffer<[f32; 2]>,
    size: Size,
    time: f32,
) -> gpu_runtime::Result<Buffer<Rgba>> {
    let (device, len) = (pixels.device(), size.area());
    let (mut destinations, mut contributions) = (device.unwritten(len)?, device.unwritten(len)?);
    prepare_splats::launch(
        device,
        Grid::covering(len),
        size.width,
        time,
        pixels,
        motion,
        &mut destinations,
        &mut contributions,
    )?;
    let (mut sums, mut frame) = (device.zeroed(len)?, device.unwritten(len)?);
    Quads::bilinear(&destinations, &contributions.as_flattened(), 5)?
        .add_to(sums.as_flattened_mut(), size)?;
    normalize_sums::launch(device, Grid::covering(len), &sums, pixels, &mut frame).map(|()| frame)
}

/// Warps the pixels sequentially on the host, and compares the result with `frame`.
pub fn check_against_host(
    pixels: &[Rgba],
    motion: &[[f32; 2]],
    size: Size,
    time: f32,
    frame: &[Rgba],
) -> Result {
    let mut sums = vec![[0.0; 5]; size.area()];
    for i in common::create_progress_bar(size.area() as u32).wrap_iter(0..size.area()) {
        let [x, y] = compute_destination(i, size.width, motion[i], time);
        for (right, down) in [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)] {
            let (column, row) = (x.floor() + right, y.floor() + down);
            if (0.0..size.width as f32).contains(&column)
                && (0.0..size.height as f32).contains(&row)
            {
                let weight = (1.0 - (x - column).abs()) * (1.0 - (y - row).abs());
                let sum = &mut sums[row as usize * size.width + column as usize];
                sum.iter_mut()
                    .zip(premultiply(pixels[i]))
                    .for_each(|(sum, level)| *sum += weight * level);
            }
        }
    }
    let differs = |&i: &usize| {
        let expected = premultiply(compute_mean(sums[i], pixels[i]));
        // Near the threshold, the order of the sum decides whether the pixel is a hole.
        let is_nearly_a_hole = (sums[i][4] - MIN_WEIGHT).abs() < 1e-6;
        !is_nearly_a_hole
            && !premultiply(frame[i]).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3)
    };
    match (0..size.area()).find(differs) {
        Some(index) => Err(format!("pixel {index} differs from the host's").into()),
        None => Ok(()),
    }
}
