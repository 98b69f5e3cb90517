//! Runs a custom kernel and four algorithms, checks each against the host, and prints its speed.

use gpu_algorithms::{Patches, Quads, Size, Sum, compact, generate, kernels, shift_rows};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_workspace::{generate_fractions, random_below, random_fraction, random_placement};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The device memory that the largest step, the patches, needs at the reference sizes.
const REFERENCE_BYTES: usize = 9 << 30;
const CPU_DIVISOR: usize = 4096;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

/// The result of one step.
struct Outcome {
    work: String,
    is_correct: bool,
    time: Duration,
    /// The minimum number of bytes that the work must move.
    bytes: usize,
}

fn main() -> Result<ExitCode> {
    let device = Device::open()?;
    println!("Device: {}", device.info().name);
    let divisor = match device.is_gpu() {
        true => REFERENCE_BYTES.div_ceil(device.info().memory_bytes).next_power_of_two(),
        false => CPU_DIVISOR,
    };
    if divisor > 1 {
        println!(
            "The sizes are scaled down to 1/{divisor} of the reference sizes, which need a GPU with 9 GiB."
        );
    }

    let start = Instant::now();
    let algorithms = [
        kernels::scatter_patches::<f32>(Sum),
        kernels::shift_rows::<f32>(),
        kernels::compact(create_below_predicate(0.0)),
        kernels::add_quads::<f32>(),
    ];
    device.prepare(algorithms.concat().into_iter().chain([saxpy::kernel()]))?;
    println!("Prepared the kernels in {:.2} s.\n", start.elapsed().as_secs_f64());

    let mut all_correct = true;
    for step in [run_custom_kernel, run_patches, run_shift, run_compaction, run_quads] {
        let Outcome { work, is_correct, time, bytes } = step(&device, divisor)?;
        let (seconds, verdict) = (time.as_secs_f64(), if is_correct { "ok" } else { "MISMATCH" });
        println!(
            "{work:<58} {:>9.3} ms {:>8.2} GB/s  {verdict}",
            seconds * 1e3,
            bytes as f64 / seconds / 1e9
        );
        all_correct &= is_correct;
    }
    Ok(if all_correct { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn create_below_predicate(limit: f32) -> impl gpu_algorithms::Predicate<f32> {
    device_fn!(move |x: f32| x < limit)
}

/// The device may group a float sum differently than the host.
fn is_close(actual: &[f32], expected: &[f32]) -> bool {
    actual.len() == expected.len()
        && actual.iter().zip(expected).all(|(a, e)| (a - e).abs() <= 1e-5 * e.abs())
}

// Each step runs once to be checked, and again to be timed.

fn run_custom_kernel(device: &Device, divisor: usize) -> Result<Outcome> {
    let len = (1 << 28) / divisor;
    let (x, mut y) = (generate_fractions(device, 1, len)?, generate_fractions(device, 2, len)?);
    let run = |y: &mut Buffer<f32>| saxpy::launch(device, Grid::covering(len), 1.5, &x, y);
    run(&mut y)?;
    let is_correct = y
        .to_vec()?
        .into_iter()
        .eq((0..len).map(|i| random_fraction(2, i) + 1.5 * random_fraction(1, i)));
    Ok(Outcome {
        work: format!("saxpy, a custom kernel: {len} f32"),
        is_correct,
        time: device.time(|| run(&mut y))?,
        bytes: 12 * len,
    })
}

fn run_patches(device: &Device, divisor: usize) -> Result<Outcome> {
    let (patch, target) = (Size::new(32, 40), Size::new(200, 300));
    let (count, target_count) = (1_000_000 / divisor, 10_000 / divisor);
    let values = generate_fractions(device, 1, count * patch.area())?;
    let placements = generate(
        device,
        count,
        device_fn!(move |i: usize| random_placement(2, i, patch, target, target_count)),
    )?;
    let patches = Patches::new(&values, patch, &placements)?;
    let mut targets = device.zeroed(target_count * target.area())?;
    patches.scatter(&mut targets, target, Sum)?;

    let mut expected = vec![0.0; targets.len()];
    for (index, placement) in placements.to_vec()?.into_iter().enumerate() {
        for y in 0..patch.height {
            let start = placement.target as usize * target.area()
                + (placement.y as usize + y) * target.width
                + placement.x as usize;
            for (x, cell) in expected[start..][..patch.width].iter_mut().enumerate() {
                *cell += random_fraction(1, index * patch.area() + y * patch.width + x);
            }
        }
    }
    Ok(Outcome {
        work: format!("patches: {count} of 32x40 into {target_count} targets of 200x300"),
        is_correct: is_close(&targets.to_vec()?, &expected),
        time: device.time(|| patches.scatter(&mut targets, target, Sum))?,
        bytes: 4 * (values.len() + 2 * targets.len()),
    })
}

fn run_shift(device: &Device, divisor: usize) -> Result<Outcome> {
    let (width, height) = (16_384, 16_384 / divisor);
    let mut matrix = generate_fractions(device, 1, width * height)?;
    let mut expected = matrix.to_vec()?;
    expected.chunks_mut(width).for_each(|row| row.rotate_right(1));
    shift_rows(&mut matrix, width, 1)?;
    Ok(Outcome {
        work: format!("row shift: {height} rows of {width} f32"),
        is_correct: matrix.to_vec()? == expected,
        time: device.time(|| shift_rows(&mut matrix, width, 1))?,
        bytes: 8 * matrix.len(),
    })
}

fn run_compaction(device: &Device, divisor: usize) -> Result<Outcome> {
    let values = generate_fractions(device, 1, (1 << 28) / divisor)?;
    let mut expected = values.to_vec()?;
    expected.retain(|&x| x < 0.5);
    let is_correct = compact(&values, create_below_predicate(0.5))?.to_vec()? == expected;
    Ok(Outcome {
        work: format!("compaction: {} f32, keeping half", values.len()),
        is_correct,
        time: device.time(|| compact(&values, create_below_predicate(0.5)).map(drop))?,
        bytes: 4 * (values.len() + expected.len()),
    })
}

fn run_quads(device: &Device, divisor: usize) -> Result<Outcome> {
    let (count, size) = ((1 << 26) / divisor, Size::new(2000, 1200 / divisor.isqrt()));
    let generate_point = device_fn!(move |i: usize| [
        random_below(1, i, size.width - 1) as i32,
        random_below(2, i, size.height - 1) as i32
    ]);
    let generate_weights =
        device_fn!(|i: usize| [0, 1, 2, 3].map(|corner| random_fraction(3, 4 * i + corner)));
    let (points, values) =
        (generate(device, count, generate_point)?, generate(device, count, generate_weights)?);
    let (quads, mut grid) = (Quads::new(&points, &values)?, device.zeroed(size.area())?);
    quads.add_to(&mut grid, size)?;

    let mut expected = vec![0.0; size.area()];
    for i in 0..count {
        let [x, y] = generate_point.call((i,)).map(|coordinate| coordinate as usize);
        for (corner, value) in generate_weights.call((i,)).into_iter().enumerate() {
            expected[(y + corner / 2) * size.width + x + corner % 2] += value;
        }
    }
    Ok(Outcome {
        work: format!("2x2 update: {count} points on {}x{}", size.width, size.height),
        is_correct: is_close(&grid.to_vec()?, &expected),
        time: device.time(|| quads.add_to(&mut grid, size))?,
        bytes: 24 * count + 8 * size.area(),
    })
}
