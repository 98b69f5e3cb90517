//! Items whose names break Rust's conventions, or have a meaning in C++.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use gpu_compare::{Digest, mix};
use gpu_runtime::device;

pub const limit: u8 = 2;
pub const Threshold: u8 = 1;
pub const class: u8 = 3;

/// Each function hashes its arguments with its own tag.
macro_rules! define_functions {
    ($($name:ident = $tag:literal),*) => {$(
        #[device]
        pub fn $name(a: u8, b: u8) -> u64 {
            mix($tag, (a, b).digest())
        }
    )*};
}

define_functions!(delete = 1, r#loop = 2, größer = 3, 混合 = 4, __syncthreads = 5);
define_functions!(Scramble = 6, NULL = 7);

pub mod operators {
    use super::{Digest, device, mix};

    define_functions!(new = 8, Xor = 9);
}

#[device]
#[derive(Clone, Copy)]
pub struct Keywords {
    pub int: u8,
    pub r#type: u8,
    pub Größe: u8,
    pub this: u8,
}

#[device]
impl Keywords {
    pub fn operator(self) -> u8 {
        self.int ^ self.r#type
    }
}

#[device]
pub struct point(pub u8, pub u8);

#[device]
impl point {
    pub fn new(x: u8, y: u8) -> Self {
        Self(!x, y)
    }

    pub fn Swapped(x: u8, y: u8) -> Self {
        Self(y, x)
    }
}

#[device]
pub enum state {
    idle,
    busy(u8),
}

/// It has two variants of each form, so that code which confuses them is still well-typed.
#[device]
#[derive(Clone, Copy)]
pub enum Signal {
    Low,
    High,
    Rise(u8),
    Fall(u8),
    Open { level: u8 },
    Closed { level: u8 },
}

pub mod swapped {
    pub use super::Signal::{
        Closed as Open, Fall as Rise, High as Low, Low as High, Open as Closed, Rise as Fall,
    };
}

#[device]
pub fn decode_signal(level: u8) -> Signal {
    match level % 6 {
        0 => Signal::Low,
        1 => Signal::High,
        2 => Signal::Rise(level),
        3 => Signal::Fall(level),
        4 => Signal::Open { level },
        _ => Signal::Closed { level },
    }
}

#[device]
impl Digest for Signal {
    fn digest(self) -> u64 {
        match self {
            Self::Low => 1,
            Self::High => 2,
            Self::Rise(level) => mix(3, level.into()),
            Self::Fall(level) => mix(4, level.into()),
            Self::Open { level } => mix(5, level.into()),
            Self::Closed { level } => mix(6, level.into()),
        }
    }
}
