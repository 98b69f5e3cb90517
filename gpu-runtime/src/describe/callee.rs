//! Companions, and the links by which a witness learns which function a path names.

use super::{Definition, Evaluated, Function, Placeholder, Placeholders, Slot, Stateless};
use super::{get_type_id, never_run};
use std::marker::PhantomData;

/// The second part of a companion's result, whose type knows the function.
pub trait Callee {
    /// `name` is the last segment of the path, where that may be a variant.
    fn describe(name: &str) -> Placeholder;
}

/// The function with the parameters `P` that the closure `D` defines.
pub struct Described<P, D>(PhantomData<(P, D)>);

impl<P, D: Fn(Slot<P>) -> Definition + Copy> Callee for Described<P, D> {
    fn describe(_: &str) -> Placeholder {
        let id = get_type_id(&PhantomData::<D>);
        Placeholder::Function(Function { id, define: define::<P, D>, called_as: None })
    }
}

fn define<P, D: Fn(Slot<P>) -> Definition + Copy>() -> gpu_compiler::describe::Definition {
    Stateless::<D>::VALUE(Slot(PhantomData)).0
}

pub fn companion<P, R, D: Fn(Slot<P>) -> Definition + Copy>(_: P, _: D) -> (R, Described<P, D>) {
    never_run()
}

/// A function of the parameters `P`, whatever their number.
#[diagnostic::on_unimplemented(
    message = "device code calls a function that is not marked #[device]",
    label = "put #[device] on this function",
    note = "the device has only a part of the standard library"
)]
pub trait Signature<P, R> {}

pub trait Pointer {
    type Unsafe;
}

/// Gives any function a `Signature`, which an `unsafe fn` lacks.
pub fn assume_safe<P: Pointer>(_: P::Unsafe) -> P {
    never_run()
}

macro_rules! signatures {
    ($($parameter:ident)*) => {
        impl<Item: FnOnce($($parameter),*) -> Out, Out $(, $parameter)*> Signature<($($parameter,)*), Out> for Item {}
        impl<Out $(, $parameter)*> Pointer for fn($($parameter),*) -> Out {
            type Unsafe = unsafe fn($($parameter),*) -> Out;
        }
        signatures!(@next $($parameter)*);
    };
    (@next) => {};
    (@next $first:ident $($rest:ident)*) => { signatures!($($rest)*); };
}

signatures!(A B C D E F G H I J K L M N O P Q R S T U V W X);

/// Ties a slot to the callee of the companion that has the same parameters as a real function.
pub fn link<P, R, C>(_: Slot<C>, _: impl Signature<P, R>, _: impl Signature<P, (R, C)>) {}

/// The function that a companion stands for.
pub(crate) fn describe_function<P, R, C: Callee>(_: impl Signature<P, (R, C)>) -> Placeholder {
    C::describe("")
}

/// The companion of a path that is used as a value. That of a constant is `()`, for which rustc
/// finds the inherent `link_item` before that of [`LinkFunction`].
pub struct Companion<C>(pub C);

impl Companion<()> {
    pub fn link_item<T, F>(self, _: Slot<Evaluated<T, F>>, _: Slot<T>, _: F)
    where
        F: FnOnce(&mut Placeholders, fn(&mut Placeholders, &T)),
    {
    }
}

pub trait LinkFunction<Item>: Sized {
    fn link_item<P, R, C, Real: Signature<P, R>, F>(self, _: Slot<C>, _: Slot<Real>, _: F)
    where
        Item: Signature<P, (R, C)>,
        F: FnOnce(&mut Placeholders, fn(&mut Placeholders, &Real)),
    {
    }
}

impl<Item> LinkFunction<Item> for Companion<Item> {}

/// Expands to the first of two blocks. It marks a name whose case is unconventional.
#[doc(hidden)]
#[macro_export]
macro_rules! __select_first {
    ($first:tt $second:tt) => {
        $first
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __select_second {
    ($first:tt $second:tt) => {
        $second
    };
}
