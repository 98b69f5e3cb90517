//! The atomic and locked methods, in which blocks apply the patches without sorting them.

use super::{Job, Placement, Shapes};
use crate::accumulator::Accumulator;
use crate::{access, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};
use std::ops::Range;

/// Maximum thread counts per patch and per block.
const PATCH_THREADS: usize = 256;
const MAX_THREADS: usize = 768;
/// Maximum patch count for which each block validates all placements itself, which saves the two
/// validation launches.
pub const MAX_BLOCK_VALIDATED_PATCHES: usize = 4096;
/// Limits the grid if each block validates all placements.
const THREADS_PER_MULTIPROCESSOR: usize = 2 * MAX_THREADS;
/// Maximum patch count for the single-block path. Up to this count, one block is faster than
/// initializing per-target locks.
const MAX_UNLOCKED_PATCHES: usize = 3;
/// Maximum number of cells, and of bytes, that a thread has in flight.
const BATCH: usize = 6;
const BATCH_BYTES: usize = 24;

/// Returns the number of cells in a word, or 1 if one atomic cannot update them together.
const fn cells_per_word<T>() -> usize {
    if size_of::<T>() == align_of::<T>() { sizing::count_items_fitting::<T>(4, 4) } else { 1 }
}

/// Returns a grid of at most `max_blocks` blocks, each of which processes `layers` patches at once.
/// A thread takes `run` adjacent, aligned cells.
fn plan_grid<T: Element>(job: &Job<'_, T>, run: usize, layers: usize, max_blocks: usize) -> Grid {
    let multiprocessors = job.first_invalid.device().info().multiprocessors;
    let max_validating_blocks =
        THREADS_PER_MULTIPROCESSOR / (layers * PATCH_THREADS) * multiprocessors;
    let max_blocks = if job.first_invalid.is_empty() {
        max_validating_blocks.min(max_blocks)
    } else {
        max_blocks
    };
    let Shapes { patch, target, .. } = job.shapes;
    // A warp that spans two rows needs more memory requests, so rows are padded to whole warps if
    // few lanes are wasted.
    let width = (patch.width as usize + run - 1).div_ceil(run).min(PATCH_THREADS);
    let columns = if width % 32 >= 24 { width.next_multiple_of(32) } else { width };
    // The stride between a thread's cells must fit in 32 bits.
    let rows = (patch.height.min(u32::MAX / target.width) as usize).min(PATCH_THREADS / columns);
    Grid::new(
        job.patches.placements.len().div_ceil(layers).min(max_blocks),
        (columns, rows, layers),
    )
}

pub fn scatter_with_atomics<T: Element, A: Element>(
    job: &Job<'_, T>,
    targets: ViewMut<'_, A>,
    op: impl Accumulator<T, A>,
) -> Result<()> {
    let Job { patches, shapes, first_invalid } = job;
    // Larger blocks distribute the validation over more threads.
    let patches_per_block =
        patches.placements.len() / (2 * first_invalid.device().info().multiprocessors);
    let layers = if first_invalid.is_empty() {
        patches_per_block.clamp(1, MAX_THREADS / PATCH_THREADS)
    } else {
        1
    };
    let launch = if const { cells_per_word::<A>() > 1 } {
        apply_by_words::launch
    } else {
        apply_atomically::launch
    };
    launch(
        first_invalid.device(),
        plan_grid(job, cells_per_word::<A>(), layers, usize::MAX),
        *shapes,
        first_invalid,
        patches.placements,
        patches.values,
        targets,
        op,
    )
}

pub fn scatter_with_locks<T: Element, A: Element>(
    job: &Job<'_, T>,
    targets: ViewMut<'_, A>,
    op: impl Accumulator<T, A>,
) -> Result<()> {
    let (Job { patches, shapes, first_invalid }, device) = (job, job.first_invalid.device());
    let (locks, max_blocks) = if patches.placements.len() <= MAX_UNLOCKED_PATCHES {
        (0, 1)
    } else {
        (shapes.targets, usize::MAX)
    };
    let locks = device.locks(locks)?;
    apply_under_lock::launch(
        device,
        plan_grid(job, 1, 1, max_blocks),
        *shapes,
        first_invalid,
        patches.placements,
        patches.values,
        targets,
        &locks,
        op,
    )
}

/// Returns the range of patch indices that this block strides over, which is empty if any placement
/// is invalid.
#[device]
fn get_block_patches(
    block: Block,
    shapes: Shapes,
    placements: &[Placement],
    first_invalid: &[usize],
) -> Range<u32> {
    let are_all_valid = match first_invalid.first() {
        Some(&complement) => complement == 0,
        None => shapes.are_all_valid(block, placements),
    };
    block_idx().x..if are_all_valid { placements.len() as u32 } else { 0 }
}

/// Calls `apply` for each index in `block_patches` that belongs to this thread's layer.
#[device]
fn for_each_in_layer(block_patches: Range<u32>, mut apply: impl FnMut(u32)) {
    let (first, step) =
        (block_patches.start + thread_idx().z * grid_dim().x, block_dim().z * grid_dim().x);
    for index in (first..block_patches.end).step_by(step as usize) {
        apply(index);
    }
}

/// Calls `apply` for each batch of this thread's cells of the patch `index`. The arguments are the
/// batch's first index in the targets, its stride, its cell count and its values.
#[device]
fn for_each_batch<T: Element>(
    Shapes { patch, target, .. }: Shapes,
    (index, placement): (u32, Placement),
    values: &[T],
    mut apply: impl FnMut(usize, u32, u32, [T; BATCH]),
) {
    let (batch_len, rows) =
        (const { sizing::count_items_fitting::<T>(BATCH_BYTES, BATCH) as u32 }, block_dim().y);
    let (mut x, mut y) = (thread_idx().x, thread_idx().y);
    while y < patch.height && x < patch.width {
        let count =
            (0..batch_len).fold(0, |count, i| count + u32::from(y + i * rows < patch.height));
        let (first, count) = (patch.get_cell_index(index as usize, x, y), count.min(batch_len));
        let loaded = values.as_cells().load_strided(first, rows * patch.width, count);
        let cell =
            target.get_cell_index(placement.target as usize, placement.x + x, placement.y + y);
        apply(cell, rows * target.width, count, loaded);
        x += block_dim().x;
        if x >= patch.width {
            (x, y) = (thread_idx().x, y + batch_len * rows);
        }
    }
}

#[kernel(max_threads = MAX_THREADS, min_blocks = if size_of::<A>() <= 16 { 2 } else { 1 })]
fn apply_atomically<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    shapes: Shapes,
    first_invalid: &[usize],
    placements: &[Placement],
    values: &[T],
    targets: &mut Cells<A>,
    op: O,
) {
    for_each_in_layer(get_block_patches(block, shapes, placements, first_invalid), |index| {
        let placement = placements[index as usize];
        for_each_batch(shapes, (index, placement), values, |first, step, count, values| {
            #[unroll]
            for i in 0..BATCH {
                if i < count as usize {
                    op.apply_atomically(targets, first + i * step as usize, op.widen(values[i]));
                }
            }
        });
    });
}

/// A thread updates all cells of one word, since lanes that shared a word would make each other's
/// compare-and-swap retry.
#[kernel(max_threads = MAX_THREADS, min_blocks = 2)]
fn apply_by_words<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    shapes: Shapes,
    first_invalid: &[usize],
    placements: &[Placement],
    values: &[T],
    targets: &mut Cells<A>,
    op: O,
) {
    let (Shapes { patch, target, .. }, run) = (shapes, const { cells_per_word::<A>() as u32 });
    for_each_in_layer(get_block_patches(block, shapes, placements, first_invalid), |index| {
        let placement = placements[index as usize];
        for y in (thread_idx().y..patch.height).step_by(block_dim().y as usize) {
            let first =
                target.get_cell_index(placement.target as usize, placement.x, placement.y + y);
            let misalignment =
                ((targets.misalignment(4) / size_of::<A>() + first) % run as usize) as u32;
            let words = thread_idx().x..(misalignment + patch.width).div_ceil(run);
            for word in words.step_by(block_dim().x as usize) {
                let x = (word * run).saturating_sub(misalignment);
                let count = patch.width.min((word + 1) * run - misalignment) - x;
                let loaded: [T; 4] = values.as_cells().load_strided(
                    patch.get_cell_index(index as usize, x, y),
                    1,
                    count,
                );
                let update = |i: usize, old| op.apply(old, op.widen(loaded[i]));
                targets.update_atomically::<4>(first + x as usize, count, update);
            }
        }
    });
}

#[kernel(max_threads = PATCH_THREADS, min_blocks = match size_of::<A>() { ..=4 => 5, 5..=16 => 4, _ => 1 })]
fn apply_under_lock<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    shapes: Shapes,
    first_invalid: &[usize],
    placements: &[Placement],
    values: &[T],
    targets: &mut Cells<A>,
    locks: &Semaphores,
    op: O,
) {
    for index in
        get_block_patches(block, shapes, placements, first_invalid).step_by(grid_dim().x as usize)
    {
        let placement = placements[index as usize];
        let mut apply = || {
            for_each_batch(shapes, (index, placement), values, |first, step, count, values| {
                let mut cells = targets.load_strided::<BATCH>(first, step, count);
                #[unroll]
                for i in 0..BATCH {
                    if i < count as usize {
                        cells[i] = op.apply(cells[i], op.widen(values[i]));
                    }
                }
                targets.store_strided(first, step, count, cells);
            });
        };
        if locks.is_empty() {
            apply();
            block.sync();
        } else {
            // Prefetching the values shortens the time for which the lock is held.
            if block.rank() == 0 {
                access::get_chunk(values.as_cells(), index as usize, shapes.patch.area())
                    .prefetch();
            }
            locks.with_block(block, placement.target as usize, apply);
        }
    }
}
