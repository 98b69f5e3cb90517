//! Load balancing for the banded kernel. All blocks of a column of bands compute the same histogram
//! of patch rows over intervals of target rows, and so agree on the band boundaries.

use super::bands::{LOADS, THREADS};
use super::intervals_overlap;
use super::list::{count_rounds, get_placement_index, load_placements, scan_warp_counts};
use crate::patches::{Placement, Shapes};
use gpu_runtime::BlockScope;
use gpu_runtime::prelude::*;

/// The fixed cost of a target row, in units of one strip of a patch.
pub const ROW_WORK: u32 = 8;

/// Returns the first row and the row count of this block's band, in the `width` columns from `x`.
/// `strips` is the number of strips in a row of a patch.
#[device]
pub fn compute_block_rows(
    block: Block,
    warp: Warp,
    shapes: Shapes,
    (x, width): (u32, u32),
    strips: u32,
    placements: &[Placement],
) -> (u32, u32) {
    let (patch, rows, rank) = (shapes.patch, shapes.count_rows(), block.rank());
    // Each thread has one interval of `1 << shift` rows, and a patch overlaps at most two.
    let shift = ((rows - 1) / THREADS as u32).max(patch.height - 1).bit_width();
    let (counts, warp_work, boundaries) =
        (shared![u32; THREADS], shared![u32; 32], shared![u32; 2]);
    counts[rank as usize] = 0;
    if rank < 2 {
        boundaries[rank as usize] = rows;
    }
    block.sync();
    let mut add = |interval: u32, rows: u32| {
        counts.atomic(interval as usize % THREADS).within(BlockScope).fetch_add(rows, Relaxed);
    };
    #[unroll(1)]
    for round in 0..count_rounds::<LOADS>(block, placements) {
        let loaded = load_placements::<LOADS>(block, warp, placements, round);
        #[unroll]
        for i in 0..LOADS {
            let is_in_bounds =
                (get_placement_index::<LOADS>(block, warp, round, i) as usize) < placements.len();
            // An invalid placement only distorts boundaries that no block will use.
            if is_in_bounds & intervals_overlap(x, width, loaded[i].x, patch.width) {
                let top = shapes.get_top_row(loaded[i]).min(rows);
                let first_rows = ((1 << shift) - top % (1 << shift)).min(patch.height);
                add(top >> shift, first_rows);
                add((top >> shift) + 1, patch.height - first_rows);
            }
        }
    }
    block.sync();

    let start = rank.min((rows >> shift) + 1) << shift;
    let height = rows.saturating_sub(start).min(1 << shift);
    let work = if height > 0 { counts[rank as usize] * strips + height * ROW_WORK } else { 0 };
    let inclusive_work = crate::warp::scan(warp, work, |a, b| a + b);
    if warp.lane() == 31 {
        warp_work[warp.index() as usize] = inclusive_work;
    }
    block.sync();
    let block_scan = scan_warp_counts(block, warp, warp_work);
    if work > 0 {
        let (prefix, work_per_block) =
            (block_scan.before + inclusive_work - work, block_scan.total.div_ceil(grid_dim().y));
        #[unroll]
        for side in 0..2 {
            let work_offset = ((block_idx().y + side) * work_per_block).wrapping_sub(prefix);
            if work_offset < work {
                boundaries[side as usize] =
                    start + (work_offset as f32 / work as f32 * height as f32) as u32;
            }
        }
    }
    block.sync();
    (boundaries[0], boundaries[1] - boundaries[0])
}
