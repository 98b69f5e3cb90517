//! The default method for a small number of patches, in one launch. Each block scans all
//! placements, which is faster than sorting them.
//!
//! The targets are treated as one matrix, stacked vertically, and each block owns one tile of it.

mod balance;
mod bands;
mod cells;
mod list;

use super::{Patches, Placement, Shapes, Sides};
use crate::accumulator::Accumulator;
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View, ViewMut};

const MAX_PATCHES: usize = 16 << 10;
/// Exclusive upper bound on the cell count, so that sums of indices fit in 32 bits.
const CELL_LIMIT: usize = 1 << 30;

pub fn list_kernels<T: Element, A: Element, O: Accumulator<T, A>>(_: O) -> Vec<Kernel> {
    vec![cells::reduce_cells::kernel::<T, A, O>(), bands::reduce_bands::kernel::<T, A, O>()]
}

#[derive(Clone, Copy)]
pub enum Strategy {
    Cells(Grid),
    Bands(bands::Plan),
}

impl Strategy {
    /// Returns `None` if the patches must be sorted instead.
    pub fn new<T: Element, A: Element, O: Accumulator<T, A>>(
        patches: Patches<'_, T>,
        shapes: Shapes,
        targets: View<'_, T>,
        _: O,
    ) -> Option<Self> {
        let count = patches.placements.len();
        let info = targets.device().info();
        // A block also reads cells that no patch overlaps, so the targets must not have a count.
        let is_suitable = patches.has_cells(shapes)
            && count <= MAX_PATCHES
            && targets.len().max(patches.values.len()) < CELL_LIMIT
            && !targets.is_counted();
        if !is_suitable {
            return None;
        }
        let bands = || bands::Plan::new::<A>(info, shapes, count).map(Self::Bands);
        cells::plan_grid(info, shapes, count).map(Self::Cells).or_else(bands)
    }

    pub fn compute_scratch_bytes<T: Element, A: Element, O: Accumulator<T, A>>(
        self,
        _: O,
    ) -> usize {
        match self {
            Self::Cells(_) => 0,
            Self::Bands(plan) => plan.count_partial_cells(O::WIDENS) * size_of::<A>(),
        }
    }

    pub fn scatter<T: Element, A: Element, O: Accumulator<T, A>>(
        self,
        Patches { values, placements, .. }: Patches<'_, T>,
        shapes: Shapes,
        targets: ViewMut<'_, T>,
        op: O,
    ) -> Result<()> {
        let device = values.device();
        match self {
            Self::Cells(grid) => {
                cells::reduce_cells::launch(device, grid, shapes, placements, values, targets, op)
            }
            Self::Bands(plan) => {
                let (grid, partials) =
                    (plan.grid::<A>(), device.unwritten(plan.count_partial_cells(O::WIDENS))?);
                bands::reduce_bands::launch(
                    device, grid, plan, placements, values, targets, partials, op,
                )
            }
        }
    }
}

/// A rectangle of the stacked targets.
#[device]
#[derive(Clone, Copy)]
struct Tile {
    x: u32,
    y: u32,
    size: Sides,
}

#[device]
impl Shapes {
    /// Returns the row count of the stacked targets.
    fn count_rows(self) -> u32 {
        self.targets as u32 * self.target.height
    }

    /// Returns the first row of a patch in the stacked targets.
    fn get_top_row(self, placement: Placement) -> u32 {
        placement.target.wrapping_mul(self.target.height).wrapping_add(placement.y)
    }

    /// Returns the values of `count` patches, as a window with 32-bit indices.
    fn get_value_window<T: Element>(self, values: &[T], count: usize) -> &Cells<T> {
        let len = count as u32 * self.patch.area() as u32;
        values[..len as usize].as_cells().window(0, len)
    }
}

/// Whether the intervals `start..start + len` and `other..other + other_len` overlap.
#[device]
fn intervals_overlap(start: u32, len: u32, other: u32, other_len: u32) -> bool {
    (start + len).wrapping_sub(1).wrapping_sub(other) < len + other_len - 1
}
