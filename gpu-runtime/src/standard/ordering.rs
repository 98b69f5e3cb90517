//! The methods of `Ord` and of `Ordering`.

use crate::describe::{DeviceOp, op};
use crate::{DeviceType, Value, device};
use std::cmp::Ordering;
use std::fmt::Debug;

/// The device's counterpart of `Ord`.
#[diagnostic::on_unimplemented(
    message = "the device has `Ord` for integers and `bool`, not for `{Self}`",
    note = "ask for `PartialOrd`, and compare with `<`"
)]
pub trait DeviceOrd: Value + Debug + PartialOrd + DeviceOp<op::PartialOrd, Self> {}

impl DeviceOrd for bool {}

/// An item of an iterator's `min` or `max`.
#[diagnostic::on_unimplemented(
    message = "the device has `Ord` for integers and `bool`, not for `{Self}`",
    note = "use `min_by` or `max_by`"
)]
pub trait OrderedItem: PartialOrd + DeviceOp<op::PartialOrd, Self> {}

macro_rules! ordered_items {
    ($($ty:ty)*) => {$(impl OrderedItem for &$ty {})*};
}

impl<T: DeviceOrd> OrderedItem for T {}
ordered_items!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[device(standard)]
pub trait OrdMethods: DeviceOrd {
    #[unsafe(cuda("return $other < $self ? $other : $self;"))]
    fn min(self, other: Self) -> Self {}
    #[unsafe(cuda("return $other < $self ? $self : $other;"))]
    fn max(self, other: Self) -> Self {}
    #[unsafe(cuda("return {(*$self > *$other) - (*$self < *$other)};"))]
    fn cmp(&self, other: &Self) -> Ordering {}

    #[track_caller]
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
        self.max(min).min(max)
    }
}

impl<T: DeviceOrd> OrdMethods for T {}

// The tags are the discriminants: -1, 0 and 1.
#[device(standard)]
pub trait OrderingMethods: DeviceType + Sized {
    #[unsafe(cuda("$self.tag == 0"))]
    fn is_eq(self) -> bool {}
    #[unsafe(cuda("$self.tag != 0"))]
    fn is_ne(self) -> bool {}
    #[unsafe(cuda("$self.tag < 0"))]
    fn is_lt(self) -> bool {}
    #[unsafe(cuda("$self.tag <= 0"))]
    fn is_le(self) -> bool {}
    #[unsafe(cuda("$self.tag > 0"))]
    fn is_gt(self) -> bool {}
    #[unsafe(cuda("$self.tag >= 0"))]
    fn is_ge(self) -> bool {}
    #[unsafe(cuda("$Return{-$self.tag}"))]
    fn reverse(self) -> Self {}
    #[unsafe(cuda("return $self.tag ? $self : $other;"))]
    fn then(self, other: Self) -> Self {}
}

impl OrderingMethods for Ordering {}
