//! Validates all placements in one block, and lists the patches that overlap the block's tile.

use super::{Tile, intervals_overlap};
use crate::block::Scanned;
use crate::patches::{Placement, Shapes, Sides};
use gpu_runtime::prelude::*;

/// The capacity of a block's list of patches.
pub const LIST_CAPACITY: usize = 1024;
/// The coordinate of a padding entry, at which a patch overlaps no tile.
const PADDING_COORDINATE: u32 = 1 << 31;

/// A patch that overlaps a tile.
#[device]
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct ListEntry {
    /// The wrapping index into the patches' values that corresponds to cell (0, 0) of the targets.
    origin: u32,
    pub x: u32,
    pub y: u32,
}

#[device]
impl ListEntry {
    /// Returns the index of this patch's value for the target cell (`x`, `y`).
    pub fn get_value_index(self, patch: Sides, x: u32, y: u32) -> u32 {
        self.origin.wrapping_add(y.wrapping_mul(patch.width).wrapping_add(x))
    }
}

/// Returns the number of rounds in which a block loads all placements, at `LOADS` per thread.
#[device]
pub fn count_rounds<const LOADS: usize>(block: Block, placements: &[Placement]) -> u32 {
    (placements.len() as u32).div_ceil(block.size() * LOADS as u32)
}

/// Returns the index of this thread's placement `i` in `round`. Each warp has a contiguous range.
#[device]
pub fn get_placement_index<const LOADS: usize>(
    block: Block,
    warp: Warp,
    round: u32,
    i: usize,
) -> u32 {
    (round * block.size() + 32 * warp.index()) * LOADS as u32 + 32 * i as u32 + warp.lane()
}

/// Loads this thread's placements of `round`. Indices past the end give the zero placement, which
/// is valid if any placement is.
#[device]
pub fn load_placements<const LOADS: usize>(
    block: Block,
    warp: Warp,
    placements: &[Placement],
    round: u32,
) -> [Placement; LOADS] {
    let mut loaded = [Placement { target: 0, x: 0, y: 0 }; LOADS];
    #[unroll]
    for i in 0..LOADS {
        let index = get_placement_index::<LOADS>(block, warp, round, i) as usize;
        if index < placements.len() {
            loaded[i] = placements[index];
        }
    }
    loaded
}

/// Returns this warp's exclusive prefix and the sum of `counts`, which has one element per warp.
#[device]
pub fn scan_warp_counts(block: Block, warp: Warp, counts: &Cells<u32>) -> Scanned<u32> {
    let lane = warp.lane();
    let count = if lane < block.size() / 32 { counts[lane as usize] } else { 0 };
    Scanned {
        before: warp.sum(if lane < warp.index() { count } else { 0 }),
        total: warp.sum(count),
    }
}

#[device]
impl Shapes {
    /// Returns the number of patches that overlap `tile`, or 0 if any placement is invalid.
    ///
    /// It fills `list` with those patches after the first `skip`, in order, followed by 32 padding
    /// entries as far as its capacity allows. A lane has `LOADS` placements in flight.
    pub(super) fn list_overlapping<const LOADS: usize>(
        self,
        block: Block,
        warp: Warp,
        tile: Tile,
        placements: &[Placement],
        skip: u32,
        list: &mut Cells<ListEntry>,
    ) -> u32 {
        let (lane, counts) = (warp.lane(), shared![u32; 32]);
        let (patch, mut patch_count) = (self.patch, 0);
        let mut store_entry = |is_enabled: bool, slot: u32, entry: ListEntry| {
            if is_enabled & ((slot.wrapping_sub(skip) as usize) < list.len()) {
                list[slot.wrapping_sub(skip) as usize] = entry;
            }
        };
        #[unroll(1)]
        for round in 0..count_rounds::<LOADS>(block, placements) {
            let index = |i: usize| get_placement_index::<LOADS>(block, warp, round, i);
            let loaded = load_placements::<LOADS>(block, warp, placements, round);
            let (mut overlap_masks, mut round_count, mut is_invalid) = ([0; LOADS], 0, false);
            #[unroll]
            for i in 0..LOADS {
                is_invalid |= !self.is_valid_placement(loaded[i]);
                let overlaps = intervals_overlap(tile.x, tile.size.width, loaded[i].x, patch.width)
                    & intervals_overlap(
                        tile.y,
                        tile.size.height,
                        self.get_top_row(loaded[i]),
                        patch.height,
                    );
                overlap_masks[i] = warp.ballot(overlaps & ((index(i) as usize) < placements.len()));
                round_count += overlap_masks[i].count_ones();
            }
            if lane == 0 {
                counts[warp.index() as usize] = round_count;
            }
            if block.any(is_invalid) {
                self.reject_first_invalid(placements);
                return 0;
            }
            let round_count = scan_warp_counts(block, warp, counts);
            let mut next = patch_count + round_count.before;
            patch_count += round_count.total;
            #[unroll]
            for i in 0..LOADS {
                let (x, y) = (loaded[i].x, self.get_top_row(loaded[i]));
                let offset = y.wrapping_mul(patch.width).wrapping_add(x);
                let origin = index(i).wrapping_mul(patch.area() as u32).wrapping_sub(offset);
                let slot = next + (overlap_masks[i] & warp.lanes_below()).count_ones();
                store_entry(overlap_masks[i] >> lane & 1 != 0, slot, ListEntry { origin, x, y });
                next += overlap_masks[i].count_ones();
            }
            store_entry(
                block.rank() < 32,
                patch_count + lane,
                ListEntry { origin: 0, x: PADDING_COORDINATE, y: PADDING_COORDINATE },
            );
            block.sync();
        }
        patch_count
    }
}
