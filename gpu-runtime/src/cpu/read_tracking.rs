//! Tracks the reads of a slice that go through the standard library. A reference to an element
//! counts as a read of the whole element, at the time when the kernel obtains it.
//!
//! The macro has no type information, so it emits `ReadTracker(value).__items()` wherever `value`
//! may be an iterator. Types that yield references to elements resolve to an inherent method, and
//! all others to the identity methods of [`TrackingFallback`].

use super::{SourceLocation, track_slice_read};
use std::iter::{Chain, Copied, Enumerate, Filter, Map, Rev, Skip, StepBy, Take, Zip};
use std::ops::{Range, RangeInclusive};
use std::panic::Location;
use std::{array, slice};

pub struct ReadTracker<T>(pub T);

pub trait TrackingFallback<T>: Sized {
    fn __items(self) -> T;

    #[inline]
    fn __element(self) -> T {
        self.__items()
    }
}

impl<T> TrackingFallback<T> for ReadTracker<T> {
    #[inline]
    fn __items(self) -> T {
        self.0
    }
}

impl<T: IntoIterator<IntoIter: TrackedIterator>> ReadTracker<T> {
    #[inline]
    #[track_caller]
    pub fn __items(self) -> TrackedItems<T::IntoIter> {
        TrackedItems(self.0.into_iter(), Location::caller())
    }
}

impl<T: TrackedReference> ReadTracker<T> {
    #[inline]
    #[track_caller]
    pub fn __element(self) -> T {
        self.0.track_read(Location::caller());
        self.0
    }
}

/// The result of a method such as `get` or `first`.
pub trait TrackedReference {
    fn track_read(&self, location: SourceLocation);
}

impl<T> TrackedReference for &T {
    #[inline]
    fn track_read(&self, location: SourceLocation) {
        track_slice_read(*self, location);
    }
}

impl<T> TrackedReference for Option<&T> {
    #[inline]
    fn track_read(&self, location: SourceLocation) {
        self.iter().for_each(|element| element.track_read(location));
    }
}

pub trait PatternTracking {
    /// Tracks the reads of a slice pattern, if the length matches. `is_bound` is false for each
    /// `_`, and `rest_index` is the index of `..` in the pattern.
    fn __match(&self, is_bound: &[bool], rest_index: Option<usize>);
}

impl<T> PatternTracking for [T] {
    #[inline]
    #[track_caller]
    fn __match(&self, is_bound: &[bool], rest_index: Option<usize>) {
        let Some(rest_len) = self.len().checked_sub(is_bound.len()) else { return };
        let Some(rest_index) = rest_index.or((rest_len == 0).then_some(0)) else { return };
        for position in (0..is_bound.len()).filter(|&position| is_bound[position]) {
            let index = if position < rest_index { position } else { position + rest_len };
            track_slice_read(&self[index], Location::caller());
        }
    }
}

/// An iterator of device code, which can find the references to elements in its items.
pub trait TrackedIterator: Iterator {
    const YIELDS_REFERENCES: bool = false;

    #[inline]
    fn track_read(_item: &Self::Item, _location: SourceLocation) {}
}

impl<T> TrackedIterator for slice::Iter<'_, T> {
    const YIELDS_REFERENCES: bool = true;

    #[inline]
    fn track_read(item: &Self::Item, location: SourceLocation) {
        item.track_read(location);
    }
}

impl<I: TrackedIterator> TrackedIterator for Enumerate<I> {
    const YIELDS_REFERENCES: bool = I::YIELDS_REFERENCES;

    #[inline]
    fn track_read((_, item): &Self::Item, location: SourceLocation) {
        I::track_read(item, location);
    }
}

impl<A: TrackedIterator, B: TrackedIterator> TrackedIterator for Zip<A, B> {
    const YIELDS_REFERENCES: bool = A::YIELDS_REFERENCES || B::YIELDS_REFERENCES;

    #[inline]
    fn track_read((a, b): &Self::Item, location: SourceLocation) {
        A::track_read(a, location);
        B::track_read(b, location);
    }
}

impl<A: TrackedIterator, B: TrackedIterator<Item = A::Item>> TrackedIterator for Chain<A, B> {
    const YIELDS_REFERENCES: bool = A::YIELDS_REFERENCES || B::YIELDS_REFERENCES;

    #[inline]
    fn track_read(item: &Self::Item, location: SourceLocation) {
        if A::YIELDS_REFERENCES {
            A::track_read(item, location)
        } else {
            B::track_read(item, location)
        }
    }
}

macro_rules! impl_forwarding {
    ($($ty:ty),*) => {$(
        impl<I: TrackedIterator> TrackedIterator for $ty where Self: Iterator<Item = I::Item> {
            const YIELDS_REFERENCES: bool = I::YIELDS_REFERENCES;

            #[inline]
            fn track_read(item: &Self::Item, location: SourceLocation) {
                I::track_read(item, location);
            }
        }
    )*};
}

impl_forwarding!(&mut I, Rev<I>, StepBy<I>, Take<I>, Skip<I>);

macro_rules! impl_untracked {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> TrackedIterator for $ty where Self: Iterator {}
    )*};
}

// `Map`, `Filter` and `Copied` wrap a `TrackedItems`, which has already tracked their reads.
impl_untracked! {
    [I, F] Map<I, F>;
    [I, F] Filter<I, F>;
    [I] Copied<I>;
    [T] Range<T>;
    [T] RangeInclusive<T>;
    [] crate::GridStride;
    [T, const N: usize] array::IntoIter<T, N>;
    [T] slice::IterMut<'_, T>;
    [T] slice::Chunks<'_, T>;
    [T] slice::ChunksMut<'_, T>;
    [T] slice::ChunksExact<'_, T>;
    [T] slice::ChunksExactMut<'_, T>;
    [T] slice::Windows<'_, T>;
}

/// Tracks a read of each reference that `I` yields. It wraps the adapters that skip items without
/// reading them.
#[derive(Clone)]
pub struct TrackedItems<I>(I, SourceLocation);

impl<I: TrackedIterator> TrackedItems<I> {
    #[inline]
    fn advance_with(&mut self, advance: impl FnOnce(&mut I) -> Option<I::Item>) -> Option<I::Item> {
        advance(&mut self.0).inspect(|item| I::track_read(item, self.1))
    }
}

impl<I: TrackedIterator> Iterator for TrackedItems<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.advance_with(I::next)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        self.advance_with(|items| items.nth(n))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: TrackedIterator + DoubleEndedIterator> DoubleEndedIterator for TrackedItems<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.advance_with(I::next_back)
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        self.advance_with(|items| items.nth_back(n))
    }
}

impl<I: TrackedIterator + ExactSizeIterator> ExactSizeIterator for TrackedItems<I> {}
