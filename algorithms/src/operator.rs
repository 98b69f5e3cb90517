//! The binary operators and predicates that the algorithms take.

use crate::Number;
use crate::widening::Widening;
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Error, Result, Value};

/// A binary operator: [`Sum`], [`Product`], [`Min`], [`Max`], a
/// [`device_fn!`](gpu_runtime::device_fn) of two parameters, or a type of your own.
///
/// An operator is assumed to be neither associative nor commutative until it is declared so, here
/// or through [`Declare`]. An algorithm that needs either property rejects an operator that lacks
/// it. The CPU device checks a declared identity and commutativity against the values that an
/// algorithm combines.
#[device]
pub trait Operator<T: Element>: Value {
    /// Whether `apply(a, b)` always equals `apply(b, a)`, so that values may be reordered.
    const COMMUTATIVE: bool = false;
    /// Whether [`apply_atomically`](Self::apply_atomically) rarely retries under contention,
    /// because it is one instruction or because most values leave the cell unchanged. It is only a
    /// performance hint.
    const RARELY_RETRIES: bool = false;
    /// Whether the declarations are known to hold, so that the CPU device need not check them.
    #[doc(hidden)]
    const SKIPS_CHECKS: bool = false;
    /// How the algorithms accumulate in `f32`, if this is a sum or product of 16-bit floats.
    #[doc(hidden)]
    const WIDENING: Option<Widening> = None;

    /// Combines the `earlier` value with the `later` one.
    fn apply(self, earlier: T, later: T) -> T;

    /// Returns the two-sided identity. Returning `Some` declares the operator associative, so that
    /// an algorithm may regroup its operands.
    fn identity(self) -> Option<T> {
        None
    }

    /// Replaces `cells[index]` by `apply(cells[index], value)` atomically.
    fn apply_atomically(self, cells: &mut Cells<T>, index: usize, value: T) {
        cells.atomic(index).update(Relaxed, |old| self.apply(old, value));
    }
}

pub(crate) fn expect_associative<T: Element>(op: impl Operator<T>, algorithm: &str) -> Result<T> {
    op.identity().ok_or_else(|| {
        Error::InvalidArgument(format!("{algorithm} needs an associative operator; if yours is, declare it with `.associative(identity)`"))
    })
}

pub(crate) fn expect_commutative<T: Element, O: Operator<T>>(_: O, algorithm: &str) -> Result<()> {
    crate::ensure(O::COMMUTATIVE, || {
        format!(
            "{algorithm} applies values in any order, so it needs an operator that commutes; if yours does, declare it with `.commutative()`"
        )
    })
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident = $method:ident, $identity:ident, $widening:expr $(, $atomic:ident, $rarely_retries:expr)?;)*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        #[device]
        impl<T: Number> Operator<T> for $name {
            const COMMUTATIVE: bool = true;
            const SKIPS_CHECKS: bool = T::IS_BUILT_IN;
            const WIDENING: Option<Widening> = $widening;
            $(const RARELY_RETRIES: bool = $rarely_retries;)?

            fn apply(self, earlier: T, later: T) -> T {
                earlier.$method(later)
            }

            fn identity(self) -> Option<T> {
                Some(T::$identity)
            }

            $(fn apply_atomically(self, cells: &mut Cells<T>, index: usize, value: T) {
                T::$atomic(cells, index, value);
            })?
        }
    )*};
}

operators! {
    /// Addition. Integers wrap, and floats count as associative. Its identity for floats is `-0.0`.
    /// The device-wide algorithms accumulate `f16` and `bf16` in `f32`, and round each result once.
    Sum = plus, SUM_IDENTITY, Widening::new(T::HALF_FORMAT, false), add_atomically, T::ADDS_NATIVELY;
    /// Multiplication. Integers wrap, and floats count as associative. It accumulates as [`Sum`]
    /// does.
    Product = times, ONE, Widening::new(T::HALF_FORMAT, true);
    /// The minimum. A NaN is ignored, so the result is NaN only if all values are.
    Min = lesser, MIN_IDENTITY, None, min_atomically, true;
    /// The maximum. A NaN is ignored, so the result is NaN only if all values are.
    Max = greater, MAX_IDENTITY, None, max_atomically, true;
}

#[device]
impl<T: Element, C: Closure<(T, T), T>> Operator<T> for DeviceFn<(T, T), T, C> {
    fn apply(self, earlier: T, later: T) -> T {
        self.call((earlier, later))
    }
}

/// An operator with the properties that were declared through [`Declare`].
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Declared<T, O, const COMMUTATIVE: bool> {
    op: O,
    identity: Option<T>,
}

#[device]
impl<T: Element, O: Operator<T>, const COMMUTATIVE: bool> Operator<T>
    for Declared<T, O, COMMUTATIVE>
{
    const COMMUTATIVE: bool = COMMUTATIVE || O::COMMUTATIVE;
    const RARELY_RETRIES: bool = O::RARELY_RETRIES;
    const WIDENING: Option<Widening> = O::WIDENING;

    fn apply(self, earlier: T, later: T) -> T {
        self.op.apply(earlier, later)
    }

    fn identity(self) -> Option<T> {
        self.identity
    }

    fn apply_atomically(self, cells: &mut Cells<T>, index: usize, value: T) {
        self.op.apply_atomically(cells, index, value);
    }
}

/// Declares the algebraic properties of an operator.
///
/// ```
/// use gpu_algorithms::Declare;
/// use gpu_runtime::prelude::*;
///
/// let xor = device_fn!(|a: u32, b: u32| a ^ b).associative(0).commutative();
/// ```
pub trait Declare<T: Element>: Operator<T> {
    /// Declares that the operator is associative, with the two-sided identity `identity`.
    fn associative(self, identity: T) -> Declared<T, Self, false> {
        Declared { op: self, identity: Some(identity) }
    }

    /// Declares that the operator is commutative, so that values may be applied in any order.
    fn commutative(self) -> Declared<T, Self, true> {
        Declared { op: self, identity: self.identity() }
    }
}

impl<T: Element, O: Operator<T>> Declare<T> for O {}

/// A predicate on one value: a [`device_fn!`](gpu_runtime::device_fn) that returns `bool`, or a
/// type of your own. It may be called more than once for a value.
#[device]
pub trait Predicate<T: Element>: Value {
    /// Whether `value` satisfies the predicate.
    fn test(self, value: T) -> bool;
}

#[device]
impl<T: Element, C: Closure<(T,), bool>> Predicate<T> for DeviceFn<(T,), bool, C> {
    fn test(self, value: T) -> bool {
        self.call((value,))
    }
}

/// The predicate of a mask, which returns its argument.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct IsTrue;

#[device]
impl Predicate<bool> for IsTrue {
    fn test(self, value: bool) -> bool {
        value
    }
}
