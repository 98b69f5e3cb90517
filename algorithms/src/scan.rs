//! Single-pass scans: each element is read once and written once.
//!
//! A block loads a tile, each thread reduces a run of it, and `lookback` supplies the exclusive
//! prefix of the tile.

use crate::accumulator::{Accumulator, with_accumulator};
use crate::lengths::{allocate_output, prepare_output_like};
use crate::operator::expect_associative;
use crate::{Operator, access, alignment, block, lookback, sizing, tile};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View, ViewMut};

const THREADS: usize = 256;

/// Returns the number of elements per thread. It is odd, to avoid bank conflicts.
const fn run_len<T>() -> usize {
    (sizing::count_items_fitting::<T>(132, 63) - 1) | 1
}

/// Returns the inclusive scan of `input`: element `i` is the reduction of `input[..=i]`. With
/// [`Sum`](crate::Sum), that is the prefix sum, or cumulative sum (cumsum).
///
/// `op` must be associative. The result is bitwise reproducible. It is a [`Counted`] if
/// `input` is one, and otherwise a [`Buffer`].
#[doc(alias("prefix_sum", "cumsum"))]
pub fn inclusive_scan<T: Element, I: Input<T>>(
    input: I,
    op: impl Operator<T>,
) -> Result<I::Owned<T>> {
    let mut output = allocate_output(&input)?;
    inclusive_scan_into(input, &mut output, op).map(|()| output)
}

/// Like [`inclusive_scan`], but element `i` is the reduction of `input[..i]`, so the first is the
/// identity. With [`Sum`](crate::Sum), that is the exclusive prefix sum (cumsum).
#[doc(alias("prefix_sum", "cumsum"))]
pub fn exclusive_scan<T: Element, I: Input<T>>(
    input: I,
    op: impl Operator<T>,
) -> Result<I::Owned<T>> {
    let mut output = allocate_output(&input)?;
    exclusive_scan_into(input, &mut output, op).map(|()| output)
}

/// [`inclusive_scan`] into an `output` as long as `input`, or into a [`Counted`], whose count it
/// sets.
pub fn inclusive_scan_into<T: Element>(
    input: impl Input<T>,
    mut output: impl Output<T>,
    op: impl Operator<T>,
) -> Result<()> {
    scan_into(input.view(), output.view_mut(), op, true)
}

/// [`exclusive_scan`] into an `output` as long as `input`, or into a [`Counted`], whose count it
/// sets.
pub fn exclusive_scan_into<T: Element>(
    input: impl Input<T>,
    mut output: impl Output<T>,
    op: impl Operator<T>,
) -> Result<()> {
    scan_into(input.view(), output.view_mut(), op, false)
}

pub(crate) fn get_kernel<T: Element, O: Operator<T>>(op: O) -> Kernel {
    fn get_instance<T: Element, A: Element, O: Accumulator<T, A>>(_: O) -> Kernel {
        scan_tiles::kernel::<T, A, O>()
    }
    with_accumulator!(op: O, T => get_instance::<T, _, _>(op))
}

fn scan_into<T: Element, O: Operator<T>>(
    input: View<'_, T>,
    output: ViewMut<'_, T>,
    op: O,
    is_inclusive: bool,
) -> Result<()> {
    with_accumulator!(op: O, T => launch_scan(input, output, op, is_inclusive))
}

fn launch_scan<T: Element, A: Element>(
    input: View<'_, T>,
    output: ViewMut<'_, T>,
    op: impl Accumulator<T, A>,
    is_inclusive: bool,
) -> Result<()> {
    let device = input.device();
    let identity = expect_associative(op, "a scan")?;
    let (length, output) = prepare_output_like(input, output)?;
    let tile_count = input.len().div_ceil(THREADS * run_len::<T>());
    let tile_status =
        lookback::allocate_tile_status::<A, { lookback::GENERIC_WORDS }>(device, tile_count)?;
    let (grid, input) = (Grid::blocks(tile_count), length.limit(input)?);
    scan_tiles::launch(device, grid, input, output, tile_status, op, identity, is_inclusive)
}

#[kernel(threads = THREADS, min_blocks = match size_of::<T>() { ..=16 => 6, 17..=32 => 4, 33..=64 => 2, _ => 1 })]
fn scan_tiles<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    warp: Warp,
    input: &[T],
    output: &mut Cells<T>,
    tile_status: &mut Cells<u64>,
    op: O,
    identity: A,
    is_inclusive: bool,
) {
    let (index, run, tile_size) =
        (block_idx().x as usize, const { run_len::<T>() }, const { THREADS * run_len::<T>() });
    let (staged, len) = tile::load_block_tile(
        block,
        shared![T; THREADS * run_len::<T>() + alignment::alignment_padding::<T>()],
        input.as_cells(),
        tile_size,
    );
    let first = block.rank() as usize * run;
    let valid_count = len.saturating_sub(first as u32);
    let values = &mut staged[first..first + run];

    #[unroll(1)]
    for i in valid_count as usize..run {
        values[i] = op.narrow(identity);
    }

    let mut accumulator = identity;
    #[unroll]
    for i in 0..run {
        accumulator = op.apply(accumulator, op.widen(values[i]));
    }
    let combine = |a, b| op.apply(a, b);
    let tile_scan = block::scan(block, warp, accumulator, identity, combine);
    let tile_prefix = lookback::compute_exclusive_prefix::<A, { lookback::GENERIC_WORDS }>(
        block,
        warp,
        tile_status,
        (Relaxed, Relaxed),
        tile_scan.total,
        identity,
        combine,
    );

    let mut accumulator = op.apply(tile_prefix, tile_scan.before);
    #[unroll]
    for i in 0..run {
        let inclusive = op.apply(accumulator, op.widen(values[i]));
        values[i] = op.narrow(if is_inclusive { inclusive } else { accumulator });
        accumulator = inclusive;
    }
    block.sync();
    let target = access::get_chunk_mut(&mut output[..input.len()], index, tile_size);
    tile::fill_with(block.rank(), block.size(), target, |i| staged[i as usize]);
}
