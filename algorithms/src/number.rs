//! The arithmetic that the built-in operators need.

use crate::widening::HalfFormat;
use gpu_runtime::prelude::*;
use gpu_runtime::{bf16, f16};

/// An integer or a float. Integer arithmetic wraps.
///
/// You can implement it for a type of your own, whose zero must be all zero bytes.
#[device]
pub trait Number: Element + PartialOrd {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The identity of addition: zero, and for floats `-0.0`.
    const SUM_IDENTITY: Self;
    /// The identity of the minimum: the maximum integer, or NaN.
    const MIN_IDENTITY: Self;
    /// The identity of the maximum: the minimum integer, or NaN.
    const MAX_IDENTITY: Self;
    /// Whether a sum is bitwise identical in any order and grouping, as an integer sum is.
    const SUMS_EXACTLY: bool = false;
    /// Whether [`add_atomically`](Self::add_atomically) is one instruction. It is only a
    /// performance hint.
    const ADDS_NATIVELY: bool = false;
    /// Whether this crate implements the trait, so that the identities need no check.
    #[doc(hidden)]
    const IS_BUILT_IN: bool = false;
    /// The format of `f16` and `bf16`, whose sums and products accumulate in `f32`.
    #[doc(hidden)]
    const HALF_FORMAT: Option<HalfFormat> = None;

    /// Adds `self` and `other`.
    #[doc(alias = "add")]
    fn plus(self, other: Self) -> Self;

    /// Multiplies `self` by `other`.
    #[doc(alias = "mul")]
    fn times(self, other: Self) -> Self;

    /// Returns `self * a + b`. For `f32` and `f64` it is a fused multiply-add (FMA), which rounds
    /// once.
    #[doc(alias = "fma")]
    fn times_plus(self, a: Self, b: Self) -> Self {
        self.times(a).plus(b)
    }

    /// Returns the minimum of `self` and `other`. If one is NaN, it returns the other.
    #[doc(alias = "min")]
    #[expect(clippy::eq_op, reason = "only NaN differs from itself")]
    fn lesser(self, other: Self) -> Self {
        if other < self || self != self { other } else { self }
    }

    /// Returns the maximum of `self` and `other`. If one is NaN, it returns the other.
    #[doc(alias = "max")]
    #[expect(clippy::eq_op, reason = "only NaN differs from itself")]
    fn greater(self, other: Self) -> Self {
        if other > self || self != self { other } else { self }
    }

    /// Atomically adds `value` to `cells[index]`.
    fn add_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
        cells.atomic(index).update(Relaxed, |old| old.plus(value));
    }

    /// Adds `values` to `cells[index]` and `cells[index + 1]`, each atomically, in one memory
    /// request if the GPU supports it.
    fn add_pair_atomically(cells: &mut Cells<Self>, index: usize, values: [Self; 2]) {
        Self::add_atomically(cells, index, values[0]);
        Self::add_atomically(cells, index + 1, values[1]);
    }

    /// Atomically sets `cells[index]` to its minimum with `value`. It only reads if that changes
    /// nothing, which is the common case.
    fn min_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
        let current = cells.atomic(index).load(Relaxed);
        if current.lesser(value) != current {
            cells.atomic(index).update(Relaxed, |old| old.lesser(value));
        }
    }

    /// Atomically sets `cells[index]` to its maximum with `value`. It only reads if that changes
    /// nothing, which is the common case.
    fn max_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
        let current = cells.atomic(index).load(Relaxed);
        if current.greater(value) != current {
            cells.atomic(index).update(Relaxed, |old| old.greater(value));
        }
    }
}

/// Implements `Number` with the given items. A leading `+` selects the hardware's atomic addition.
macro_rules! number {
    (+ $ty:ty { $($items:tt)* }) => {
        #[device]
        impl Number for $ty {
            const IS_BUILT_IN: bool = true;
            const ADDS_NATIVELY: bool = true;
            $($items)*

            fn add_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
                cells.atomic(index).fetch_add(value, Relaxed);
            }

            fn add_pair_atomically(cells: &mut Cells<Self>, index: usize, values: [Self; 2]) {
                cells.add_atomically(index, values);
            }
        }
    };
    ($ty:ty { $($items:tt)* }) => {
        #[device]
        impl Number for $ty {
            const IS_BUILT_IN: bool = true;
            $($items)*

            fn add_pair_atomically(cells: &mut Cells<Self>, index: usize, values: [Self; 2]) {
                cells.update_atomically::<2>(index, 2, |i, old| old.plus(values[i]));
            }
        }
    };
}

macro_rules! integers {
    ($([$($atomic:tt)?] $ty:ty),*) => {$(
        number!($($atomic)? $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const SUM_IDENTITY: Self = 0;
            const MIN_IDENTITY: Self = Self::MAX;
            const MAX_IDENTITY: Self = Self::MIN;
            const SUMS_EXACTLY: bool = true;

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
        });
    )*};
}

integers!([] i8, [] u8, [] i16, [] u16, [+] i32, [+] u32, [+] i64, [+] u64, [+] isize, [+] usize);

macro_rules! floats {
    ($([$($atomic:tt)?] $ty:ty = $zero:expr, $negative_zero:expr, $one:expr, $format:expr $(, $fused:ident)?;)*) => {$(
        number!($($atomic)? $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const SUM_IDENTITY: Self = $negative_zero;
            const MIN_IDENTITY: Self = Self::NAN;
            const MAX_IDENTITY: Self = Self::NAN;
            const HALF_FORMAT: Option<HalfFormat> = $format;

            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn times(self, other: Self) -> Self {
                self * other
            }

            $(fn times_plus(self, a: Self, b: Self) -> Self {
                self.$fused(a, b)
            })?
        });
    )*};
}

floats! {
    [+] f32 = 0.0, -0.0, 1.0, None, mul_add;
    [+] f64 = 0.0, -0.0, 1.0, None, mul_add;
    [] f16 = f16::ZERO, f16::NEG_ZERO, f16::ONE, Some(HalfFormat::F16);
    [] bf16 = bf16::ZERO, bf16::NEG_ZERO, bf16::ONE, Some(HalfFormat::Bf16);
}
