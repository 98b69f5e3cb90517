//! Ranges, and the indices of a grid-stride loop.

use super::super::builtins::convert;
use super::super::numbers::{Integer, Number};
use super::DeviceIterator;
use crate::describe::{RecordBuilder, Shape, Words, create_field};
use crate::{DeviceType, GridStride, device};
use std::ops::{Range, RangeInclusive};

impl<T: Number> DeviceType for Range<T> {
    type Referent = Self;
    const CAN_UNPACK: bool = true;
    const WORDS: usize = 2;

    fn shape() -> Shape {
        let fields = vec![create_field::<T>("start", 0), create_field::<T>("end", 0)];
        RecordBuilder::new::<Self>("Range", vec![T::device_type()]).with_fields(fields)
    }

    fn pack(&self, words: &mut Vec<u64>) {
        [self.start, self.end].pack(words);
    }

    fn unpack(words: &mut Words<'_>) -> Self {
        T::unpack(words)..T::unpack(words)
    }
}

#[device]
#[derive(Clone)]
pub struct InclusiveRange<T> {
    start: T,
    end: T,
    is_exhausted: bool,
}

impl<T: Number> DeviceType for RangeInclusive<T> {
    type Referent = Self;
    const WORDS: usize = 3;

    fn shape() -> Shape {
        InclusiveRange::<T>::shape()
    }

    fn device_type() -> crate::describe::Type {
        InclusiveRange::<T>::device_type()
    }

    fn pack(&self, words: &mut Vec<u64>) {
        (*self.start(), *self.end(), false).pack(words);
    }
}

#[device(standard)]
pub trait RangeMethods<T: Number>: DeviceType {
    fn contains(&self, value: &T) -> bool;
    fn is_empty(&self) -> bool;
}

#[device(standard)]
impl<T: Number> RangeMethods<T> for Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }

    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[device(standard)]
impl<T: Number> RangeMethods<T> for RangeInclusive<T> {
    fn contains(self: &InclusiveRange<T>, value: &T) -> bool {
        self.start <= *value && (*value < self.end || !self.is_exhausted && *value == self.end)
    }

    fn is_empty(self: &InclusiveRange<T>) -> bool {
        self.is_exhausted || !(self.start <= self.end)
    }
}

/// `end - start`, where `start <= end`.
#[device]
#[unsafe(cuda("rs::distance<$T>($_start, $_end)"))]
#[unsafe(intrinsic(pure))]
fn get_distance<T>(_start: T, _end: T) -> usize {
    crate::describe::never_run()
}

#[device(standard)]
impl<T: Integer> DeviceIterator for Range<T>
where
    Self: super::HostIterator<Item = T>,
{
    const IS_RANDOM_ACCESS: bool = true;
    const HAS_TRUSTED_LENGTH: bool = true;

    fn next_item<const FOLDS: bool>(&mut self) -> Option<T> {
        let item = self.start;
        if item >= self.end {
            return None;
        }
        self.start = item.wrapping_add(T::ONE);
        Some(item)
    }

    fn next_back_item(&mut self) -> Option<T> {
        if self.start >= self.end {
            return None;
        }
        self.end = self.end.wrapping_sub(T::ONE);
        Some(self.end)
    }

    fn count_items(&self) -> usize {
        if self.start < self.end { get_distance(self.start, self.end) } else { 0 }
    }

    fn skip_items(&mut self, count: usize) -> bool {
        let length = self.count_items();
        self.start = self.start.wrapping_add(convert::<usize, T>(count.min(length)));
        count <= length
    }

    fn skip_back_items(&mut self, count: usize) -> bool {
        let length = self.count_items();
        self.end = self.end.wrapping_sub(convert::<usize, T>(count.min(length)));
        count <= length
    }
}

#[device(standard)]
impl<T: Integer> DeviceIterator for RangeInclusive<T>
where
    Self: super::HostIterator<Item = T>,
{
    const HAS_TRUSTED_LENGTH: bool = true;

    fn next_item<const FOLDS: bool>(self: &mut InclusiveRange<T>) -> Option<T> {
        let item = self.start;
        if self.is_exhausted || item > self.end {
            return None;
        }
        self.is_exhausted = item == self.end;
        self.start = item.wrapping_add(convert::<bool, T>(item != self.end));
        Some(item)
    }

    fn next_back_item(self: &mut InclusiveRange<T>) -> Option<T> {
        let item = self.end;
        if self.is_exhausted || item < self.start {
            return None;
        }
        self.is_exhausted = item == self.start;
        self.end = item.wrapping_sub(convert::<bool, T>(item != self.start));
        Some(item)
    }

    fn count_items(self: &InclusiveRange<T>) -> usize {
        let is_empty = self.is_exhausted || self.start > self.end;
        if is_empty { 0 } else { get_distance(self.start, self.end).saturating_add(1) }
    }

    fn skip_items(self: &mut InclusiveRange<T>, count: usize) -> bool {
        if self.is_exhausted || self.start > self.end {
            return count == 0;
        }
        let distance = get_distance(self.start, self.end);
        self.start = self.start.wrapping_add(convert::<usize, T>(count.min(distance)));
        self.is_exhausted = count > distance;
        count.saturating_sub(1) <= distance
    }

    fn skip_back_items(self: &mut InclusiveRange<T>, count: usize) -> bool {
        if self.is_exhausted || self.start > self.end {
            return count == 0;
        }
        let distance = get_distance(self.start, self.end);
        self.end = self.end.wrapping_sub(convert::<usize, T>(count.min(distance)));
        self.is_exhausted = count > distance;
        count.saturating_sub(1) <= distance
    }
}

// A length of device memory plus a thread count cannot overflow.
#[device(standard)]
impl DeviceIterator for GridStride {
    fn next_item<const FOLDS: bool>(&mut self) -> Option<usize> {
        let index = self.start;
        if index >= self.end {
            return None;
        }
        self.start = index + self.step;
        Some(index)
    }
}
