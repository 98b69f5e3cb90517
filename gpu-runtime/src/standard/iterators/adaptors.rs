//! The adaptors. Each runs closures as often, and in the same order, as the standard library's.

use super::super::builtins::convert;
use super::mirrors::{
    Chain, Copied, Enumerate, Filter, FilterMap, Map, Rev, Skip, StepBy, Take, TakeWhile, Zip,
};
use super::{Closure, DeviceIterator};
use crate::{DeviceType, device};
use std::iter;

/// Implements an adaptor that has one item for each item of its `inner`, an `I`.
macro_rules! impl_one_to_one {
    (
        [$($generics:tt)*] $ty:ty => $mirror:ty, is_pure: $is_pure:expr,
        |$this:ident, $item:ident| $mapped:expr
    ) => {
        #[device(standard)]
        impl<$($generics)*> DeviceIterator for $ty {
            const IS_PURE: bool = $is_pure;
            const IS_RANDOM_ACCESS: bool = I::IS_RANDOM_ACCESS;
            const IS_INDEXABLE: bool = I::IS_INDEXABLE;
            const HAS_TRUSTED_LENGTH: bool = I::HAS_TRUSTED_LENGTH;

            fn next_item<const FOLDS: bool>(self: &mut $mirror) -> Option<Self::Item> {
                let ($this, $item) = (self, self.inner.next_item::<FOLDS>()?);
                Some($mapped)
            }

            fn next_back_item(self: &mut $mirror) -> Option<Self::Item> {
                let ($this, $item) = (self, self.inner.next_back_item()?);
                Some($mapped)
            }

            fn count_items(self: &$mirror) -> usize {
                self.inner.count_items()
            }

            fn truncate_items(self: &mut $mirror, count: usize) {
                self.inner.truncate_items(count);
            }

            fn skip_items(self: &mut $mirror, count: usize) -> bool {
                if Self::IS_PURE {
                    return self.inner.skip_items(count);
                }
                convert::<_, &mut Self>(self).skip_each_item(count)
            }
        }
    };
}

impl_one_to_one! {
    [I: DeviceIterator, U: DeviceType, F: FnMut(I::Item) -> U] iter::Map<I, F> => Map<I, Closure<F>>,
    is_pure: false, |this, item| (this.function)(item)
}

impl_one_to_one! {
    ['a, T: DeviceType + Copy + 'a, I: DeviceIterator<Item = &'a T>] iter::Copied<I> => Copied<I>,
    is_pure: I::IS_PURE, |_this, item| *item
}

impl_one_to_one! {
    ['a, T: DeviceType + Clone + 'a, I: DeviceIterator<Item = &'a T>] iter::Cloned<I> => Copied<I>,
    is_pure: I::IS_PURE, |_this, item| T::clone(item)
}

/// Implements an adaptor whose closure drops some items.
macro_rules! impl_filter {
    ([$($generics:tt)*] $name:ident, |$this:ident, $item:ident| $select:expr) => {
        #[device(standard)]
        impl<I: DeviceIterator, $($generics)*> DeviceIterator for iter::$name<I, F> {
            const IS_PURE: bool = false;

            fn next_item<const FOLDS: bool>(self: &mut $name<I, Closure<F>>) -> Option<Self::Item> {
                loop {
                    let ($this, $item) = (self, self.inner.next_item::<FOLDS>()?);
                    $select;
                }
            }

            fn next_back_item(self: &mut $name<I, Closure<F>>) -> Option<Self::Item> {
                loop {
                    let ($this, $item) = (self, self.inner.next_back_item()?);
                    $select;
                }
            }
        }
    };
}

impl_filter!([F: FnMut(&I::Item) -> bool] Filter, |this, item| {
    if (this.function)(&item) {
        return Some(item);
    }
});

impl_filter!([U: DeviceType, F: FnMut(I::Item) -> Option<U>] FilterMap, |this, item| {
    if let Some(mapped) = (this.function)(item) {
        return Some(mapped);
    }
});

#[device(standard)]
impl<I: DeviceIterator, F: FnMut(&I::Item) -> bool> DeviceIterator for iter::TakeWhile<I, F> {
    const IS_PURE: bool = false;

    fn next_item<const FOLDS: bool>(self: &mut TakeWhile<I, Closure<F>>) -> Option<I::Item> {
        if self.has_ended {
            return None;
        }
        let item = self.inner.next_item::<false>()?;
        self.has_ended = !(self.test)(&item);
        if self.has_ended { None } else { Some(item) }
    }
}

#[device(standard)]
impl<I: DeviceIterator> DeviceIterator for &mut I {
    // The owner of the `I` sees how far it has advanced.
    const IS_PURE: bool = false;
    const HAS_TRUSTED_LENGTH: bool = I::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(&mut self) -> Option<I::Item> {
        (**self).next_item::<false>()
    }

    fn next_back_item(&mut self) -> Option<I::Item> {
        (**self).next_back_item()
    }

    fn count_items(&self) -> usize {
        (**self).count_items()
    }

    fn skip_items(&mut self, count: usize) -> bool {
        (**self).skip_items(count)
    }
}

#[device(standard)]
impl<I: DeviceIterator + DoubleEndedIterator> DeviceIterator for iter::Rev<I> {
    const IS_PURE: bool = I::IS_PURE;
    const HAS_TRUSTED_LENGTH: bool = I::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(self: &mut Rev<I>) -> Option<I::Item> {
        self.inner.next_back_item()
    }

    fn next_back_item(self: &mut Rev<I>) -> Option<I::Item> {
        self.inner.next_item::<false>()
    }

    fn count_items(self: &Rev<I>) -> usize {
        self.inner.count_items()
    }

    fn skip_items(self: &mut Rev<I>, count: usize) -> bool {
        self.inner.skip_back_items(count)
    }

    fn skip_back_items(self: &mut Rev<I>, count: usize) -> bool {
        self.inner.skip_items(count)
    }
}

#[device(standard)]
impl<I: DeviceIterator> DeviceIterator for iter::Enumerate<I> {
    const IS_PURE: bool = I::IS_PURE;
    const IS_RANDOM_ACCESS: bool = I::IS_RANDOM_ACCESS;
    const IS_INDEXABLE: bool = I::IS_INDEXABLE;
    const HAS_TRUSTED_LENGTH: bool = I::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(self: &mut Enumerate<I>) -> Option<Self::Item> {
        let (index, item) = (self.count, self.inner.next_item::<FOLDS>()?);
        self.count = index + 1;
        Some((index, item))
    }

    fn next_back_item(self: &mut Enumerate<I>) -> Option<Self::Item> {
        let item = self.inner.next_back_item()?;
        Some((self.count + self.inner.count_items(), item))
    }

    fn count_items(self: &Enumerate<I>) -> usize {
        self.inner.count_items()
    }

    fn skip_items(self: &mut Enumerate<I>, count: usize) -> bool {
        self.count += count;
        self.inner.skip_items(count)
    }

    fn skip_back_items(self: &mut Enumerate<I>, count: usize) -> bool {
        self.inner.skip_back_items(count)
    }
}

#[device(standard)]
impl<I: DeviceIterator> DeviceIterator for iter::StepBy<I> {
    const IS_PURE: bool = I::IS_PURE;
    const HAS_TRUSTED_LENGTH: bool = I::IS_RANDOM_ACCESS;

    fn next_item<const FOLDS: bool>(self: &mut StepBy<I>) -> Option<I::Item> {
        if I::IS_PURE {
            let item = self.inner.next_item::<false>()?;
            self.inner.skip_items(self.step - 1);
            return Some(item);
        }
        self.inner.nth(std::mem::replace(&mut self.pending, self.step - 1))
    }

    fn next_back_item(self: &mut StepBy<I>) -> Option<I::Item> {
        let length = self.inner.count_items();
        let has_item = length > self.pending;
        self.inner.nth_back(if has_item { (length - self.pending - 1) % self.step } else { length })
    }

    fn count_items(self: &StepBy<I>) -> usize {
        self.inner.count_items().saturating_sub(self.pending).div_ceil(self.step)
    }
}

#[device(standard)]
impl<I: DeviceIterator> DeviceIterator for iter::Take<I> {
    const IS_PURE: bool = I::IS_PURE;
    const HAS_TRUSTED_LENGTH: bool = I::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(self: &mut Take<I>) -> Option<I::Item> {
        let checks_length = const { FOLDS && I::IS_RANDOM_ACCESS && !I::IS_PURE };
        if self.remaining == 0 || checks_length && self.inner.count_items() == 0 {
            return None;
        }
        self.remaining -= 1;
        self.inner.next_item::<false>()
    }

    fn next_back_item(self: &mut Take<I>) -> Option<I::Item> {
        if self.remaining == 0 {
            return None;
        }
        let excess = self.inner.count_items().saturating_sub(self.remaining);
        self.remaining -= 1;
        self.inner.nth_back(excess)
    }

    fn count_items(self: &Take<I>) -> usize {
        self.remaining.min(self.inner.count_items())
    }

    fn skip_items(self: &mut Take<I>, count: usize) -> bool {
        let skipped = count.min(self.remaining);
        self.remaining -= skipped;
        (skipped == 0 || self.inner.skip_items(skipped)) && skipped == count
    }
}

#[device(standard)]
impl<I: DeviceIterator> DeviceIterator for iter::Skip<I> {
    const IS_PURE: bool = I::IS_PURE;
    const IS_RANDOM_ACCESS: bool = I::IS_RANDOM_ACCESS;
    const IS_INDEXABLE: bool = I::IS_INDEXABLE;
    const HAS_TRUSTED_LENGTH: bool = I::IS_RANDOM_ACCESS;

    fn next_item<const FOLDS: bool>(self: &mut Skip<I>) -> Option<I::Item> {
        if self.pending != 0 && !self.inner.skip_items(std::mem::replace(&mut self.pending, 0)) {
            return None;
        }
        self.inner.next_item::<FOLDS>()
    }

    fn next_back_item(self: &mut Skip<I>) -> Option<I::Item> {
        if self.inner.count_items() > self.pending { self.inner.next_back_item() } else { None }
    }

    fn count_items(self: &Skip<I>) -> usize {
        self.inner.count_items().saturating_sub(self.pending)
    }

    fn skip_items(self: &mut Skip<I>, count: usize) -> bool {
        self.inner.skip_items(std::mem::replace(&mut self.pending, 0))
            && self.inner.skip_items(count)
    }
}

#[device(standard)]
impl<A: DeviceIterator, B: DeviceIterator> DeviceIterator for iter::Zip<A, B> {
    const IS_PURE: bool = A::IS_PURE && B::IS_PURE;
    const IS_RANDOM_ACCESS: bool = A::IS_RANDOM_ACCESS && B::IS_RANDOM_ACCESS;
    const IS_INDEXABLE: bool = A::IS_INDEXABLE && B::IS_INDEXABLE;
    const HAS_TRUSTED_LENGTH: bool = A::HAS_TRUSTED_LENGTH && B::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(self: &mut Zip<A, B>) -> Option<Self::Item> {
        if const {
            let has_length = Self::IS_INDEXABLE || Self::HAS_TRUSTED_LENGTH;
            !Self::IS_PURE && (Self::IS_RANDOM_ACCESS || FOLDS && has_length)
        } && (self.a.count_items() == 0 || self.b.count_items() == 0)
        {
            return None;
        }
        Some((self.a.next_item::<false>()?, self.b.next_item::<false>()?))
    }

    fn next_back_item(self: &mut Zip<A, B>) -> Option<Self::Item> {
        let (a_length, b_length) = (self.a.count_items(), self.b.count_items());
        let length = a_length.min(b_length);
        if Self::IS_RANDOM_ACCESS && length == 0 {
            return None;
        }
        self.a.skip_back_items(a_length - length);
        self.b.skip_back_items(b_length - length);
        Some((self.a.next_back_item()?, self.b.next_back_item()?))
    }

    fn count_items(self: &Zip<A, B>) -> usize {
        self.a.count_items().min(self.b.count_items())
    }

    fn skip_items(self: &mut Zip<A, B>, count: usize) -> bool {
        if Self::IS_PURE {
            return self.a.skip_items(count) & self.b.skip_items(count);
        }
        convert::<_, &mut Self>(self).skip_each_item(count)
    }
}

#[device(standard)]
impl<A: DeviceIterator, B: DeviceIterator<Item = A::Item>> DeviceIterator for iter::Chain<A, B> {
    const IS_PURE: bool = A::IS_PURE && B::IS_PURE;
    const HAS_TRUSTED_LENGTH: bool = A::HAS_TRUSTED_LENGTH && B::HAS_TRUSTED_LENGTH;

    fn next_item<const FOLDS: bool>(self: &mut Chain<A, B>) -> Option<A::Item> {
        if self.has_a
            && let Some(item) = self.a.next_item::<FOLDS>()
        {
            return Some(item);
        }
        self.has_a = false;
        if self.has_b { self.b.next_item::<FOLDS>() } else { None }
    }

    fn next_back_item(self: &mut Chain<A, B>) -> Option<A::Item> {
        if self.has_b
            && let Some(item) = self.b.next_back_item()
        {
            return Some(item);
        }
        self.has_b = false;
        if self.has_a { self.a.next_back_item() } else { None }
    }

    fn count_items(self: &Chain<A, B>) -> usize {
        self.a.count_items().saturating_add(self.b.count_items())
    }
}
