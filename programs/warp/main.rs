//! Forward-warps a picture along a motion field, with the 2x2 update.

#[path = "../common/mod.rs"]
mod common;
mod files;
mod splat;
#[cfg(test)]
mod tests;
mod truncation;

use clap::{Parser, value_parser};
use common::Result;
use gpu_algorithms::{Size, generate};
use gpu_runtime::prelude::*;
use image::{DynamicImage, Rgb, RgbImage, Rgba32FImage};
use std::path::PathBuf;

/// Moves each pixel of a picture part of the way along a motion field, checks the frame against the
/// host, and writes it.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG [default: a pattern]
    picture: Option<PathBuf>,
    /// Each pixel's motion, as a Middlebury .flo file [default: a swirl]
    #[arg(long, value_name = "FILE")]
    motion: Option<PathBuf>,
    /// How far along the motion the frame is, from 0 to 1
    #[arg(long, value_name = "FRACTION", default_value_t = 0.5)]
    time: f32,
    /// The height of the pattern, whose width is 16/9 of that [default: 2160 on a GPU, 270 on the CPU]
    #[arg(long, value_name = "PIXELS", conflicts_with = "picture", value_parser = value_parser!(u16).range(1..=16_384))]
    height: Option<u16>,
    /// The path of the output image
    #[arg(long, value_name = "FILE", default_value = "target/warp.png")]
    output: PathBuf,
}

/// A chequerboard over a blend of colours.
fn create_pattern(height: u32) -> DynamicImage {
    let (width, square) = (height * 16 / 9, height.div_ceil(12));
    let pixel = |x: u32, y: u32| {
        let level = if (x / square + y / square).is_multiple_of(2) { 255 } else { 110 };
        Rgb([level * x / width, level * (height + y) / (2 * height), level * (width - x) / width]
            .map(|level| level as u8))
    };
    RgbImage::from_fn(width, height, pixel).into()
}

/// Returns the motion of the pixel `index`: a rotation about the centre that decreases towards the
/// edges.
#[device]
fn compute_swirl(index: usize, size: Size) -> [f32; 2] {
    let x = (index % size.width) as f32 - size.width as f32 / 2.0;
    let y = (index / size.width) as f32 - size.height as f32 / 2.0;
    let falloff = (1.0 - 2.0 * x.hypot(y) / size.width.min(size.height) as f32).max(0.0);
    let (sin, cos) = (2.0 * falloff * falloff).sin_cos();
    [x * cos - y * sin - x, x * sin + y * cos - y]
}

fn run(options: Options) -> Result {
    let Options { time, output, .. } = options;
    if !(0.0..=1.0).contains(&time) {
        return Err(format!("`--time` must be between 0 and 1, not {time}").into());
    }
    let device = common::open_device()?;
    let picture = match options.picture {
        Some(path) => files::read_picture(&path)?,
        None => create_pattern(
            options.height.unwrap_or(if device.is_gpu() { 2160 } else { 270 }).into(),
        ),
    };
    let (width, height, colours) = (picture.width(), picture.height(), picture.color());
    let (size, levels) = (Size::new(width as usize, height as usize), picture.into_rgba32f());
    let pixels = device.upload(levels.as_chunks().0)?;
    let motion = match options.motion {
        Some(path) => device.upload(&files::read_motion(&path, size)?)?,
        None => generate(&device, size.area(), device_fn!(move |i: usize| compute_swirl(i, size)))?,
    };

    // The first run compiles the kernels.
    let frame = splat::warp(&pixels, &motion, size, time)?.to_vec()?;
    let elapsed = device.time(|| splat::warp(&pixels, &motion, size, time).map(drop))?;
    println!("{width}x{height} pixels moved\nTime: {:.3} ms", elapsed.as_secs_f64() * 1e3);
    splat::check_against_host(levels.as_chunks().0, &motion.to_vec()?, size, time, &frame)?;
    println!("Every pixel is as on the host");

    let frame = Rgba32FImage::from_vec(width, height, frame.into_flattened())
        .ok_or("the frame has another size")?;
    common::save(&output, |path| files::write_picture(path, frame.into(), colours))
}

fn main() -> std::process::ExitCode {
    common::exit(run(Options::parse()))
}
