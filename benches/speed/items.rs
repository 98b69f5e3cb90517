//! The element types of the benchmark.

use gpu_algorithms::{Binning, Key, Number, Predicate};
use gpu_runtime::prelude::*;
use gpu_workspace::{random_bits, random_fraction};

/// An element type that the peers also support.
#[device]
pub trait Item: Number {
    const NAME: &str;
    /// The relative tolerance of a digest, if each element is one short sum.
    const TOLERANCE: f64 = 0.0;

    fn random(seed: u64, index: usize) -> Self;

    /// Returns the value below which `fraction` of the generated values lie.
    fn quantile(fraction: f64) -> Self;

    /// Returns the bin of this value, among `2^bits` equal bins over the range of the generated
    /// values.
    fn bin(self, bits: u32) -> u32;

    /// Returns this value's contribution to a digest.
    fn weight(self) -> f64;
}

macro_rules! items {
    (integers $($ty:ident)*) => {$(
        #[device]
        impl Item for $ty {
            const NAME: &str = stringify!($ty);

            fn random(seed: u64, index: usize) -> Self {
                random_bits(seed, index) as Self
            }

            fn quantile(fraction: f64) -> Self {
                (Self::MIN as f64 + fraction * (Self::MAX as f64 - Self::MIN as f64 + 1.0)) as Self
            }

            fn bin(self, bits: u32) -> u32 {
                (self >> (<$ty>::BITS - bits)) as u32
            }

            fn weight(self) -> f64 {
                f64::from(self as u16)
            }
        }
    )*};
    (floats $($ty:ident)*) => {$(
        #[device]
        impl Item for $ty {
            const NAME: &str = stringify!($ty);
            const TOLERANCE: f64 = 8.0 * Self::EPSILON as f64 + 1e-12;

            fn random(seed: u64, index: usize) -> Self {
                random_fraction(seed, index) as Self
            }

            fn quantile(fraction: f64) -> Self {
                fraction as Self
            }

            fn bin(self, bits: u32) -> u32 {
                (self * (1u32 << bits) as Self) as u32
            }

            fn weight(self) -> f64 {
                self as f64
            }
        }
    )*};
}

items!(integers u8 u16 u32 i32 u64 usize);
items!(floats f32 f64);

/// A struct of 12 bytes.
#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(C)]
pub struct Triple(u32, u32, u32);

#[device]
impl Number for Triple {
    const ZERO: Self = Self(0, 0, 0);
    const ONE: Self = Self(1, 1, 1);
    const SUM_IDENTITY: Self = Self::ZERO;
    const MIN_IDENTITY: Self = Self(u32::MAX, u32::MAX, u32::MAX);
    const MAX_IDENTITY: Self = Self::ZERO;

    fn plus(self, other: Self) -> Self {
        Self(self.0.plus(other.0), self.1.plus(other.1), self.2.plus(other.2))
    }

    fn times(self, other: Self) -> Self {
        Self(self.0.times(other.0), self.1.times(other.1), self.2.times(other.2))
    }

    fn add_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
        cells.as_fields_mut().add_atomically(3 * index, [value.0, value.1, value.2]);
    }
}

#[device]
impl Key for Triple {
    const BITS: u32 = 32;

    fn last(self) -> Self {
        Self(u32::MAX, self.1, self.2)
    }

    fn rank(self) -> u64 {
        u64::from(self.0)
    }
}

#[device]
impl Item for Triple {
    const NAME: &str = "Triple";

    fn random(seed: u64, index: usize) -> Self {
        let bits = random_bits(seed, index);
        Self(bits as u32, (bits >> 16) as u32, (bits >> 32) as u32)
    }

    fn quantile(fraction: f64) -> Self {
        Self(<u32 as Item>::quantile(fraction), 0, 0)
    }

    fn bin(self, bits: u32) -> u32 {
        self.0.bin(bits)
    }

    fn weight(self) -> f64 {
        self.0.weight() + self.1.weight() + self.2.weight()
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Below<T>(pub T);

#[device]
impl<T: Item> Predicate<T> for Below<T> {
    fn test(self, value: T) -> bool {
        value < self.0
    }
}

/// Bins items by the given number of leading bits.
#[device]
#[derive(Clone, Copy)]
pub struct LeadingBits(pub u32);

#[device]
impl<T: Item> Binning<T> for LeadingBits {
    fn bin(self, value: T) -> usize {
        value.bin(self.0) as usize
    }
}
