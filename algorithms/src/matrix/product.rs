//! Matrix multiplication (GEMM) of an `m` by `k` and a `k` by `n` matrix.
//!
//! A block computes one tile of the result, and a thread up to 16 rows by 8 columns of it in
//! registers. Slices of both factors along `k` are double-buffered in shared memory, so the next
//! slice loads while the current one is multiplied. A result that is too small for tiles has one
//! thread per cell.

use super::Matrix;
use crate::access::store_four;
use crate::accumulator::{Accumulator, with_accumulator};
use crate::lengths::{assert_lengths, prepare_output};
use crate::{Number, Size, Sum, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View, ViewMut};

/// The values of `THREADS_PER_SIDE`, the side of the square of threads in a block. A thread
/// computes 4x4 cells of each subtile, and a block's tile has `TILES_M` by `TILES_N` subtiles.
const LARGE_SIDE: usize = 16;
const SMALL_SIDE: usize = 8;
/// Maximum number of 4-element vectors that a thread loads per slice of either factor.
const LOADS: usize = 2;
const SHARED_BYTES: usize = 48 << 10;
/// Maximum cell count per multiprocessor for the kernel with one thread per cell, and the number of
/// steps along `k` that such a thread has in flight.
const MAX_UNTILED_CELLS: usize = 128;
const CELL_STEPS: usize = 32;

const fn register_bytes<T>() -> usize {
    size_of::<T>().next_multiple_of(4)
}

/// Whether a thread has the registers for accumulators of type `A` in `tiles_m` by two subtiles.
const fn fits_registers<A>(tiles_m: usize) -> bool {
    tiles_m * register_bytes::<A>() <= 16
}

/// Returns the extent of a slice along `k`, for a tile of `tiles_m` by `tiles_n` subtiles.
const fn compute_slice_k<T>(threads_per_side: usize, tiles_m: usize, tiles_n: usize) -> usize {
    let shared_row = tiles_m * (threads_per_side + 1) + tiles_n * threads_per_side;
    sizing::count_items_fitting_pow2::<[T; 4]>(
        SHARED_BYTES / 2 / shared_row,
        LOADS * threads_per_side / tiles_m,
    )
}

impl<T: Number> Matrix<'_, T> {
    /// Returns the matrix product `self * right` (matmul, GEMM), row-major.
    ///
    /// `f32` and `f64` fuse each multiplication with its addition. `f16` and `bf16` multiply and
    /// add in `f32`, and round each cell once.
    #[doc(alias("matmul", "gemm"))]
    pub fn times(self, right: Matrix<'_, T>) -> Result<Buffer<T>> {
        self.allocate_and_fill(Size::new(right.size().width, self.size().height).area(), |output| {
            self.times_into(right, output)
        })
    }

    /// [`times`](Self::times) into `output`.
    pub fn times_into(self, right: Matrix<'_, T>, mut output: impl Output<T>) -> Result<()> {
        let (size, k) = (Size::new(right.size().width, self.size().height), self.size().width);
        crate::ensure(k == right.size().height, || {
            format!(
                "the left matrix has {k} columns, so the right one needs as many rows, not {}",
                right.size().height
            )
        })?;
        crate::ensure(k.max(size.width) < 1 << 29, || {
            format!("a factor must have fewer than 2^29 columns, not {}", k.max(size.width))
        })?;
        let device = self.values.device();
        let output = prepare_output(device, output.view_mut(), size.area())?;
        let length = assert_lengths(device, &[self.constrain_values(), right.constrain_values()])?;
        let (left, right) = (self.limit(&length)?, right.limit(&length)?);
        let (left_copy, right_copy) = (left.copy_if_column_major()?, right.copy_if_column_major()?);
        let left = left_copy.as_ref().map_or(left.values, Input::view);
        let right = right_copy.as_ref().map_or(right.values, Input::view);
        let op = Sum;
        with_accumulator!(op: Sum, T => launch_product(size, k, left, right, output, op))
    }

    fn copy_if_column_major(self) -> Result<Option<Buffer<T>>> {
        self.is_column_major.then(|| self.transposed().transpose()).transpose()
    }
}

fn launch_product<T: Number, A: Number, O: Accumulator<T, A>>(
    size: Size,
    k: usize,
    left: View<'_, T>,
    right: View<'_, T>,
    output: ViewMut<'_, T>,
    op: O,
) -> Result<()> {
    let device = left.device();
    if size.area() <= MAX_UNTILED_CELLS * device.info().multiprocessors {
        let (grid, sides) = (Grid::covering(size.area()), (size.width as u32, k as u32));
        return multiply_cells::launch::<T, A, O>(device, grid, sides, left, right, output, op);
    }
    let tiles = |threads_per_side: usize, tiles_m: usize, tiles_n: usize| {
        let subtile_side = 4 * threads_per_side;
        Size::new(
            size.width.div_ceil(tiles_n * subtile_side),
            size.height.div_ceil(tiles_m * subtile_side),
        )
    };
    // A larger tile loads less per multiplication, but must fit the registers and occupy the GPU.
    let fills_gpu = |tiles_m: usize, tiles_n: usize| {
        4 * tiles(LARGE_SIDE, tiles_m, tiles_n).area() >= 3 * device.info().multiprocessors
    };
    let (tiles, launch): (_, fn(_, _, _, _, _, _, _, _, _) -> _) =
        if const { fits_registers::<A>(4) } && fills_gpu(4, 2) {
            (tiles(LARGE_SIDE, 4, 2), multiply_tiles::launch::<T, A, O, LARGE_SIDE, 4, 2>)
        } else if const { fits_registers::<A>(2) } && fills_gpu(2, 2) {
            (tiles(LARGE_SIDE, 2, 2), multiply_tiles::launch::<T, A, O, LARGE_SIDE, 2, 2>)
        } else if fills_gpu(1, 1) {
            (tiles(LARGE_SIDE, 1, 1), multiply_tiles::launch::<T, A, O, LARGE_SIDE, 1, 1>)
        } else {
            (tiles(SMALL_SIDE, 1, 1), multiply_tiles::launch::<T, A, O, SMALL_SIDE, 1, 1>)
        };
    let grid = Grid::blocks(tiles.area());
    launch(device, grid, size, k as u32, tiles.width as u32, left, right, output, op)
}

pub fn list_kernels<T: Number>() -> Vec<Kernel> {
    let op = Sum;
    with_accumulator!(op: Sum, T => list_accumulator_kernels::<T, _, _>(op))
}

fn list_accumulator_kernels<T: Number, A: Number, O: Accumulator<T, A>>(_: O) -> Vec<Kernel> {
    let mut kernels = vec![
        multiply_cells::kernel::<T, A, O>(),
        multiply_tiles::kernel::<T, A, O, SMALL_SIDE, 1, 1>(),
        multiply_tiles::kernel::<T, A, O, LARGE_SIDE, 1, 1>(),
    ];
    if const { fits_registers::<A>(2) } {
        kernels.push(multiply_tiles::kernel::<T, A, O, LARGE_SIDE, 2, 2>());
    }
    if const { fits_registers::<A>(4) } {
        kernels.push(multiply_tiles::kernel::<T, A, O, LARGE_SIDE, 4, 2>());
    }
    kernels
}

#[kernel(threads = MAX_UNTILED_CELLS)]
fn multiply_cells<T: Number, A: Number, O: Accumulator<T, A>>(
    (width, k): (u32, u32),
    left: &[T],
    right: &[T],
    output: &mut Cells<T>,
    op: O,
) {
    let cell = block_idx().x * MAX_UNTILED_CELLS as u32 + thread_idx().x;
    let (row, column) = ((cell / width) as usize, (cell % width) as usize);
    if cell as usize >= output.len() {
        return;
    }
    let (steps, mut accumulator) =
        (const { sizing::count_items_fitting::<T>(192, CELL_STEPS) as u32 }, A::ZERO);
    #[unroll(1)]
    for batch in 0..k.div_ceil(steps) {
        let (first, count) = ((batch * steps) as usize, (k - batch * steps).min(steps));
        let a = left.as_cells().load_strided::<CELL_STEPS>(row * k as usize + first, 1, count);
        let b = right.as_cells().load_strided::<CELL_STEPS>(
            first * width as usize + column,
            width,
            count,
        );
        // Steps past `k` add a product that is the identity. A branch instead would sink each load
        // next to its multiplication, and serialize the loads.
        #[unroll]
        for step in 0..steps {
            let a = if step < count { a[step as usize] } else { T::SUM_IDENTITY };
            accumulator = op.widen(a).times_plus(op.widen(b[step as usize]), accumulator);
        }
    }
    output[cell as usize] = op.narrow(accumulator);
}

#[kernel(threads = THREADS_PER_SIDE * THREADS_PER_SIDE, min_blocks = if TILES_M * register_bytes::<A>() <= 8 { 2 } else { 1 })]
fn multiply_tiles<
    T: Number,
    A: Number,
    O: Accumulator<T, A>,
    const THREADS_PER_SIDE: usize,
    const TILES_M: usize,
    const TILES_N: usize,
>(
    block: Block,
    size: Size,
    k: u32,
    tiles_per_row: u32,
    left: &[T],
    right: &[T],
    output: &mut Cells<T>,
    op: O,
) {
    let (rank, steps) =
        (block.rank() as usize, const { compute_slice_k::<A>(THREADS_PER_SIDE, TILES_M, TILES_N) });
    let (threads, subtile_side) = (THREADS_PER_SIDE * THREADS_PER_SIDE, 4 * THREADS_PER_SIDE);
    let (left_edge, top) = (
        (block_idx().x % tiles_per_row) as usize * TILES_N * subtile_side,
        (block_idx().x / tiles_per_row) as usize * TILES_M * subtile_side,
    );
    // Two slices of each factor, indexed by subtile, buffer, step along `k` and 4-element vector.
    // The left slices are transposed, and their rows are padded by one vector against bank
    // conflicts.
    let left_slices = shared![[A; 4]; (THREADS_PER_SIDE + 1) * TILES_M * 2 * compute_slice_k::<A>(THREADS_PER_SIDE, TILES_M, TILES_N)];
    let right_slices = shared![[A; 4]; THREADS_PER_SIDE * TILES_N * 2 * compute_slice_k::<A>(THREADS_PER_SIDE, TILES_M, TILES_N)];

    // A thread loads groups of four rows at one `k` index from the left factor, and part of one
    // column from the right factor.
    let left_step = rank % steps;
    let left_vector = |load: usize| (load * threads + rank) / steps;
    let loads_left = |load: usize| left_vector(load) < TILES_M * THREADS_PER_SIDE;
    let rows = [0, 1]
        .map(|load| left.as_cells().window((top + 4 * left_vector(load)) * k as usize, 4 * k));
    let right_count = (steps * TILES_N * subtile_side).div_ceil(threads);
    let (right_step, right_column) =
        (rank / (TILES_N * subtile_side) * right_count, rank % (TILES_N * subtile_side));
    let (column, width) = (left_edge + right_column, size.width as u32);
    let window_len = u32::from(column < size.width).wrapping_neg();
    // Loads the slice that ends at `k` index `end`, skipping its first `k_padding` steps, which
    // precede the factors. Out-of-bounds elements keep their old values through predication, so the
    // compiler can interleave the loads with the multiplications.
    let load = |(a, b): &mut ([[T; 4]; LOADS], [T; 4 * LOADS]), end: u32, k_padding: usize| {
        let first = end.wrapping_sub(steps as u32);
        #[unroll]
        for i in 0..4 * LOADS {
            let offset = first.wrapping_add(left_step as u32 + i as u32 % 4 * k) as usize;
            if loads_left(i / 4) && left_step >= k_padding && offset < rows[i / 4].len() {
                a[i / 4][i % 4] = rows[i / 4][offset];
            }
        }
        let skipped = k_padding.saturating_sub(right_step) as u32;
        let row = first.wrapping_add(right_step as u32 + skipped);
        let cells = right.as_cells().window(row as usize * width as usize + column, window_len);
        // NVRTC unrolls a closure's loop too late for `b` to stay in registers if it captures the count.
        #[unroll]
        for i in 0..4 * LOADS as u32 {
            let offset = i.wrapping_sub(skipped).wrapping_mul(width) as usize;
            if (i as usize) < right_count && i >= skipped && offset < cells.len() {
                b[i as usize] = cells[offset];
            }
        }
    };

    // This thread computes four rows by four columns of each subtile. A warp covers 8x4 threads.
    let (x, y) = (
        rank % 8 + rank / 32 % (THREADS_PER_SIDE / 8) * 8,
        rank / 8 % 4 + rank / (4 * THREADS_PER_SIDE) * 4,
    );
    let mut accumulators = [[[[A::ZERO; 4]; TILES_N]; 4]; TILES_M];
    let (slices, k_padding) = (k.div_ceil(steps as u32), k.wrapping_neg() % steps as u32);
    let mut loaded = ([[T::ZERO; 4]; LOADS], [T::ZERO; 4 * LOADS]);
    load(&mut loaded, steps as u32 - k_padding, k_padding as usize);
    #[unroll(1)]
    for slice in 0..slices {
        let shared_row =
            |subtile: usize, step: usize| (2 * subtile + slice as usize % 2) * steps + step;
        #[unroll]
        for load in 0..LOADS {
            if loads_left(load) {
                let (subtile, vector) =
                    (left_vector(load) / THREADS_PER_SIDE, left_vector(load) % THREADS_PER_SIDE);
                left_slices[shared_row(subtile, left_step) * (THREADS_PER_SIDE + 1) + vector] =
                    loaded.0[load].map(|value| op.widen(value));
            }
        }
        #[unroll]
        for i in 0..right_count {
            if right_step < steps {
                let (subtile, vector) =
                    (right_column / subtile_side, right_column % subtile_side / 4);
                right_slices[shared_row(subtile, right_step + i) * THREADS_PER_SIDE + vector]
                    [right_column % 4] = op.widen(loaded.1[i]);
            }
        }
        block.sync();
        load(&mut loaded, (slice + 2) * steps as u32 - k_padding, 0);
        #[unroll]
        for step in 0..steps {
            let b: [_; TILES_N] = std::array::from_fn(|subtile| {
                right_slices[shared_row(subtile, step) * THREADS_PER_SIDE + x]
            });
            #[unroll]
            for subtile in 0..TILES_M {
                let a = left_slices[shared_row(subtile, step) * (THREADS_PER_SIDE + 1) + y];
                #[unroll]
                for cell in 0..16 * TILES_N {
                    let (row, vector, i) = (cell / 4 / TILES_N, cell / 4 % TILES_N, cell % 4);
                    accumulators[subtile][row][vector][i] =
                        a[row].times_plus(b[vector][i], accumulators[subtile][row][vector][i]);
                }
            }
        }
    }

    #[unroll]
    for index in 0..4 * TILES_M * TILES_N {
        let (subtile, row, vector) = (index / 4 / TILES_N, index / TILES_N % 4, index % TILES_N);
        let (column, output_row) =
            (left_edge + vector * subtile_side + 4 * x, top + subtile * subtile_side + 4 * y + row);
        let count = if output_row < size.height { size.width.saturating_sub(column) } else { 0 };
        let results = accumulators[subtile][row][vector].map(|accumulator| op.narrow(accumulator));
        store_four(output, output_row * size.width + column, count, results);
    }
}
