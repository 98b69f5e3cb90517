//! Indexing on the CPU device, where `y[i].x` becomes `*Reading::get(y.__at(i).__field(|e| &e.x))`.
//!
//! On arrays and slices each step is a plain reference. On [`Cells`] it is a [`Place`], which
//! stands for a place expression, and the last step loads or stores only the selected field.

use crate::{Cells, Element, cpu};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::Location;

pub trait Indexing<T> {
    fn __at(&self, index: usize) -> &T;
    fn __at_mut(&mut self, index: usize) -> &mut T;
}

impl<T> Indexing<T> for [T] {
    #[inline]
    #[track_caller]
    fn __at(&self, index: usize) -> &T {
        &self[index]
    }

    #[inline]
    #[track_caller]
    fn __at_mut(&mut self, index: usize) -> &mut T {
        &mut self[index]
    }
}

pub trait Projecting {
    #[inline]
    fn __field<'a, U: ?Sized>(&'a self, field: impl FnOnce(&'a Self) -> &'a U) -> &'a U {
        field(self)
    }

    #[inline]
    fn __field_mut<'a, U: ?Sized>(
        &'a mut self,
        field: impl FnOnce(&'a mut Self) -> &'a mut U,
    ) -> &'a mut U {
        field(self)
    }

    #[inline]
    #[track_caller]
    fn __read(&self) {
        Reading::get(self);
    }
}

impl<T: ?Sized> Projecting for T {}

/// The last step of a read. It is called by its path, since a method call would need the element's
/// type before rustc has inferred it.
pub trait Reading {
    type Value;

    fn get(self) -> Self::Value;
}

/// The last step of an assignment (`set`) or a compound assignment (`update`).
pub trait Writing {
    type Value;

    fn set(self) -> Self::Value;
    fn update(self) -> Self::Value;
}

impl<T: ?Sized> Reading for &T {
    type Value = Self;

    #[inline]
    #[track_caller]
    fn get(self) -> Self {
        cpu::track_slice_read(self, Location::caller());
        self
    }
}

impl<T: ?Sized> Writing for &mut T {
    type Value = Self;

    #[inline]
    fn set(self) -> Self {
        self
    }

    #[inline]
    fn update(self) -> Self {
        self
    }
}

/// An element of `Cells`, or a field of one. `WRITES` is true if it came from `&mut Cells`.
pub struct Place<'a, T, const WRITES: bool>(*mut T, PhantomData<&'a T>);

#[doc(hidden)]
impl<T: Element> Cells<T> {
    #[inline]
    #[track_caller]
    pub fn __at(&self, index: usize) -> Place<'_, T, false> {
        Place(self.get_element_pointer(index), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn __at_mut(&mut self, index: usize) -> Place<'_, T, true> {
        Place(self.get_element_pointer(index), PhantomData)
    }
}

fn zeroed<T: Element>() -> T {
    // SAFETY: zero bytes are a valid number and a valid `bool`.
    unsafe { std::mem::zeroed() }
}

/// Field offsets are measured on a zeroed prototype. A prototype above this size goes on the heap,
/// where untouched pages cost nothing.
const MAX_PROTOTYPE_STACK_BYTES: usize = 4096;

/// Returns the byte offset in `prototype` of the field that `select` returns.
#[inline]
fn find_offset<T, U>(prototype: &mut T, select: impl FnOnce(&mut T) -> *const U) -> usize {
    select(prototype).addr().wrapping_sub((&raw const *prototype).addr())
}

#[inline]
fn find_offset_on_stack<T: Element, U>(select: impl FnOnce(&mut T) -> *const U) -> usize {
    find_offset(&mut zeroed(), select)
}

impl<'a, T: Element, const WRITES: bool> Place<'a, T, WRITES> {
    /// Projects this place to the field that `select` returns.
    #[inline]
    fn project<U>(self, select: impl FnOnce(&mut T) -> *const U) -> Place<'a, U, WRITES> {
        let offset = if const { size_of::<T>() <= MAX_PROTOTYPE_STACK_BYTES } {
            find_offset_on_stack(select)
        } else {
            // SAFETY: zero bytes are a valid number and a valid `bool`.
            find_offset(&mut *unsafe { Box::<T>::new_zeroed().assume_init() }, select)
        };
        assert!(
            offset <= size_of::<T>() && size_of::<U>() <= size_of::<T>() - offset,
            "a field lies inside its struct"
        );
        Place(self.0.wrapping_byte_add(offset).cast(), PhantomData)
    }

    #[inline]
    pub fn __field<U: Element>(self, field: impl FnOnce(&T) -> &U) -> Place<'a, U, WRITES> {
        self.project(|prototype| field(prototype))
    }
}

impl<'a, T: Element> Place<'a, T, true> {
    #[inline]
    pub fn __field_mut<U: Element>(
        self,
        field: impl FnOnce(&mut T) -> &mut U,
    ) -> Place<'a, U, true> {
        self.project(|prototype| field(prototype))
    }
}

impl<T: Element, const WRITES: bool> Reading for Place<'_, T, WRITES> {
    type Value = Loaded<T>;

    #[inline]
    #[track_caller]
    fn get(self) -> Loaded<T> {
        // SAFETY: a place lies inside the `Cells` that it borrows.
        Loaded(unsafe { cpu::load(self.0) })
    }
}

impl<'a, T: Element> Writing for Place<'a, T, true> {
    type Value = StoreGuard<'a, T>;

    #[inline]
    #[track_caller]
    fn set(self) -> StoreGuard<'a, T> {
        StoreGuard { place: self, value: zeroed(), location: Location::caller() }
    }

    #[inline]
    #[track_caller]
    fn update(self) -> StoreGuard<'a, T> {
        // SAFETY: a place lies inside the `Cells` that it borrows.
        let value = unsafe { cpu::load(self.0) };
        StoreGuard { place: self, value, location: Location::caller() }
    }
}

impl<'a, T: Element, const N: usize, const WRITES: bool> Place<'a, [T; N], WRITES> {
    #[inline]
    #[track_caller]
    pub fn __at(self, index: usize) -> Place<'a, T, WRITES> {
        let () = [(); N][index];
        Place(self.0.cast::<T>().wrapping_add(index), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn __at_mut(self, index: usize) -> Place<'a, T, WRITES> {
        self.__at(index)
    }
}

pub struct Loaded<T>(T);

impl<T> Deref for Loaded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A value that is stored when its statement ends.
pub struct StoreGuard<'a, T: Element> {
    place: Place<'a, T, true>,
    value: T,
    location: &'static Location<'static>,
}

impl<T: Element> Deref for StoreGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Element> DerefMut for StoreGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Element> Drop for StoreGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the place lies inside the `&mut Cells` that it borrows.
        unsafe { cpu::store_with_location(self.place.0, self.value, self.location) }
    }
}
