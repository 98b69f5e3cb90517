//! What many types have: `From`, `TryFrom`, `Clone`, `partial_cmp`, and formatting in a message.

use super::builtins::convert;
use super::numbers::Integer;
use crate::describe::{
    Callee, DeviceOp, Placeholder, Shape, Type, Words, describe_function, never_run, op,
};
use crate::{DeviceType, Value, device};
use std::cmp::Ordering;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::num::TryFromIntError;

#[device(standard)]
#[unsafe(cuda(
    "auto left = ${format_dereferences::<T>()}*$a, right = ${format_dereferences::<T>()}*$b;
    return left < right ? $Return{1, {-1}} : left > right ? $Return{1, {1}} : $Return{left == right, {0}};"
))]
fn compare<T>(a: &T, b: &T) -> Option<Ordering> {}

/// The dereferences that lead from a `T` to the number behind its references.
fn format_dereferences<T: DeviceType>() -> String {
    let get_target = |ty: &Type| match ty.shape() {
        Shape::Reference { target, .. } => Some(target),
        _ => None,
    };
    "*".repeat(std::iter::successors(Some(T::device_type()), get_target).count() - 1)
}

/// The user's impl of the standard trait `Op`, or else the built-in function.
pub struct Either<Op, T, Other>(PhantomData<(Op, T, Other)>);

fn or_builtin(operator: Placeholder, builtin: Placeholder) -> Placeholder {
    if let Placeholder::Builtin = operator { builtin } else { operator }
}

impl<To: DeviceOp<op::From, From> + DeviceType, From: DeviceType> Callee
    for Either<op::From, To, From>
{
    fn describe(_: &str) -> Placeholder {
        or_builtin(To::describe_operator(), describe_function(convert::on_device::<From, To>))
    }
}

/// The device's counterpart of `Into`.
pub trait DeviceInto<To> {
    fn describe_conversion() -> Placeholder;
}

impl<To: DeviceOp<op::From, From> + DeviceType, From: DeviceType> DeviceInto<To> for From {
    fn describe_conversion() -> Placeholder {
        Either::<op::From, To, From>::describe("")
    }
}

pub struct Converted<From, To>(PhantomData<(From, To)>);

impl<From: DeviceInto<To>, To> Callee for Converted<From, To> {
    fn describe(_: &str) -> Placeholder {
        From::describe_conversion()
    }
}

impl<T: DeviceOp<op::PartialOrd, T> + DeviceType> Callee for Either<op::PartialOrd, T, T> {
    fn describe(_: &str) -> Placeholder {
        or_builtin(T::describe_operator(), describe_function(compare::on_device::<T>))
    }
}

pub trait Conversions: Sized {
    fn from_on_device<S>(_: S) -> (Self, Either<op::From, Self, S>)
    where
        Self: From<S>,
    {
        never_run()
    }

    fn into_on_device<T>(self) -> (T, Converted<Self, T>)
    where
        Self: Into<T>,
    {
        never_run()
    }

    fn partial_cmp_on_device(
        &self,
        _: &Self,
    ) -> (Option<Ordering>, Either<op::PartialOrd, Self, Self>) {
        never_run()
    }
}

impl<T: DeviceType> Conversions for T {}

#[device(standard)]
pub trait CheckedConversions: Integer {
    #[unsafe(cuda(
        "$Self same = rs::cut<$Self>($value);
        if ($S(same) == $value && rs::negative(same) == rs::negative($value)) return $Return{0, same};
        return $Return{1, {}, rs::bits<decltype($Return::Err_0)>(rs::negative($value))};"
    ))]
    fn try_from<S: Integer>(value: S) -> Result<Self, <Self as TryFrom<S>>::Error>
    where
        Self: TryFrom<S, Error: DeviceType>,
    {
    }

    fn try_into<T: Integer + TryFrom<Self, Error: DeviceType>>(self) -> Result<T, T::Error> {
        T::try_from(self)
    }
}

impl<T: Integer> CheckedConversions for T {}

/// The device keeps whether the number was too low, which a message shows.
impl DeviceType for TryFromIntError {
    type Referent = Self;
    const CAN_UNPACK: bool = true;
    const WORDS: usize = 1;

    fn shape() -> Shape {
        bool::shape()
    }

    fn pack(&self, words: &mut Vec<u64>) {
        (u8::try_from(-1) == Err(*self)).pack(words);
    }

    fn unpack(words: &mut Words<'_>) -> Self {
        u8::try_from(if bool::unpack(words) { -1 } else { 256 }).expect_err("neither is a `u8`")
    }
}

impl DeviceType for Infallible {
    type Referent = Self;

    fn shape() -> Shape {
        Shape::Unit
    }
}

impl Value for TryFromIntError {}
impl Value for Infallible {}

#[device(standard)]
pub trait CloneMethods: DeviceType + Sized {
    #[unsafe(intrinsic(builtin = Clone))]
    fn clone(&self) -> Self {}
}

impl<T: Clone + DeviceType> CloneMethods for T {}

/// A value in a message. Method lookup finds it behind any references.
pub trait Shown: Sized {
    fn shown_on_device(&self) -> Self {
        never_run()
    }
}

impl<T: Value> Shown for T {}
