//! The types and functions that the random functions and kernels use.

#![allow(dead_code, unused_imports, reason = "a range of seeds need not use every item")]

pub mod methods;
pub mod names;

pub use crate::inputs::decode_word;
pub use gpu_compare::{Digest, LaunchConfig, kernel_test, mix, subject};
pub use gpu_runtime::prelude::*;
pub use gpu_runtime::{bf16, f16};
use std::ops::Add;

/// The input from which a function initializes its variables.
pub type Words = [u64; 4];

/// The number of a kernel's outputs that all of its threads update atomically.
pub const GLOBAL_ATOMIC_COUNT: usize = 4;

/// Enough for 96 elements of 48 bytes, and not a multiple of the word size.
pub const DYNAMIC_SHARED_BYTES: usize = 96 * 48 + 1;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub byte: u8,
    pub real: f64,
    pub short: i16,
}

#[device]
impl Record {
    pub fn advance(&mut self, step: u8) {
        self.byte = self.byte.wrapping_add(step);
        self.real *= 1.5;
    }
}

#[device]
impl Add for Record {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { byte: self.byte ^ other.byte, real: self.real - other.real, ..self }
    }
}

#[device]
impl Digest for Record {
    fn digest(self) -> u64 {
        (self.byte, (self.real, self.short)).digest()
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Shape {
    Dot,
    Line(u32, i8),
    Box { width: u32, filled: bool },
}

#[device]
impl Digest for Shape {
    fn digest(self) -> u64 {
        match self {
            Self::Dot => 0,
            Self::Line(length, slope) => (length, slope).digest(),
            Self::Box { width, filled } => !(width, filled).digest(),
        }
    }
}

#[device]
pub trait Double: Copy + Add<Output = Self> {
    fn double(self) -> Self {
        self + self
    }
}

#[device]
impl Double for f32 {}

#[device]
impl Double for f64 {}

macro_rules! impl_wrapping_double {
    ($($ty:ty)*) => {$(
        #[device]
        impl Double for $ty {
            fn double(self) -> Self {
                self.wrapping_mul(2)
            }
        }
    )*};
}

impl_wrapping_double!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// Adds `value` to `trace`, so that the result shows what ran, how often and in which order.
#[device]
pub fn log_value<T: Digest>(value: T, trace: &mut u64) -> T {
    *trace = mix(*trace, value.digest());
    value
}

#[device]
pub fn identity<T>(value: T) -> T {
    value
}

#[device]
pub fn select<T>(condition: bool, a: T, b: T) -> T {
    if condition { a } else { b }
}

#[device]
pub fn call_with<T, R>(value: T, mut function: impl FnMut(T) -> R) -> R {
    function(value)
}
