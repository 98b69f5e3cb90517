//! Launches, memory, streams, graphs, collectives and faults.

mod atomics;
mod bools;
mod buffers;
mod collectives;
mod endurance;
mod faults;
mod gathers;
mod graphs;
mod interop;
mod large_values;
mod launches;
mod linking;
mod poison;
mod pool;
mod semaphores;
mod streams;

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

#[kernel]
fn add_after_delay(sleep_count: u32, from: &[u32], to: &mut Cells<u32>) {
    for _ in 0..sleep_count {
        sleep();
    }
    for i in grid_stride(to.len()) {
        to[i] += from[i];
    }
}

#[device]
#[unsafe(cuda("__nanosleep(100000)"))]
fn sleep() {}

/// Adds `from` to `to`, which is a fault if `from` is shorter.
fn add(device: &Device, from: impl Input<u32>, to: impl Output<u32>) -> Result<()> {
    add_after_delay::launch(device, Grid::new(1, 32), 0, from, to)
}

/// Like `add`, after a delay of about 20 ms on a GPU, so that unordered work runs first.
fn add_slowly(device: &Device, from: impl Input<u32>, to: impl Output<u32>) -> Result<()> {
    add_after_delay::launch(device, Grid::new(1, 32), 200, from, to)
}

/// Faults inside the section if `fails`.
#[kernel]
fn count_locked(lock: &Semaphores, fails: &[u32], total: &mut Cells<u32>) {
    lock.with(0, || {
        assert!(fails[0] == 0);
        total[0] += 1;
    });
}

/// Each round rotates `ring` right by one element.
#[kernel]
fn rotate(grid: WholeGrid, rounds: u32, ring: &mut Cells<u32>) {
    let block_index = block_idx().x as usize;
    for _ in 0..rounds {
        let value = ring[block_index];
        grid.sync();
        ring[(block_index + 1) % ring.len()] = value;
        grid.sync();
    }
}
