//! Rotates rows that fit in shared memory: a block loads whole rows, and writes them back rotated.

use super::{Rows, normalize_amount, wide};
use crate::{alignment, sizing, tile};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};

/// The size of a tile of short rows, and the size of one thread's part of it.
const TILE_BYTES: usize = 16 << 10;
const THREAD_BYTES: usize = 64;
/// The number of threads that saturate a multiprocessor.
const SATURATING_THREADS: usize = 1024;
/// Maximum number of rows in a tile if each row has its own amount.
const MAX_TILE_ROWS: usize = 1024;
/// Rows that are longer than `LONG_ROW_LEN` underuse the GPU if it has more than
/// `MAX_MULTIPROCESSORS_PER_ROW` multiprocessors per row.
const LONG_ROW_LEN: usize = 32 << 10;
const MAX_MULTIPROCESSORS_PER_ROW: usize = 8;

fn shared_bytes<T>(len: usize) -> usize {
    len.saturating_add(alignment::alignment_padding::<T>()).saturating_mul(size_of::<T>())
}

/// Whether to use this strategy. A row that takes all shared memory of a multiprocessor leaves no
/// other block to hide its latency, so that is faster only if `wide` would take two passes. A few
/// long rows would leave most of the GPU idle.
pub fn is_suitable<T>(device: &Device, rows: Rows) -> bool {
    let info = device.info();
    let is_idle = rows.width > LONG_ROW_LEN
        && rows.height * MAX_MULTIPROCESSORS_PER_ROW < info.multiprocessors;
    let available_bytes = info.max_shared_bytes - MAX_TILE_ROWS * size_of::<u32>();
    let max_bytes =
        if is_idle || wide::takes_one_pass::<T>(rows) { 2 * TILE_BYTES } else { available_bytes };
    shared_bytes::<T>(rows.width) <= max_bytes
}

pub fn launch<T: Element>(
    device: &Device,
    matrix: ViewMut<'_, T>,
    rows: Rows,
    amounts: impl Input<i64>,
) -> Result<()> {
    let max_rows = if rows.amount.is_some() { usize::MAX } else { MAX_TILE_ROWS };
    // A small matrix has fewer elements per thread, so that it still occupies the GPU.
    let items_per_thread = matrix.len() / (SATURATING_THREADS * device.info().multiprocessors);
    let items_per_thread = sizing::count_items_fitting::<T>(THREAD_BYTES, items_per_thread.max(4));
    let tile_rows = (TILE_BYTES / THREAD_BYTES * items_per_thread / rows.width).clamp(1, max_rows);
    let bytes = shared_bytes::<T>(tile_rows * rows.width);
    let threads = (tile_rows * rows.width / items_per_thread).next_multiple_of(32).clamp(32, 1024);
    let grid = Grid::new(rows.height.div_ceil(tile_rows), threads).shared_bytes(bytes);
    // A fixed-point reciprocal of the width, exact for indices within a tile. It is not needed for
    // a single row, nor for a width of one, which rotation leaves unchanged.
    let reciprocal = if tile_rows > 1 { (u32::MAX / rows.width as u32).wrapping_add(1) } else { 0 };
    let launch = if rows.amount.is_some() {
        rotate_rows::launch::<T, false>
    } else {
        rotate_rows::launch::<T, true>
    };
    launch(device, grid, matrix, rows, amounts, tile_rows as u32, reciprocal)
}

#[kernel(max_threads = 1024)]
pub fn rotate_rows<T: Element, const HAS_ROW_AMOUNTS: bool>(
    block: Block,
    matrix: &mut Cells<T>,
    rows: Rows,
    amounts: &[i64],
    tile_rows: u32,
    reciprocal: u32,
) {
    let (index, width) = (block_idx().x as usize, rows.width as u32);
    let len = tile_rows * width;
    let block_rows = matrix.window_mut(index * len as usize, len);
    let get_row = |i: u32| ((u64::from(i) * u64::from(reciprocal)) >> 32) as u32;
    let staged = tile::start_load(block, dynamic_shared(), block_rows, block_rows.len());
    let row_amounts = shared![u32; if HAS_ROW_AMOUNTS { MAX_TILE_ROWS } else { 0 }];
    if HAS_ROW_AMOUNTS {
        #[unroll(1)]
        for row in (block.rank()..tile_rows).step_by(block.size() as usize) {
            if (row + 1) * width <= block_rows.len() as u32 {
                let row_in_matrix = index * tile_rows as usize + row as usize;
                row_amounts[row as usize] =
                    normalize_amount(amounts[row_in_matrix], rows.width) as u32;
            }
        }
    }
    tile::wait_for_copies(block);
    let common_amount = rows.amount.unwrap_or(0) as u32;
    tile::fill_with(block.rank(), block.size(), block_rows, |i| {
        let row = get_row(i);
        let amount = if HAS_ROW_AMOUNTS { row_amounts[row as usize] } else { common_amount };
        let wrapped = if i - row * width < amount { i + width } else { i };
        staged[(wrapped - amount) as usize]
    });
}
