//! Selects the type in which an algorithm accumulates: `f32` for sums and products of `f16` and
//! `bf16`, and the element type for everything else.
//!
//! Kernels are generic over the element type `T`, the accumulator type `A` and an
//! [`Accumulator<T, A>`], which [`with_accumulator!`] makes from the user's operator. They widen
//! each value that they read, and narrow each result once. Where many threads update one result,
//! [`HostAccumulator::update_accumulators`] gives them an output of type `A` instead.

use crate::widening::{is_bf16, is_product};
use crate::{Operator, Product, Sum, elementwise, verify};
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Kernel, Result, ViewMut, bf16, f16, from_words, word_of};
use std::marker::PhantomData;

/// The number of values that a lane has in flight when it widens a row.
const WIDENING_BATCH: usize = 8;

/// An operator on accumulators of type `A`, with the conversions from and to elements of type `T`.
#[device]
pub trait Accumulator<T: Element, A: Element>: Operator<A> {
    /// Whether `A` is wider than `T`, so that [`narrow`](Self::narrow) rounds.
    const WIDENS: bool;

    fn widen(self, value: T) -> A;

    fn narrow(self, accumulator: A) -> T;

    /// Like [`Warp::copy_async`], and widens each of `values`.
    fn widen_async(self, warp: Warp, accumulators: &mut Cells<A>, values: &Cells<T>);
}

/// The host-side operations of an [`Accumulator`].
pub trait HostAccumulator<T: Element, A: Element>: Accumulator<T, A> {
    /// Calls `update` on `output` itself, or on a widened copy that is then narrowed into `output`.
    fn update_accumulators(
        self,
        output: ViewMut<'_, T>,
        update: impl FnOnce(ViewMut<'_, A>) -> Result<()>,
    ) -> Result<()>;
}

/// Evaluates `$body` with `$op`, of the type `$O: Operator<$T>`, rebound to its
/// [`HostAccumulator`]. The condition is a constant, so rustc generates code for one branch only.
macro_rules! with_accumulator {
    ($op:ident: $O:ty, $T:ty => $body:expr) => {
        if const { <$O as $crate::Operator<$T>>::WIDENING.is_some() } {
            let $op = $crate::accumulator::Widened::<$T, $O>::new($op);
            $body
        } else {
            let $op = $crate::accumulator::Native($op);
            $body
        }
    };
}

pub(crate) use with_accumulator;

/// Accumulates in the element type. On the CPU device it checks the operator's declarations.
#[device]
#[derive(Clone, Copy)]
pub struct Native<O>(pub O);

#[device]
impl<T: Element, O: Operator<T>> Operator<T> for Native<O> {
    const COMMUTATIVE: bool = O::COMMUTATIVE;
    const RARELY_RETRIES: bool = O::RARELY_RETRIES;

    fn apply(self, earlier: T, later: T) -> T {
        let result = self.0.apply(earlier, later);
        verify::check_result(self.0, O::COMMUTATIVE, earlier, later, result);
        result
    }

    fn identity(self) -> Option<T> {
        self.0.identity()
    }

    fn apply_atomically(self, cells: &mut Cells<T>, index: usize, value: T) {
        verify::check_atomic_update(self.0, O::COMMUTATIVE, cells, index, value);
        self.0.apply_atomically(cells, index, value);
    }
}

#[device]
impl<T: Element, O: Operator<T>> Accumulator<T, T> for Native<O> {
    const WIDENS: bool = false;

    fn widen(self, value: T) -> T {
        value
    }

    fn narrow(self, accumulator: T) -> T {
        accumulator
    }

    fn widen_async(self, warp: Warp, accumulators: &mut Cells<T>, values: &Cells<T>) {
        warp.copy_async(accumulators, values);
    }
}

impl<T: Element, O: Operator<T>> HostAccumulator<T, T> for Native<O> {
    fn update_accumulators(
        self,
        output: ViewMut<'_, T>,
        update: impl FnOnce(ViewMut<'_, T>) -> Result<()>,
    ) -> Result<()> {
        update(output)
    }
}

/// Accumulates in `f32`, as [`Operator::WIDENING`] describes. Generic code cannot name `T` as `f16`
/// or `bf16`, so the conversions go through its bits.
#[device]
#[derive(Clone, Copy)]
pub struct Widened<T, O>(O, PhantomData<T>);

impl<T: Element, O: Operator<T>> Widened<T, O> {
    pub fn new(op: O) -> Self {
        Self(op, PhantomData)
    }

    fn to_widening_fn(self) -> DeviceFn<(T,), f32, impl Closure<(T,), f32>> {
        let op = self;
        device_fn!(move |value: T| -> f32 { op.widen(value) })
    }

    pub fn to_narrowing_fn(self) -> DeviceFn<(f32,), T, impl Closure<(f32,), T>> {
        let op = self;
        device_fn!(move |accumulator: f32| -> T { op.narrow(accumulator) })
    }

    /// Returns the kernels of [`update_accumulators`](HostAccumulator::update_accumulators).
    pub fn list_conversion_kernels(self) -> Vec<Kernel> {
        vec![
            elementwise::get_map_kernel(self.to_widening_fn()),
            elementwise::get_map_kernel(self.to_narrowing_fn()),
        ]
    }
}

#[device]
impl<T: Element, O: Operator<T>> Widened<T, O> {
    /// Converts `value` to `f32`. `H` must be the same type as `T`.
    pub fn convert_to_f32<H: Element>(self, value: H) -> f32 {
        let bits = word_of(value, 0) as u16;
        if const { is_bf16(O::WIDENING) } {
            bf16::from_bits(bits).to_f32()
        } else {
            f16::from_bits(bits).to_f32()
        }
    }
}

#[device]
impl<T: Element, O: Operator<T>> Operator<f32> for Widened<T, O> {
    const COMMUTATIVE: bool = O::COMMUTATIVE;
    const RARELY_RETRIES: bool = !is_product(O::WIDENING);

    fn apply(self, earlier: f32, later: f32) -> f32 {
        if const { is_product(O::WIDENING) } { earlier * later } else { earlier + later }
    }

    fn identity(self) -> Option<f32> {
        Some(self.convert_to_f32(self.0.identity()?))
    }

    fn apply_atomically(self, cells: &mut Cells<f32>, index: usize, value: f32) {
        if const { is_product(O::WIDENING) } {
            Product.apply_atomically(cells, index, value);
        } else {
            Sum.apply_atomically(cells, index, value);
        }
    }
}

#[device]
impl<T: Element, O: Operator<T>> Accumulator<T, f32> for Widened<T, O> {
    const WIDENS: bool = true;

    fn widen(self, value: T) -> f32 {
        verify::check_operand(self.0, value);
        self.convert_to_f32(value)
    }

    fn narrow(self, accumulator: f32) -> T {
        let bits = if const { is_bf16(O::WIDENING) } {
            bf16::from_f32(accumulator).to_bits()
        } else {
            f16::from_f32(accumulator).to_bits()
        };
        from_words(|_| u32::from(bits))
    }

    fn widen_async(self, warp: Warp, accumulators: &mut Cells<f32>, values: &Cells<T>) {
        for first in (warp.lane() as usize..values.len()).step_by(32 * WIDENING_BATCH) {
            let count = (values.len() - first).div_ceil(32) as u32;
            let loaded = values.load_strided::<WIDENING_BATCH>(first, 32, count);
            accumulators.store_strided(
                first,
                32,
                count,
                loaded.map(|value| self.convert_to_f32(value)),
            );
        }
    }
}

impl<T: Element, O: Operator<T>> HostAccumulator<T, f32> for Widened<T, O> {
    fn update_accumulators(
        self,
        output: ViewMut<'_, T>,
        update: impl FnOnce(ViewMut<'_, f32>) -> Result<()>,
    ) -> Result<()> {
        let (mut counted, mut buffer);
        let mut accumulators = if output.view().is_counted() {
            counted = output.device().counted(output.len())?;
            counted.view_mut()
        } else {
            buffer = output.device().unwritten(output.len())?;
            buffer.view_mut()
        };
        elementwise::map_into(output.view(), accumulators.view_mut(), self.to_widening_fn())?;
        update(accumulators.view_mut())?;
        elementwise::map_into(accumulators.view(), output.into_parts().0, self.to_narrowing_fn())
    }
}
