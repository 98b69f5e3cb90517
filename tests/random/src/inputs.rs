//! Random words, and the values that the functions make from them.

use crate::support::{Record, Shape, Words};
use gpu_runtime::{bf16, device, f16};
use rand::prelude::*;

/// Returns `count` inputs that depend only on `seed`.
pub fn generate_inputs(seed: u64, count: usize) -> Vec<Words> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| [(); 4].map(|()| generate_word(&mut rng))).collect()
}

/// Most words are small, so that most calls do not panic. Many others are at the bounds of a type.
fn generate_word(rng: &mut StdRng) -> u64 {
    let special = [f64::NAN, f64::INFINITY, -1e19, 3e9, 0.1, -0.3, 1e-42, 1.0 / 3.0];
    match rng.random_range(0..10) {
        0..5 => rng.random_range(0..12),
        5 => rng.random_range(-12..0i64) as u64,
        6 => (1u64 << [7, 8, 15, 16, 31, 32, 63].choose(rng).unwrap()) - rng.random_range(0..2),
        7 => special.choose(rng).unwrap().to_bits(),
        8 => rng.random_range(-300.0..300.0f64).to_bits(),
        _ => rng.random(),
    }
}

#[device]
pub fn decode_word<T: FromWord>(word: u64) -> T {
    T::from_word(word)
}

#[device]
pub trait FromWord {
    fn from_word(word: u64) -> Self;
}

/// Decodes a small `word` as a multiple of 0.25, and any other as the bits of an `f64`.
#[device]
fn decode_float(word: u64) -> f64 {
    if matches!(word as i64, -1000..1000) { word as i64 as f64 / 4.0 } else { f64::from_bits(word) }
}

macro_rules! impl_from_word {
    ($($($ty:ty),+ => |$word:ident| $value:expr;)*) => {$($(
        #[device]
        impl FromWord for $ty {
            #[allow(clippy::unnecessary_cast)]
            fn from_word($word: u64) -> Self {
                $value
            }
        }
    )+)*};
}

impl_from_word! {
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |word| word as Self;
    f32, f64 => |word| decode_float(word) as Self;
    f16, bf16 => |word| Self::from_f32(decode_word(word));
    bool => |word| word & 1 == 0;
    Record => |word| Self { byte: decode_word(word), real: decode_word(word), short: decode_word(word ^ 5) };
    Shape => |word| match word % 3 {
        0 => Self::Dot,
        1 => Self::Line(decode_word(word / 3), decode_word(word)),
        _ => Self::Box { width: decode_word(word), filled: decode_word(word) },
    };
}

#[device]
impl<T: FromWord> FromWord for [T; 3] {
    fn from_word(word: u64) -> Self {
        [decode_word(word), decode_word(word ^ 3), decode_word(word.wrapping_add(2))]
    }
}

#[device]
impl<T: FromWord> FromWord for Option<T> {
    fn from_word(word: u64) -> Self {
        (word % 5 != 1).then(|| decode_word(word))
    }
}

#[device]
impl<A: FromWord, B: FromWord> FromWord for (A, B) {
    fn from_word(word: u64) -> Self {
        (decode_word(word), decode_word(word ^ 1))
    }
}
