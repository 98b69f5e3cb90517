//! Histograms: a scatter-add of ones, at bin indices that a function computes.

use super::privatization::{BLOCKS_PER_MULTIPROCESSOR, Plan, Privatized, THREADS, plan};
use crate::lengths::{Length, set_count};
use crate::{Binning, Sum, access, sizing, tile};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// Maximum input length for which the counts are not privatized.
const MAX_UNPRIVATIZED_LEN: usize = 2 << 10;

/// Returns the number of bytes that a thread loads at once. More would spill registers.
const fn bytes_in_flight<T>() -> usize {
    size_of::<T>() * sizing::count_items_fitting::<T>(32, 8)
}

/// Returns the number of elements of `input` in each of `bins` bins.
pub fn histogram<T: Element>(
    input: impl Input<T>,
    bins: usize,
    binning: impl Binning<T>,
) -> Result<Buffer<usize>> {
    let mut counts = input.device().zeroed(bins)?;
    histogram_into(input, &mut counts, binning).map(|()| counts)
}

/// Adds the [`histogram()`] of `input` to `counts`. A [`Counted`] is first extended with zeros to
/// its capacity, which is the number of bins.
pub fn histogram_into<T: Element>(
    input: impl Input<T>,
    mut counts: impl Output<usize>,
    binning: impl Binning<T>,
) -> Result<()> {
    let (device, len) = (input.device(), input.view().len());
    let (mut counts, bin_count) = counts.view_mut().into_parts();
    if let Some(bin_count) = bin_count {
        clear_new_bins::launch(device, Grid::covering(counts.len()), &bin_count, &mut counts)?;
        set_count(device, bin_count, Length::fixed(counts.len()))?;
    }
    match plan::<u32>(device, len, counts.len(), len > MAX_UNPRIVATIZED_LEN) {
        Plan { copies: 0, .. } => {
            count_directly::launch(device, Grid::covering(len), &input, binning, counts)
        }
        Plan { grid, copies, .. } => {
            count_privatized::launch(device, grid, copies, &input, binning, counts)
        }
    }
}

#[kernel]
fn clear_new_bins(bin_count: &[usize], counts: &mut Cells<usize>) {
    for bin in grid_stride(counts.len()) {
        if bin >= bin_count[0] {
            counts[bin] = 0;
        }
    }
}

#[kernel]
fn count_directly<T: Element, B: Binning<T>>(input: &[T], binning: B, counts: &mut Cells<usize>) {
    for i in grid_stride(input.len()) {
        let bin = binning.bin(input[i]);
        if bin < counts.len() {
            counts.atomic(bin).fetch_add(1, Relaxed);
        }
    }
}

#[kernel(threads = THREADS, min_blocks = BLOCKS_PER_MULTIPROCESSOR)]
fn count_privatized<T: Element, B: Binning<T>>(
    block: Block,
    copies: u32,
    input: &[T],
    binning: B,
    counts: &mut Cells<usize>,
) {
    let partition_len = input.len().div_ceil(grid_dim().x as usize).next_multiple_of(16);
    let partition = access::get_chunk(input.as_cells(), block_idx().x as usize, partition_len);
    let mut private_counts = Privatized::new(block, copies, counts.len(), Sum, 0u32);
    let bytes = const { bytes_in_flight::<T>() };
    tile::for_each(block, partition, bytes, |value| private_counts.add(binning.bin(value), 1));
    private_counts.finish(block, |bin, count| {
        if count > 0 {
            counts.atomic(bin).fetch_add(count as usize, Relaxed);
        }
    });
}
