//! The kernel for targets so small that a thread has only two cells. Its time is dominated by the
//! latency of a few dependent loads and the instructions between them, so it minimizes both.

use super::Tile;
use super::list::{LIST_CAPACITY, ListEntry};
use crate::accumulator::Accumulator;
use crate::patches::{Placement, Shapes, Sides};
use crate::{access, sizing, tile};
use gpu_runtime::DeviceInfo;
use gpu_runtime::prelude::*;

const THREADS: usize = 256;
/// The number of cells per thread, all in one column.
const ROWS: usize = 2;
const TILE: Sides = Sides { width: 32, height: (THREADS / 32 * ROWS) as u32 };
/// Maximum number of patches that a thread has in flight.
const BATCH: usize = 8;
/// Maximum number of steps of all blocks, per multiprocessor. In one step, each thread processes
/// one placement or its cells.
const MAX_STEPS: usize = 24;
/// Maximum average number of patches per tile, if all patches were on one target.
const MAX_PATCHES_PER_TILE: usize = 256;

pub fn plan_grid(info: &DeviceInfo, shapes: Shapes, count: usize) -> Option<Grid> {
    let Shapes { patch, target, .. } = shapes;
    let tiles = Sides {
        width: target.width.div_ceil(TILE.width),
        height: shapes.count_rows().div_ceil(TILE.height),
    };
    let overlap_extent =
        Sides { width: patch.width + TILE.width, height: patch.height + TILE.height };
    let is_suitable = count <= LIST_CAPACITY
        && count.min(count * overlap_extent.area() / target.area()) <= MAX_PATCHES_PER_TILE
        && tiles.area() * (count.div_ceil(THREADS) + 1) <= MAX_STEPS * info.multiprocessors;
    is_suitable.then(|| Grid::blocks((tiles.width as usize, tiles.height as usize)))
}

#[kernel(threads = THREADS)]
pub fn reduce_cells<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    warp: Warp,
    shapes: Shapes,
    placements: &[Placement],
    values: &[T],
    targets: &mut Cells<T>,
    op: O,
) {
    let Shapes { patch, target, .. } = shapes;
    let tile = Tile { x: block_idx().x * TILE.width, y: block_idx().y * TILE.height, size: TILE };
    let (x, y) = (tile.x + warp.lane(), tile.y + warp.index() * ROWS as u32);
    let values = shapes.get_value_window(values, placements.len());
    let targets = targets.window_mut(0, u32::MAX);
    let cells: [_; ROWS] = std::array::from_fn(|row| {
        (if x < target.width { (y + row as u32) * target.width + x } else { u32::MAX }) as usize
    });
    let mut accumulators = [access::zeroed::<A>(); ROWS];
    #[unroll]
    for row in 0..ROWS {
        if cells[row] < targets.len() {
            accumulators[row] = op.widen(targets[cells[row]]);
        }
    }
    let list = shared![ListEntry; LIST_CAPACITY];
    let len = shapes.list_overlapping::<1>(block, warp, tile, placements, 0, list);
    if len == 0 {
        return;
    }

    let batch_len =
        const { sizing::count_items_fitting_pow2::<[T; ROWS]>(tile::BYTES_IN_FLIGHT, BATCH) };
    #[unroll(1)]
    for batch in 0..len.div_ceil(batch_len as u32) {
        let (mut loaded, mut loaded_mask) = ([[access::zeroed::<T>(); ROWS]; BATCH], 0u32);
        #[unroll]
        for i in 0..batch_len {
            let placement = list[batch as usize * batch_len % LIST_CAPACITY + i];
            #[unroll]
            for row in 0..ROWS {
                let y = y + row as u32;
                let index = placement.get_value_index(patch, x, y) as usize;
                let covers = (x.wrapping_sub(placement.x) < patch.width)
                    & (y.wrapping_sub(placement.y) < patch.height);
                if covers & (index < values.len()) {
                    loaded[i][row] = values[index];
                    loaded_mask |= 1 << (i * ROWS + row);
                }
            }
        }
        #[unroll]
        for i in 0..batch_len * ROWS {
            if loaded_mask >> i & 1 != 0 {
                accumulators[i % ROWS] =
                    op.apply(accumulators[i % ROWS], op.widen(loaded[i / ROWS][i % ROWS]));
            }
        }
    }
    #[unroll]
    for row in 0..ROWS {
        if cells[row] < targets.len() {
            targets[cells[row]] = op.narrow(accumulators[row]);
        }
    }
}
