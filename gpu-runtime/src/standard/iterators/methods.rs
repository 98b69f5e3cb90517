//! The methods of `Iterator` and `IntoIterator`.

use super::super::builtins::convert;
use super::super::numbers::Number;
use super::super::ordering::OrderedItem;
use super::mirrors;
use super::{DeviceIntoIterator, DeviceIterator, wrap_closure};
use crate::device;
use std::cmp::Ordering;
use std::iter::{
    Chain, Cloned, Copied, Enumerate, Filter, FilterMap, Map, Product, Rev, Skip, StepBy, Sum,
    Take, TakeWhile, Zip,
};

pub trait IntoIteratorMethods: IntoIterator + Sized {
    fn into_iter_on_device(self) -> (Self::IntoIter, impl crate::describe::Callee)
    where
        Self: DeviceIntoIterator,
    {
        self.start_iteration_on_device()
    }
}

impl<I: IntoIterator> IntoIteratorMethods for I {}

// Every iterator has these companions, and the macro makes each require `DeviceIterator`. So a call
// on an iterator that the device lacks is an error about that type.
#[device(standard)]
pub trait IteratorMethods<T>: Sized
where
    Self: Iterator<Item = T>,
{
    fn rev(self) -> Rev<Self> {
        convert(mirrors::Rev { inner: self })
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "assertion failed: step != 0");
        convert(mirrors::StepBy { inner: self, step, pending: 0 })
    }

    fn enumerate(self) -> Enumerate<Self> {
        convert(mirrors::Enumerate { inner: self, count: 0 })
    }

    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        let mut zip = mirrors::Zip { a: self, b: other.into_iter() };
        // With equal lengths, NVRTC merges the two exits of a loop, and can then unroll it.
        if const {
            let is_pure = Self::IS_PURE && U::IntoIter::IS_PURE;
            is_pure && Self::IS_RANDOM_ACCESS && U::IntoIter::IS_RANDOM_ACCESS
        } {
            let length = zip.a.count_items().min(zip.b.count_items());
            zip.a.truncate_items(length);
            zip.b.truncate_items(length);
        }
        convert(zip)
    }

    fn chain<U: IntoIterator<Item = T>>(self, other: U) -> Chain<Self, U::IntoIter> {
        convert(mirrors::Chain { a: self, b: other.into_iter(), has_a: true, has_b: true })
    }

    fn map<U, F: FnMut(T) -> U>(self, function: F) -> Map<Self, F> {
        convert(mirrors::Map { inner: self, function: wrap_closure(function) })
    }

    fn filter<F: FnMut(&T) -> bool>(self, test: F) -> Filter<Self, F> {
        convert(mirrors::Filter { inner: self, function: wrap_closure(test) })
    }

    fn filter_map<U, F: FnMut(T) -> Option<U>>(self, function: F) -> FilterMap<Self, F> {
        convert(mirrors::FilterMap { inner: self, function: wrap_closure(function) })
    }

    fn take_while<F: FnMut(&T) -> bool>(self, test: F) -> TakeWhile<Self, F> {
        convert(mirrors::TakeWhile { inner: self, test: wrap_closure(test), has_ended: false })
    }

    fn copied(self) -> Copied<Self> {
        convert(mirrors::Copied { inner: self })
    }

    fn cloned(self) -> Cloned<Self> {
        convert(mirrors::Copied { inner: self })
    }

    fn take(self, count: usize) -> Take<Self> {
        convert(mirrors::Take { inner: self, remaining: count })
    }

    fn skip(self, count: usize) -> Skip<Self> {
        convert(mirrors::Skip { inner: self, pending: count })
    }

    fn by_ref(&mut self) -> &mut Self {
        self
    }

    fn len(&self) -> usize {
        self.count_items()
    }

    fn next(&mut self) -> Option<T> {
        self.next_item::<false>()
    }

    fn next_back(&mut self) -> Option<T> {
        self.next_back_item()
    }

    fn nth(&mut self, n: usize) -> Option<T> {
        if self.skip_items(n) { self.next_item::<false>() } else { None }
    }

    fn nth_back(&mut self, n: usize) -> Option<T> {
        if self.skip_back_items(n) { self.next_back_item() } else { None }
    }

    fn fold<U, F: FnMut(U, T) -> U>(mut self, mut total: U, mut function: F) -> U {
        while let Some(item) = self.next_item::<true>() {
            total = function(total, item);
        }
        total
    }

    fn all<F: FnMut(T) -> bool>(&mut self, mut test: F) -> bool {
        while let Some(item) = self.next_item::<false>() {
            if !test(item) {
                return false;
            }
        }
        true
    }

    fn any<F: FnMut(T) -> bool>(&mut self, mut test: F) -> bool {
        while let Some(item) = self.next_item::<false>() {
            if test(item) {
                return true;
            }
        }
        false
    }

    fn find<F: FnMut(&T) -> bool>(&mut self, mut test: F) -> Option<T> {
        loop {
            let item = self.next_item::<false>()?;
            if test(&item) {
                return Some(item);
            }
        }
    }

    fn position<F: FnMut(T) -> bool>(&mut self, mut test: F) -> Option<usize> {
        let mut position = 0usize;
        while !test(self.next_item::<false>()?) {
            position = position.wrapping_add(1);
        }
        Some(position)
    }

    fn for_each<F: FnMut(T)>(mut self, mut function: F) {
        while let Some(item) = self.next_item::<true>() {
            function(item);
        }
    }

    fn reduce<F: FnMut(T, T) -> T>(self, function: F) -> Option<T> {
        let mut rest = self;
        let first = rest.next_item::<false>()?;
        Some(rest.fold(first, function))
    }

    fn count(self) -> usize {
        self.fold(0usize, |count, _| count.wrapping_add(1))
    }

    fn last(self) -> Option<T> {
        self.fold(None, |_, item| Some(item))
    }

    fn min_by<F: FnMut(&T, &T) -> Ordering>(self, mut compare: F) -> Option<T> {
        self.reduce(|minimum, item| if compare(&minimum, &item).is_gt() { item } else { minimum })
    }

    fn max_by<F: FnMut(&T, &T) -> Ordering>(self, mut compare: F) -> Option<T> {
        self.reduce(|maximum, item| if compare(&maximum, &item).is_gt() { maximum } else { item })
    }

    fn min_by_key<K: Ord, F: FnMut(&T) -> K>(self, mut key: F) -> Option<T> {
        Some(self.map(|item| (key(&item), item)).min_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn max_by_key<K: Ord, F: FnMut(&T) -> K>(self, mut key: F) -> Option<T> {
        Some(self.map(|item| (key(&item), item)).max_by(|a, b| a.0.cmp(&b.0))?.1)
    }

    fn min(self) -> Option<T>
    where
        T: OrderedItem,
    {
        self.reduce(|minimum, item| if item < minimum { item } else { minimum })
    }

    fn max(self) -> Option<T>
    where
        T: OrderedItem,
    {
        self.reduce(|maximum, item| if item < maximum { maximum } else { item })
    }

    #[track_caller]
    fn sum<S: Number + Sum<T>>(mut self) -> S {
        let mut total = S::EMPTY_SUM;
        while let Some(item) = self.next_item::<true>() {
            total = total + convert::<T, S>(item);
        }
        total
    }

    #[track_caller]
    fn product<S: Number + Product<T>>(mut self) -> S {
        let mut total = S::ONE;
        while let Some(item) = self.next_item::<true>() {
            total = total * convert::<T, S>(item);
        }
        total
    }
}

impl<T, I: Iterator<Item = T>> IteratorMethods<T> for I {}
