//! The sizes of matrices.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};

/// The size of a row-major matrix.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

#[device]
impl Size {
    /// Returns the size of a matrix of `width` columns and `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// Returns the size with `width` and `height` exchanged.
    pub const fn transposed(self) -> Self {
        Self::new(self.height, self.width)
    }

    /// Returns the number of cells, or `usize::MAX` if that overflows.
    pub const fn area(self) -> usize {
        self.width.saturating_mul(self.height)
    }
}

pub(crate) fn ensure(condition: bool, message: impl FnOnce() -> String) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::InvalidArgument(message())) }
}
