//! The iterators of slices and arrays.

use super::super::builtins::{convert, get_subslice, select_element};
use super::{DeviceIntoIterator, DeviceIterator, impl_mirrored};
use crate::{DeviceType, device};
use std::ops::Range;
use std::{array, slice};

/// The elements of an array, or of a reference to a slice.
#[device]
#[derive(Clone)]
pub struct Elements<All> {
    pub all: All,
    pub indices: Range<usize>,
}

/// Subslices that start `step` apart, and have up to `size` elements.
#[device]
#[derive(Clone)]
pub struct Subslices<All> {
    pub all: All,
    pub indices: Range<usize>,
    pub step: usize,
    pub size: usize,
}

/// Implements iterators that map their `indices` to items.
macro_rules! impl_indexed {
    ($(
        [$($generics:tt)*] $ty:ty => $mirror:ty, $is_random_access:literal,
        |$this:ident, $index:ident| $item:expr;
    )*) => {$(
        impl_mirrored!([$($generics)*] $ty => $mirror;);

        #[device(standard)]
        impl<$($generics)*> DeviceIterator for $ty {
            const IS_RANDOM_ACCESS: bool = $is_random_access;
            const IS_INDEXABLE: bool = true;
            const HAS_TRUSTED_LENGTH: bool = true;

            fn next_item<const FOLDS: bool>(self: &mut $mirror) -> Option<Self::Item> {
                let ($this, $index) = (self, self.indices.next_item::<false>()?);
                Some($item)
            }

            fn next_back_item(self: &mut $mirror) -> Option<Self::Item> {
                let ($this, $index) = (self, self.indices.next_back_item()?);
                Some($item)
            }

            fn count_items(self: &$mirror) -> usize {
                self.indices.count_items()
            }

            fn truncate_items(self: &mut $mirror, count: usize) {
                self.indices.end = self.indices.start + count;
            }

            fn skip_items(self: &mut $mirror, count: usize) -> bool {
                self.indices.skip_items(count)
            }

            fn skip_back_items(self: &mut $mirror, count: usize) -> bool {
                self.indices.skip_back_items(count)
            }
        }
    )*};
}

impl_indexed! {
    ['a, T: DeviceType] slice::Iter<'a, T> => Elements<&'a [T]>, true,
    |this, index| this.all.get_unchecked(index);
    ['a, T: DeviceType] slice::IterMut<'a, T> => Elements<&'a mut [T]>, true,
    |this, index| this.all.get_unchecked_mut(index);
    [T: DeviceType, const N: usize] array::IntoIter<T, N> => Elements<[T; N]>, false,
    |this, index| select_element(&this.all, index);
}

macro_rules! impl_subslices {
    ($($name:ident $($mutability:ident)?),*) => {$(
        impl_indexed! {
            ['a, T: DeviceType] slice::$name<'a, T> => Subslices<&'a $($mutability)? [T]>, true,
            |this, index| {
                let start = index * this.step;
                get_subslice(this.all, start, start + this.size.min(this.all.len() - start))
            };
        }
    )*};
}

impl_subslices!(Chunks, ChunksMut mut, ChunksExact, ChunksExactMut mut, Windows);

macro_rules! impl_into_iterator {
    ($([$($generics:tt)*] $ty:ty => $method:ident;)*) => {$(
        #[device(standard)]
        impl<T: DeviceType, $($generics)*> DeviceIntoIterator for $ty {
            fn start_iteration(self) -> Self::IntoIter {
                self.$method()
            }
        }
    )*};
}

impl_into_iterator! {
    [] &[T] => iter;
    [] &mut [T] => iter_mut;
    [const N: usize] &[T; N] => iter;
    [const N: usize] &mut [T; N] => iter_mut;
}

#[device(standard)]
impl<T: DeviceType, const N: usize> DeviceIntoIterator for [T; N] {
    fn start_iteration(self) -> Self::IntoIter {
        convert(Elements { all: self, indices: 0..N })
    }
}
