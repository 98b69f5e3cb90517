//! Lists the kernels of each algorithm, for [`Device::prepare`]. A kernel that a program does not
//! prepare is compiled at its first use.
//!
//! ```
//! use gpu_algorithms::{Sum, kernels};
//! use gpu_runtime::prelude::*;
//!
//! Device::open()?.prepare([kernels::shift_rows::<i32>(), kernels::scan::<f32>(Sum)].concat())?;
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

use crate::{Key, Number, Operator, Predicate};
use gpu_runtime::Kernel;
use gpu_runtime::prelude::*;

/// Returns the kernels of [`Patches::scatter`](crate::Patches::scatter).
pub fn scatter_patches<T: Element>(op: impl Operator<T>) -> Vec<Kernel> {
    crate::patches::list_kernels(op)
}

/// Returns the kernels of [`shift_rows`](crate::shift_rows).
pub fn shift_rows<T: Element>() -> Vec<Kernel> {
    crate::shift::list_kernels::<T>()
}

/// Returns the kernels of [`compact`](crate::compact()).
pub fn compact<T: Element>(keep: impl Predicate<T>) -> Vec<Kernel> {
    vec![crate::compact::get_kernel(keep)]
}

/// Returns the kernels of [`Quads::add_to`](crate::Quads::add_to), for values from a buffer.
pub fn add_quads<T: Number>() -> Vec<Kernel> {
    crate::quads::list_kernels::<T>()
}

/// Returns the kernels of [`inclusive_scan`](crate::inclusive_scan) and
/// [`exclusive_scan`](crate::exclusive_scan).
pub fn scan<T: Element>(op: impl Operator<T>) -> Vec<Kernel> {
    vec![crate::scan::get_kernel(op)]
}

/// Returns the kernels of [`sort`](crate::sort()).
pub fn sort<K: Key>() -> Vec<Kernel> {
    crate::sort::list_kernels::<K>()
}

/// Returns the kernels of [`Matrix::times`](crate::Matrix::times), for row-major factors.
pub fn matrix_product<T: Number>() -> Vec<Kernel> {
    crate::matrix::list_product_kernels::<T>()
}

/// Returns the kernels of [`reduce`](crate::reduce()).
pub fn reduce<T: Element>(op: impl Operator<T>) -> Vec<Kernel> {
    crate::reduce::list_kernels(op)
}
