//! Validates the placements before anything is written, and reports the first patch that lies
//! outside its target.

use super::{Placement, Shapes};
use crate::lengths::Length;
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View};

#[device]
impl Shapes {
    pub fn is_valid_placement(self, Placement { target, x, y }: Placement) -> bool {
        let fits =
            |start: u32, len: u32, target_len: u32| start < (target_len + 1).saturating_sub(len);
        ((target as usize) < self.targets)
            & fits(x, self.patch.width, self.target.width)
            & fits(y, self.patch.height, self.target.height)
    }

    /// Returns the shapes with the target count limited to `cell_count[0]` cells. `cell_count` is
    /// empty unless the targets are a `Counted`.
    fn limit_targets(self, cell_count: &[usize]) -> Self {
        let Some(&cell_count) = cell_count.first() else { return self };
        Self { targets: self.targets.min(cell_count / self.target.area().max(1)), ..self }
    }

    /// Whether all `placements` are valid. Each block checks all of them independently.
    pub fn are_all_valid(self, block: Block, placements: &[Placement]) -> bool {
        let mut is_invalid = false;
        crate::tile::for_each(block, placements.as_cells(), 0, |placement| {
            is_invalid |= !self.is_valid_placement(placement);
        });
        let has_invalid = block.any(is_invalid);
        if has_invalid {
            self.reject_first_invalid(placements);
        }
        !has_invalid
    }

    /// Rejects the launch for the first invalid placement. All threads of the launch call it, and
    /// there must be such a placement.
    pub fn reject_first_invalid(self, placements: &[Placement]) {
        let thread = thread_idx();
        if block_idx().x | block_idx().y | thread.x | thread.y | thread.z == 0 {
            let mut index = 0;
            #[unroll(1)]
            while self.is_valid_placement(placements[index]) {
                index += 1;
            }
            self.reject_placement(index, placements[index]);
        }
    }

    fn reject_placement(self, index: usize, Placement { target, x, y }: Placement) {
        let Shapes { patch, target: target_size, targets } = self;
        if target as usize >= targets {
            reject!("patch {index} names target {target}, and there are {targets} targets");
        } else {
            reject!(
                "patch {index}, of {}x{} at ({x}, {y}), lies outside its target of {}x{}",
                patch.width,
                patch.height,
                target_size.width,
                target_size.height
            );
        }
    }
}

pub fn list_kernels() -> Vec<Kernel> {
    vec![find_invalid::kernel(), report_invalid::kernel()]
}

/// Returns a buffer of one element: zero, or the bitwise complement of the first invalid
/// placement's index.
pub fn validate_placements(
    shapes: Shapes,
    placements: View<'_, Placement>,
    targets: Length<'_>,
) -> Result<Buffer<usize>> {
    let (device, grid) = (placements.device(), Grid::covering(placements.len()));
    let mut first_invalid = device.zeroed(1)?;
    targets.pass_count(device, |count| {
        find_invalid::launch(device, grid, shapes, count, placements, &mut first_invalid)?;
        report_invalid::launch(
            device,
            Grid::new(1, 1),
            shapes,
            count,
            placements,
            &mut first_invalid,
        )
    })?;
    Ok(first_invalid)
}

#[kernel]
fn find_invalid(
    shapes: Shapes,
    cell_count: &[usize],
    placements: &[Placement],
    first_invalid: &mut Cells<usize>,
) {
    let shapes = shapes.limit_targets(cell_count);
    for index in grid_stride(placements.len()) {
        if !shapes.is_valid_placement(placements[index]) {
            first_invalid.atomic(0).fetch_max(!index, Relaxed);
        }
    }
}

/// `first_invalid` is an output, so that the rejection propagates to the targets.
#[kernel]
fn report_invalid(
    shapes: Shapes,
    cell_count: &[usize],
    placements: &[Placement],
    first_invalid: &mut Cells<usize>,
) {
    if first_invalid[0] != 0 {
        shapes
            .limit_targets(cell_count)
            .reject_placement(!first_invalid[0], placements[!first_invalid[0]]);
    }
}
