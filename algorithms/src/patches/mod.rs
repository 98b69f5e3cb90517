//! Patch scatter-reduce: reduces many small matrices, the patches, into a few large ones, the
//! targets.

mod binned;
mod check;
mod direct;
mod plan;
mod tiles;
mod unsorted;

use crate::accumulator::{Accumulator, HostAccumulator, with_accumulator};
use crate::lengths::{Constraint, Length, Operand, Rule, check_lengths};
use crate::operator::expect_commutative;
use crate::{Operator, Size};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View, ViewMut};

/// The position of a patch: its target, and the coordinates of its top left cell in that target.
#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Placement {
    /// The target's index.
    pub target: u32,
    /// The column.
    pub x: u32,
    /// The row.
    pub y: u32,
}

/// How [`Patches::scatter_with`] synchronizes the updates of overlapping patches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Sorts the patches by target, and assigns each tile of a target to one warp. It is the
    /// fastest method, is bitwise reproducible, and takes any operator.
    #[default]
    Binned,
    /// One atomic operation per cell. It takes commutative operators, on elements of 1, 2, 4 or 8
    /// bytes that are aligned to their size.
    Atomic,
    /// One lock per target. It takes commutative operators.
    Locked,
}

/// Patches of one size, with their placements.
///
/// ```
/// use gpu_algorithms::{Patches, Placement, Size, Sum};
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let values = device.upload(&[1, 2, 10, 20])?;
/// let placements = device.upload(&[0, 1].map(|x| Placement { target: 0, x, y: 0 }))?;
/// let mut targets = device.zeroed(3)?;
/// Patches::new(&values, Size::new(2, 1), &placements)?
///     .scatter(&mut targets, Size::new(3, 1), Sum)?;
/// assert_eq!(targets.to_vec()?, [1, 12, 20]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Patches<'a, T> {
    values: View<'a, T>,
    size: Size,
    placements: View<'a, Placement>,
}

impl<'a, T: Element> Patches<'a, T> {
    /// `values` holds one row-major patch of `size` for each of `placements`, consecutively.
    pub fn new(
        values: &'a impl Input<T>,
        size: Size,
        placements: &'a impl Input<Placement>,
    ) -> Result<Self> {
        let patches = Self { values: values.view(), size, placements: placements.view() };
        patches.constrain_values().check_on_host(Length::of(patches.placements))?;
        Ok(patches)
    }

    /// Sets each target cell that a patch covers to `op(cell, value)`, where `value` is the patch's
    /// element there. `targets` holds consecutive row-major targets of `size`.
    ///
    /// Patches apply in input order; an associative `op` may be regrouped. If a patch lies outside
    /// its target, the error gives its index, and `targets` is left unchanged.
    pub fn scatter(self, targets: impl Output<T>, size: Size, op: impl Operator<T>) -> Result<()> {
        self.scatter_with(Method::Binned, targets, size, op)
    }

    /// [`scatter`](Self::scatter) with an explicit `method`.
    pub fn scatter_with(
        self,
        method: Method,
        mut targets: impl Output<T>,
        size: Size,
        op: impl Operator<T>,
    ) -> Result<()> {
        if method != Method::Binned {
            expect_commutative(op, &format!("the method {method:?}"))?;
        }
        let constraints = [self.constrain_values(), constrain_targets(targets.view(), size)];
        let length = check_lengths(self.placements, &constraints)?;
        let shapes = self.compute_shapes(targets.view(), size)?;
        if self.placements.is_empty() {
            return Ok(());
        }
        let patches = Patches { placements: length.limit(self.placements)?, ..self };
        patches.select_accumulator(method, targets.view_mut(), shapes, op)
    }

    /// Returns an upper bound on the scratch memory of [`scatter`](Self::scatter), in bytes.
    pub fn scratch_bytes(
        self,
        targets: impl Input<T>,
        size: Size,
        op: impl Operator<T>,
    ) -> Result<usize> {
        let targets = targets.view();
        let mut is_checked_on_device = false;
        for constraint in [self.constrain_values(), constrain_targets(targets, size)] {
            is_checked_on_device |= constraint.check_on_host(Length::of(self.placements))?;
        }
        let count_bytes = if is_checked_on_device { size_of::<usize>() } else { 0 };
        Ok(count_bytes
            + self.compute_scratch_bytes(targets, self.compute_shapes(targets, size)?, op)?)
    }

    fn compute_scratch_bytes<O: Operator<T>>(
        self,
        targets: View<'_, T>,
        shapes: Shapes,
        op: O,
    ) -> Result<usize> {
        with_accumulator!(op: O, T => match unsorted::Strategy::new(self, shapes, targets, op) {
            Some(strategy) => Ok(strategy.compute_scratch_bytes::<T, _, _>(op)),
            None => Ok(binned::scratch_bytes::<T, _, _>(targets.device(), self.plan(shapes, op)?, op)),
        })
    }

    fn select_accumulator<O: Operator<T>>(
        self,
        method: Method,
        targets: ViewMut<'_, T>,
        shapes: Shapes,
        op: O,
    ) -> Result<()> {
        with_accumulator!(op: O, T => self.launch_method(method, targets, shapes, op))
    }

    fn launch_method<A: Element>(
        self,
        method: Method,
        targets: ViewMut<'_, T>,
        shapes: Shapes,
        op: impl HostAccumulator<T, A>,
    ) -> Result<()> {
        if method == Method::Binned
            && let Some(strategy) = unsorted::Strategy::new(self, shapes, targets.view(), op)
        {
            return strategy.scatter(self, shapes, targets, op);
        }
        let plan = self.plan(shapes, op)?;
        let validates_in_blocks = method != Method::Binned
            && self.placements.len() <= direct::MAX_BLOCK_VALIDATED_PATCHES
            && self.has_cells(shapes)
            && !targets.view().is_counted();
        let first_invalid = match validates_in_blocks {
            true => self.values.device().unwritten(0)?,
            false => {
                check::validate_placements(shapes, self.placements, Length::of(targets.view()))?
            }
        };
        let job = Job { patches: self, shapes, first_invalid };
        match method {
            _ if !self.has_cells(shapes) => Ok(()),
            Method::Binned => binned::scatter(&job, plan, targets, op),
            Method::Atomic => op.update_accumulators(targets, |accumulators| {
                direct::scatter_with_atomics(&job, accumulators, op)
            }),
            Method::Locked => op.update_accumulators(targets, |accumulators| {
                direct::scatter_with_locks(&job, accumulators, op)
            }),
        }
    }

    fn constrain_values(self) -> Constraint<'a> {
        Constraint::new(Operand::PatchValues, self.values, Rule::PerElement(self.size.area()))
    }

    fn has_cells(self, shapes: Shapes) -> bool {
        !self.values.is_empty() && shapes.targets > 0
    }

    fn plan<A: Element>(self, shapes: Shapes, op: impl Accumulator<T, A>) -> Result<plan::Plan> {
        plan::Plan::new::<A>(
            self.values.device(),
            shapes,
            self.placements.len(),
            op.identity().is_some(),
        )
    }

    fn compute_shapes(self, targets: View<'_, T>, size: Size) -> Result<Shapes> {
        let count = targets.len().checked_div(size.area()).unwrap_or(0);
        let longest_side = [size.width, size.height, self.size.width, self.size.height]
            .into_iter()
            .max()
            .unwrap_or(0);
        crate::ensure(longest_side < 1 << 28, || {
            format!("a side of a patch or target must be below 2^28, not {longest_side}")
        })?;
        let to_sides = |size: Size| Sides { width: size.width as u32, height: size.height as u32 };
        Ok(Shapes { patch: to_sides(self.size), target: to_sides(size), targets: count })
    }
}

fn constrain_targets<T: Element>(targets: View<'_, T>, size: Size) -> Constraint<'_> {
    Constraint::new(Operand::Targets, targets, Rule::MultipleOf(size.area()))
}

pub(crate) fn list_kernels<T: Element, O: Operator<T>>(op: O) -> Vec<Kernel> {
    with_accumulator!(op: O, T => {
        [check::list_kernels(), unsorted::list_kernels::<T, _, _>(op), binned::list_kernels::<T, _, _>(op)].concat()
    })
}

#[device]
#[derive(Clone, Copy)]
struct Sides {
    width: u32,
    height: u32,
}

#[device]
impl Sides {
    fn area(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// Returns the index of the cell (`x`, `y`) of `matrix`, among consecutive matrices of this
    /// size.
    fn get_cell_index(self, matrix: usize, x: u32, y: u32) -> usize {
        matrix * self.area() + y as usize * self.width as usize + x as usize
    }
}

#[device]
#[derive(Clone, Copy)]
struct Shapes {
    patch: Sides,
    target: Sides,
    targets: usize,
}

/// The inputs of a scatter, with the result of validating its placements.
struct Job<'a, T> {
    patches: Patches<'a, T>,
    shapes: Shapes,
    /// Zero, or the bitwise complement of the first invalid placement's index, in which case no
    /// kernel may write. It is empty if each block validates the placements itself.
    first_invalid: Buffer<usize>,
}
