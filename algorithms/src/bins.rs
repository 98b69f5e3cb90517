//! Sorts entries into bins, so that one warp can reduce each bin in order.
//!
//! A long bin is split into *runs* at the *split points*, which are the multiples of `run_len`
//! among the sorted entries. Its first run is reduced into the output, and each later run into the
//! partial result of the split point at which it starts.

use crate::key::Keyed;
use crate::{Operator, sort};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result};

/// Exclusive upper bound on the number of entries.
pub const ENTRY_LIMIT: usize = 1 << 31;
/// The number of partial results that a thread loads at once.
const MERGE_BATCH: usize = 16;

#[device]
#[derive(Clone, Copy)]
pub struct Bins {
    /// The number of bins. Entries with a bin index of at least `count` are ignored.
    pub count: u32,
    pub entry_count: u32,
    pub split_count: u32,
    run_len: u32,
    /// The bin index of a key is `key >> shift & mask`.
    pub shift: u32,
    mask: u32,
}

/// A range of the sorted entries, all of one bin.
#[device]
#[derive(Clone, Copy)]
pub struct Run {
    pub bin: u32,
    pub start: u32,
    pub end: u32,
}

pub fn list_kernels<V: Element>() -> Vec<Kernel> {
    [vec![find_starts::kernel::<V>()], sort::list_kernels::<Keyed<V>>()].concat()
}

impl Bins {
    /// The bin index of a key is `key >> shift`, and must not exceed `max_bin`.
    pub fn new(
        count: u32,
        (shift, max_bin): (u32, u32),
        entry_count: usize,
        run_len: usize,
    ) -> Self {
        let (run_len, entry_count) = (run_len.min(ENTRY_LIMIT) as u32, entry_count as u32);
        let mask = !u32::MAX.unbounded_shl(sort::count_key_bits(max_bin));
        Self {
            count,
            entry_count,
            split_count: entry_count.saturating_sub(1) / run_len,
            run_len,
            shift,
            mask,
        }
    }

    /// Returns the sorted entries and `count + 1` offsets: the start of each bin, and the end of
    /// the last one.
    pub fn sort<V: Element>(
        self,
        entries: Buffer<Keyed<V>>,
    ) -> Result<(Buffer<Keyed<V>>, Buffer<u32>)> {
        let entries = sort::sort_by_bits(entries, self.shift..self.shift + self.mask.count_ones())?;
        let (device, len) = (entries.device(), self.count as usize + 1);
        let mut starts = device.unwritten(len)?;
        find_starts::launch(device, Grid::covering(len), self, &entries, &mut starts)?;
        Ok((entries, starts))
    }

    /// Returns an upper bound on the scratch memory, including the entries.
    pub fn scratch_bytes<V>(self, device: &Device) -> usize {
        let entry_count = self.entry_count as usize;
        entry_count * size_of::<Keyed<V>>()
            + sort::scratch_bytes::<Keyed<V>, ()>(device, entry_count)
            + (self.count as usize + 1) * size_of::<u32>()
    }
}

#[device]
impl Bins {
    fn get_bin(self, key: u32) -> u32 {
        key >> self.shift & self.mask
    }

    /// Returns the number of work items: one per split point, then one per bin. The split points
    /// come first because their runs are the longest.
    pub fn count_work_items(self) -> u32 {
        self.split_count + self.count
    }

    /// Returns the run of `work_item`, or `None` if it has no entries.
    pub fn get_run<V: Element>(
        self,
        work_item: u32,
        entries: &[Keyed<V>],
        starts: &[u32],
    ) -> Option<Run> {
        let Some(bin) = work_item.checked_sub(self.split_count) else {
            let start = (work_item + 1) * self.run_len;
            let bin = self.get_bin(entries[start as usize].key);
            if bin >= self.count || start < self.get_first_run(bin, starts).end {
                return None;
            }
            return Some(Run {
                bin,
                start,
                end: starts[bin as usize + 1].min(start + self.run_len),
            });
        };
        if bin >= self.count {
            return None;
        }
        let run = self.get_first_run(bin, starts);
        if run.start < run.end { Some(run) } else { None }
    }

    fn get_first_run(self, bin: u32, starts: &[u32]) -> Run {
        let (start, end) = (starts[bin as usize], starts[bin as usize + 1]);
        let is_split = end - start > self.run_len;
        Run {
            bin,
            start,
            end: if is_split { (start / self.run_len + 1) * self.run_len } else { end },
        }
    }

    /// Returns the split point at which the second run of `bin` starts, and the number of runs
    /// after the first.
    pub fn get_later_runs(self, bin: u32, starts: &[u32]) -> (u32, u32) {
        let Run { start, end, .. } = self.get_first_run(bin, starts);
        (start / self.run_len, (starts[bin as usize + 1] - end).div_ceil(self.run_len))
    }
}

/// Reduces `run_count` elements of `partials` into `accumulator`, starting at index `first` and
/// `stride` apart.
#[device]
pub fn merge_partials<T: Element>(
    mut accumulator: T,
    partials: &[T],
    (first, stride): (usize, u32),
    run_count: u32,
    op: impl Operator<T>,
) -> T {
    for merged_count in (0..run_count).step_by(MERGE_BATCH) {
        let start = first + merged_count as usize * stride as usize;
        let values = partials.as_cells().load_strided::<MERGE_BATCH>(
            start,
            stride,
            run_count - merged_count,
        );
        #[unroll]
        for i in 0..MERGE_BATCH {
            if merged_count + (i as u32) < run_count {
                accumulator = op.apply(accumulator, values[i]);
            }
        }
    }
    accumulator
}

#[kernel]
fn find_starts<V: Element>(bins: Bins, entries: &[Keyed<V>], starts: &mut Cells<u32>) {
    for bin in grid_stride(starts.len()) {
        let (mut low, mut high) = (0, entries.len());
        while low < high {
            let middle = (low + high) / 2;
            let is_before = bins.get_bin(entries[middle].key) < bin as u32;
            (low, high) = if is_before { (middle + 1, high) } else { (low, middle) };
        }
        starts[bin] = low as u32;
    }
}
