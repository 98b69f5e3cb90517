//! The types that a radix sort can order.

use gpu_runtime::prelude::*;
use gpu_runtime::{bf16, f16};

/// A radix sort key: a type whose order is that of an unsigned integer, its [`rank`](Self::rank).
///
/// Floats sort from `-inf` up to `-0.0`, then from `0.0` up to `inf`. NaNs of either sign follow,
/// in input order and with their bits unchanged.
///
/// A sort of a key with more than 64 [`BITS`](Self::BITS) does not compile:
///
/// ```compile_fail,E0080
/// use gpu_algorithms::{Key, sort};
/// use gpu_runtime::prelude::*;
///
/// #[device]
/// #[derive(Clone, Copy)]
/// struct Id(u64);
///
/// #[device]
/// impl Key for Id {
///     const BITS: u32 = 65;
///
///     fn last(self) -> Self {
///         Self(u64::MAX)
///     }
///
///     fn rank(self) -> u64 {
///         self.0
///     }
/// }
///
/// sort(Device::open()?.upload(&[Id(2), Id(1)])?)?;
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[device]
pub trait Key: Element {
    /// The number of low bits of [`rank`](Self::rank) that are significant, at most 64.
    const BITS: u32;

    /// Returns this key with the maximum rank, which pads a partial tile.
    fn last(self) -> Self;

    /// Returns an unsigned integer that has the same order as this key.
    fn rank(self) -> u64;
}

/// Has one constant for each key type, so that rustc reports an invalid one once.
trait RankMask: Key {
    const RANK_MASK: u64 = {
        assert!(
            Self::BITS <= u64::BITS,
            "`Key::BITS` must be at most 64, the width of `Key::rank`; sort a wider key in several stable sorts, from its lowest part up"
        );
        !u64::MAX.unbounded_shl(Self::BITS)
    };
}

impl<K: Key> RankMask for K {}

/// Returns the low `K::BITS` bits of the rank of `key`.
#[device]
pub fn get_masked_rank<K: Key>(key: K) -> u64 {
    key.rank() & K::RANK_MASK
}

macro_rules! keys {
    ($(|$key:ident: $($ty:ty),*| $rank:expr, $last:expr;)*) => {$($(
        #[device]
        impl Key for $ty {
            const BITS: u32 = 8 * size_of::<Self>() as u32;

            fn last(self) -> Self {
                $last
            }

            fn rank(self) -> u64 {
                let $key = self;
                $rank
            }
        }
    )*)*};
}

keys! {
    |key: u8, u16, u32, usize| key as u64, Self::MAX;
    |key: u64| key, Self::MAX;
    |key: i8, i16, i32, i64, isize| key as u64 ^ 1 << (Self::BITS - 1), Self::MAX;
}

/// `$bits` and `$signed` are the integers of the float's width. All NaNs have the maximum rank.
/// They compare equal to the padding of a tile, which stays behind them because each pass is
/// stable.
macro_rules! float_keys {
    ($($ty:ty: $bits:ty, $signed:ty;)*) => {
        keys! {$(
            |key: $ty| {
                let sign_mask = (key.to_bits() as $signed >> (<$bits>::BITS - 1)) as $bits;
                let ordered = key.to_bits() ^ (sign_mask | 1 << (<$bits>::BITS - 1));
                u64::from(if key.is_nan() { <$bits>::MAX } else { ordered })
            }, Self::NAN;
        )*}
    };
}

float_keys! {
    f16: u16, i16;
    bf16: u16, i16;
    f32: u32, i32;
    f64: u64, i64;
}

/// A key-value pair that sorts by `key`.
#[device]
#[derive(Clone, Copy)]
pub struct Keyed<T> {
    pub key: u32,
    pub value: T,
}

#[device]
impl<T: Element> Key for Keyed<T> {
    const BITS: u32 = 32;

    fn last(self) -> Self {
        Self { key: u32::MAX, ..self }
    }

    fn rank(self) -> u64 {
        u64::from(self.key)
    }
}
