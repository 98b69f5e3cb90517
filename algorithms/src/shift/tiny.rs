//! Rotates matrices so small that the GPU has a thread for each element. Their time is dominated by
//! launch latency and instruction fetch, so these kernels are short.

use super::{Rows, normalize_amount};
use crate::access;
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, ViewMut};

const MAX_THREADS: usize = 1024;
/// The block size for several short rows.
const THREADS: usize = 256;
/// Maximum number of elements per thread in a long row.
const ITEMS: usize = 4;

pub fn list_kernels<T: Element>() -> Vec<Kernel> {
    vec![
        rotate_cells::kernel::<T, false, 1>(),
        rotate_cells::kernel::<T, false, ITEMS>(),
        rotate_into::kernel::<T>(),
    ]
}

pub fn is_tiny<T: Element>(matrix: &impl Input<T>) -> bool {
    let max_len = 2 * MAX_THREADS * matrix.device().info().multiprocessors;
    matrix.view().len() <= max_len && !matrix.view().is_counted()
}

/// Whether a block can hold a row in its registers.
pub fn is_suitable<T>(rows: Rows) -> bool {
    rows.width <= MAX_THREADS * if size_of::<T>() <= 8 { ITEMS } else { 1 }
}

pub fn launch<T: Element>(
    device: &Device,
    matrix: ViewMut<'_, T>,
    rows: Rows,
    amounts: impl Input<i64>,
) -> Result<()> {
    let (columns, block_rows) = (rows.width.min(MAX_THREADS), (THREADS / rows.width).max(1));
    let grid = Grid::new(rows.height.div_ceil(block_rows), (columns, block_rows));
    let launch = match (rows.amount, columns == rows.width) {
        (Some(_), true) => rotate_cells::launch::<T, false, 1>,
        (Some(_), false) => rotate_cells::launch::<T, false, ITEMS>,
        (None, true) => rotate_cells::launch::<T, true, 1>,
        (None, false) => rotate_cells::launch::<T, true, ITEMS>,
    };
    launch(device, grid, matrix, rows.width as u32, rows.amount.unwrap_or(0) as u32, amounts)
}

#[kernel(max_threads = MAX_THREADS)]
fn rotate_cells<T: Element, const HAS_ROW_AMOUNTS: bool, const N: usize>(
    block: Block,
    matrix: &mut Cells<T>,
    width: u32,
    common_amount: u32,
    amounts: &[i64],
) {
    let row = block_idx().x * block_dim().y + thread_idx().y;
    let start = row * width;
    let column = |item: usize| thread_idx().x + (item * MAX_THREADS) as u32;
    let is_in_bounds = |item: usize| {
        (N == 1 || column(item) < width) && ((start + column(item)) as usize) < matrix.len()
    };
    let (is_in_bounds, mut values): ([bool; N], _) =
        (std::array::from_fn(is_in_bounds), [access::zeroed(); N]);
    #[unroll]
    for item in 0..N {
        if is_in_bounds[item] {
            values[item] = matrix[(start + column(item)) as usize];
        }
    }
    let amount = if HAS_ROW_AMOUNTS && is_in_bounds[0] {
        normalize_amount(amounts[row as usize], width as usize) as u32
    } else {
        common_amount
    };
    block.sync();
    #[unroll]
    for item in 0..N {
        if is_in_bounds[item] {
            matrix[(start + rotate_column(column(item), amount, width)) as usize] = values[item];
        }
    }
}

#[device]
fn rotate_column(column: u32, amount: u32, width: u32) -> u32 {
    if column + amount < width { column + amount } else { column + amount - width }
}

/// Rotates rows of any width into a scratch matrix, and copies that back.
pub fn rotate_by_copy<T: Element>(
    device: &Device,
    matrix: ViewMut<'_, T>,
    rows: Rows,
    amounts: impl Input<i64>,
) -> Result<()> {
    let mut rotated = device.unwritten(matrix.len())?;
    let grid = Grid::blocks((rows.width.div_ceil(ITEMS * THREADS), rows.height));
    rotate_into::launch(device, grid, rows, &amounts, &matrix, &mut rotated)?;
    // The driver's copy is slower than this kernel if the matrix is unaligned.
    rotate_into::launch(device, grid, Rows { amount: Some(0), ..rows }, amounts, &rotated, matrix)
}

#[kernel(threads = THREADS)]
fn rotate_into<T: Element>(rows: Rows, amounts: &[i64], matrix: &[T], rotated: &mut Cells<T>) {
    let (row, width) = (block_idx().y, rows.width as u32);
    let (first, step) = (block_idx().x * (ITEMS * THREADS) as u32 + thread_idx().x, THREADS as u32);
    let count = (width + step - 1).saturating_sub(first) / step;
    let values: [T; ITEMS] =
        matrix.as_cells().load_strided((row * width + first) as usize, step, count);
    let amount = rows.get_amount(row as usize, amounts) as u32;
    #[unroll]
    for item in 0..ITEMS as u32 {
        if item < count {
            let column = rotate_column(first + item * step, amount, width);
            rotated[(row * width + column) as usize] = values[item as usize];
        }
    }
}
