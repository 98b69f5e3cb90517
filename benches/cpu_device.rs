//! The speed and memory of the CPU device: `cargo bench --bench cpu_device`, on Linux.
//!
//! Each row runs in its own process, so that the peak memory is that of one launch.

use gpu_runtime::CpuOptions;
use gpu_runtime::prelude::*;
use std::process::Command;
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const MIB: f64 = (1 << 20) as f64;
const THREADS: usize = 256;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

#[kernel(threads = THREADS)]
fn tree_sum(block: Block, values: &[f32], sums: &mut Cells<f32>) {
    let (partial, rank) = (shared![f32; THREADS], block.rank() as usize);
    partial[rank] = values[block_idx().x as usize * THREADS + rank];
    block.sync();
    let mut width = THREADS / 2;
    while width > 0 {
        if rank < width {
            partial[rank] += partial[rank + width];
        }
        block.sync();
        width /= 2;
    }
    if rank == 0 {
        sums[block_idx().x as usize] = partial[0];
    }
}

/// The worst case for shadow memory: single bytes, each read by two threads and then written.
#[kernel(threads = THREADS)]
fn byte_pairs(block: Block, bytes: &mut Cells<u8>) {
    let index = block_idx().x as usize * THREADS + block.rank() as usize;
    let sum = bytes[index] + bytes[index ^ 1];
    block.sync();
    bytes[index] = sum;
}

#[kernel(threads = THREADS)]
fn locked_add(locks: &Semaphores, counters: &mut Cells<u32>) {
    let index = (block_idx().x as usize * THREADS + thread_idx().x as usize) % locks.len();
    locks.with(index, || counters[index] += 1);
}

/// The worst case for vector clocks: each cell holds the release of a different thread.
#[kernel(threads = THREADS)]
fn set_flags(flags: &mut Cells<u32>) {
    for i in grid_stride(flags.len()) {
        flags.atomic(i).store(1, Release);
    }
}

/// The kernel, its thread count, and whether checks are enabled.
const ROWS: &[(&str, usize, bool)] = &[
    ("saxpy", 1 << 23, true),
    ("saxpy", 10 << 23, true),
    ("tree-sum", 1 << 22, true),
    ("tree-sum", 10 << 22, true),
    ("byte-pairs", 1 << 22, true),
    ("byte-pairs", 10 << 22, true),
    ("locked-add", 1 << 19, true),
    ("locked-add", 10 << 19, true),
    ("many-locks", 1 << 21, true),
    ("many-locks", 10 << 21, true),
    ("own-flag", 1 << 21, true),
    ("own-flag", 10 << 21, true),
    ("saxpy", 10 << 23, false),
    ("tree-sum", 10 << 22, false),
];

/// Returns `field` of `/proc/self/status`, in bytes.
fn read_memory_bytes(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

/// Returns the user and system time of this process on all cores.
fn read_cpu_seconds() -> Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: std::result::Result<f64, _> = fields.skip(11).take(2).map(str::parse::<f64>).sum();
    Ok(ticks? / 100.0)
}

/// Runs `launch` over resident buffers of `bytes`, and prints its speed and memory use.
fn measure(
    threads: usize,
    bytes: usize,
    launch: impl FnOnce() -> gpu_runtime::Result<()>,
) -> Result<()> {
    let (resident, cpu, start) =
        (read_memory_bytes("VmRSS:")?, read_cpu_seconds()?, Instant::now());
    launch()?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), read_cpu_seconds()? - cpu);
    let (millions, added) = (threads as f64 / 1e6, read_memory_bytes("VmHWM:")? - resident);
    println!(
        "{:12.2} {:13.2} {:12.1} {:10.1} {:10.1}",
        millions / wall,
        millions / cpu,
        bytes as f64 / MIB,
        added / MIB,
        16.0 * bytes as f64 / MIB + 256.0
    );
    Ok(())
}

fn create_filled<T: Element>(device: &Device, len: usize, value: T) -> Result<Buffer<T>> {
    let (mut buffer, chunk) = (device.unwritten(len)?, [value; 1024]);
    for start in (0..len).step_by(chunk.len()) {
        buffer.slice_mut(start..start + chunk.len())?.copy_from_slice(&chunk)?;
    }
    Ok(buffer)
}

fn check_contents<T: Element + PartialEq>(buffer: &Buffer<T>, value: T) -> Result<()> {
    let is_correct = buffer.to_vec()?.iter().all(|&actual| actual == value);
    is_correct.then_some(()).ok_or_else(|| "the result is wrong".into())
}

fn run_row(&(name, n, checks): &(&str, usize, bool)) -> Result<()> {
    let device = &Device::cpu_with(CpuOptions::default().checks(checks));
    let grid = Grid::covering(n);
    print!("{name:10} {n:9} {:>6} ", if checks { "on" } else { "off" });
    match name {
        "saxpy" => {
            let (x, mut y) = (create_filled(device, n, 1.0)?, create_filled(device, n, 2.0)?);
            measure(n, 8 * n, || saxpy::launch(device, grid, 3.0, &x, &mut y))?;
            check_contents(&y, 5.0)
        }
        "tree-sum" => {
            let (values, mut sums) =
                (create_filled(device, n, 1.0)?, device.unwritten(n / THREADS)?);
            let bytes = 4 * (n + sums.len());
            measure(n, bytes, || tree_sum::launch(device, grid, &values, &mut sums))?;
            check_contents(&sums, THREADS as f32)
        }
        "byte-pairs" => {
            let mut bytes = create_filled(device, n, 1)?;
            measure(n, n, || byte_pairs::launch(device, grid, &mut bytes))?;
            check_contents(&bytes, 2)
        }
        "own-flag" => {
            let mut flags = create_filled(device, n, 0)?;
            measure(n, 4 * n, || set_flags::launch(device, grid, &mut flags))?;
            check_contents(&flags, 1)
        }
        _ => {
            let count = if name == "many-locks" { n / 2 } else { 1024 };
            let (locks, mut counters) = (device.locks(count)?, create_filled(device, count, 0)?);
            measure(n, 12 * count, || locked_add::launch(device, grid, &locks, &mut counters))?;
            check_contents(&counters, (n / count) as u32)
        }
    }
}

fn main() -> Result<()> {
    if let Some(row) = std::env::args().nth(1).and_then(|row| row.parse::<usize>().ok()) {
        return run_row(ROWS.get(row).ok_or("there is no such row")?);
    }
    println!("{} cores; speeds are millions of threads", std::thread::available_parallelism()?);
    println!(
        "kernel       threads checks     a second  a CPU second  buffers MiB  added MiB  limit MiB"
    );
    for row in 0..ROWS.len() {
        if !Command::new(std::env::current_exe()?).arg(row.to_string()).status()?.success() {
            return Err("a row failed".into());
        }
    }
    Ok(())
}
