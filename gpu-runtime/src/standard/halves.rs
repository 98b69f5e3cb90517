//! The methods of `f16` and `bf16`, whose C++ is in the compiler's `halves.cuh`.

use super::inherent;
use crate::{Value, bf16, device, f16};

pub trait Half: Value {}

impl Half for f16 {}
impl Half for bf16 {}

#[device(standard)]
pub trait HalfMethods<T: Half>: Sized {
    #[unsafe(cuda("$T::from($x)"))]
    fn from_f32(x: f32) -> T {}
    #[unsafe(cuda("$self.wide()"))]
    fn to_f32(self: T) -> f32 {}
    #[unsafe(cuda("f64($self)"))]
    fn to_f64(self: T) -> f64 {}
    #[unsafe(cuda("$T{$bits}"))]
    fn from_bits(bits: u16) -> T {}
    #[unsafe(cuda("$self.bits"))]
    fn to_bits(self: T) -> u16 {}
    #[unsafe(cuda("return $self != $self || $other < $self ? $other : $self;"))]
    fn min(self: T, other: T) -> T {}
    #[unsafe(cuda("return $self != $self || $other > $self ? $other : $self;"))]
    fn max(self: T, other: T) -> T {}
    #[unsafe(cuda("$T{u16(($self.bits & 0x7fff) | ($sign.bits & 0x8000))}"))]
    fn copysign(self: T, sign: T) -> T {}

    fn is_nan(self: T) -> bool {
        self.to_f32().is_nan()
    }

    fn is_finite(self: T) -> bool {
        self.to_f32().is_finite()
    }

    fn is_infinite(self: T) -> bool {
        self.to_f32().is_infinite()
    }

    fn is_sign_negative(self: T) -> bool {
        self.to_bits() >= 0x8000
    }

    fn is_sign_positive(self: T) -> bool {
        self.to_bits() < 0x8000
    }
}

inherent!(HalfMethods for Half);
