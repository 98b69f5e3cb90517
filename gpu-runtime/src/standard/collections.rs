//! Slices, arrays and tuples.

use super::builtins::{convert, get_subslice};
use super::iterators::{Elements, Subslices};
use crate::describe::never_run;
use crate::{Cells, DeviceType, device};
use std::cmp::Ordering;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

/// Indexing in a witness, where nothing is borrow-checked.
pub trait Indexable<T> {
    fn __place(&self, _index: usize) -> &mut T {
        never_run()
    }

    fn __range(&self, _ends: &[usize]) -> &mut Self {
        never_run()
    }
}

impl<T> Indexable<T> for [T] {}
impl<T> Indexable<T> for Cells<T> {}

#[device(standard)]
pub trait SliceMethods<T>: DeviceType {
    #[unsafe(intrinsic(builtin = Length))]
    fn len(&self) -> usize {}
    #[unsafe(intrinsic(builtin = Element))]
    fn get_unchecked(&self, index: usize) -> &T {}
    #[unsafe(intrinsic(builtin = Element))]
    fn get_unchecked_mut(&mut self, index: usize) -> &mut T {}
    #[unsafe(cuda("$self"))]
    fn as_cells(&self) -> &Cells<T> {}

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn get(&self, index: usize) -> Option<&T> {
        if index < self.len() { Some(self.get_unchecked(index)) } else { None }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len() { Some(self.get_unchecked_mut(index)) } else { None }
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len().wrapping_sub(1))
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().wrapping_sub(1))
    }

    fn swap(self: &mut [T], a: usize, b: usize) {
        let (first, second) = (self[a], self[b]);
        (self[a], self[b]) = (second, first);
    }

    fn split_at(self: &[T], middle: usize) -> (&[T], &[T]) {
        assert!(middle <= self.len(), "mid > len");
        (get_subslice(self, 0, middle), get_subslice(self, middle, self.len()))
    }

    fn split_at_mut(self: &mut [T], middle: usize) -> (&mut [T], &mut [T]) {
        assert!(middle <= self.len(), "mid > len");
        (get_subslice(self, 0, middle), get_subslice(self, middle, self.len()))
    }

    fn iter(self: &[T]) -> Iter<'_, T> {
        convert(Elements { all: self, indices: 0..self.len() })
    }

    fn iter_mut(self: &mut [T]) -> IterMut<'_, T> {
        convert(Elements { all: self, indices: 0..self.len() })
    }

    fn chunks(self: &[T], size: usize) -> Chunks<'_, T> {
        assert!(size != 0, "chunk size must be non-zero");
        convert(Subslices { all: self, indices: 0..self.len().div_ceil(size), step: size, size })
    }

    fn chunks_mut(self: &mut [T], size: usize) -> ChunksMut<'_, T> {
        assert!(size != 0, "chunk size must be non-zero");
        convert(Subslices { all: self, indices: 0..self.len().div_ceil(size), step: size, size })
    }

    fn chunks_exact(self: &[T], size: usize) -> ChunksExact<'_, T> {
        assert!(size != 0, "chunk size must be non-zero");
        convert(Subslices { all: self, indices: 0..self.len() / size, step: size, size })
    }

    fn chunks_exact_mut(self: &mut [T], size: usize) -> ChunksExactMut<'_, T> {
        assert!(size != 0, "chunk size must be non-zero");
        convert(Subslices { all: self, indices: 0..self.len() / size, step: size, size })
    }

    fn windows(self: &[T], size: usize) -> Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        let indices = 0..self.len().saturating_sub(size - 1);
        convert(Subslices { all: self, indices, step: 1, size })
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, self.split_at(1).1))
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, self.split_at(self.len() - 1).0))
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        for element in self.iter_mut() {
            *element = value.clone();
        }
    }

    #[track_caller]
    fn copy_from_slice(&mut self, source: &[T]) {
        assert!(
            source.len() == self.len(),
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            source.len(),
            self.len()
        );
        for (element, value) in self.iter_mut().zip(source) {
            *element = *value;
        }
    }

    fn reverse(&mut self) {
        for front in 0..self.len() / 2 {
            self.swap(front, self.len() - 1 - front);
        }
    }

    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *value)
    }

    fn partition_point<F: FnMut(&T) -> bool>(&self, mut is_before: F) -> usize {
        let (mut start, mut size) = (0usize, self.len());
        if size == 0 {
            return 0;
        }
        while size > 1 {
            let middle = start.wrapping_add(size / 2);
            start = if is_before(self.get_unchecked(middle)) { middle } else { start };
            size = size.wrapping_sub(size / 2);
        }
        start + usize::from(is_before(self.get_unchecked(start)))
    }
}

impl<T: DeviceType> SliceMethods<T> for [T] {}

#[device(standard)]
impl<T: PartialEq> PartialEq for [T] {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| *a == *b)
    }
}

#[device(standard)]
pub trait ArrayMethods<T, const N: usize>: DeviceType + Sized {
    fn map<F: FnMut(T) -> U, U>(self: [T; N], mut function: F) -> [U; N] {
        std::array::from_fn(|index| function(self[index]))
    }

    fn as_slice(self: &[T; N]) -> &[T] {
        self
    }

    fn as_mut_slice(self: &mut [T; N]) -> &mut [T] {
        self
    }
}

impl<T: DeviceType, const N: usize> ArrayMethods<T, N> for [T; N] {}

#[device(standard)]
impl<T: PartialEq, const N: usize> PartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        (0..N).all(|index| self[index] == other[index])
    }
}

#[device(standard)]
impl<T: PartialEq, const N: usize> PartialEq<[T; N]> for [T] {
    fn eq(&self, other: &[T; N]) -> bool {
        *self == other[..]
    }
}

#[device(standard)]
impl<T: PartialEq, const N: usize> PartialEq<[T; N]> for &[T] {
    fn eq(&self, other: &[T; N]) -> bool {
        **self == other[..]
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        #[device(standard)]
        impl<$($part: PartialEq),*> PartialEq for ($($part,)*) {
            fn eq(&self, other: &Self) -> bool {
                $(self.$at == other.$at)&&*
            }
        }

        #[device(standard)]
        impl<$($part: PartialOrd),*> PartialOrd for ($($part,)*) {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                $(match self.$at.partial_cmp(&other.$at) {
                    Some(Ordering::Equal) => {}
                    order => return order,
                })*
                Some(Ordering::Equal)
            }
        }
    )*};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
