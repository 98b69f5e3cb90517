//! Iterators. The fields of the standard library's are private, so on the device each is a
//! *mirror*: a struct of this module that implements the same sequence.

mod adaptors;
mod methods;
mod mirrors;
mod ranges;
mod slices;

pub use methods::{IntoIteratorMethods, IteratorMethods};
pub use ranges::RangeMethods;
pub use slices::{Elements, Subslices};

use crate::describe::{Placeholders, Shape, Slot, Type, describe_function};
use crate::describe::{get_callable_type, never_run};
use crate::{DeviceType, device};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
// Under their own names, the macro would add the traits below as bounds of themselves.
use std::iter::{IntoIterator as HostIntoIterator, Iterator as HostIterator};

/// The device's counterpart of `Iterator`.
///
/// The constants mirror the standard library's specializations, which decide whether `zip` and
/// `take` run a closure on an item that they then drop.
#[device(standard)]
#[diagnostic::on_unimplemented(
    message = "device code has no iterator `{Self}`",
    note = "the manual lists the iterators of ranges, arrays and slices, and their adaptors"
)]
pub trait DeviceIterator: HostIterator<Item: DeviceType> + DeviceType + Sized {
    /// Whether advancing it has no effect that the program can observe.
    const IS_PURE: bool = true;
    /// `TrustedRandomAccess`.
    const IS_RANDOM_ACCESS: bool = false;
    /// `TrustedRandomAccessNoCoerce`.
    const IS_INDEXABLE: bool = Self::IS_RANDOM_ACCESS;
    /// `TrustedLen`.
    const HAS_TRUSTED_LENGTH: bool = false;

    /// `FOLDS` tells whether the standard library would be in its `fold`.
    fn next_item<const FOLDS: bool>(&mut self) -> Option<Self::Item>;

    /// Called only on a `DoubleEndedIterator`.
    fn next_back_item(&mut self) -> Option<Self::Item> {
        None
    }

    /// Called only where the length is exact or trusted.
    fn count_items(&self) -> usize {
        0
    }

    /// May drop the items after the first `count`, of which there are at least that many.
    fn truncate_items(&mut self, _count: usize) {}

    /// Removes up to `count` items, and returns whether there were that many.
    fn skip_items(&mut self, count: usize) -> bool {
        self.skip_each_item(count)
    }

    fn skip_each_item(&mut self, count: usize) -> bool {
        for _ in 0..count {
            let Some(_) = self.next_item::<false>() else { return false };
        }
        true
    }

    fn skip_back_items(&mut self, count: usize) -> bool {
        for _ in 0..count {
            let Some(_) = self.next_back_item() else { return false };
        }
        true
    }
}

/// The device's counterpart of `IntoIterator`.
#[device(standard)]
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "loop over a range, an array or a slice; for `Cells`, loop over `0..cells.len()`"
)]
pub trait DeviceIntoIterator:
    HostIntoIterator<IntoIter: DeviceIterator, Item: DeviceType> + DeviceType + Sized
{
    fn start_iteration(self) -> Self::IntoIter;
}

#[device(standard)]
#[diagnostic::do_not_recommend]
impl<I: DeviceIterator> DeviceIntoIterator for I {
    #[unsafe(intrinsic(builtin = Convert))]
    fn start_iteration(self) -> I {}
}

/// Fills the two placeholders of a `for` loop over an `I`.
pub fn push_iteration<I: DeviceIntoIterator>(placeholders: &mut Placeholders, _: Slot<I>) {
    placeholders.push(describe_function(I::start_iteration_on_device));
    placeholders.push(describe_function(I::IntoIter::next_item_on_device::<false>));
}

/// A closure as the field of a mirror. On the device it is that closure.
pub struct Closure<F>(PhantomData<F>);

#[device]
#[unsafe(intrinsic(builtin = Convert))]
fn wrap_closure<A, R, F: FnMut(A) -> R>(_closure: F) -> Closure<F> {
    never_run()
}

impl<F> DeviceType for Closure<F> {
    type Referent = Self;

    fn shape() -> Shape {
        Shape::Callable
    }

    fn device_type() -> Type {
        get_callable_type::<F>()
    }
}

impl<F> Deref for Closure<F> {
    type Target = F;

    fn deref(&self) -> &F {
        never_run()
    }
}

impl<F> DerefMut for Closure<F> {
    fn deref_mut(&mut self) -> &mut F {
        never_run()
    }
}

/// Gives each type of the standard library the device type of its mirror.
macro_rules! impl_mirrored {
    ($([$($generics:tt)*] $ty:ty => $mirror:ty;)*) => {$(
        impl<$($generics)*> crate::DeviceType for $ty where $mirror: crate::DeviceType {
            type Referent = Self;

            fn shape() -> crate::describe::Shape {
                <$mirror>::shape()
            }

            fn device_type() -> crate::describe::Type {
                <$mirror>::device_type()
            }
        }
    )*};
}
use impl_mirrored;
