//! The numbers for which the hardware has atomic arithmetic, with PTX's names for their types.

use crate::Element;

/// A number that the hardware adds atomically.
#[diagnostic::on_unimplemented(note = "for other types, use `update` with a closure")]
pub trait AtomicNumber: Element {
    #[doc(hidden)]
    const ADD: &str;

    #[doc(hidden)]
    fn plus(self, other: Self) -> Self;
}

/// An integer that has all of the hardware's atomic operations.
#[diagnostic::on_unimplemented(note = "for other types, use `update` with a closure")]
pub trait AtomicInteger: AtomicNumber + Ord {
    #[doc(hidden)]
    const MIN_MAX_TYPE: &str;

    #[doc(hidden)]
    fn combine_bits(self, other: Self, combine: fn(u64, u64) -> u64) -> Self;
}

macro_rules! numbers {
    ($($ty:ty: $add:literal $plus:path $(, $min_max_type:literal)?;)*) => {$(
        impl AtomicNumber for $ty {
            const ADD: &str = $add;

            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
        }

        $(impl AtomicInteger for $ty {
            const MIN_MAX_TYPE: &str = $min_max_type;

            fn combine_bits(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
                combine(self as _, other as _) as _
            }
        })?
    )*};
}

numbers! {
    i32: "add.s32" Self::wrapping_add, "s32";
    u32: "add.u32" Self::wrapping_add, "u32";
    i64: "add.u64" Self::wrapping_add, "s64";
    u64: "add.u64" Self::wrapping_add, "u64";
    isize: "add.u64" Self::wrapping_add, "s64";
    usize: "add.u64" Self::wrapping_add, "u64";
    f32: "add.f32" std::ops::Add::add;
    f64: "add.f64" std::ops::Add::add;
}
