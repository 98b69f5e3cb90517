//! The matrix view, with its product and transposes.

mod product;
mod transpose;

pub(crate) use product::list_kernels as list_product_kernels;
pub use transpose::transpose_in_place;

use crate::Size;
use crate::lengths::{CheckedLength, Constraint, Length, Operand, Rule};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, View};

/// A view of a buffer as a matrix.
///
/// ```
/// use gpu_algorithms::{Axis, Matrix, Size};
/// use gpu_runtime::prelude::*;
///
/// let values = Device::open()?.upload(&[1, 2, 3, 4, 5, 6])?;
/// let matrix = Matrix::row_major(&values, Size::new(3, 2))?;
/// assert_eq!(matrix.product_sum(matrix, Axis::Rows)?.to_vec()?, [14, 77]);
/// assert_eq!(matrix.times(matrix.transposed())?.to_vec()?, [14, 32, 32, 77]);
/// assert_eq!(matrix.transpose()?.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub(crate) values: View<'a, T>,
    /// The size of the matrix in memory, interpreted as row-major.
    pub(crate) stored: Size,
    pub(crate) is_column_major: bool,
}

impl<'a, T: Element> Matrix<'a, T> {
    /// Views `values` as a row-major matrix of `size`. If `values` is a [`Counted`], each operation
    /// checks its count against `size` on the device.
    pub fn row_major(values: &'a impl Input<T>, size: Size) -> Result<Self> {
        let matrix = Self { values: values.view(), stored: size, is_column_major: false };
        matrix.constrain_values().check_on_host(Length::of(matrix.values))?;
        Ok(matrix)
    }

    /// Views `values` as a column-major matrix of `size`.
    pub fn column_major(values: &'a impl Input<T>, size: Size) -> Result<Self> {
        Self::row_major(values, size.transposed()).map(Self::transposed)
    }

    /// Returns a view of the same memory with rows and columns exchanged. No data is moved.
    pub fn transposed(self) -> Self {
        Self { is_column_major: !self.is_column_major, ..self }
    }

    /// Returns the numbers of columns and rows.
    pub fn size(self) -> Size {
        if self.is_column_major { self.stored.transposed() } else { self.stored }
    }

    pub(crate) fn constrain_values(self) -> Constraint<'a> {
        Constraint::new(Operand::Matrix, self.values, Rule::Exactly(self.stored.area()))
    }

    /// Returns the matrix truncated to `stored.area()` values, as a view that depends on the count
    /// check `length`.
    pub(crate) fn limit(self, length: &'a CheckedLength) -> Result<Self> {
        Ok(Self { values: length.limit(self.values.truncate(self.stored.area()))?, ..self })
    }

    /// Allocates a buffer of `len` elements, and initializes it with `fill`.
    pub(crate) fn allocate_and_fill<U: Element>(
        self,
        len: usize,
        fill: impl FnOnce(&mut Buffer<U>) -> Result<()>,
    ) -> Result<Buffer<U>> {
        let mut output = self.values.device().unwritten(len)?;
        fill(&mut output).map(|()| output)
    }
}
