//! The host-side costs: a step of small kernels launched and replayed, scratch allocation, a wait,
//! and copies that overlap with kernels. It prints the table of docs/performance.md.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};
use std::time::Instant;

const KERNELS: usize = 20;
const LEN: usize = 1024;
const CHUNK_COUNT: usize = 16;
const CHUNK_LEN: usize = 4 << 20;

#[kernel]
fn add(from: &[u32], to: &mut Cells<u32>) {
    for i in grid_stride(to.len()) {
        to[i] += from[i];
    }
}

/// Returns the time per `call` in microseconds: the median of seven means, each over `repeats`
/// calls and one wait.
fn measure_microseconds(
    device: &Device,
    repeats: usize,
    mut call: impl FnMut() -> Result<()>,
) -> Result<f64> {
    let mut mean = || {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| call())?;
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() * 1e6 / repeats as f64)
    };
    mean()?;
    let mut means = (0..7).map(|_| mean()).collect::<Result<Vec<_>>>()?;
    means.sort_by(f64::total_cmp);
    Ok(means[3])
}

fn print_row(work: &str, microseconds: f64) {
    println!("| {work} | {microseconds:.2} |");
}

/// Returns the speedup of a graph replay over individual launches.
fn measure_steps(device: &Device) -> Result<f64> {
    let (ones, mut sums) = (device.upload(&[1; LEN])?, device.zeroed(LEN)?);
    let mut steps = 0;
    let mut step = || {
        (0..KERNELS).try_for_each(|_| add::launch(device, Grid::covering(LEN), &ones, &mut sums))
    };
    let (graph, ()) = device.record(&mut step)?;
    let launched = measure_microseconds(device, 1000, || step().map(|()| steps += 1))?;
    let replayed = measure_microseconds(device, 1000, || graph.replay().map(|()| steps += 1))?;
    assert_eq!(sums.to_vec()?, [(steps * KERNELS) as u32; LEN]);
    print_row("A step of 20 small kernels, each after the last, launched", launched);
    print_row("The same, replayed", replayed);
    Ok(launched / replayed)
}

fn measure_small_calls(device: &Device) -> Result<()> {
    let (ones, mut sums) = (device.upload(&[1; LEN])?, device.zeroed(LEN)?);
    let mut launch = |stream| add::launch(stream, Grid::covering(LEN), &ones, &mut sums);
    print_row(
        "One launch and a wait",
        measure_microseconds(device, 2000, || launch(device).and(device.sync()))?,
    );
    let second = device.new_stream()?;
    print_row(
        "One launch on buffers of another stream",
        measure_microseconds(&second, 10_000, || launch(&second))?,
    );
    let scratch = || device.unwritten::<u8>(1 << 20).map(drop);
    print_row("Making and dropping a buffer", measure_microseconds(device, 10_000, scratch)?);
    Ok(())
}

fn measure_pipeline(device: &Device) -> Result<()> {
    let (source, mut target) =
        (device.pinned(CHUNK_COUNT * CHUNK_LEN)?, device.pinned(CHUNK_COUNT * CHUNK_LEN)?);
    let (step, others) = (device.zeroed(CHUNK_LEN)?, [device.new_stream()?, device.new_stream()?]);
    let mut run = |[upload_stream, download_stream]: [&Device; 2]| {
        let mut stages = (0..3).map(|_| device.unwritten(CHUNK_LEN)).collect::<Result<Vec<_>>>()?;
        measure_microseconds(device, 2, || {
            for chunk in 0..CHUNK_COUNT {
                let stage = &mut stages[chunk % 3];
                stage.on_mut(upload_stream)?.upload_from(&source, chunk * CHUNK_LEN)?;
                add::launch(device, Grid::covering(CHUNK_LEN), &step, &mut *stage)?;
                stage.on(download_stream)?.download_to(&mut target, chunk * CHUNK_LEN)?;
            }
            target.wait().map(drop)
        })
    };
    print_row(
        "256 MiB of pinned memory up, through a kernel and down, on one stream",
        run([device; 2])?,
    );
    print_row("The same on three streams", run(others.each_ref())?);
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::open()?;
    if !device.is_gpu() {
        return Err(Error::Unavailable("this benchmark needs a GPU".into()));
    }
    println!("| Work on the {} | Microseconds |\n|---|---|", device.info().name);
    let speedup = measure_steps(&device)?;
    measure_small_calls(&device)?;
    measure_pipeline(&device)?;
    println!("\nA replay is {speedup:.2} times as fast as its launches.");
    Ok(())
}
