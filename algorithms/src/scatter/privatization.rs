//! Privatization, which keeps the atomics of unordered scatters and histograms out of global
//! memory.
//!
//! If the output fits in shared memory, each block first reduces its *partition* of the input
//! there, in several copies to lower the contention between lanes. If the output fits as a few
//! *slices*, each partition is read by one block per slice. Otherwise each value takes one global
//! atomic.

use crate::{Operator, sizing, tile};
use gpu_runtime::prelude::*;

pub const THREADS: usize = 1024;
/// Minimum number of values per thread, if the input has enough.
pub const BATCH: usize = 4;
const SHARED_BYTES: usize = 48 << 10;
const MAX_SLICES: usize = 4;
/// An index beyond every slice, which still fits in 31 bits when multiplied by 32 copies.
const OUT_OF_RANGE_INDEX: usize = 1 << 25;
pub const BLOCKS_PER_MULTIPROCESSOR: usize = 2;
/// Minimum number of values in a partition per cell of shared memory, to amortize initializing and
/// flushing the cells.
const VALUES_PER_CELL: usize = 2;

pub struct Plan {
    /// One column of blocks per partition, and one row per slice.
    pub grid: Grid,
    pub partition_count: usize,
    /// The number of copies of its slice that a block keeps in shared memory, or 0 for no
    /// privatization.
    pub copies: u32,
}

pub fn plan<T>(device: &Device, len: usize, output_len: usize, may_privatize: bool) -> Plan {
    let (batches, info) = (len.div_ceil(THREADS * BATCH), device.info());
    // A partition must have fewer than 2^31 values.
    let limit_partitions = |preferred: usize| batches.min(preferred).max((len >> 30) + 1);
    let plan_privatized = |partition_count: usize, copies: usize, slices: usize| {
        let bytes = copies * output_len.div_ceil(slices) * size_of::<T>();
        let grid = Grid::blocks((partition_count, slices)).shared_bytes(bytes);
        Plan { grid, partition_count, copies: copies as u32 }
    };
    if may_privatize && output_len > 0 {
        let unsliced_partitions =
            limit_partitions(BLOCKS_PER_MULTIPROCESSOR * info.multiprocessors);
        if let copies @ 1.. = sizing::count_items_fitting::<T>(
            SHARED_BYTES,
            len / unsliced_partitions / VALUES_PER_CELL,
        ) / output_len
        {
            return plan_privatized(unsliced_partitions, copies.min(32).isolate_highest_one(), 1);
        }
        let slices = output_len
            .div_ceil(sizing::count_items_fitting::<T>(info.max_shared_bytes, usize::MAX));
        let resident =
            info.max_shared_bytes / (output_len.div_ceil(slices) * size_of::<T>()).max(1);
        let sliced_partitions = limit_partitions(
            resident.min(BLOCKS_PER_MULTIPROCESSOR) * info.multiprocessors / slices,
        );
        if slices <= MAX_SLICES && len / sliced_partitions / VALUES_PER_CELL >= output_len {
            return plan_privatized(sliced_partitions, 1, slices);
        }
    }
    Plan { grid: Grid::blocks(batches), partition_count: batches, copies: 0 }
}

/// A block's accumulators in shared memory, for the output indices from `start`. The copies of an
/// element are contiguous.
#[device]
pub struct Privatized<'a, T, O> {
    op: O,
    identity: T,
    start: u32,
    copies: u32,
    cells: &'a mut Cells<T>,
}

#[device]
impl<T: Element, O: Operator<T>> Privatized<'_, T, O> {
    pub fn new(block: Block, copies: u32, output_len: usize, op: O, identity: T) -> Self {
        let shared_cells = dynamic_shared::<T>();
        let slice_len = shared_cells.len() as u32 >> copies.trailing_zeros();
        let start = block_idx().y * slice_len;
        let cells = shared_cells.window_mut(0, (output_len as u32).saturating_sub(start) * copies);
        tile::fill_with(block.rank(), THREADS as u32, cells, |_| identity);
        block.sync();
        Self { op, identity, start, copies, cells }
    }

    /// Returns the copy that this thread accesses at `step`. Each lane starts at a different copy,
    /// and so on a different bank.
    fn select_copy(&self, step: u32) -> u32 {
        (thread_idx().x + step) & (self.copies - 1)
    }

    /// Applies `value` at `output_index`. The bounds test also skips indices outside this block's
    /// slice.
    pub fn add(&mut self, output_index: usize, value: T) {
        let offset = self.select_copy(0).wrapping_sub(self.start * self.copies);
        let cell = (output_index.min(OUT_OF_RANGE_INDEX) as u32 * self.copies).wrapping_add(offset)
            as usize;
        if cell < self.cells.len() {
            self.op.apply_atomically(self.cells, cell, value);
        }
    }

    /// Calls `flush` with each output index of the slice and its aggregate, after a barrier.
    pub fn finish(&self, block: Block, mut flush: impl FnMut(usize, T)) {
        block.sync();
        let slice_len = self.cells.len() as u32 >> self.copies.trailing_zeros();
        for output_index in (block.rank()..slice_len).step_by(THREADS) {
            let copy =
                |step| self.cells[(output_index * self.copies + self.select_copy(step)) as usize];
            let aggregate = (0..self.copies)
                .fold(self.identity, |accumulator, step| self.op.apply(accumulator, copy(step)));
            flush((self.start + output_index) as usize, aggregate);
        }
    }
}
