//! Stable stream compaction in a single pass: each element is read once, and written once if it is
//! selected.
//!
//! A block holds its tile in shared memory while `lookback` computes the number of elements
//! selected in earlier tiles. The output count stays on the device, in a [`Counted`].

mod columns;
mod selection;

pub use columns::{Columns, compact_columns, compact_columns_into};

use crate::lengths::{Constraint, Operand, Rule, check_lengths};
use crate::{IsTrue, Predicate, access, alignment, tile};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result};
use selection::{THREADS, plan, plan_in_place, select, tile_len};

/// Filters `input`: returns the elements that satisfy `keep`, in input order.
///
/// This is stream compaction, which CUB calls select and Thrust `copy_if`.
///
/// ```
/// use gpu_algorithms::compact;
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let (values, limit) = (device.upload(&[3.0, 9.0, 1.0, 7.0])?, 5.0);
/// let small = compact(&values, device_fn!(move |x: f32| x < limit))?;
/// assert_eq!(small.to_vec()?, [3.0, 1.0]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[doc(alias("filter", "select", "copy_if"))]
pub fn compact<T: Element>(input: impl Input<T>, keep: impl Predicate<T>) -> Result<Counted<T>> {
    let mut output = allocate_counted(&input)?;
    compact_into(input, &mut output, keep).map(|()| output)
}

/// [`compact()`] into `output`. If its capacity is too small, the error gives the count needed.
pub fn compact_into<T: Element>(
    input: impl Input<T>,
    output: &mut Counted<T>,
    keep: impl Predicate<T>,
) -> Result<()> {
    let ((grid, tile_status), (items, count)) = (plan::<T, T>(&input)?, output.parts_mut());
    compact_values::launch(input.device(), grid, &input, tile_status, keep, items, count)
}

/// Retains the elements of `items` that satisfy `keep`, in place and in input order.
pub fn compact_in_place<T: Element>(items: &mut Counted<T>, keep: impl Predicate<T>) -> Result<()> {
    let (device, (grid, tile_status)) = (items.device().clone(), plan_in_place(items)?);
    let (items, count) = items.parts_mut();
    compact_values_in_place::launch(&device, grid, tile_status, keep, items, count)
}

/// Returns each `input[i]` for which `mask[i]` is true, in input order.
pub fn compact_by_mask<T: Element>(
    input: impl Input<T>,
    mask: impl Input<bool>,
) -> Result<Counted<T>> {
    let mut output = allocate_counted(&input)?;
    compact_by_mask_into(input, mask, &mut output).map(|()| output)
}

/// [`compact_by_mask`] into `output`.
pub fn compact_by_mask_into<T: Element>(
    input: impl Input<T>,
    mask: impl Input<bool>,
    output: &mut Counted<T>,
) -> Result<()> {
    let constraint = Constraint::new(Operand::Mask, mask.view(), Rule::PerElement(1));
    let length = check_lengths(input.view(), &[constraint])?;
    let ((grid, tile_status), (items, count)) = (plan::<bool, T>(&mask)?, output.parts_mut());
    compact_masked::launch(
        input.device(),
        grid,
        length.limit(input.view())?,
        mask,
        tile_status,
        items,
        count,
    )
}

/// Returns the indices of the elements of `input` that satisfy `keep`, in ascending order.
pub fn compact_indices<T: Element>(
    input: impl Input<T>,
    keep: impl Predicate<T>,
) -> Result<Counted<usize>> {
    let mut output = allocate_counted(&input)?;
    compact_indices_into(input, &mut output, keep).map(|()| output)
}

/// [`compact_indices`] into `output`.
pub fn compact_indices_into<T: Element>(
    input: impl Input<T>,
    output: &mut Counted<usize>,
    keep: impl Predicate<T>,
) -> Result<()> {
    let ((grid, tile_status), (items, count)) = (plan::<T, T>(&input)?, output.parts_mut());
    select_indices::launch(input.device(), grid, &input, tile_status, keep, items, count)
}

/// Returns the elements of `input` that satisfy `test` and those that do not, both in input order.
pub fn partition<T: Element>(
    input: impl Input<T>,
    test: impl Predicate<T>,
) -> Result<(Counted<T>, Counted<T>)> {
    let (mut passed, mut failed) = (allocate_counted(&input)?, allocate_counted(&input)?);
    partition_into(input, &mut passed, &mut failed, test).map(|()| (passed, failed))
}

/// [`partition`] into `passed` and `failed`.
pub fn partition_into<T: Element>(
    input: impl Input<T>,
    passed: &mut Counted<T>,
    failed: &mut Counted<T>,
    test: impl Predicate<T>,
) -> Result<()> {
    let ((grid, tile_status), passed, failed) =
        (plan::<T, PartitionItem>(&input)?, passed.parts_mut(), failed.parts_mut());
    partition_values::launch(
        input.device(),
        grid,
        &input,
        tile_status,
        test,
        passed.0,
        passed.1,
        failed.0,
        failed.1,
    )
}

/// The element type that limits the tile size of a partition. A partition traverses its tile twice,
/// so narrower elements get no larger tile.
type PartitionItem = u32;

pub(crate) fn get_kernel<T: Element, P: Predicate<T>>(_: P) -> Kernel {
    compact_values::kernel::<T, P>()
}

/// Allocates an output with the capacity of `input`.
fn allocate_counted<T: Element, U: Element>(input: &impl Input<T>) -> Result<Counted<U>> {
    Counted::new(input.device().unwritten(input.view().len())?, input.device().unwritten(1)?)
}

#[kernel(threads = THREADS, min_blocks = 6)]
fn compact_values<T: Element, P: Predicate<T>>(
    block: Block,
    warp: Warp,
    input: &[T],
    tile_status: &mut Cells<u64>,
    keep: P,
    output: &mut Cells<T>,
    count: &mut Cells<usize>,
) {
    let (selection, run) =
        select::<T, T>(block, warp, input.as_cells(), tile_status, (Relaxed, Relaxed), keep);
    selection.write(warp, output, count, |i| access::load_element(run, i));
}

/// A block overwrites only its own tile and earlier ones, and the look-back orders those writes
/// after the reads.
#[kernel(threads = THREADS, min_blocks = 6)]
fn compact_values_in_place<T: Element, P: Predicate<T>>(
    block: Block,
    warp: Warp,
    tile_status: &mut Cells<u64>,
    keep: P,
    items: &mut Cells<T>,
    count: &mut Cells<usize>,
) {
    let len = count[0].min(items.len());
    let (selection, run) =
        select::<T, T>(block, warp, &items[..len], tile_status, (Release, Acquire), keep);
    selection.write(warp, items, count, |i| access::load_element(run, i));
}

#[kernel(threads = THREADS, min_blocks = 6)]
fn compact_masked<T: Element>(
    block: Block,
    warp: Warp,
    input: &[T],
    mask: &[bool],
    tile_status: &mut Cells<u64>,
    output: &mut Cells<T>,
    count: &mut Cells<usize>,
) {
    // One-byte elements are loaded together with the mask, which is faster than loading the
    // selected ones afterwards.
    let (is_byte, len) = (size_of::<T>() == 1, const { tile_len::<bool, T>() });
    let mut staged = shared![T; if size_of::<T>() == 1 { tile_len::<bool, T>() + alignment::alignment_padding::<T>() } else { 1 }];
    if is_byte {
        let input_tile = access::get_chunk(input.as_cells(), block_idx().x as usize, len);
        staged = tile::start_load(block, staged, input_tile, len);
    }
    let (selection, _) = select::<bool, T>(
        block,
        warp,
        mask[..input.len()].as_cells(),
        tile_status,
        (Relaxed, Relaxed),
        IsTrue,
    );
    selection.write(warp, output, count, |i| {
        if is_byte {
            staged[warp.index() as usize * len / (THREADS / 32) + i]
        } else {
            access::load_element(input.as_cells(), selection.first + i)
        }
    });
}

#[kernel(threads = THREADS, min_blocks = 6)]
fn select_indices<T: Element, P: Predicate<T>>(
    block: Block,
    warp: Warp,
    input: &[T],
    tile_status: &mut Cells<u64>,
    keep: P,
    output: &mut Cells<usize>,
    count: &mut Cells<usize>,
) {
    let (selection, _) =
        select::<T, T>(block, warp, input.as_cells(), tile_status, (Relaxed, Relaxed), keep);
    selection.write(warp, output, count, |i| selection.first + i);
}

#[kernel(threads = THREADS, min_blocks = 6)]
fn partition_values<T: Element, P: Predicate<T>>(
    block: Block,
    warp: Warp,
    input: &[T],
    tile_status: &mut Cells<u64>,
    test: P,
    passed: &mut Cells<T>,
    passed_count: &mut Cells<usize>,
    failed: &mut Cells<T>,
    failed_count: &mut Cells<usize>,
) {
    let (selection, run) = select::<T, PartitionItem>(
        block,
        warp,
        input.as_cells(),
        tile_status,
        (Relaxed, Relaxed),
        test,
    );
    selection.write(warp, passed, passed_count, |i| access::load_element(run, i));
    selection.complement().write(warp, failed, failed_count, |i| access::load_element(run, i));
}
