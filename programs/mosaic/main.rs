//! Blends overlapping tiles into large images, with a custom operator.

#[path = "../common/mod.rs"]
mod common;
mod tiles;

use clap::{Parser, value_parser};
use common::Result;
use gpu_algorithms::{Operator, Patches, Placement, Size, generate, map};
use gpu_runtime::prelude::*;
use std::path::PathBuf;
use tiles::{Blend, Layout, Pixel};

/// Blends overlapping tiles into mosaics, checks them against the host, and writes them one below
/// the other.
#[derive(Parser)]
struct Options {
    /// The height of an image, whose width is 16/9 of that [default: 2160 on a GPU, 216 on the CPU]
    #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u16).range(6..))]
    height: Option<u16>,
    /// The side of a tile [default: 48 on a GPU, 18 on the CPU]
    #[arg(long, value_name = "PIXELS", value_parser = value_parser!(u16).range(6..))]
    tile: Option<u16>,
    /// The number of images
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u16).range(1..))]
    images: u16,
    /// The path of the output image
    #[arg(long, value_name = "FILE", default_value = "target/mosaic.png")]
    output: PathBuf,
}

/// Blends the tiles sequentially on the host, and compares the result with `actual`.
fn check_against_host(
    layout: Layout,
    placements: &[Placement],
    tiles: &[Pixel],
    actual: &[Pixel],
) -> Result {
    let Layout { image, side, .. } = layout;
    let mut expected = vec![Pixel::default(); actual.len()];
    let progress = common::create_progress_bar(placements.len() as u32);
    for (placement, tile) in progress.wrap_iter(placements.iter().zip(tiles.chunks(side * side))) {
        let corner = placement.target as usize * image.area()
            + placement.y as usize * image.width
            + placement.x as usize;
        for (row, tile_row) in expected[corner..].chunks_mut(image.width).zip(tile.chunks(side)) {
            for (pixel, &later) in row.iter_mut().zip(tile_row) {
                *pixel = Blend.apply(*pixel, later);
            }
        }
    }
    let agree =
        |a: &Pixel, b: &Pixel| a.colour.iter().zip(b.colour).all(|(a, b)| (a - b).abs() < 1e-4);
    match actual.iter().zip(&expected).position(|(actual, expected)| !agree(actual, expected)) {
        Some(index) => Err(format!("pixel {index} differs from the host's").into()),
        None => Ok(()),
    }
}

fn run(options: Options) -> Result {
    let device = common::open_device()?;
    let (height, side) = if device.is_gpu() { (2160, 48) } else { (216, 18) };
    let [height, side, images] =
        [options.height.unwrap_or(height), options.tile.unwrap_or(side), options.images]
            .map(usize::from);
    if side > height {
        return Err(format!("a tile of {side} pixels does not fit an image of {height}").into());
    }
    let layout = Layout { image: Size::new(height * 16 / 9, height), images, side };
    let placements =
        generate(&device, layout.tiles(), device_fn!(move |i: usize| layout.get_placement(i)))?;
    let tiles = generate(
        &device,
        layout.tiles() * side * side,
        device_fn!(move |i: usize| layout.pixel(i)),
    )?;

    let patches = Patches::new(&tiles, Size::new(side, side), &placements)?;
    let mut mosaics = device.unwritten(images * layout.image.area())?;
    let mut blend = || {
        mosaics.fill_zero()?;
        patches.scatter(&mut mosaics, layout.image, Blend)
    };
    // The first run compiles the kernels.
    blend()?;
    let time = device.time(blend)?;
    println!(
        "{} tiles of {side}x{side} went into {images} images of {}x{height}",
        placements.len(),
        layout.image.width
    );
    println!("Time: {:.3} ms", time.as_secs_f64() * 1e3);

    let bytes = map(
        &mosaics,
        device_fn!(|pixel: Pixel| pixel.colour.map(|level| (255.0 * level).round() as u8)),
    )?;
    let bytes = bytes.to_vec()?;
    let (width, height) = (layout.image.width as u32, (images * height) as u32);
    common::save(&options.output, |path| {
        image::save_buffer(path, bytes.as_flattened(), width, height, image::ColorType::Rgb8)
    })?;
    check_against_host(layout, &placements.to_vec()?, &tiles.to_vec()?, &mosaics.to_vec()?)?;
    println!("Every pixel is as on the host");
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run(Options::parse()))
}

#[test]
fn the_tiles_cover_the_images_as_on_the_host() {
    let output = std::env::temp_dir().join(format!("mosaic-{}.png", std::process::id()));
    run(Options { height: Some(50), tile: Some(13), images: 2, output: output.clone() }).unwrap();
    let picture = image::open(&output).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (88, 100));
    assert!(picture.pixels().all(|pixel| pixel.0 != [0; 3]));
    std::fs::remove_file(output).unwrap();
}
