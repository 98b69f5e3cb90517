//! Reductions of a whole buffer, and of two matrices along an axis.
//!
//! Each input is read once. A row or column that is too long for one thread group is split into
//! chunks, whose partial results a further pass reduces. The split depends only on the shape and
//! the GPU, so the result is bitwise reproducible.

mod columns;
mod job;
mod rows;

pub(crate) use job::list_kernels;

use crate::lengths::{Constraint, Operand, Rule, assert_lengths};
use crate::{Matrix, Number, Operator, Product, Size, Sum};
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Result, Value};
use job::{Job, count_results};

/// Maps a pair of elements, one from each of two matrices, to one value: [`Product`], a
/// [`device_fn!`](gpu_runtime::device_fn) of two parameters, or a type of your own.
#[device]
pub trait Map<A: Element, B: Element>: Value {
    /// The result type of [`map`](Self::map).
    type Output: Element;

    /// Whether this is [`Product`], which multiplies 16-bit floats in `f32` for a widened sum.
    #[doc(hidden)]
    const IS_PRODUCT: bool = false;

    /// Returns the value for the elements `a` and `b`.
    fn map(self, a: A, b: B) -> Self::Output;
}

#[device]
impl<T: Number> Map<T, T> for Product {
    type Output = T;
    const IS_PRODUCT: bool = true;

    fn map(self, a: T, b: T) -> T {
        a.times(b)
    }
}

#[device]
impl<A: Element, B: Element, T: Element, C: Closure<(A, B), T>> Map<A, B>
    for DeviceFn<(A, B), T, C>
{
    type Output = T;

    fn map(self, a: A, b: B) -> T {
        self.call((a, b))
    }
}

/// Selects whether a matrix reduction has one result per row or per column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// One result per row.
    Rows,
    /// One result per column.
    Columns,
}

/// Returns the reduction of `input` under `op`, in input order, as a buffer of one element. An
/// empty input gives the identity.
///
/// `op` must be associative.
///
/// ```
/// use gpu_algorithms::{Max, reduce};
/// use gpu_runtime::prelude::*;
///
/// let values = Device::open()?.upload(&[3, 9, 4])?;
/// assert_eq!(reduce(&values, Max)?.to_vec()?, [9]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn reduce<T: Element>(input: impl Input<T>, op: impl Operator<T>) -> Result<Buffer<T>> {
    let mut output = input.device().unwritten(1)?;
    reduce_into(input, &mut output, op).map(|()| output)
}

/// [`reduce()`] into an `output` of one element, or into a [`Counted`], whose count it sets to 1.
pub fn reduce_into<T: Element>(
    input: impl Input<T>,
    mut output: impl Output<T>,
    op: impl Operator<T>,
) -> Result<()> {
    Job::unary(input.view(), Size::new(input.view().len(), 1), op)?
        .run(Axis::Rows, output.view_mut())
}

impl<A: Element> Matrix<'_, A> {
    /// Applies `map` to the corresponding elements of `self` and `other`, and reduces the results
    /// along `axis` with the associative `op`, in one pass. Both matrices must have the same size
    /// and storage order.
    pub fn map_reduce<B: Element, M: Map<A, B>>(
        self,
        other: Matrix<'_, B>,
        axis: Axis,
        map: M,
        op: impl Operator<M::Output>,
    ) -> Result<Buffer<M::Output>> {
        self.allocate_and_fill(count_results(self.size(), axis), |output| {
            self.map_reduce_into(other, axis, map, op, output)
        })
    }

    /// [`map_reduce`](Self::map_reduce) into `output`.
    pub fn map_reduce_into<B: Element, M: Map<A, B>>(
        self,
        other: Matrix<'_, B>,
        axis: Axis,
        map: M,
        op: impl Operator<M::Output>,
        mut output: impl Output<M::Output>,
    ) -> Result<()> {
        crate::ensure(
            (self.stored, self.is_column_major) == (other.stored, other.is_column_major),
            || {
                format!(
                    "the matrices must have one size and one order, and are {:?} and {:?}",
                    self.describe_layout(),
                    other.describe_layout()
                )
            },
        )?;
        let constraints = [self.constrain_values(), other.constrain_values()];
        let length = assert_lengths(self.values.device(), &constraints)?;
        let (a, b) = (self.limit(&length)?.values, other.limit(&length)?.values);
        Job::new(a, b, self.stored, false, map, op)?
            .run(self.to_stored_axis(axis), output.view_mut())
    }

    fn describe_layout(self) -> (Size, &'static str) {
        (self.size(), if self.is_column_major { "column-major" } else { "row-major" })
    }

    fn to_stored_axis(self, axis: Axis) -> Axis {
        if (axis == Axis::Rows) == self.is_column_major { Axis::Columns } else { Axis::Rows }
    }
}

impl<T: Number> Matrix<'_, T> {
    /// Returns the element-wise product of `self` and `other`, summed along `axis`.
    pub fn product_sum(self, other: Matrix<'_, T>, axis: Axis) -> Result<Buffer<T>> {
        self.map_reduce(other, axis, Product, Sum)
    }

    /// Returns the matrix-vector product `self * vector` (matvec, GEMV).
    #[doc(alias("matvec", "gemv"))]
    pub fn times_vector(self, vector: impl Input<T>) -> Result<Buffer<T>> {
        self.allocate_and_fill(self.size().height, |output| self.times_vector_into(vector, output))
    }

    /// [`times_vector`](Self::times_vector) into `output`.
    pub fn times_vector_into(
        self,
        vector: impl Input<T>,
        mut output: impl Output<T>,
    ) -> Result<()> {
        let (vector, width) = (vector.view(), self.size().width);
        let constraint = Constraint::new(Operand::Vector, vector, Rule::Exactly(width));
        let length = assert_lengths(self.values.device(), &[self.constrain_values(), constraint])?;
        let (a, b) = (self.limit(&length)?.values, length.limit(vector.truncate(width))?);
        Job::new(a, b, self.stored, true, Product, Sum)?
            .run(self.to_stored_axis(Axis::Rows), output.view_mut())
    }
}
