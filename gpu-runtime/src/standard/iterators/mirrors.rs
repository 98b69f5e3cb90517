//! The state of each adaptor. A `pending` count is of inner items to skip before the next item.

use super::{Closure, impl_mirrored};
use crate::device;
use std::iter;

macro_rules! define_mirrors {
    ($($name:ident<$($parameter:ident),*> { $($field:ident: $ty:ty),* })*) => {$(
        #[device]
        #[derive(Clone)]
        pub struct $name<$($parameter),*> {
            $(pub $field: $ty),*
        }
    )*};
}

define_mirrors! {
    Rev<I> { inner: I }
    StepBy<I> { inner: I, step: usize, pending: usize }
    Enumerate<I> { inner: I, count: usize }
    Zip<A, B> { a: A, b: B }
    Chain<A, B> { a: A, b: B, has_a: bool, has_b: bool }
    Map<I, F> { inner: I, function: F }
    Filter<I, F> { inner: I, function: F }
    FilterMap<I, F> { inner: I, function: F }
    TakeWhile<I, F> { inner: I, test: F, has_ended: bool }
    Copied<I> { inner: I }
    Take<I> { inner: I, remaining: usize }
    Skip<I> { inner: I, pending: usize }
}

impl_mirrored! {
    [I] iter::Rev<I> => Rev<I>;
    [I] iter::StepBy<I> => StepBy<I>;
    [I] iter::Enumerate<I> => Enumerate<I>;
    [A, B] iter::Zip<A, B> => Zip<A, B>;
    [A, B] iter::Chain<A, B> => Chain<A, B>;
    [I, F] iter::Map<I, F> => Map<I, Closure<F>>;
    [I, F] iter::Filter<I, F> => Filter<I, Closure<F>>;
    [I, F] iter::FilterMap<I, F> => FilterMap<I, Closure<F>>;
    [I, F] iter::TakeWhile<I, F> => TakeWhile<I, Closure<F>>;
    [I] iter::Copied<I> => Copied<I>;
    [I] iter::Take<I> => Take<I>;
    [I] iter::Skip<I> => Skip<I>;
    [I] iter::Cloned<I> => Copied<I>;
}
