//! Mistakes with locks, and with blocks that wait for each other.
//!
//! The last two would hang a GPU, so run their mistaken versions on the CPU device only.

use super::Version;
use gpu_runtime::prelude::*;
use gpu_runtime::{MemoryOrder, Result, StoreOrder};

const BLOCKS: u32 = 20;

fn count_under_lock(
    device: &Device,
    acquire: impl MemoryOrder,
    release: impl StoreOrder,
) -> Result<bool> {
    #[kernel]
    fn count<T: MemoryOrder, R: StoreOrder>(
        acquire: T,
        release: R,
        lock: &mut Cells<u32>,
        total: &mut Cells<u32>,
    ) {
        while lock.atomic(0).compare_exchange(0, 1, acquire).is_err() {}
        total[0] += 1;
        lock.atomic(0).store(0, release);
    }

    let mut total = device.zeroed(1)?;
    count::launch(device, Grid::new(BLOCKS, 1), acquire, release, device.zeroed(1)?, &mut total)?;
    Ok(total.to_vec()? == [BLOCKS])
}

pub fn relaxed_take(device: &Device, version: Version) -> Result<bool> {
    match version {
        Version::Mistaken => count_under_lock(device, Relaxed, Release),
        Version::Fixed => count_under_lock(device, Acquire, Release),
    }
}

pub fn relaxed_release(device: &Device, version: Version) -> Result<bool> {
    match version {
        Version::Mistaken => count_under_lock(device, Acquire, Relaxed),
        Version::Fixed => count_under_lock(device, Acquire, Release),
    }
}

/// Each block decrements `seats` under the lock, unless it is zero.
pub fn forgotten_release(device: &Device, version: Version) -> Result<bool> {
    #[kernel]
    fn book(lock: &mut Cells<u32>, seats: &mut Cells<u32>) {
        while lock.atomic(0).compare_exchange(0, 1, Acquire).is_err() {}
        if seats[0] == 0 {
            return;
        }
        seats[0] -= 1;
        lock.atomic(0).store(0, Release);
    }

    #[kernel]
    fn book_fixed(lock: &Semaphores, seats: &mut Cells<u32>) {
        lock.with(0, || {
            if seats[0] == 0 {
                return;
            }
            seats[0] -= 1;
        });
    }

    let (mut seats, grid) = (device.upload(&[3])?, Grid::new(BLOCKS, 1));
    match version {
        Version::Mistaken => book::launch(device, grid, device.zeroed(1)?, &mut seats)?,
        Version::Fixed => book_fixed::launch(device, grid, &device.locks(1)?, &mut seats)?,
    }
    Ok(seats.to_vec()? == [0])
}

/// Each block adds 1 to the sum of the part after its own. A sum of 0 means that it is not
/// published yet.
pub fn suffix_sums(device: &Device, version: Version) -> Result<bool> {
    #[device]
    fn extend_sum(part: usize, sums: &mut Cells<u32>) {
        let mut next_sum = 0;
        while part + 1 < sums.len() && next_sum == 0 {
            next_sum = sums.atomic(part + 1).load(Relaxed);
        }
        sums.atomic(part).store(next_sum + 1, Relaxed);
    }

    #[kernel]
    fn by_index(sums: &mut Cells<u32>) {
        extend_sum(block_idx().x as usize, sums);
    }

    #[kernel]
    fn by_arrival(started: &mut Cells<usize>, sums: &mut Cells<u32>) {
        extend_sum(sums.len() - 1 - started.atomic(0).fetch_add(1, Relaxed), sums);
    }

    let (mut sums, grid) = (device.zeroed(BLOCKS as usize)?, Grid::new(BLOCKS, 1));
    match version {
        Version::Mistaken => by_index::launch(device, grid, &mut sums)?,
        Version::Fixed => by_arrival::launch(device, grid, device.zeroed(1)?, &mut sums)?,
    }
    Ok(sums.to_vec()?.into_iter().eq((1..=BLOCKS).rev()))
}
