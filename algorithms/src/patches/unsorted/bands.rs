//! The banded kernel. A block owns a band of target rows, and each of its warps processes one row
//! at a time. The warp holds the row in shared memory, and applies the overlapping patch rows to
//! it, with several in flight.

use super::Tile;
use super::balance::{ROW_WORK, compute_block_rows};
use super::list::{LIST_CAPACITY, ListEntry};
use crate::accumulator::Accumulator;
use crate::patches::{Placement, Shapes, Sides};
use crate::{access, sizing};
use gpu_runtime::DeviceInfo;
use gpu_runtime::prelude::*;

const WARPS: usize = 32;
pub const THREADS: usize = 32 * WARPS;
/// The number of placements that a thread has in flight.
pub const LOADS: usize = 4;
/// Maximum number of cells of a row per lane. A lane has as many loads in flight, up to
/// `MAX_LANE_BYTES`.
const MAX_LANE_CELLS: usize = 8;
const MAX_LANE_BYTES: usize = 64;
/// The capacity of a warp's queue of strips, which is flushed once it has more than 32.
const STRIP_CAPACITY: usize = 64;
/// An upper bound on the shared memory that is not used for rows.
const FIXED_BYTES: usize = 37 << 10;
/// Maximum average number of strips per row, if all patches were on one target.
const MAX_STRIPS_PER_ROW: usize = 1024;
/// Maximum work per multiprocessor, in the units of `balance`.
const MAX_WORK: usize = 8 << 10;

const fn compute_batch_len<T>() -> usize {
    sizing::count_items_fitting_pow2::<T>(MAX_LANE_BYTES, MAX_LANE_CELLS)
}

#[device]
#[derive(Clone, Copy)]
pub struct Plan {
    shapes: Shapes,
    /// The width of a band, and the number of bands in each dimension.
    width: u32,
    bands: Sides,
    /// The base-2 logarithm of the number of strips in a row of a patch.
    shift: u32,
    /// Whether a band can overlap more than `LIST_CAPACITY` patches.
    may_overflow_list: bool,
}

impl Plan {
    pub fn new<T>(info: &DeviceInfo, shapes: Shapes, count: usize) -> Option<Self> {
        let (Shapes { patch, target, .. }, rows) = (shapes, shapes.count_rows() as usize);
        let row_bytes = (info.max_shared_bytes - FIXED_BYTES) / WARPS;
        // With few rows, the bands are narrower, so that most warps have a row.
        let cells_per_warp = target.width as usize * rows / (WARPS / 2 * info.multiprocessors);
        let band_columns = target.width.div_ceil(sizing::count_items_fitting::<T>(
            row_bytes,
            cells_per_warp.clamp(32, 32 * MAX_LANE_CELLS),
        ) as u32);
        let width = target.width.div_ceil(band_columns);
        let strips = patch.width.min(width).div_ceil(32).next_power_of_two();
        let band_rows = (info.multiprocessors / band_columns as usize).min(rows);

        // Estimates the number of strips in one column of bands.
        let overlapping = count.min(count * (patch.width + width) as usize / target.width as usize);
        let column_strips = overlapping.max(1) * strips as usize * patch.height as usize;
        let is_suitable = band_rows > 0
            && column_strips <= MAX_STRIPS_PER_ROW * target.height as usize
            && column_strips + ROW_WORK as usize * rows <= MAX_WORK * band_rows;
        let bands = Sides { width: band_columns, height: band_rows as u32 };
        is_suitable.then_some(Self {
            shapes,
            width,
            bands,
            shift: strips.ilog2(),
            may_overflow_list: count > LIST_CAPACITY,
        })
    }

    /// Returns the scratch size in cells. Widened rows are kept there between two lists, so that
    /// they are rounded once.
    pub fn count_partial_cells(self, is_widened: bool) -> usize {
        if is_widened && self.may_overflow_list {
            self.shapes.targets * self.shapes.target.area()
        } else {
            0
        }
    }

    pub fn grid<T>(self) -> Grid {
        Grid::blocks((self.bands.width as usize, self.bands.height as usize))
            .shared_bytes(WARPS * self.width as usize * size_of::<T>())
    }
}

/// Up to 32 values of one row of a patch.
#[device]
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Strip {
    value: u32,
    /// The index of the first cell in the row, and in the upper 16 bits the number of cells from
    /// there.
    span: u32,
}

#[kernel(threads = THREADS)]
pub fn reduce_bands<T: Element, A: Element, O: Accumulator<T, A>>(
    block: Block,
    warp: Warp,
    plan: Plan,
    placements: &[Placement],
    values: &[T],
    targets: &mut Cells<T>,
    partials: &mut Cells<A>,
    op: O,
) {
    let Plan { shapes, shift, .. } = plan;
    let x = block_idx().x * plan.width;
    let width = plan.width.min(shapes.target.width - x);
    let (y, height) = compute_block_rows(block, warp, shapes, (x, width), 1 << shift, placements);
    let tile = Tile { x, y, size: Sides { width, height } };
    // The shuffle tells the compiler that the index is warp-uniform, which saves instructions.
    let (lane, warp_index) = (warp.lane(), warp.shuffle(warp.index(), 0));
    let (values, list) =
        (shapes.get_value_window(values, placements.len()), shared![ListEntry; LIST_CAPACITY]);
    let strips = &mut shared![Strip; STRIP_CAPACITY * WARPS]
        [STRIP_CAPACITY * warp_index as usize..][..STRIP_CAPACITY];
    let row = dynamic_shared::<A>().window_mut((warp_index * plan.width) as usize, width);
    let count = (width + 31 - lane) / 32;

    let mut skip = 0;
    #[unroll(1)]
    loop {
        let patch_count =
            shapes.list_overlapping::<LOADS>(block, warp, tile, placements, skip, list);
        let steps = ((patch_count - skip).min(LIST_CAPACITY as u32) << shift).div_ceil(32);
        let row_count =
            if steps > 0 { (height + WARPS as u32 - 1 - warp_index) / WARPS as u32 } else { 0 };
        #[unroll(1)]
        for iteration in 0..row_count {
            let y = y + warp_index + iteration * WARPS as u32;
            let start = (y * shapes.target.width + x) as usize;
            let target_row = &mut targets[start..][..width as usize];
            if const { O::WIDENS } && skip > 0 {
                copy_row(lane, count, row, &partials[start..], |accumulator| accumulator);
            } else {
                copy_row(lane, count, row, target_row, |value| op.widen(value));
            }
            let mut strip_count = 0;
            #[unroll(1)]
            for step in 0..steps {
                let placement = list[((32 * step + lane) >> shift) as usize % LIST_CAPACITY];
                let left = placement.x.max(x) + 32 * (lane & ((1 << shift) - 1));
                let right = (placement.x + shapes.patch.width).min(x + width);
                let overlaps = (y.wrapping_sub(placement.y) < shapes.patch.height) & (left < right);
                let overlapping_lanes = warp.ballot(overlaps);
                if overlaps {
                    let slot = strip_count + (overlapping_lanes & warp.lanes_below()).count_ones();
                    strips[slot as usize % STRIP_CAPACITY] = Strip {
                        value: placement.get_value_index(shapes.patch, left, y),
                        span: (left - x) | (right - left) << 16,
                    };
                }
                strip_count += overlapping_lanes.count_ones();
                if strip_count > 32 || step + 1 == steps {
                    apply_strips(warp, strips, strip_count, values, row, op);
                    strip_count = 0;
                }
            }
            if const { O::WIDENS } && patch_count - skip > LIST_CAPACITY as u32 {
                copy_row(lane, count, &mut partials[start..], row, |accumulator| accumulator);
            } else {
                copy_row(lane, count, target_row, row, |accumulator| op.narrow(accumulator));
            }
        }
        skip += LIST_CAPACITY as u32;
        if !block.any(skip < patch_count) {
            break;
        }
    }
}

/// Copies this lane's `count` cells of a row from `source` to `destination` through `convert`.
/// Large elements take several batches.
#[device]
fn copy_row<T: Element, U: Element>(
    lane: u32,
    count: u32,
    destination: &mut Cells<U>,
    source: &Cells<T>,
    convert: impl Fn(T) -> U,
) {
    let batch_len = const { compute_batch_len::<T>() as u32 };
    #[unroll]
    for batch in 0..MAX_LANE_CELLS as u32 / batch_len {
        let (first, count) = (
            (lane + 32 * batch_len * batch) as usize,
            count.saturating_sub(batch_len * batch).min(batch_len),
        );
        let loaded = source.load_strided::<MAX_LANE_CELLS>(first, 32, count);
        let mut converted = [access::zeroed::<U>(); MAX_LANE_CELLS];
        #[unroll]
        for i in 0..batch_len as usize {
            converted[i] = convert(loaded[i]);
        }
        destination.store_strided(first, 32, count, converted);
    }
}

/// Applies the first `len` of `strips` to `row`, in order.
#[device]
fn apply_strips<T: Element, A: Element>(
    warp: Warp,
    strips: &mut Cells<Strip>,
    len: u32,
    values: &Cells<T>,
    row: &mut Cells<A>,
    op: impl Accumulator<T, A>,
) {
    let (lane, batch_len) = (warp.lane(), const { compute_batch_len::<T>() });
    if len + lane < STRIP_CAPACITY as u32 {
        strips[(len + lane) as usize] = Strip { value: 0, span: 0 };
    }
    warp.sync();
    #[unroll(1)]
    for batch in 0..len.div_ceil(batch_len as u32) {
        let (mut loaded, mut cells) =
            ([access::zeroed::<T>(); MAX_LANE_CELLS], [0; MAX_LANE_CELLS]);
        #[unroll]
        for i in 0..batch_len {
            let Strip { value, span } = strips[batch as usize * batch_len % STRIP_CAPACITY + i];
            let index = (value + lane) as usize;
            let is_in_bounds = ((lane << 16 | 0xffff) < span) & (index < values.len());
            cells[i] = if is_in_bounds { (span & 0xffff) + lane } else { u32::MAX };
            if is_in_bounds {
                loaded[i] = values[index];
            }
        }
        #[unroll]
        for i in 0..batch_len {
            let cell = cells[i] as usize;
            warp.sync();
            if cell < row.len() {
                row[cell] = op.apply(row[cell], op.widen(loaded[i]));
            }
        }
    }
    warp.sync();
}
