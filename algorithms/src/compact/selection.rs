//! The selection step of every compaction: evaluates the predicate on a tile, and computes the
//! output offsets.

use crate::{Predicate, access, alignment, block, lookback, sizing, tile};
use gpu_runtime::prelude::*;
use gpu_runtime::{LoadOrder, Result, StoreOrder};

pub const THREADS: usize = 256;
/// Maximum number of rows that a warp moves at once, so that their loads are in flight together.
const BATCH: usize = 8;
/// Maximum tile count without look-back. Up to this count, recounting the earlier tiles is faster
/// than initializing the tile status.
const MAX_RECOUNTED_TILES: usize = 4;
/// The bytes that a thread has in flight while recounting. More would spill registers throughout
/// the kernel.
const RECOUNT_BYTES: usize = 64;

/// Returns the elements per thread for a kernel that tests `T` and moves `M`. It is at most 64, the
/// width of `Selection::selected`.
const fn count_rows<T, M>() -> usize {
    sizing::count_items_fitting::<T>(128, sizing::count_items_fitting::<M>(128, 64))
}

pub const fn tile_len<T, M>() -> usize {
    THREADS * count_rows::<T, M>()
}

/// Returns the grid for `input` and its tile status, which is empty if the blocks recount instead.
pub fn plan<T: Element, M>(input: &impl Input<T>) -> Result<(Grid, Buffer<u64>)> {
    plan_with_recount_limit::<T, M>(input, MAX_RECOUNTED_TILES)
}

/// Like [`plan`], for blocks that overwrite their input and so cannot recount earlier tiles.
pub fn plan_in_place<T: Element>(input: &impl Input<T>) -> Result<(Grid, Buffer<u64>)> {
    plan_with_recount_limit::<T, T>(input, 1)
}

fn plan_with_recount_limit<T: Element, M>(
    input: &impl Input<T>,
    max_recounted_tiles: usize,
) -> Result<(Grid, Buffer<u64>)> {
    // An empty input still needs one block, to write the count.
    let tile_count = input.view().len().div_ceil(tile_len::<T, M>()).max(1);
    Ok((
        Grid::blocks(tile_count),
        lookback::allocate_tile_status::<usize, { lookback::COUNT_WORDS }>(
            input.device(),
            if tile_count <= max_recounted_tiles { 1 } else { tile_count },
        )?,
    ))
}

/// A subset of the input elements of one warp. The warp's run of the input is laid out in rows of
/// 32.
#[device]
#[derive(Clone, Copy)]
pub struct Selection {
    /// The input index at which the run starts, and its maximum row count.
    pub first: usize,
    rows: usize,
    /// One bit per row, set if this lane's element is selected, and the number of rows in which
    /// this lane has an element.
    selected: [u32; 2],
    valid_rows: u32,
    /// The number of selected elements before the run.
    prefix: usize,
    /// The number of selected elements up to the end of the tile, and the input index of that end.
    inclusive_prefix: usize,
    end: usize,
    is_last: bool,
}

/// Loads this block's tile and evaluates `keep` on it. It also completes all earlier asynchronous
/// copies. Returns the selection, and the warp's run in shared memory.
#[device]
pub fn select<'a, T: Element, M: Element>(
    block: Block,
    warp: Warp,
    input: &Cells<T>,
    tile_status: &mut Cells<u64>,
    orders: (impl StoreOrder, impl LoadOrder),
    keep: impl Predicate<T>,
) -> (Selection, &'a Cells<T>) {
    let (index, rows, tile_size) =
        (block_idx().x as usize, const { count_rows::<T, M>() }, const { tile_len::<T, M>() });
    let (staged, len) = tile::load_block_tile(
        block,
        shared![T; tile_len::<T, M>() + alignment::alignment_padding::<T>()],
        input,
        tile_size,
    );
    let start = warp.index() as usize * 32 * rows;
    let run = &staged[start..start + 32 * rows];

    let thread_rows = len.saturating_sub(start as u32 + warp.lane()).div_ceil(32).min(rows as u32);
    let mut selected = [0u32; 2];
    let mut test = |row: usize| {
        if keep.test(run[32 * row + warp.lane() as usize]) {
            selected[row / 32] |= 1 << (row % 32);
        }
    };
    if thread_rows as usize == rows {
        #[unroll]
        for row in 0..rows {
            test(row);
        }
    } else {
        #[unroll]
        for row in 0..rows {
            if (row as u32) < thread_rows {
                test(row);
            }
        }
    }
    let tile_scan =
        block::scan(block, warp, selected[0].count_ones() + selected[1].count_ones(), 0, |a, b| {
            a + b
        });
    let prefix = if tile_status.is_empty() {
        let mut count = 0;
        tile::for_each(
            block,
            access::get_chunk(input, 0, index * tile_size),
            RECOUNT_BYTES,
            |value| count += u32::from(keep.test(value)),
        );
        block::reduce(block, warp, count, |a, b| a + b) as usize
    } else {
        lookback::compute_exclusive_prefix::<usize, { lookback::COUNT_WORDS }>(
            block,
            warp,
            tile_status,
            orders,
            tile_scan.total as usize,
            0,
            |a, b| a + b,
        )
    };
    let selection = Selection {
        first: index * tile_size + start,
        rows,
        selected,
        valid_rows: thread_rows,
        prefix: prefix + warp.shuffle(tile_scan.before, 0) as usize,
        inclusive_prefix: prefix + tile_scan.total as usize,
        end: input.len().min((index + 1) * tile_size),
        is_last: block_idx().x + 1 == grid_dim().x,
    };
    (selection, run)
}

#[device]
impl Selection {
    /// Returns the selection of the unselected elements.
    pub fn complement(self) -> Self {
        let valid_mask = if self.valid_rows == 0 { 0 } else { u64::MAX >> (64 - self.valid_rows) };
        let prefix = self.first.min(self.end) - self.prefix;
        Self {
            selected: [
                valid_mask as u32 & !self.selected[0],
                (valid_mask >> 32) as u32 & !self.selected[1],
            ],
            prefix,
            inclusive_prefix: self.end - self.inclusive_prefix,
            ..self
        }
    }

    /// Writes `value(i)` to `output` for each selected index `i` of the run. The last block writes
    /// the number of selected elements to `count`.
    pub fn write<T: Element>(
        self,
        warp: Warp,
        output: &mut Cells<T>,
        count: &mut Cells<usize>,
        value: impl Fn(usize) -> T,
    ) {
        if self.is_last && thread_idx().x == 0 {
            assert!(
                self.inclusive_prefix <= output.len(),
                "the output has a capacity of {} elements, and {} are needed",
                output.len(),
                self.inclusive_prefix
            );
            count[0] = self.inclusive_prefix;
        }
        // Elements beyond the capacity of `output` are dropped here; the assertion above reports
        // them.
        let (output, selected) = (output.window_mut(self.prefix, u32::MAX), self.selected);
        let mut written = 0;
        let batch_len =
            const { BATCH.div_ceil(sizing::count_registers::<T>().next_power_of_two()) };
        #[unroll]
        for batch in 0..self.rows.div_ceil(batch_len) {
            let is_selected = |row: usize| {
                selected[batch * batch_len / 32] & 1 << (batch * batch_len % 32 + row) != 0
            };
            let mut values = [access::zeroed::<T>(); BATCH];
            #[unroll]
            for row in 0..batch_len {
                if is_selected(row) {
                    values[row] = value(32 * (batch * batch_len + row) + warp.lane() as usize);
                }
            }
            #[unroll]
            for row in 0..batch_len {
                let selected_lanes = warp.ballot(is_selected(row));
                let offset =
                    (written + (selected_lanes & warp.lanes_below()).count_ones()) as usize;
                if is_selected(row) & (offset < output.len()) {
                    access::store_element(output, offset, values[row]);
                }
                written += selected_lanes.count_ones();
            }
        }
    }
}
