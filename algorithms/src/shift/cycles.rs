//! Rotates wide rows by a large amount in little more than one pass, by following the cycles of the
//! permutation.
//!
//! A block takes a strip from a *prefix* of a row and moves it to its destination, then moves the
//! strip that it displaced, and so on until a strip would land in the prefix again. It stores that
//! strip where it started. Now everything but the prefix is final. If the prefix's length comes
//! from Euclid's algorithm on the two parts of the row, the prefix needs only another rotation.
//!
//! If that rotation is small, as after a shift by about half or a third of a row, the last move
//! includes it. That move then overwrites the *edges* of other strips, which a first kernel has
//! saved.

use super::{Rows, wide};
use crate::{access, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};

const THREADS: usize = 256;
const MAX_ITEMS: usize = 8;
/// The number of blocks that saturate a multiprocessor.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// A cycle may always have this many moves. A longer one needs enough concurrent cycles to occupy
/// the GPU.
const SHORT_CYCLE_MOVES: usize = 32;
/// An edge has at most `1 / EDGE_DIVISOR` of the elements of a strip.
const EDGE_DIVISOR: usize = 64;

const fn strip_len<T>() -> usize {
    THREADS * sizing::count_items_fitting::<T>(32, MAX_ITEMS)
}

/// A range of the prefix that stays contiguous until it returns to the prefix, after `moves` moves.
#[device]
#[derive(Clone, Copy)]
struct Part {
    len: usize,
    moves: usize,
}

#[device]
#[derive(Clone, Copy)]
pub struct Prefix {
    parts: [Part; 2],
}

#[device]
impl Prefix {
    fn len(self) -> usize {
        self.parts[0].len + self.parts[1].len
    }
}

/// Returns the prefix in which the cycles start, or `None` if this strategy would save too little.
pub fn plan_prefix<T>(device: &Device, rows: Rows) -> Option<Prefix> {
    let is_large = !sizing::fits_in_cache::<T>(device, rows.width * rows.height);
    // A block holds three strips in registers.
    let fits_registers = strip_len::<T>() * sizing::count_registers::<T>() <= THREADS * MAX_ITEMS;
    let amount =
        rows.amount.filter(|_| is_large && fits_registers && !wide::takes_one_pass::<T>(rows))?;
    let saturating_len =
        (BLOCKS_PER_MULTIPROCESSOR * device.info().multiprocessors * strip_len::<T>())
            .div_ceil(rows.height);
    // A rotation exchanges a left and a right part. Removing the shorter part's length from the end
    // of the prefix leaves another such exchange, in which the shorter part also makes the longer
    // part's moves.
    let mut parts = [rows.width - amount, amount].map(|len| Part { len, moves: 1 });
    while parts[0].len != 0 && parts[1].len != 0 {
        let [left, right] = &mut parts;
        let (long, short) = if left.len >= right.len { (left, right) } else { (right, left) };
        let max_moves =
            if short.len >= saturating_len { rows.width.div_ceil(saturating_len) } else { 0 }
                .max(SHORT_CYCLE_MOVES);
        let quotient =
            (long.len / short.len).min(max_moves.saturating_sub(short.moves) / long.moves);
        if quotient == 0 || long.len + short.len <= rows.width / SHORT_CYCLE_MOVES {
            break;
        }
        long.len -= quotient * short.len;
        short.moves += quotient * long.moves;
    }
    Some(Prefix { parts }).filter(|prefix| 3 * prefix.len() <= 2 * rows.width)
}

#[device]
#[derive(Clone, Copy)]
pub struct Plan {
    rows: Rows,
    prefix: Prefix,
    /// The number of strips in each part.
    strips: [u32; 2],
    /// The rotation of the prefix that the last move includes, and the number of elements that it
    /// moves into another strip.
    prefix_shift: usize,
    edge: u32,
}

/// Returns the rotation that remains to be done.
pub fn launch<T: Element>(matrix: ViewMut<'_, T>, rows: Rows, prefix: Prefix) -> Result<Rows> {
    let (device, width) = (&matrix.device().clone(), prefix.len());
    let remaining_shift = prefix.parts[1].len % width;
    let (prefix_shift, edge) = match remaining_shift.min(width - remaining_shift) {
        edge if edge <= strip_len::<T>() / EDGE_DIVISOR => (remaining_shift, edge),
        _ => (0, 0),
    };
    let strips = prefix.parts.map(|part| {
        if part.moves > 1 || prefix_shift > 0 { part.len.div_ceil(strip_len::<T>()) } else { 0 }
    });
    let blocks = rows.height * (strips[0] + strips[1]);
    let plan =
        Plan { rows, prefix, strips: strips.map(|n| n as u32), prefix_shift, edge: edge as u32 };
    let mut edges = device.unwritten(blocks * 2 * edge)?;
    save_edges::launch(device, Grid::covering(edges.len()), plan, &matrix, &mut edges)?;
    follow_cycles::launch(device, Grid::blocks(blocks), plan, &edges, matrix)?;
    Ok(Rows { width, amount: Some(remaining_shift - prefix_shift), ..rows })
}

/// One block's elements of the prefix.
#[device]
#[derive(Clone, Copy)]
struct Strip {
    /// The offset of the row in the matrix, and of the strip in the row.
    row_start: usize,
    start: usize,
    len: u32,
    moves: usize,
}

#[device]
impl Strip {
    /// Returns the strip `index`, or `None` if it lies beyond a matrix of `len` elements.
    fn new<T: Element>(plan: Plan, index: u32, len: usize) -> Option<Self> {
        let (Plan { rows, strips, .. }, [left, right]) = (plan, plan.prefix.parts);
        let (row, strip) = (index / (strips[0] + strips[1]), index % (strips[0] + strips[1]));
        let (part, start, strip) = match strip.checked_sub(strips[0]) {
            None => (left, 0, strip),
            Some(strip) => (right, left.len, strip),
        };
        let (row_start, first) =
            (row as usize * rows.pitch, strip as usize * const { strip_len::<T>() });
        (row_start + rows.pitch <= len).then_some(Self {
            row_start,
            start: start + first,
            len: (part.len - first).min(const { strip_len::<T>() }) as u32,
            moves: part.moves,
        })
    }
}

/// Saves the first and last `plan.edge` elements of each strip, interleaved from both ends inward.
#[kernel]
pub fn save_edges<T: Element>(plan: Plan, matrix: &[T], edges: &mut Cells<T>) {
    for i in grid_stride(edges.len()) {
        let (index, edge_offset) =
            (i / 2 / plan.edge as usize, (i / 2 % plan.edge as usize) as u32);
        if let Some(strip) = Strip::new::<T>(plan, index as u32, matrix.len())
            && edge_offset < strip.len
        {
            let column = if i % 2 == 0 { edge_offset } else { strip.len - 1 - edge_offset };
            edges[i] = matrix[strip.row_start + strip.start + column as usize];
        }
    }
}

#[kernel(threads = THREADS, min_blocks = 4)]
pub fn follow_cycles<T: Element>(block: Block, plan: Plan, edges: &[T], matrix: &mut Cells<T>) {
    let (Plan { rows, prefix, prefix_shift, edge, .. }, rank) = (plan, block.rank());
    let Some(strip) = Strip::new::<T>(plan, block_idx().x, matrix.len()) else { return };
    let (row, amount) = (&mut matrix[strip.row_start..][..rows.width], rows.amount.unwrap_or(0));
    let items = const { (strip_len::<T>() / THREADS) as u32 };
    let count = strip.len.saturating_sub(rank).div_ceil(THREADS as u32).min(items);
    let next = |column: usize| column.checked_sub(rows.width - amount).unwrap_or(column + amount);
    let load = |row: &Cells<T>, column: usize, is_enabled: bool| {
        row.load_strided::<MAX_ITEMS>(column, THREADS as u32, if is_enabled { count } else { 0 })
    };
    // The loads run one move ahead, since a store to an address with a pending load is slow.
    let mut column = next(strip.start + rank as usize);
    let (mut carried, mut displaced) =
        ([access::zeroed(); MAX_ITEMS], load(row, column, strip.moves > 1));
    let strip_edges = edges.as_cells().window(block_idx().x as usize * 2 * edge as usize, 2 * edge);
    let strip_cells = row.window(strip.start, strip.len);
    #[unroll]
    for item in 0..items {
        let i = rank + item * THREADS as u32;
        let saved = (2 * i).min((strip.len.wrapping_sub(i + 1)).wrapping_mul(2) | 1) as usize;
        if (i as usize) < strip_cells.len() {
            carried[item as usize] = if saved < strip_edges.len() {
                strip_edges[saved]
            } else {
                strip_cells[i as usize]
            };
        }
    }
    #[unroll(1)]
    for moves in 2..strip.moves + 1 {
        let preloaded = load(row, next(column), moves < strip.moves);
        row.store_strided(column, THREADS as u32, count, carried);
        (carried, displaced, column) = (displaced, preloaded, next(column));
    }
    block.sync();
    let first = strip.start + rank as usize + prefix_shift;
    #[unroll]
    for item in 0..items {
        let column = first + item as usize * THREADS;
        if item < count {
            row[column.checked_sub(prefix.len()).unwrap_or(column)] = carried[item as usize];
        }
    }
}
