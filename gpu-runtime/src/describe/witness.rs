//! What witnesses call. A witness is a copy of a function's body that rustc type-checks and
//! never runs; it ties *slots* to expressions, and afterwards each slot's type fills a placeholder.
//!
//! Where a placeholder needs behaviour and not just a type, the slot holds the type of a closure that
//! captures nothing, and filling the placeholder calls that closure.

use super::{DeviceType, Evaluated, Placeholders};
pub use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// Stands for a type that rustc infers. Generated code calls the constructor, which unlike a
/// function needs no instance for each `T`.
pub struct Slot<T: ?Sized>(pub PhantomData<T>);

impl<T: ?Sized> Copy for Slot<T> {}

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

pub fn never_run<T>() -> T {
    unreachable!("a witness or companion is never run")
}

/// The only value of `F`, which is a closure that captures nothing or a tuple of slots.
pub struct Stateless<F>(F);

impl<F: Copy> Stateless<F> {
    pub const VALUE: F = {
        assert!(size_of::<F>() == 0, "a constant in device code cannot use a variable");
        // SAFETY: `F` is such a type and has no bytes, so it has no invalid values.
        unsafe { std::mem::transmute_copy(&()) }
    };
}

pub fn at<T: ?Sized>(_: Slot<T>, _: &T) -> &mut T {
    never_run()
}

pub fn of<T>(_: Slot<T>) -> T {
    never_run()
}

pub fn id<T>(_: Slot<T>, value: T) -> T {
    value
}

pub fn tie<R, C>(_: Slot<C>, result: (R, C)) -> (R, C) {
    result
}

pub fn split_slot<A, B>(_: Slot<(A, B)>) -> (Slot<A>, Slot<B>) {
    (Slot(PhantomData), Slot(PhantomData))
}

pub fn first<T>(value: T, _: ()) -> T {
    value
}

pub fn returns<R>(_: Slot<R>, _: impl FnOnce() -> R) {}

pub fn constant<T, F>(_: Slot<Evaluated<T, F>>, _: F) -> T
where
    F: FnOnce(&mut Placeholders, fn(&mut Placeholders, &T)),
{
    never_run()
}

pub fn place<'a, T: ?Sized>(_: Slot<T>) -> &'a mut T {
    never_run()
}

pub fn referent<T: DeviceType + ?Sized>(_: &T) -> T::Referent {
    never_run()
}

pub fn tie_referent<T: DeviceType>(_: T::Referent, _: T) {}

pub fn formatter<V, F: FnOnce(V) -> String>(_: Slot<F>, _: V, _: F) {}

pub fn repeat<T, const N: usize>(_: [(); N], _: T) -> [T; N] {
    never_run()
}

pub fn length(length: usize) -> usize {
    length
}

#[diagnostic::on_unimplemented(
    message = "in device code `?` works on `Option` alone; use `match` on `{Self}`"
)]
pub trait IsOption {}

impl<T> IsOption for Option<T> {}

pub fn only_option<T: IsOption>(value: T) -> T {
    value
}

/// Wraps a method's receiver. The companions of the standard library's methods are found on
/// this first, as an inherent method is found before a trait's. It is no `DeviceType`, so that
/// no other companion is found on it. Only if it is invariant does rustc use the message of
/// [`HasThisMethodMarkedDevice`] for a `T` with lifetimes.
pub struct Receiver<T: ?Sized>(PhantomData<*mut T>);

pub fn receiver<T: ?Sized>(_: Slot<T>, _: &T) -> Receiver<T> {
    Receiver(PhantomData)
}

impl<T: ?Sized> Deref for Receiver<T> {
    type Target = T;

    fn deref(&self) -> &T {
        never_run()
    }
}

impl<T: ?Sized> DerefMut for Receiver<T> {
    fn deref_mut(&mut self) -> &mut T {
        never_run()
    }
}

/// What no type is. Each companion that a witness calls is also declared under this bound, so
/// that rustc gives these words if it finds no other.
#[diagnostic::on_unimplemented(
    message = "device code calls a method that is not marked #[device]",
    label = "put #[device] on the impl or trait that has this method",
    note = "the device has only a part of the standard library, which the manual lists"
)]
pub trait HasThisMethodMarkedDevice {}

/// The same for indexing, in the witness and on the CPU.
#[diagnostic::on_unimplemented(
    message = "device code indexes only arrays, slices and `Cells`, not `{Self}`",
    note = "it uses no impl of `Index`; index a field, or call a #[device] method"
)]
pub trait IsIndexedOnTheDevice {}

pub trait NotIndexed {
    fn __place(&self) {}
    fn __range(&self) {}
    fn __at(&self) {}
    fn __at_mut(&self) {}
}

impl<T: IsIndexedOnTheDevice + ?Sized> NotIndexed for T {}
