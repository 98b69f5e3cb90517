//! Moves one tile of a transpose through shared memory.
//!
//! A write that covers only part of a sector makes the cache read the rest. So if the rows of a
//! large output are unaligned, a tile loads a *halo* of extra rows above it, and starts each write
//! at the preceding sector boundary.

use crate::{access, alignment, sizing};
use gpu_runtime::prelude::*;

pub const THREADS: usize = 256;
const TILE_ITEMS: usize = 16;
/// Maximum number of elements per thread, for a tile with its halo.
const MAX_ITEMS: usize = 24;
pub const SECTOR_BYTES: usize = 32;
/// The maximum sides of small and large tiles.
pub const SMALL_SIDE: usize = 32;
pub const LARGE_SIDE: usize = 64;

/// Returns the side of a tile: `max_side`, or less for large elements, but at least 16.
pub const fn tile_side<T>(max_side: usize) -> usize {
    let side = (max_side / 4) << (sizing::count_items_fitting::<T>(128, TILE_ITEMS).ilog2() / 2);
    if side > 16 { side } else { 16 }
}

/// Returns the number of elements after which the offset within a sector repeats, or 1 if a tile is
/// too small for such a halo.
pub const fn sector_period<T>() -> usize {
    let period = SECTOR_BYTES.unbounded_shr(size_of::<T>().trailing_zeros());
    if size_of::<T>() <= 16 && 2 * period <= tile_side::<T>(LARGE_SIDE) { period } else { 1 }
}

/// Returns the number of halo rows, rounded up so that all threads load equally many.
pub const fn count_halo_rows<T>(has_halo: bool) -> usize {
    let step = THREADS / tile_side::<T>(LARGE_SIDE);
    if has_halo { (sector_period::<T>() - 1).next_multiple_of(step) } else { 0 }
}

/// The elements of a tile that one thread loads: part of one column, at a fixed row stride.
#[device]
#[derive(Clone, Copy)]
pub struct Fragment {
    /// The position of the first element in the tile with its halo. `start` is its index in the
    /// matrix.
    pub x: u32,
    y: u32,
    start: usize,
    stride: u32,
    count: u32,
}

/// Returns this thread's column and first row in a tile, and its row stride.
#[device]
fn get_thread_position(side: u32) -> (u32, u32, u32) {
    (thread_idx().x % side, thread_idx().x / side, THREADS as u32 / side)
}

#[device]
impl Fragment {
    pub fn new<const IS_FULL: bool>(
        (width, height): (u32, u32),
        (left, top): (u32, u32),
        (side, halo): (u32, u32),
    ) -> Self {
        let ((x, y, step), halo_rows) =
            (get_thread_position(side), if IS_FULL { halo } else { halo.min(top) });
        let (column, row) = (left + x, top - halo_rows + y);
        let end = if column < width { height.min(top + side) } else { 0 };
        Self {
            x,
            y: y + halo - halo_rows,
            start: row as usize * width as usize + column as usize,
            stride: step * width,
            count: count_steps_until::<IS_FULL>(end, row, step, (side + halo) / step),
        }
    }

    pub fn load<T: Element>(self, matrix: &Cells<T>) -> [T; MAX_ITEMS] {
        matrix.load_strided(self.start, self.stride, self.count)
    }

    /// Returns the same fragment, staged one column to the right.
    pub fn shift_right(self) -> Self {
        Self { x: self.x + 1, ..self }
    }

    /// Stores `values` in `staged`, whose rows are padded by one element against bank conflicts.
    pub fn stage<T: Element>(self, values: [T; MAX_ITEMS], side: u32, staged: &mut Cells<T>) {
        let (start, stride) = (self.y * (side + 1) + self.x, THREADS as u32 / side * (side + 1));
        staged.store_strided(start as usize, stride, self.count, values);
    }
}

#[device]
fn count_steps_until<const IS_FULL: bool>(end: u32, start: u32, step: u32, max_steps: u32) -> u32 {
    if IS_FULL { max_steps } else { max_steps.min((end + step - 1).saturating_sub(start) / step) }
}

/// Whether a tile and its halo lie inside the matrix. Such a tile uses the `IS_FULL`
/// specialization, which omits the per-element bounds tests that dominate for narrow elements.
#[device]
pub fn is_full_tile(
    (width, height): (u32, u32),
    (left, top): (u32, u32),
    (side, halo): (u32, u32),
) -> bool {
    left + side <= width && top + side <= height && top >= halo
}

/// Writes the transpose of the tile in `staged` to `output`. With `swaps`, adjacent columns are
/// exchanged first.
#[device]
pub fn write_tile<T: Element, const IS_FULL: bool>(
    warp: Warp,
    (rows, columns): (u32, u32),
    (left, top): (u32, u32),
    (side, halo): (u32, u32),
    swaps: bool,
    staged: &Cells<T>,
    output: &mut Cells<T>,
) {
    // For small tiles, writing by words costs more than it saves.
    if size_of::<T>() > align_of::<T>() && side == const { tile_side::<T>(LARGE_SIDE) as u32 } {
        return write_words::<T, IS_FULL>(
            warp,
            (rows, columns),
            (left, top),
            (side, halo),
            swaps,
            staged,
            output,
        );
    }
    let (x, y, step) = get_thread_position(side);
    let (first_row, column) = (left + y, top + x);
    let end = if halo > 0 || column < columns { rows } else { 0 };
    let count = count_steps_until::<IS_FULL>(end, first_row, step, side / step);
    let (start, stride) = (first_row as usize * columns as usize, step * columns);
    let source = (x + halo) * (side + 1) + (y ^ u32::from(swaps));
    if halo == 0 {
        let values = staged.load_strided::<TILE_ITEMS>(source as usize, step, count);
        return output.store_strided(start + column as usize, stride, count, values);
    }
    let misalignment = get_misalignment(output) + start;
    let sector_offset =
        |item: u32| get_sector_offset::<T>(misalignment + item as usize * stride as usize);
    let is_inside =
        |item: u32| IS_FULL || item < count && column.wrapping_sub(sector_offset(item)) < columns;
    let mut values = [access::zeroed(); TILE_ITEMS];
    #[unroll]
    for item in 0..side / step {
        if is_inside(item) {
            values[item as usize] =
                staged[(source - sector_offset(item) * (side + 1) + item * step) as usize];
        }
    }
    #[unroll]
    for item in 0..side / step {
        if is_inside(item) {
            let row_start = start + item as usize * stride as usize;
            output[row_start + (column - sector_offset(item)) as usize] = values[item as usize];
        }
    }
}

/// Like [`write_tile`], for elements of several words. A warp writes one row at a time.
#[device]
fn write_words<T: Element, const IS_FULL: bool>(
    warp: Warp,
    (rows, columns): (u32, u32),
    (left, top): (u32, u32),
    (side, halo): (u32, u32),
    swaps: bool,
    staged: &Cells<T>,
    output: &mut Cells<T>,
) {
    const WARPS: u32 = THREADS as u32 / 32;
    #[unroll]
    for iteration in 0..side / WARPS {
        let y = warp.index() + iteration * WARPS;
        let row_start = (left + y) as usize * columns as usize;
        let sector_offset =
            if halo > 0 { get_sector_offset::<T>(get_misalignment(output) + row_start) } else { 0 };
        let first = if IS_FULL { top - sector_offset } else { top.saturating_sub(sector_offset) };
        let count = if IS_FULL {
            side
        } else {
            columns.min(top + side - sector_offset).saturating_sub(first).min(side)
        };
        if IS_FULL || left + y < rows && count > 0 {
            let source = (first + halo - top) * (side + 1) + (y ^ u32::from(swaps));
            let row = &mut output[row_start + first as usize..];
            warp.gather_async(row, staged, source as usize, side + 1, count);
        }
    }
    commit_copies();
    wait_copies::<0>();
}

/// Returns the number of elements from the last sector-aligned element to the start of `output`.
#[device]
fn get_misalignment<T: Element>(output: &Cells<T>) -> usize {
    alignment::bytes_to_elements::<T>(output.misalignment(SECTOR_BYTES), SECTOR_BYTES)
}

/// Returns the distance of the element `index` from the last sector-aligned element. `index` counts
/// from such an element.
#[device]
fn get_sector_offset<T: Element>(index: usize) -> u32 {
    (index % const { sector_period::<T>() }) as u32
}
