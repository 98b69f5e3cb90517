//! The 2x2 update: each point adds four values to a square of cells in a grid.

mod atomic;
mod ordered;
mod sources;

pub use sources::QuadFunction;

use crate::accumulator::{HostAccumulator, Native, Widened};
use crate::lengths::{Constraint, Length, Operand, Rule, check_lengths};
use crate::scatter::is_sparse;
use crate::{Number, Size, Sum};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View};
use sources::{Bilinear, Buffered, Computed, Source, WidenedSource};

/// Points that each add to the cells `(x, y)`, `(x + 1, y)`, `(x, y + 1)` and `(x + 1, y + 1)`.
///
/// Cells outside the grid are skipped, and the point's other cells are still updated.
///
/// ```
/// use gpu_algorithms::{Quads, Size};
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let points = device.upload(&[[0, 0], [-1, 1]])?;
/// let values = device.upload(&[[1, 2, 3, 4], [10, 20, 30, 40]])?;
/// let mut grid = device.zeroed(4)?;
/// Quads::new(&points, &values)?.add_to(&mut grid, Size::new(2, 2))?;
/// assert_eq!(grid.to_vec()?, [1, 2, 23, 4]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Quads<'a, T: Number, S: Source<T>> {
    source: S,
    positions: View<'a, S::Position>,
    data: Option<View<'a, S::Data>>,
}

impl<'a, T: Number> Quads<'a, T, Buffered> {
    /// Creates points `[x, y]` with four `values` each, in the order of the cells in [`Quads`].
    pub fn new(points: &'a impl Input<[i32; 2]>, values: &'a impl Input<[T; 4]>) -> Result<Self> {
        Self { source: Buffered, positions: points.view(), data: Some(values.view()) }
            .check_values()
    }
}

impl<'a, T: Number, F: QuadFunction<T>> Quads<'a, T, Computed<F>> {
    /// Creates points `[x, y]` whose values `function` computes.
    pub fn computed(points: &'a impl Input<[i32; 2]>, function: F) -> Self {
        Self { source: Computed(function), positions: points.view(), data: None }
    }
}

impl<'a> Quads<'a, f32, Bilinear> {
    /// Bilinear splatting: each point `[x, y]` distributes its value over the four surrounding
    /// cells, with bilinear weights. A point that is not finite is skipped.
    ///
    /// The `channels` are interleaved, in `values` and in the grid.
    pub fn bilinear(
        points: &'a impl Input<[f32; 2]>,
        values: &'a impl Input<f32>,
        channels: u32,
    ) -> Result<Self> {
        Self { source: Bilinear { channels }, positions: points.view(), data: Some(values.view()) }
            .check_values()
    }
}

impl<'a, T: Number, S: Source<T>> Quads<'a, T, S> {
    /// Adds the points to a row-major `grid`, in no fixed order. `f16` and `bf16` accumulate in
    /// `f32`, and each cell is rounded once.
    pub fn add_to(self, grid: impl Output<T>, size: Size) -> Result<()> {
        self.add(grid, size, false)
    }

    /// Like [`add_to`](Self::add_to), but bitwise reproducible. Unless the numbers [sum
    /// exactly](Number::SUMS_EXACTLY) it sorts, which takes several times as long, and scratch
    /// memory for eight keys and values per point.
    pub fn add_in_order_to(self, grid: impl Output<T>, size: Size) -> Result<()> {
        self.add(grid, size, true)
    }

    fn constrain_values(self) -> Option<Constraint<'a>> {
        let rule = Rule::PerElement(self.source.channels() as usize);
        self.data.map(|values| Constraint::new(Operand::Values, values, rule))
    }

    fn check_values(self) -> Result<Self> {
        if let Some(constraint) = self.constrain_values() {
            constraint.check_on_host(Length::of(self.positions))?;
        }
        Ok(self)
    }

    fn add(self, mut grid: impl Output<T>, size: Size, in_order: bool) -> Result<()> {
        let cell_count = size.area().saturating_mul(self.source.channels() as usize);
        let mut constraints = Vec::from_iter(self.constrain_values());
        constraints.push(Constraint::new(Operand::Grid, grid.view(), Rule::Exactly(cell_count)));
        let length = check_lengths(self.positions, &constraints)?;
        if cell_count == 0 {
            return Ok(());
        }
        let (shape, source) = (self.compute_grid_shape(size)?, self.source);
        let (grid, positions) =
            (grid.view_mut().truncate(cell_count), length.limit(self.positions)?);
        let no_values;
        let data = match self.data {
            Some(data) => data,
            None => {
                no_values = grid.device().unwritten(0)?;
                no_values.view()
            }
        };
        if const { T::HALF_FORMAT.is_some() } {
            let op = Widened::new(Sum);
            let source = WidenedSource { source, op };
            if in_order || is_sparse(grid.device(), 4 * positions.len(), cell_count) {
                return ordered::update(grid, shape, source, positions, data, op);
            }
            op.update_accumulators(grid, |accumulators| {
                atomic::update(accumulators, shape, source, positions, data)
            })
        } else if const { !T::SUMS_EXACTLY } && in_order {
            ordered::update(grid, shape, source, positions, data, Native(Sum))
        } else {
            atomic::update(grid, shape, source, positions, data)
        }
    }

    fn compute_grid_shape(self, size: Size) -> Result<GridShape> {
        let channels = self.source.channels();
        let columns = size.width * channels as usize;
        crate::ensure(columns.max(size.height) < 1 << 29, || {
            format!(
                "a grid must have fewer than 2^29 columns and rows, not {columns}x{}",
                size.height
            )
        })?;
        Ok(GridShape {
            width: size.width as u32,
            height: size.height as u32,
            channels,
            columns: columns as u32,
        })
    }
}

pub(crate) fn list_kernels<T: Number>() -> Vec<Kernel> {
    if const { T::HALF_FORMAT.is_some() } {
        let conversions = Widened::<T, _>::new(Sum).list_conversion_kernels();
        [conversions, atomic::list_kernels::<f32, WidenedSource<T, Buffered>>()].concat()
    } else {
        atomic::list_kernels::<T, Buffered>()
    }
}

/// The shape of the output grid. `columns` is `width * channels`.
#[device]
#[derive(Clone, Copy)]
struct GridShape {
    width: u32,
    height: u32,
    channels: u32,
    columns: u32,
}

/// One 2x2 update from inside a kernel: adds `values` atomically to the cells `(x, y)`,
/// `(x + 1, y)`, `(x, y + 1)` and `(x + 1, y + 1)` that lie inside the row-major `grid`.
///
/// Unlike [`Quads`], it does not merge the updates of different threads. A cell of less than four
/// bytes takes a compare-and-swap loop, so avoid contention on such cells.
///
/// Each addition rounds to `T`, since the cell is the only accumulator. For `f16` or `bf16`
/// results, add to a grid of `f32`, and convert it afterwards.
#[device]
#[track_caller]
pub fn add_quad<T: Number>(grid: &mut Cells<T>, size: Size, position: [i32; 2], values: [T; 4]) {
    #[unroll]
    for corner in 0..4 {
        if let Some(cell) = get_corner_index(size, position, corner) {
            T::add_atomically(grid, cell, values[corner]);
        }
    }
}

/// Returns the index of the cell at `corner`, in `0..4`, or `None` if it is outside the grid.
#[device]
fn get_corner_index(size: Size, [x, y]: [i32; 2], corner: usize) -> Option<usize> {
    let (x, y) =
        ((i64::from(x) + corner as i64 % 2) as usize, (i64::from(y) + corner as i64 / 2) as usize);
    if x < size.width && y < size.height { Some(y * size.width + x) } else { None }
}
