//! The traits that give scatters and histograms their output indices.

use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Value};

/// An integer type that can index the output of a scatter. A negative value is out of bounds.
#[device]
pub trait Position: Element {
    /// Returns the value as an index.
    fn index(self) -> usize;
}

macro_rules! positions {
    ($($ty:ty)*) => {$(
        #[device]
        impl Position for $ty {
            fn index(self) -> usize {
                self as usize
            }
        }
    )*};
}

positions!(u8 u16 u32 u64 usize i32 i64);

/// Maps a value to its bin index: a [`device_fn!`](gpu_runtime::device_fn) that returns `usize`, or
/// a type of your own.
#[device]
pub trait Binning<T: Element>: Value {
    /// Returns the bin index of `value`. A value whose index is out of range is not counted.
    fn bin(self, value: T) -> usize;
}

#[device]
impl<T: Element, C: Closure<(T,), usize>> Binning<T> for DeviceFn<(T,), usize, C> {
    fn bin(self, value: T) -> usize {
        self.call((value,))
    }
}
