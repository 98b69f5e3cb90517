//! The kinds of number, with what the generic methods beside this file need of each.

use super::DeviceOrd;
use crate::describe::{DeviceOp, op};
use crate::{DeviceType, Value};
use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Not, Rem, Sub};

#[diagnostic::on_unimplemented(
    message = "the device has this method for integers, `f32` and `f64`, not for `{Self}`"
)]
pub trait Number:
    Value
    + Debug
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + DeviceOp<op::PartialEq, Self>
    + DeviceOp<op::PartialOrd, Self>
    + DeviceOp<op::Add, Self>
    + DeviceOp<op::Sub, Self>
    + DeviceOp<op::Mul, Self>
    + DeviceOp<op::Div, Self>
    + DeviceOp<op::Rem, Self>
{
    const ZERO: Self;
    const ONE: Self;
    const TEN: Self;
    /// For floats this is `-0.0`.
    const EMPTY_SUM: Self;
    type Bytes: DeviceType;
}

pub trait Integer: Number + DeviceOrd + Not<Output = Self> + DeviceOp<op::Not, Self> {
    const MIN: Self;
    const MAX: Self;
    const BITS: u32;
    type Signed: DeviceType;
    type Unsigned: DeviceType;
}

pub trait Signed: Integer + Neg<Output = Self> + DeviceOp<op::Neg, Self> {}

pub trait Unsigned: Integer {}

pub trait Float: Number {
    const MIN_POSITIVE: Self;
    const INFINITY: Self;
    type Bits: Integer;
}

macro_rules! number {
    ($ty:ty) => {
        impl Number for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const TEN: Self = 10 as Self;
            const EMPTY_SUM: Self = -0.0 as Self;
            type Bytes = [u8; size_of::<Self>()];
        }
    };
}

macro_rules! integers {
    ($($signed:ty, $unsigned:ty;)*) => {$(
        integers!($signed: Signed, $signed, $unsigned);
        integers!($unsigned: Unsigned, $signed, $unsigned);
    )*};
    ($ty:ty: $kind:ident, $signed:ty, $unsigned:ty) => {
        number!($ty);

        impl Integer for $ty {
            const MIN: Self = <$ty>::MIN;
            const MAX: Self = <$ty>::MAX;
            const BITS: u32 = <$ty>::BITS;
            type Signed = $signed;
            type Unsigned = $unsigned;
        }

        impl $kind for $ty {}
        impl DeviceOrd for $ty {}
    };
}

integers!(i8, u8; i16, u16; i32, u32; i64, u64; isize, usize;);

macro_rules! floats {
    ($($ty:ty, $bits:ty;)*) => {$(
        number!($ty);

        impl Float for $ty {
            const MIN_POSITIVE: Self = <$ty>::MIN_POSITIVE;
            const INFINITY: Self = <$ty>::INFINITY;
            type Bits = $bits;
        }
    )*};
}

floats!(f32, u32; f64, u64;);
