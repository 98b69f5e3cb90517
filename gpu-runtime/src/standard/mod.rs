//! The device's counterparts of the standard library.
//!
//! `#[device(standard)]` emits companions alone: the CPU runs the standard library itself, so a
//! body here is either empty, beside CUDA text, or the device's own version in Rust.
//! `self: T` says what `self` is where a trait is implemented for more than that type.

mod bits;
mod builtins;
mod collections;
mod conversions;
mod enums;
mod floats;
mod halves;
mod integers;
mod iterators;
mod numbers;
mod ordering;
pub mod shadowing;

pub use conversions::DeviceInto;
pub use iterators::{DeviceIntoIterator, DeviceIterator, push_iteration};
pub use ordering::DeviceOrd;

/// The traits that a witness has in scope.
pub mod methods {
    pub use super::bits::{BitMethods as _, ByteMethods as _};
    pub use super::collections::{ArrayMethods as _, Indexable as _, SliceMethods as _};
    pub use super::conversions::{
        CheckedConversions as _, CloneMethods as _, Conversions as _, Shown as _,
    };
    pub use super::enums::{
        BoolMethods as _, BorrowedOptionMethods as _, OptionMethods as _,
        OptionReferenceMethods as _, OptionTests as _, ResultMethods as _, ResultTests as _,
    };
    pub use super::floats::{FloatMethods as _, TotalCmp as _};
    pub use super::halves::HalfMethods as _;
    pub use super::integers::{IntegerMethods as _, SignedMethods as _, UnsignedMethods as _};
    pub use super::iterators::{IntoIteratorMethods as _, IteratorMethods as _, RangeMethods as _};
    pub use super::ordering::{OrdMethods as _, OrderingMethods as _};
    pub use super::shadowing::decoys::*;
    pub use crate::describe::{LinkFunction as _, NotIndexed as _, OverloadedOperands as _};
}

/// Where the companions are for paths such as `Into::into`.
pub mod traits {
    pub use super::conversions::{CloneMethods as Clone, Conversions as From, Conversions as Into};
    pub use super::ordering::OrdMethods as Ord;
}

/// The companions of free functions that have none beside them.
pub mod fallback {
    use super::builtins::create_uninitialized;
    use crate::device;
    use gpu_compiler::transform::MAX_REGISTER_BYTES;

    #[device(standard)]
    pub fn swap<T>(a: &mut T, b: &mut T) {
        let old = *a;
        *a = *b;
        *b = old;
    }

    #[device(standard)]
    pub fn replace<T>(place: &mut T, value: T) -> T {
        let old = *place;
        *place = value;
        old
    }

    #[device(standard)]
    pub fn take<T: Default>(place: &mut T) -> T {
        let old = *place;
        *place = T::default();
        old
    }

    #[device(standard)]
    pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
        let mut all: [T; N] = create_uninitialized();
        if const { size_of::<[T; N]>() <= MAX_REGISTER_BYTES } {
            #[unroll]
            for index in 0..N {
                all[index] = element(index);
            }
        } else {
            for index in 0..N {
                all[index] = element(index);
            }
        }
        all
    }

    #[device(standard)]
    pub fn min<T: Ord>(a: T, b: T) -> T {
        a.min(b)
    }

    #[device(standard)]
    pub fn max<T: Ord>(a: T, b: T) -> T {
        a.max(b)
    }

    /// Its companion is no function, and the error about that says what to do.
    #[expect(non_camel_case_types)]
    pub struct unmarked {}

    impl unmarked {
        #[expect(non_upper_case_globals)]
        pub const on_device: () = ();
    }
}

/// Implements a trait of companions for each type that meets a bound, and for the `Receiver` of it.
macro_rules! inherent {
    ($methods:ident for $bound:path) => {
        impl<T: $bound> $methods<T> for T {}
        impl<T: $bound> $methods<T> for crate::describe::Receiver<T> {}
    };
}
use inherent;
