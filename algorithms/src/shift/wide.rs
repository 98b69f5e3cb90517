//! Rotates rows that span several blocks, with one segment per block.
//!
//! For a small shift, the first kernel saves each segment's *halo*, the elements that enter it from
//! its neighbour, and the second kernel shifts the segment. Any other row is reversed by the first
//! kernel, and its two parts are reversed again by the second.

use super::Rows;
use crate::{alignment, sizing, tile};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};

const THREADS: usize = 256;
const MAX_ITEMS: usize = 64;
/// A halo has at most `1 / HALO_DIVISOR` of the elements of a segment, which bounds the scratch
/// memory.
const HALO_DIVISOR: usize = 32;
/// The number of blocks that reverse one segment if there are few segments. It is a power of two.
const BLOCKS_PER_SEGMENT: usize = 4;

const fn segment_len<T>() -> usize {
    THREADS * sizing::count_items_fitting::<T>(64, MAX_ITEMS)
}

/// Returns the shared memory, in elements, for a segment with a halo on each side, or for its two
/// halves.
const fn shared_len<T>() -> usize {
    segment_len::<T>()
        + 2 * (segment_len::<T>() / HALO_DIVISOR + alignment::alignment_padding::<T>())
}

/// Returns the halo length if every row has the same small shift.
fn get_common_halo_len<T>(rows: Rows) -> Option<usize> {
    let distance = rows.amount.map(|amount| amount.min(rows.width - amount));
    distance.filter(|&distance| distance <= segment_len::<T>() / HALO_DIVISOR)
}

pub fn takes_one_pass<T>(rows: Rows) -> bool {
    get_common_halo_len::<T>(rows).is_some()
}

#[device]
#[derive(Clone, Copy)]
pub struct Plan {
    rows: Rows,
    segments: u32,
    /// The capacity for each segment's halo.
    halo_capacity: usize,
}

pub fn launch<T: Element>(
    device: &Device,
    mut matrix: ViewMut<'_, T>,
    rows: Rows,
    amounts: impl Input<i64>,
) -> Result<()> {
    let halo_capacity = match rows.amount {
        Some(_) => get_common_halo_len::<T>(rows).unwrap_or(0),
        None => segment_len::<T>() / HALO_DIVISOR,
    };
    let segments = rows.width.div_ceil(segment_len::<T>());
    let (plan, blocks) =
        (Plan { rows, segments: segments as u32, halo_capacity }, rows.height * segments);
    let mut saved = device.unwritten(blocks * halo_capacity)?;
    let grid = if takes_one_pass::<T>(rows) {
        save_halos::launch(device, Grid::covering(saved.len()), plan, &matrix, &mut saved)?;
        Grid::blocks(blocks)
    } else {
        // If there are fewer segments than multiprocessors, several blocks reverse each.
        let has_few_segments = blocks < device.info().multiprocessors;
        let blocks_per_segment = if has_few_segments { BLOCKS_PER_SEGMENT } else { 1 };
        let grid = Grid::blocks((blocks, blocks_per_segment));
        run_first_pass::launch(device, grid, plan, &amounts, &mut matrix, &mut saved)?;
        grid
    };
    run_second_pass::launch(device, grid, plan, &amounts, matrix, &saved)
}

/// One segment of one row.
#[device]
#[derive(Clone, Copy)]
struct Segment {
    /// The offset of the row in the matrix, and the segment's range in the row.
    row_start: usize,
    start: usize,
    end: usize,
    width: usize,
    amount: usize,
}

#[device]
impl Segment {
    /// Returns the segment `index`, or `None` if it lies beyond a matrix of `len` elements.
    fn new<T: Element>(plan: Plan, index: u32, len: usize, amounts: &[i64]) -> Option<Self> {
        let (row, width) = ((index / plan.segments) as usize, plan.rows.width);
        let start = (index % plan.segments) as usize * const { segment_len::<T>() };
        if (row + 1) * plan.rows.pitch > len {
            return None;
        }
        let end = width.min(start + const { segment_len::<T>() });
        Some(Self {
            row_start: row * plan.rows.pitch,
            start,
            end,
            width,
            amount: plan.rows.get_amount(row, amounts),
        })
    }

    fn moves_right(self) -> bool {
        self.amount <= self.width - self.amount
    }

    fn distance(self) -> usize {
        self.amount.min(self.width - self.amount)
    }

    /// Returns the matrix index of the halo element `i`.
    fn get_halo_index(self, i: usize) -> usize {
        let column = if self.moves_right() {
            self.start + self.width - self.amount + i
        } else {
            self.end + i
        };
        self.row_start + if column >= self.width { column - self.width } else { column }
    }
}

/// The first pass if every row has the same small shift, so that none is reversed.
#[kernel]
pub fn save_halos<T: Element>(plan: Plan, matrix: &[T], saved: &mut Cells<T>) {
    for i in grid_stride(saved.len()) {
        if let Some(segment) =
            Segment::new::<T>(plan, (i / plan.halo_capacity) as u32, matrix.len(), &[0; 0])
        {
            saved[i] = matrix[segment.get_halo_index(i % plan.halo_capacity)];
        }
    }
}

#[kernel(threads = THREADS)]
pub fn run_first_pass<T: Element>(
    block: Block,
    plan: Plan,
    amounts: &[i64],
    matrix: &mut Cells<T>,
    saved: &mut Cells<T>,
) {
    let Some(segment) = Segment::new::<T>(plan, block_idx().x, matrix.len(), amounts) else {
        return;
    };
    if segment.distance() > plan.halo_capacity {
        return reverse_parts(block, matrix, shared![T; shared_len::<T>()], segment, 0);
    } else if block_idx().y > 0 {
        return;
    }
    for i in (block.rank() as usize..segment.distance()).step_by(THREADS) {
        saved[block_idx().x as usize * plan.halo_capacity + i] = matrix[segment.get_halo_index(i)];
    }
}

#[kernel(threads = THREADS)]
pub fn run_second_pass<T: Element>(
    block: Block,
    plan: Plan,
    amounts: &[i64],
    matrix: &mut Cells<T>,
    saved: &[T],
) {
    // The segments run in reverse order, to start with those that the first pass left in the cache.
    let index = grid_dim().x - 1 - block_idx().x;
    let Some(segment) = Segment::new::<T>(plan, index, matrix.len(), amounts) else {
        return;
    };
    let scratch = shared![T; shared_len::<T>()];
    if segment.distance() > plan.halo_capacity {
        return reverse_parts(block, matrix, scratch, segment, segment.amount);
    } else if block_idx().y > 0 {
        return;
    }
    let segment_cells =
        &mut matrix[segment.row_start + segment.start..segment.row_start + segment.end];
    let (halo, len) =
        (&saved[index as usize * plan.halo_capacity..][..segment.distance()], segment_cells.len());
    // Stages the segment and its halo in row order, with the segment aligned as in the matrix.
    let max_halo_len = const { segment_len::<T>() / HALO_DIVISOR };
    let start =
        max_halo_len + alignment::compute_alignment_offset(&scratch[max_halo_len..], segment_cells);
    let (before, after) = (start - halo.len(), start + len);
    block.copy_async(&mut scratch[start..], segment_cells);
    block.copy_async(
        &mut scratch[if segment.moves_right() { before } else { after }..],
        halo.as_cells(),
    );
    tile::wait_for_copies(block);
    let shifted = &scratch[if segment.moves_right() { before } else { start + halo.len() }..];
    tile::fill_with(block.rank(), block.size(), segment_cells, |i| shifted[i as usize]);
}

/// Performs this block's part of reversing the row's ranges before and after `split`.
#[device]
fn reverse_parts<T: Element>(
    block: Block,
    matrix: &mut Cells<T>,
    scratch: &mut Cells<T>,
    segment: Segment,
    split: usize,
) {
    let row = &mut matrix[segment.row_start..][..segment.width];
    let block_pairs = const { segment_len::<T>() / 2 } >> grid_dim().y.trailing_zeros();
    let start = segment.start / 2 + block_idx().y as usize * block_pairs;
    let (low_scratch, high_scratch) = scratch.split_at_mut(scratch.len() / 2);
    #[unroll(1)]
    for side in 0..2 {
        // The pairs of the second range are numbered after those of the first.
        let (from, to) = if side == 0 { (0, split) } else { (split, segment.width) };
        let first = start.saturating_sub(from / 2);
        let last = (start + block_pairs).saturating_sub(from / 2).min((to - from) / 2);
        if first < last {
            let (len, (front, back)) = ((last - first) as u32, row.split_at_mut(to - last));
            let (lows, highs) = (front.window_mut(from + first, len), back.window_mut(0, len));
            let old_lows = tile::start_load(block, low_scratch, lows, lows.len());
            let old_highs = tile::start_load(block, high_scratch, highs, highs.len());
            tile::wait_for_copies(block);
            let opposite = |i: u32| (len - 1 - i) as usize;
            if const { 16usize.is_multiple_of(size_of::<T>()) } {
                tile::fill_with(block.rank(), block.size(), lows, |i| old_highs[opposite(i)]);
                tile::fill_with(block.rank(), block.size(), highs, |i| old_lows[opposite(i)]);
                block.sync();
            } else {
                // Only `copy_async` writes such elements in whole sectors.
                for i in (block.rank()..len).step_by(THREADS) {
                    let (low, high) = (i as usize, opposite(i));
                    (old_lows[low], old_highs[high]) = (old_highs[high], old_lows[low]);
                }
                block.sync();
                block.copy_async(lows, old_lows);
                block.copy_async(highs, old_highs);
                tile::wait_for_copies(block);
            }
        }
    }
}
