//! Two discs of stars that collide.

#[path = "../common/mod.rs"]
mod common;
mod gravity;
mod vector;

use clap::{Parser, value_parser};
use common::Result;
use gpu_algorithms::{Quads, Random, Size, generate, map};
use gpu_runtime::prelude::*;
use gravity::{Body, System};
use std::f32::consts::TAU;
use std::path::PathBuf;
use vector::Vector;

const STEP: f32 = 0.02;
/// The maximum relative change of the energy.
const TOLERANCE: f64 = 1e-3;
/// The width of the region of space that the image shows.
const FIELD: f32 = 10.0;

/// Simulates the collision of two discs of stars, checks that their energy is conserved, and draws
/// them.
#[derive(Parser)]
struct Options {
    /// The number of stars [default: 131072 on a GPU, 512 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(16..))]
    bodies: Option<u32>,
    /// The number of steps [default: 400 on a GPU, 100 on the CPU]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// The path of the output image
    #[arg(long, value_name = "FILE", default_value = "target/nbody.png")]
    output: PathBuf,
}

/// Returns the star `index` of `count`, and its velocity. It orbits in one of the two discs.
#[device]
fn create_star(index: usize, count: usize) -> (Body, Vector) {
    let (mut random, side) = (Random::new(1, index as u64), [-1.0, 1.0][index % 2]);
    let (enclosed_mass, (sin, cos)) =
        (0.02 + 0.9 * random.next_f32(), (TAU * random.next_f32()).sin_cos());
    let radius = 0.35 * (enclosed_mass / (1.0 - enclosed_mass)).sqrt();
    let speed = (0.5 * enclosed_mass / (radius + 0.05)).sqrt();
    let (centre, disc_velocity) =
        (Vector { x: 1.6, y: 0.8, z: 0.0 }, Vector { x: -0.42, y: 0.0, z: 0.0 });
    let position =
        centre * side + Vector { x: cos * radius, y: sin * radius, z: 0.03 * random.normal() };
    let velocity = disc_velocity * side + Vector { x: -sin, y: cos, z: 0.0 } * speed;
    (Body { position, mass: 1.0 / count as f32 }, velocity)
}

/// Renders the stars from above, with a resolution that grows with their number.
fn render_stars(bodies: &Buffer<Body>) -> Result<image::RgbImage> {
    let side = (3 * bodies.len().isqrt()).clamp(256, 1024);
    let (device, size, scale) = (bodies.device(), Size::new(side, side), side as f32 / FIELD);
    let project = device_fn!(move |body: Body| [body.position.x, body.position.y]
        .map(|coordinate| (coordinate + FIELD / 2.0) * scale));
    let positions = map(bodies, project)?;
    let lights = generate(device, bodies.len(), device_fn!(|_: usize| 1.0))?;
    let mut light = device.zeroed(size.area())?;
    Quads::bilinear(&positions, &lights, 1)?.add_to(&mut light, size)?;
    let tint =
        device_fn!(|light: f32| [1.6, 1.1, 0.6].map(|half| (255.0 * light / (light + half)) as u8));
    let pixels = map(&light, tint)?.to_vec()?.into_flattened();
    Ok(image::RgbImage::from_vec(side as u32, side as u32, pixels)
        .ok_or("the picture has another size")?)
}

fn run(options: Options) -> Result {
    let device = common::open_device()?;
    let (count, steps) = if device.is_gpu() { (1 << 17, 400) } else { (512, 100) };
    let (count, steps) = (options.bodies.unwrap_or(count) as usize, options.steps.unwrap_or(steps));
    let mut system = System {
        bodies: generate(&device, count, device_fn!(move |i: usize| create_star(i, count).0))?,
        velocities: generate(&device, count, device_fn!(move |i: usize| create_star(i, count).1))?,
    };
    let before = system.energy()?;
    // A step of zero length compiles the kernels, so that compilation is not timed.
    system.step(0.0)?;
    let progress = common::create_progress_bar(steps);
    let time = device.time(|| {
        for step in 1..=steps {
            system.step(STEP)?;
            // A periodic wait keeps the progress bar in step with the device.
            if step % (steps / 20).max(20) == 0 {
                device.sync()?;
                progress.set_position(step.into());
            }
        }
        Ok(())
    })?;
    drop(progress);
    println!("{count} stars took {steps} steps\nTime: {:.3} ms", time.as_secs_f64() * 1e3);

    let picture = render_stars(&system.bodies)?;
    common::save(&options.output, |path| picture.save(path))?;
    let after = system.energy()?;
    let change = (after / before - 1.0).abs();
    println!("The energy went from {before:.6} to {after:.6}, which is {change:.1e} of it");
    if change <= TOLERANCE { Ok(()) } else { Err("the energy was not conserved".into()) }
}

fn main() -> std::process::ExitCode {
    common::exit(run(Options::parse()))
}

#[test]
fn the_energy_is_conserved() {
    let output = std::env::temp_dir().join(format!("nbody-{}.png", std::process::id()));
    run(Options { bodies: Some(300), steps: Some(15), output: output.clone() }).unwrap();
    assert!(image::open(&output).unwrap().as_bytes().iter().any(|&level| level > 100));
    std::fs::remove_file(output).unwrap();
}
