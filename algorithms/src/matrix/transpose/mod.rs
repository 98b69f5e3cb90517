//! Transposes through square tiles in shared memory, so that both reads and writes are coalesced.
//! Each element is read once and written once.

mod tiles;

use super::Matrix;
use crate::lengths::{Constraint, Operand, Rule, assert_lengths, check_lengths, prepare_output};
use crate::{Size, map_into, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};
use tiles::{
    Fragment, LARGE_SIDE, SECTOR_BYTES, SMALL_SIDE, THREADS, count_halo_rows, is_full_tile,
    sector_period, tile_side, write_tile,
};

/// CUDA's limit on the `y` dimension of a grid. Further tile rows go into the `z` dimension.
const MAX_GRID_ROWS: usize = 65_535;
/// The number of tile rows that an in-place transpose processes together. The mirrored tiles then
/// also run at the same time as their neighbours, with which they may share sectors.
const BAND: usize = 16;

/// Whether to use small tiles, because large ones would leave much of the GPU idle.
fn is_small<T>(device: &Device, size: Size) -> bool {
    let side = tile_side::<T>(LARGE_SIDE);
    size.area() < side / SMALL_SIDE * device.info().multiprocessors * side.pow(2)
}

impl<T: Element> Matrix<'_, T> {
    /// Returns the transpose, row-major.
    pub fn transpose(self) -> Result<Buffer<T>> {
        self.allocate_and_fill(self.stored.area(), |output| self.transpose_into(output))
    }

    /// [`transpose`](Self::transpose) into `output`.
    pub fn transpose_into(self, mut output: impl Output<T>) -> Result<()> {
        if !self.is_column_major {
            return self.launch_transpose(output.view_mut(), false);
        }
        let mut output =
            prepare_output(self.values.device(), output.view_mut(), self.stored.area())?;
        if !self.values.is_counted() {
            return output.copy_from(self.values);
        }
        let length = assert_lengths(self.values.device(), &[self.constrain_values()])?;
        map_into(self.limit(&length)?.values, output, device_fn!(|value: T| value))
    }

    /// Exchanges columns 0 and 1, 2 and 3 and so on, and returns the transpose of that, in one
    /// pass. An unpaired last column is not exchanged. The matrix must be row-major, and so is the
    /// result.
    pub fn swap_and_transpose(self) -> Result<Buffer<T>> {
        self.allocate_and_fill(self.stored.area(), |output| self.swap_and_transpose_into(output))
    }

    /// [`swap_and_transpose`](Self::swap_and_transpose) into `output`.
    pub fn swap_and_transpose_into(self, mut output: impl Output<T>) -> Result<()> {
        crate::ensure(!self.is_column_major, || {
            "swapping and transposing takes a row-major matrix".into()
        })?;
        self.launch_transpose(output.view_mut(), true)
    }

    fn launch_transpose(self, output: ViewMut<'_, T>, swaps: bool) -> Result<()> {
        let device = self.values.device();
        let output = prepare_output(device, output, self.stored.area())?;
        let is_aligned = output.view().address().is_multiple_of(SECTOR_BYTES as u64)
            && self.stored.height.is_multiple_of(sector_period::<T>());
        let has_halo = !is_aligned && !sizing::fits_in_cache::<T>(device, output.len());
        let (max_side, launch): (_, fn(_, _, _, _, _, _) -> _) = match has_halo {
            true => (LARGE_SIDE, transpose_tiles::launch::<T, LARGE_SIDE, true>),
            _ if is_small::<T>(device, self.stored) => {
                (SMALL_SIDE, transpose_tiles::launch::<T, SMALL_SIDE, false>)
            }
            _ => (LARGE_SIDE, transpose_tiles::launch::<T, LARGE_SIDE, false>),
        };
        let (grid, sides) =
            plan(self.stored, tile_side::<T>(max_side), count_halo_rows::<T>(has_halo))?;
        let length = assert_lengths(device, &[self.constrain_values()])?;
        launch(device, grid, sides, swaps, self.limit(&length)?.values, output)
    }
}

/// Transposes a square `matrix` of `side` rows in place.
pub fn transpose_in_place<T: Element>(mut matrix: impl Output<T>, side: usize) -> Result<()> {
    let size = Size::new(side, side);
    let constraint = Constraint::new(Operand::Matrix, matrix.view(), Rule::Exactly(size.area()));
    let mut length = check_lengths(matrix.view(), &[constraint])?;
    let matrix = length.limit_mut(matrix.view_mut())?;
    let device = matrix.device().clone();
    // For a matrix larger than the cache, the specialization for full tiles is slower, except for
    // one-byte elements.
    let specializes_full_tiles =
        size_of::<T>() == 1 || sizing::fits_in_cache::<T>(&device, size.area());
    let (max_side, launch): (_, fn(_, _, _, _, _) -> _) = match is_small::<T>(&device, size) {
        true => (SMALL_SIDE, exchange_tiles::launch::<T, SMALL_SIDE>),
        false => (LARGE_SIDE, exchange_tiles::launch::<T, LARGE_SIDE>),
    };
    let tiles = side.div_ceil(tile_side::<T>(max_side));
    let band = BAND.min(tiles.max(1));
    let grid = Grid::blocks((band, tiles, tiles.div_ceil(band)));
    launch(&device, grid, (side as u32, side as u32), specializes_full_tiles, matrix)
}

/// Returns a grid with one block per tile, and the width and height of the matrix.
fn plan(size: Size, side: usize, halo: usize) -> Result<(Grid, (u32, u32))> {
    let size = if size.area() == 0 { Size::new(0, 0) } else { size };
    let longest_side = size.width.max(size.height);
    crate::ensure(longest_side < 1 << 28, || {
        format!("a side of a matrix to transpose must be below 2^28, not {longest_side}")
    })?;
    let (tile_columns, tile_rows) =
        (size.width.div_ceil(side), (size.height + halo).div_ceil(side));
    let layers = tile_rows / MAX_GRID_ROWS + 1;
    let grid = Grid::blocks((tile_columns, tile_rows.div_ceil(layers), layers));
    Ok((grid, (size.width as u32, size.height as u32)))
}

/// Returns the first column and row of this block's tile.
#[device]
fn get_tile_origin(side: u32) -> (u32, u32) {
    (block_idx().x * side, (block_idx().z * grid_dim().y + block_idx().y) * side)
}

#[kernel(threads = THREADS, min_blocks = if size_of::<T>() <= 4 { 5 } else { 3 })]
fn transpose_tiles<T: Element, const MAX_SIDE: usize, const HAS_HALO: bool>(
    block: Block,
    warp: Warp,
    sides: (u32, u32),
    swaps: bool,
    input: &[T],
    output: &mut Cells<T>,
) {
    let staged = shared![T; (tile_side::<T>(MAX_SIDE) + count_halo_rows::<T>(HAS_HALO)) * (tile_side::<T>(MAX_SIDE) + 1)];
    let shape = const { (tile_side::<T>(MAX_SIDE) as u32, count_halo_rows::<T>(HAS_HALO) as u32) };
    if is_full_tile(sides, get_tile_origin(shape.0), shape) {
        transpose_tile::<T, true>(block, warp, sides, shape, swaps, input, staged, output);
    } else {
        transpose_tile::<T, false>(block, warp, sides, shape, swaps, input, staged, output);
    }
}

#[device]
fn transpose_tile<T: Element, const IS_FULL: bool>(
    block: Block,
    warp: Warp,
    sides: (u32, u32),
    shape: (u32, u32),
    swaps: bool,
    input: &[T],
    staged: &mut Cells<T>,
    output: &mut Cells<T>,
) {
    let (side, origin) = (shape.0, get_tile_origin(shape.0));
    let source = Fragment::new::<IS_FULL>(sides, origin, shape);
    let values = source.load(input.as_cells());
    source.stage(values, side, staged);
    // An unpaired last column is also staged as its own missing partner.
    if !IS_FULL && swaps && source.x & 1 == 0 && origin.0 + source.x + 1 == sides.0 {
        source.shift_right().stage(values, side, staged);
    }
    block.sync();
    write_tile::<T, IS_FULL>(warp, sides, origin, shape, swaps, staged, output);
}

/// Each block on or above the diagonal exchanges its tile with the mirrored tile.
#[kernel(threads = THREADS, min_blocks = if size_of::<T>() <= 4 { 4 } else { 2 })]
fn exchange_tiles<T: Element, const MAX_SIDE: usize>(
    block: Block,
    warp: Warp,
    sides: (u32, u32),
    specializes_full_tiles: bool,
    matrix: &mut Cells<T>,
) {
    let side = const { tile_side::<T>(MAX_SIDE) as u32 };
    let (x, y) = (block_idx().y * side, (block_idx().z * grid_dim().x + block_idx().x) * side);
    // `matrix` is empty if its count was rejected.
    if x < y || matrix.is_empty() {
        return;
    }
    let staged = shared![T; tile_side::<T>(MAX_SIDE) * (tile_side::<T>(MAX_SIDE) + 1)];
    if specializes_full_tiles && is_full_tile(sides, (x, y), (side, 0)) {
        exchange_tile::<T, true>(block, warp, sides, (x, y), side, staged, matrix);
    } else {
        exchange_tile::<T, false>(block, warp, sides, (x, y), side, staged, matrix);
    }
}

#[device]
fn exchange_tile<T: Element, const IS_FULL: bool>(
    block: Block,
    warp: Warp,
    sides: (u32, u32),
    (x, y): (u32, u32),
    side: u32,
    staged: &mut Cells<T>,
    matrix: &mut Cells<T>,
) {
    let shape = (side, 0);
    let [primary, mirrored] =
        [(x, y), (y, x)].map(|origin| Fragment::new::<IS_FULL>(sides, origin, shape));
    let mirrored_values = mirrored.load(matrix);
    primary.stage(primary.load(matrix), side, staged);
    block.sync();
    write_tile::<T, IS_FULL>(warp, sides, (x, y), shape, false, staged, matrix);
    if x != y {
        block.sync();
        mirrored.stage(mirrored_values, side, staged);
        block.sync();
        write_tile::<T, IS_FULL>(warp, sides, (y, x), shape, false, staged, matrix);
    }
}
