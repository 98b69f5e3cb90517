//! The 2x2 update with atomics, whose cost is the number of requests to the cache.
//!
//! Two adjacent lanes share each point, one column each, so that its atomics coalesce. With many
//! points they go to a scratch grid that stores a column's two rows contiguously, which makes one
//! request of all four. A block whose points contend for one area first accumulates them in a
//! window in shared memory.

use super::GridShape;
use super::sources::{Quad, Source, get_quad_or_padding};
use crate::{Number, sizing, warp};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, MatchKey, Result, ViewMut};
use std::any::TypeId;

const THREADS: usize = 256;
/// The block size for a small number of quads, which finish sooner in small blocks.
const SMALL_BLOCK_THREADS: usize = 64;
/// The number of batches per thread, and the maximum number of quads in a batch.
const BATCHES: usize = 4;
const BATCH: usize = 4;
/// Minimum number of quads per cell for which the scratch grid is faster.
const MIN_QUADS_PER_CELL: usize = 2;
/// The maximum side and size of the window in shared memory.
const MAX_WINDOW_SIDE: usize = 48;
const MAX_WINDOW_BYTES: usize = 48 << 10;
/// Minimum number of a block's first quads that must lie in the window for it to be used.
const CONTENTION_THRESHOLD: u32 = THREADS as u32 / 3;

/// The side is even, since the window is flushed in pairs of rows.
const fn window_side<T>() -> usize {
    sizing::count_items_fitting::<T>(MAX_WINDOW_BYTES, MAX_WINDOW_SIDE * MAX_WINDOW_SIDE).isqrt()
        / 2
        * 2
}

/// Returns the number of quads in a batch. A narrow cell needs a compare-and-swap, which blocks the
/// thread, so the quads are spread over more threads.
const fn batch_len<T>() -> usize {
    if size_of::<T>() < 4 { 1 } else { BATCH }
}

const fn quads_per_block<T>() -> usize {
    THREADS * BATCHES * batch_len::<T>()
}

pub fn list_kernels<T: Number, S: Source<T>>() -> Vec<Kernel> {
    vec![
        add_per_thread::kernel::<T, S>(),
        add_batched::kernel::<T, S, false>(),
        add_batched::kernel::<T, S, true>(),
        add_pairs::kernel::<T>(),
    ]
}

pub fn update<T: Number, S: Source<T>>(
    mut grid: ViewMut<'_, T>,
    shape: GridShape,
    source: S,
    positions: impl Input<S::Position>,
    data: impl Input<S::Data>,
) -> Result<()> {
    let (device, quads) = (positions.device(), positions.view().len() * shape.channels as usize);
    // With fewer quads, blocks of `quads_per_block` would leave most of the GPU idle.
    if quads < quads_per_block::<T>() * device.info().multiprocessors {
        return add_per_thread::launch(
            device,
            Grid::blocks((
                quads.div_ceil(SMALL_BLOCK_THREADS),
                if size_of::<T>() < 4 { 2 } else { 1 },
            )),
            shape,
            source,
            &positions,
            data,
            grid,
        );
    }
    let blocks = Grid::blocks(quads.div_ceil(quads_per_block::<T>()));
    // Only an `f32` pair takes a single request. The scratch grid is twice as large, so it is also
    // avoided if the grid is about the size of the cache.
    let is_near_cache_size = sizing::fits_in_cache::<T>(device, grid.len() / 2)
        && !sizing::fits_in_cache::<T>(device, grid.len());
    if quads < MIN_QUADS_PER_CELL * grid.len()
        || is_near_cache_size
        || TypeId::of::<T>() != TypeId::of::<f32>()
    {
        return add_batched::launch::<T, S, false>(
            device, blocks, shape, source, &positions, data, grid,
        );
    }
    let mut pairs = device.zeroed(2 * (grid.len() + shape.columns as usize))?;
    add_batched::launch::<T, S, true>(device, blocks, shape, source, &positions, data, &mut pairs)?;
    add_pairs::launch(device, Grid::covering(grid.len()), shape, &pairs, &mut grid)
}

/// Two vertically adjacent cells. `x` counts each channel as a column.
#[device]
#[derive(Clone, Copy)]
struct Column<T> {
    x: i32,
    y: i32,
    values: [T; 2],
}

#[device]
impl<T: Number> Column<T> {
    /// Returns the left and right columns of `quad`.
    fn split_quad(shape: GridShape, quad: Quad<T>) -> [Self; 2] {
        // Clamping keeps out-of-bounds quads out of bounds, and prevents overflow of the product.
        let x =
            quad.x.max(-2).min(shape.width as i32) * shape.channels as i32 + quad.channel as i32;
        let [a, b, c, d] = quad.values;
        [
            Self { x, y: quad.y, values: [a, c] },
            Self { x: x + shape.channels as i32, y: quad.y, values: [b, d] },
        ]
    }

    /// Adds the values that are inside `shape` to `target`. With `PAIRS`, `target` is the scratch
    /// grid, whose first row is for `y == -1`.
    fn add<const PAIRS: bool>(self, shape: GridShape, target: &mut Cells<T>) {
        let (x, below) = (self.x as u32, self.y.wrapping_add(1) as u32);
        if x >= shape.columns || below > shape.height {
            return;
        }
        let cell = below as usize * shape.columns as usize + x as usize;
        if PAIRS {
            return T::add_pair_atomically(target, 2 * cell, self.values);
        }
        if below > 0 {
            T::add_atomically(target, cell - shape.columns as usize, self.values[0]);
        }
        if below < shape.height {
            T::add_atomically(target, cell, self.values[1]);
        }
    }

    /// Adds the upper or lower row of this column and `next`. Both must be within the grid's width.
    fn add_row(self, next: Self, is_lower: bool, shape: GridShape, grid: &mut Cells<T>) {
        let y = (self.y as u32).wrapping_add(u32::from(is_lower));
        if y < shape.height {
            let cell = y as usize * shape.columns as usize + self.x as usize;
            let select_row = |[upper, lower]: [T; 2]| if is_lower { lower } else { upper };
            T::add_pair_atomically(grid, cell, [select_row(self.values), select_row(next.values)]);
        }
    }
}

/// The origin of a square of cells that is accumulated in shared memory.
#[device]
#[derive(Clone, Copy)]
struct Window {
    x: i32,
    y: i32,
}

#[device]
impl Window {
    /// Returns the index of a quad's first cell in the window, if all four cells are inside.
    fn find_index<T: Number>(self, sides: [Column<T>; 2]) -> Option<u32> {
        let (left, right) =
            (sides[0].x.wrapping_sub(self.x) as u32, sides[1].x.wrapping_sub(self.x) as u32);
        let top = sides[0].y.wrapping_sub(self.y) as u32;
        let side = const { window_side::<T>() as u32 };
        if left < side && right < side && top < side - 1 { Some(top * side + left) } else { None }
    }
}

/// One thread per quad. For narrow cells there are two rows of blocks, one for each row of a quad.
#[kernel(threads = SMALL_BLOCK_THREADS)]
fn add_per_thread<T: Number, S: Source<T>>(
    warp: Warp,
    shape: GridShape,
    source: S,
    positions: &[S::Position],
    data: &[S::Data],
    grid: &mut Cells<T>,
) {
    let shape = GridShape { channels: source.channels(), ..shape };
    let index = block_idx().x * SMALL_BLOCK_THREADS as u32 + get_quad_offset(warp);
    let quad = get_quad_or_padding(source, index as usize, positions, data);
    add_with_neighbour::<T, false>(
        warp,
        shape,
        grid,
        Column::split_quad(shape, quad),
        Some(block_idx().y > 0),
    );
}

#[kernel(threads = THREADS, min_blocks = if size_of::<T>() < 4 { 6 } else { 4 })]
fn add_batched<T: Number, S: Source<T>, const PAIRS: bool>(
    block: Block,
    warp: Warp,
    shape: GridShape,
    source: S,
    positions: &[S::Position],
    data: &[S::Data],
    target: &mut Cells<T>,
) {
    let (first, rank) =
        (block_idx().x as usize * const { quads_per_block::<T>() }, block.rank() as usize);
    let batch_len = const { batch_len::<T>() };
    let shape = GridShape { channels: source.channels(), ..shape };
    let load = |index: usize| get_quad_or_padding(source, index, positions, data);
    let [centre, _] = Column::split_quad(shape, load(first));
    let side = const { window_side::<T>() };
    let window = Window {
        x: centre.x.wrapping_sub(side as i32 / 2),
        y: centre.y.wrapping_sub(side as i32 / 2),
    };

    if block.count(window.find_index(Column::split_quad(shape, load(first + rank))).is_some())
        < CONTENTION_THRESHOLD
    {
        for batch in 0..BATCHES {
            let mut quads = [Quad::<T>::out_of_bounds(); BATCH];
            #[unroll]
            for item in 0..batch_len {
                let row = first + (batch * batch_len + item) * THREADS;
                quads[item] = load(row + get_quad_offset(warp) as usize);
            }
            #[unroll]
            for item in 0..batch_len {
                let sides = Column::split_quad(shape, quads[item]);
                add_with_neighbour::<T, PAIRS>(warp, shape, target, sides, None);
            }
        }
        return;
    }

    let cells = shared![T; window_side::<T>().pow(2)];
    for cell in (rank..cells.len()).step_by(THREADS) {
        cells[cell] = T::ZERO;
    }
    block.sync();
    for item in 0..BATCHES * batch_len {
        let sides = Column::split_quad(shape, load(first + item * THREADS + rank));
        if !add_to_window(warp, window, cells, sides) {
            sides[0].add::<PAIRS>(shape, target);
            sides[1].add::<PAIRS>(shape, target);
        }
    }
    block.sync();
    for pair in (rank..cells.len() / 2).step_by(THREADS) {
        let (x, y) = (pair % side, pair / side * 2);
        let values = [cells[y * side + x], cells[(y + 1) * side + x]];
        if values[0] != T::ZERO || values[1] != T::ZERO {
            Column {
                x: window.x.wrapping_add(x as i32),
                y: window.y.wrapping_add(y as i32),
                values,
            }
            .add::<PAIRS>(shape, target);
        }
    }
}

/// Returns the offset of this thread's quad in a batch of one quad per thread. The even lanes take
/// the first half of the warp's quads, so that the channels of a point are added together.
#[device]
fn get_quad_offset(warp: Warp) -> u32 {
    32 * warp.index() + warp.lane() % 2 * 16 + warp.lane() / 2
}

/// Adds the quads of two adjacent lanes one after the other: the even lane adds the left column,
/// and the odd lane the right one.
///
/// Narrow cells share a word, so one lane adds both cells of a row. If two threads share such a
/// quad, `is_lower` selects the row.
#[device]
fn add_with_neighbour<T: Number, const PAIRS: bool>(
    warp: Warp,
    shape: GridShape,
    target: &mut Cells<T>,
    [left, right]: [Column<T>; 2],
    is_lower: Option<bool>,
) {
    let (first, second) = if size_of::<T>() < 4 && !PAIRS {
        // Of the lanes that compare-and-swap one word, all but one must retry, so lanes with the
        // same position merge their values first.
        let key = u64::from(left.x as u32) << 32 | u64::from(left.y as u32);
        let mut sides = Some([left, right]);
        if warp.any(key == warp.shuffle_xor(key, 1)) {
            sides = merge_lanes(warp, key, [left, right]);
        }
        let Some([left, right]) = sides else { return };
        if shape.channels == 1 && (left.x as u32) < shape.columns - 1 {
            left.add_row(right, is_lower == Some(true), shape, target);
            if is_lower.is_none() {
                left.add_row(right, true, shape, target);
            }
            return;
        } else if is_lower == Some(true) {
            return;
        }
        (left, right)
    } else {
        let neighbours = warp.shuffle_xor(right, 1);
        if warp.lane() & 1 == 0 { (left, neighbours) } else { (neighbours, left) }
    };
    first.add::<PAIRS>(shape, target);
    second.add::<PAIRS>(shape, target);
}

/// Sums the quads of the lanes that have the same `key`. Only the lowest of them gets `Some`.
#[device]
fn merge_lanes<T: Number>(
    warp: Warp,
    key: impl MatchKey,
    [left, right]: [Column<T>; 2],
) -> Option<[Column<T>; 2]> {
    let add = |a: [T; 2], b: [T; 2]| [a[0].plus(b[0]), a[1].plus(b[1])];
    let merged = warp::reduce_by_key(warp, key, [left.values, right.values], |a, b| {
        [add(a[0], b[0]), add(a[1], b[1])]
    })?;
    Some([Column { values: merged[0], ..left }, Column { values: merged[1], ..right }])
}

/// Adds a quad to `window` if it lies inside, and returns whether it did. Lanes with the same cells
/// sum their values first.
#[device]
fn add_to_window<T: Number>(
    warp: Warp,
    window: Window,
    cells: &mut Cells<T>,
    sides: [Column<T>; 2],
) -> bool {
    let found = window.find_index(sides);
    let key = found.unwrap_or(u32::MAX - warp.lane());
    if let (Some(cell), Some(sides)) = (found, merge_lanes(warp, key, sides)) {
        let [left, right] = sides.map(|side| side.values);
        let (cell, step) = (cell as usize, (sides[1].x - sides[0].x) as usize);
        T::add_atomically(cells, cell, left[0]);
        T::add_atomically(cells, cell + step, right[0]);
        let below = cell + const { window_side::<T>() };
        T::add_atomically(cells, below, left[1]);
        T::add_atomically(cells, below + step, right[1]);
    }
    found.is_some()
}

/// Adds the scratch grid `pairs` to `grid`: each cell gets the top of its own pair and the bottom
/// of the pair above.
#[kernel]
fn add_pairs<T: Number>(shape: GridShape, pairs: &[T], grid: &mut Cells<T>) {
    for cell in grid_stride(grid.len()) {
        grid[cell] =
            grid[cell].plus(pairs[2 * (cell + shape.columns as usize)].plus(pairs[2 * cell + 1]));
    }
}
