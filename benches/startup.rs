//! How long a program waits for its first launch: `cargo bench --bench startup`, on a GPU.
//!
//! Each figure is the median over new processes, with a kernel cache that is empty or that an
//! earlier process has filled. NVRTC's own cache is always disabled.

use gpu_runtime::prelude::*;
use std::process::Command;
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 5;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

#[kernel]
fn scale<const FACTOR: u32>(values: &mut Cells<u32>) {
    for i in grid_stride(values.len()) {
        values[i] *= FACTOR;
    }
}

#[kernel]
fn empty_kernel() {}

const STEPS: [&str; 5] = [
    "Device::open",
    "the first launch, until it has run",
    "an empty kernel",
    "8 kernels in turn",
    "8 kernels at once",
];

/// Prints the milliseconds of each of the `STEPS`.
fn run_steps() -> Result<()> {
    fn time_step<T>(step: impl FnOnce() -> gpu_runtime::Result<T>) -> Result<T> {
        let begin = Instant::now();
        let result = step()?;
        println!("{}", begin.elapsed().as_secs_f64() * 1e3);
        Ok(result)
    }
    macro_rules! kernels {
        ($($factor:literal)*) => { [$(scale::kernel::<$factor>()),*] };
    }
    let device = time_step(|| Device::cuda(0))?;
    let (x, mut y) = (device.upload(&[1.0, 2.0, 3.0])?, device.upload(&[0.0; 3])?);
    time_step(|| {
        saxpy::launch(&device, Grid::covering(y.len()), 2.0, &x, &mut y)?;
        device.sync()
    })?;
    assert_eq!(y.to_vec()?, [2.0, 4.0, 6.0]);
    time_step(|| device.prepare([empty_kernel::kernel()]))?;
    time_step(|| kernels!(2 3 4 5 6 7 8 9).into_iter().try_for_each(|one| device.prepare([one])))?;
    time_step(|| device.prepare(kernels!(12 13 14 15 16 17 18 19)))
}

fn measure(cache: &std::path::Path) -> Result<Vec<f64>> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command.arg("start").env("GPU_CACHE_DIR", cache).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    String::from_utf8(output.stdout)?.lines().map(|line| Ok(line.parse()?)).collect()
}

fn main() -> Result<()> {
    if std::env::args().nth(1).as_deref() == Some("start") {
        return run_steps();
    }
    // This context also keeps the driver loaded, as it is on a machine in use.
    let device = Device::cuda(0)?;
    let (version, _) = gpu_runtime::Setup::find().nvrtc?;
    let cache = std::env::temp_dir().join(format!("gpu-startup-{}", std::process::id()));
    let (mut cold, mut cached) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        cold.push(measure(&cache)?);
        cached.push(measure(&cache)?);
        std::fs::remove_dir_all(&cache)?;
    }
    let cores = std::thread::available_parallelism()?;
    println!("{}, NVRTC {version}, {cores} cores; milliseconds", device.info().name);
    println!("{:36} {:>8} {:>8}", "", "cold", "cached");
    for (step, name) in STEPS.iter().enumerate() {
        let [cold, cached] = [&mut cold, &mut cached].map(|runs| {
            runs.sort_by(|a, b| a[step].total_cmp(&b[step]));
            runs[RUNS / 2][step]
        });
        println!("{name:36} {cold:8.2} {cached:8.2}");
    }
    Ok(())
}
