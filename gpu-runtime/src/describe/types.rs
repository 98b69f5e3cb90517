//! The traits of types that exist on the device.

use super::{Shape, Type, Words, get_type_id};
use std::marker::PhantomData;

/// A type that device code can use. [`#[device]`](macro@crate::device) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not exist on the device",
    label = "used in device code here",
    note = "mark your own struct or enum #[device]; the device has no heap types, text, `dyn` or 128-bit integers",
    note = "use a closure at once, bind it with a plain `let`, or pass it as `impl Fn`; mark a function #[device]"
)]
pub trait DeviceType {
    /// The type behind all references.
    #[doc(hidden)]
    type Referent;

    /// Whether `unpack` can make a value.
    #[doc(hidden)]
    const CAN_UNPACK: bool = false;

    /// How many words `pack` writes: one for each scalar inside.
    #[doc(hidden)]
    const WORDS: usize = 0;

    /// Whether this is `bool`, or an array, tuple or struct that contains one.
    #[doc(hidden)]
    const HAS_BOOL: bool = false;

    #[doc(hidden)]
    fn shape() -> Shape;

    /// Another type's, if this one is a mere wrapper to the device.
    #[doc(hidden)]
    fn device_type() -> Type {
        Type {
            id: get_type_id(&PhantomData::<Self>),
            name: std::any::type_name::<Self>(),
            has_bool: Self::HAS_BOOL,
            can_unpack: Self::CAN_UNPACK,
            get_shape: Self::shape,
        }
    }

    #[doc(hidden)]
    fn pack(&self, _words: &mut Vec<u64>) {}

    /// The same, but a reference packs what it refers to.
    #[doc(hidden)]
    fn pack_constant(&self, words: &mut Vec<u64>) {
        self.pack(words);
    }

    #[doc(hidden)]
    fn unpack(_words: &mut Words<'_>) -> Self
    where
        Self: Sized,
    {
        unreachable!("only a `Value` comes back from the device")
    }
}

/// A type that the host can pass to a kernel: one that is `Copy` and holds no reference.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot travel between the host and the device",
    note = "use numbers, and `Copy` arrays, tuples, #[device] structs and #[device] enums of them"
)]
pub trait Value: DeviceType + Copy + Send + Sync + 'static {}

/// A type that buffers and shared memory can hold: numbers, `bool`, and arrays, tuples and
/// `Copy` [`#[device]`](macro@crate::device) structs of them.
///
/// # Safety
///
/// Only the macro implements this. After `repair`, any bits must be a valid value.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    note = "use numbers, `bool`, and `Copy` arrays, tuples and #[device] structs of them; store an enum as a number"
)]
pub unsafe trait Element: Value {
    /// Makes each `bool` inside 0 or 1.
    ///
    /// # Safety
    ///
    /// `this` must be valid for reads and writes.
    #[doc(hidden)]
    #[inline]
    unsafe fn repair(_this: *mut Self) {}
}

pub fn get_type<T: DeviceType + ?Sized>() -> Type {
    T::device_type()
}

/// The type of a closure, a function item, or a reference to one.
pub(crate) fn get_callable_type<F: ?Sized>() -> Type {
    Type {
        id: get_type_id(&PhantomData::<F>),
        name: std::any::type_name::<F>(),
        has_bool: false,
        can_unpack: false,
        get_shape: get_callable_shape,
    }
}

fn get_callable_shape() -> Shape {
    Shape::Callable
}
