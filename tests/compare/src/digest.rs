//! Hashes any value to 64 bits, so that one kernel can test expressions of many types.

use gpu_runtime::{bf16, device, f16};
use std::cmp::Ordering;

/// Combines `word` with `hash`. The result depends on the order of the calls.
#[device]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

/// A hashable value. The digest of a number is its bits, and all NaNs have one digest.
#[device]
pub trait Digest: Copy {
    /// Returns the hash of `self`.
    fn digest(self) -> u64;
}

macro_rules! impl_digest {
    ($($($ty:ty),+ => |$value:ident| $digest:expr;)*) => {$($(
        #[device]
        impl Digest for $ty {
            #[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
            fn digest(self) -> u64 {
                let $value = self;
                $digest
            }
        }
    )+)*};
}

impl_digest! {
    bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, Ordering => |x| x as u64;
    f16, bf16, f32, f64 => |x| if x.is_nan() { u64::MAX } else { u64::from(x.to_bits()) };
}

#[device]
impl<T: Digest> Digest for Option<T> {
    fn digest(self) -> u64 {
        self.map_or(0, |value| mix(1, value.digest()))
    }
}

#[device]
impl<A: Digest, B: Digest> Digest for (A, B) {
    fn digest(self) -> u64 {
        mix(self.0.digest(), self.1.digest())
    }
}

#[device]
impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(self) -> u64 {
        self.iter().fold(0, |hash, element| mix(hash, element.digest()))
    }
}
