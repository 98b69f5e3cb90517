//! The inner loop of the binned method. A warp holds one tile of a target in shared memory and
//! applies the overlapping patches in order, so it needs no locks or atomics.

use super::plan::{Entry, Plan, Rectangle, TILE_ROWS};
use crate::accumulator::Accumulator;
use crate::{access, alignment, sizing, tile};
use gpu_runtime::prelude::*;

pub const WARPS: usize = 4;

/// Returns the maximum width of a patch that is prefetched. Wider patches saturate the memory with
/// their own loads, and prefetching many of them would overflow the cache.
const fn max_prefetched_width<T>() -> u32 {
    sizing::count_items_fitting::<T>(384, 128) as u32
}

/// The intersection of a patch and a tile, with at most one column per lane.
#[device]
#[derive(Clone, Copy)]
struct Overlap {
    /// The index of its first cell in the patches' values, and in the tile.
    value: usize,
    cell: u16,
    columns: u8,
    rows: u8,
}

/// Returns the row stride of a tile in shared memory. It is padded to keep each row aligned as in
/// the target, for vector copies, unless `device` lacks the shared memory for that.
pub fn select_pitch<T: Element>(device: &Device, tile_width: u32, target_width: u32) -> u32 {
    let alignment_period = alignment::alignment_padding::<T>() as u32 + 1;
    let padded = tile_width + (target_width - tile_width) % alignment_period;
    if compute_shared_bytes::<T>(padded) <= device.info().max_shared_bytes {
        padded
    } else {
        tile_width
    }
}

/// Returns the shared memory of one warp, in elements.
#[device]
fn compute_warp_capacity<T: Element>(pitch: u32) -> usize {
    TILE_ROWS * pitch as usize + const { alignment::alignment_padding::<T>() }
}

fn compute_shared_bytes<T: Element>(pitch: u32) -> usize {
    WARPS * compute_warp_capacity::<T>(pitch) * size_of::<T>()
}

/// Returns a grid with one warp per tile of `regions` regions.
pub fn plan_grid<T: Element>(plan: Plan, regions: u32) -> Grid {
    let warps = regions as usize * plan.tiles.area();
    Grid::blocks(warps.div_ceil(WARPS)).shared_bytes(compute_shared_bytes::<T>(plan.pitch))
}

/// Returns this warp's work item, and the index of its tile within that item's region.
#[device]
pub fn get_warp_work_item(warp: Warp, plan: Plan) -> (u32, u32) {
    let (work_item, tiles) =
        (block_idx().x * WARPS as u32 + warp.index(), plan.tiles.area() as u32);
    (work_item / tiles, work_item % tiles)
}

/// Where a tile is written: to the targets, or to the partial results.
#[device]
#[derive(Clone, Copy)]
pub struct Destination {
    pub is_partial: bool,
    /// The index of the tile's first cell, and its row stride.
    pub start: usize,
    pub stride: u32,
}

/// Applies `count` entries to `tile`. A partial result is initialized to the identity, and any
/// other tile from `targets`.
#[device]
pub fn reduce_tile<T: Element, A: Element>(
    warp: Warp,
    plan: Plan,
    tile: Rectangle,
    Destination { is_partial, start, stride }: Destination,
    targets: &mut Cells<T>,
    partials: &mut Cells<A>,
    count: usize,
    entry: impl Fn(usize) -> Entry,
    values: &[T],
    op: impl Accumulator<T, A>,
) {
    let (size, stride) = (tile.size, stride as usize);
    let capacity = compute_warp_capacity::<A>(plan.pitch);
    let scratch = access::get_chunk_mut(dynamic_shared::<A>(), warp.index() as usize, capacity);
    let skip = if is_partial {
        alignment::compute_alignment_offset(scratch, &partials[start..])
    } else {
        alignment::compute_alignment_offset(scratch, &targets[start..])
    };
    let (cells, pitch) = (&mut scratch[skip..], plan.pitch as usize);
    // Rows that are contiguous in both source and destination are copied as one.
    let (rows, len) = match (size.height as usize, size.width as usize) {
        (rows, width) if width == stride && width == pitch => (1, rows * width),
        other => other,
    };

    for row in 0..rows {
        let line = &mut cells[row * pitch..][..len];
        match op.identity() {
            Some(identity) if is_partial => tile::fill_with(warp.lane(), 32, line, |_| identity),
            _ => op.widen_async(warp, line, &targets[start + row * stride..][..len]),
        }
    }
    commit_copies();
    wait_copies::<0>();
    warp.sync();
    apply_patches(warp, plan, tile, count, entry, values, cells, op);
    for row in 0..rows {
        let (line, first) = (&cells[row * pitch..][..len], start + row * stride);
        if is_partial {
            tile::fill_with(warp.lane(), 32, &mut partials[first..][..len], |i| line[i as usize]);
        } else {
            let target = &mut targets[first..][..len];
            tile::fill_with(warp.lane(), 32, target, |i| op.narrow(line[i as usize]));
        }
    }
}

/// The lanes intersect many entries with `tile` in parallel, one lane per 32 columns of a patch,
/// and prefetch those that overlap. Then the warp applies these one at a time.
#[device]
fn apply_patches<T: Element, A: Element, O: Accumulator<T, A>>(
    warp: Warp,
    plan: Plan,
    tile: Rectangle,
    count: usize,
    entry: impl Fn(usize) -> Entry,
    values: &[T],
    cells: &mut Cells<A>,
    op: O,
) {
    let strips = plan.shapes.patch.width.min(plan.tile_width).div_ceil(32);
    let (entry_offset, strip, batch_len) =
        (warp.lane() / strips, warp.lane() % strips, 32 / strips);
    let (patch_pitch, cell_pitch) = (plan.shapes.patch.width, plan.pitch);
    for first in (0..count).step_by(batch_len as usize) {
        let index = first + entry_offset as usize;
        let intersection = if entry_offset < batch_len && index < count {
            compute_overlap(plan, tile, entry(index), strip)
        } else {
            Overlap { value: 0, cell: 0, columns: 0, rows: 0 }
        };
        let overlaps = intersection.columns > 0 && intersection.rows > 0;
        if overlaps && strip == 0 && patch_pitch <= const { max_prefetched_width::<T>() } {
            values
                .as_cells()
                .window(intersection.value, u32::from(intersection.rows) * patch_pitch)
                .prefetch();
        }
        let mut pending = warp.ballot(overlaps);
        while pending != 0 {
            let next = warp.shuffle(intersection, pending.trailing_zeros());
            pending &= pending - 1;
            let rows = if warp.lane() < u32::from(next.columns) { u32::from(next.rows) } else { 0 };
            let (value, cell) =
                (next.value + warp.lane() as usize, (u32::from(next.cell) + warp.lane()) as usize);
            let column = values.as_cells().load_strided::<TILE_ROWS>(value, patch_pitch, rows);
            let mut accumulators = cells.load_strided::<TILE_ROWS>(cell, cell_pitch, rows);
            #[unroll]
            for row in 0..TILE_ROWS {
                if (row as u32) < rows {
                    accumulators[row] = op.apply(accumulators[row], op.widen(column[row]));
                }
            }
            cells.store_strided(cell, cell_pitch, rows, accumulators);
            warp.sync();
        }
    }
}

#[device]
fn compute_overlap(plan: Plan, tile: Rectangle, entry: Entry, strip: u32) -> Overlap {
    let patch = plan.shapes.patch;
    let (left, top) = (entry.x.max(tile.x) + 32 * strip, entry.y.max(tile.y));
    let right = (entry.x + patch.width).min(tile.x + tile.size.width);
    let bottom = (entry.y + patch.height).min(tile.y + tile.size.height);
    Overlap {
        value: patch.get_cell_index(entry.patch as usize, left - entry.x, top - entry.y),
        cell: (top - tile.y).wrapping_mul(plan.pitch).wrapping_add(left - tile.x) as u16,
        columns: right.saturating_sub(left).min(32) as u8,
        rows: bottom.saturating_sub(top) as u8,
    }
}
