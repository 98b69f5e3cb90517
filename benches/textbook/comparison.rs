//! Compares a result with the reference's on the device.

use crate::harness::BLOCK_SIZE;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

#[device]
pub trait Comparable: Element {
    /// Returns the absolute error of `self`, and the tolerance for the magnitude of `expected`.
    fn measure_error(self, expected: Self) -> (f32, f32);
}

macro_rules! impl_comparable {
    (integers: $($ty:ident)*) => {$(
        #[device]
        impl Comparable for $ty {
            fn measure_error(self, expected: Self) -> (f32, f32) {
                (if self == expected { 0.0 } else { 1.0 }, 0.0)
            }
        }
    )*};
    ($ty:ident, $relative_tolerance:literal) => {
        #[device]
        impl Comparable for $ty {
            fn measure_error(self, expected: Self) -> (f32, f32) {
                ((self - expected).abs() as f32, (expected * $relative_tolerance).abs() as f32)
            }
        }
    };
}

impl_comparable!(integers: u8 i16 i32 u32 u64);
impl_comparable!(f32, 1e-5);
impl_comparable!(f64, 1e-12);

/// Returns the sum of the errors and the sum of the tolerances of a struct's fields.
#[device]
pub fn add_errors(a: (f32, f32), b: (f32, f32)) -> (f32, f32) {
    (a.0 + b.0, a.1 + b.1)
}

/// Stores the bits of the maximum error and tolerance. In the order of bits, NaN is the maximum.
#[kernel]
fn find_maxima<T: Comparable>(actual: &[T], expected: &[T], maxima: &mut Cells<u32>) {
    let (mut max_error, mut max_tolerance) = (0u32, 0u32);
    for i in grid_stride(actual.len()) {
        let (error, tolerance) = actual[i].measure_error(expected[i]);
        max_error = max_error.max(error.to_bits());
        max_tolerance = max_tolerance.max(tolerance.to_bits());
    }
    maxima.atomic(0).fetch_max(max_error, Relaxed);
    maxima.atomic(1).fetch_max(max_tolerance, Relaxed);
}

/// Integers must be equal. For floats, the error is relative to the largest expected magnitude.
pub fn are_matching<T: Comparable>(actual: &Buffer<T>, expected: &Buffer<T>) -> Result<bool> {
    let device = actual.device();
    let mut maxima = device.zeroed(2)?;
    let grid = Grid::new(actual.len().div_ceil(BLOCK_SIZE).min(1024), BLOCK_SIZE);
    find_maxima::launch(device, grid, actual, expected, &mut maxima)?;
    let maxima = maxima.to_vec()?;
    Ok(f32::from_bits(maxima[0]) <= f32::from_bits(maxima[1]))
}
