//! Rotates the rows of a matrix in place.
//!
//! Rows that fit in shared memory are read once and written once. So are wider rows with a small
//! shift; the others take between one and two passes.

mod cycles;
mod narrow;
mod tiny;
mod wide;

use crate::lengths::{Constraint, Operand, Rule, check_lengths};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result};

/// Rotates (rolls) each row of `matrix` in place, so that the element in column `x` moves to
/// column `(x + amount) mod width`.
///
/// The matrix is row-major with rows of `width` elements. `amount` may be negative, or larger
/// than a row.
///
/// ```
/// use gpu_algorithms::shift_rows;
/// use gpu_runtime::prelude::*;
///
/// let mut matrix = Device::open()?.upload(&[1, 2, 3, 4, 5, 6])?;
/// shift_rows(&mut matrix, 3, 1)?;
/// assert_eq!(matrix.to_vec()?, [3, 1, 2, 6, 4, 5]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[doc(alias("roll", "rotate"))]
pub fn shift_rows<T: Element>(matrix: impl Output<T>, width: usize, amount: i64) -> Result<()> {
    let no_amounts = matrix.device().unwritten(0)?;
    dispatch_shift(matrix, width, Some(amount), no_amounts)
}

/// Like [`shift_rows`], with one amount for each row.
pub fn shift_each_row<T: Element>(
    matrix: impl Output<T>,
    width: usize,
    amounts: impl Input<i64>,
) -> Result<()> {
    dispatch_shift(matrix, width, None, amounts)
}

pub(crate) fn list_kernels<T: Element>() -> Vec<Kernel> {
    let other_kernels = vec![
        narrow::rotate_rows::kernel::<T, false>(),
        cycles::save_edges::kernel::<T>(),
        cycles::follow_cycles::kernel::<T>(),
        wide::save_halos::kernel::<T>(),
        wide::run_first_pass::kernel::<T>(),
        wide::run_second_pass::kernel::<T>(),
    ];
    [tiny::list_kernels::<T>(), other_kernels].concat()
}

/// The rows of a matrix, or a prefix of each, and their rotation to the right.
#[device]
#[derive(Clone, Copy)]
struct Rows {
    width: usize,
    height: usize,
    /// The row stride, in elements.
    pitch: usize,
    /// The common shift in `0..width`, or `None` if each row has its own.
    amount: Option<usize>,
}

#[device]
impl Rows {
    fn get_amount(self, row: usize, amounts: &[i64]) -> usize {
        match self.amount {
            Some(amount) => amount,
            None => normalize_amount(amounts[row], self.width),
        }
    }
}

/// Returns `amount` modulo `width`, in `0..width`. An amount of less than one row needs no
/// division.
#[device]
fn normalize_amount(amount: i64, width: usize) -> usize {
    let wrapped = if amount < 0 { amount + width as i64 } else { amount } as usize;
    if wrapped < width { wrapped } else { amount.rem_euclid(width as i64) as usize }
}

fn dispatch_shift<T: Element>(
    mut matrix: impl Output<T>,
    width: usize,
    amount: Option<i64>,
    amounts: impl Input<i64>,
) -> Result<()> {
    if matrix.view().is_empty() {
        return Ok(());
    }
    let mut constraints =
        vec![Constraint::new(Operand::Matrix, matrix.view(), Rule::MultipleOf(width))];
    if amount.is_none() {
        constraints.push(Constraint::new(Operand::Amounts, amounts.view(), Rule::PerRow(width)));
    }
    let mut length = check_lengths(matrix.view(), &constraints)?;
    let (device, mut matrix) = (matrix.device().clone(), length.limit_mut(matrix.view_mut())?);
    let Some(height @ 1..) = matrix.len().checked_div(width) else { return Ok(()) };
    let rows = Rows {
        width,
        height,
        pitch: width,
        amount: amount.map(|amount| i128::from(amount).rem_euclid(width as i128) as usize),
    };
    let is_tiny = tiny::is_tiny(&matrix);
    match rows.amount {
        Some(0) => Ok(()),
        _ if is_tiny && tiny::is_suitable::<T>(rows) => {
            tiny::launch(&device, matrix, rows, amounts)
        }
        _ if narrow::is_suitable::<T>(&device, rows) => {
            narrow::launch(&device, matrix, rows, amounts)
        }
        _ if is_tiny => tiny::rotate_by_copy(&device, matrix, rows, amounts),
        _ => {
            let Some(prefix) = cycles::plan_prefix::<T>(&device, rows) else {
                return wide::launch(&device, matrix, rows, amounts);
            };
            let prefix = cycles::launch(matrix.view_mut(), rows, prefix)?;
            if prefix.amount == Some(0) {
                Ok(())
            } else {
                wide::launch(&device, matrix, prefix, amounts)
            }
        }
    }
}
