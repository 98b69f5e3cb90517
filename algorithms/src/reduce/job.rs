//! The parts that row and column reductions share: the sequence of passes, the chunking and the
//! inner loop.

use super::{Axis, Map, columns, rows};
use crate::accumulator::{Accumulator, Native, Widened};
use crate::lengths::prepare_output;
use crate::operator::expect_associative;
use crate::{Operator, Size, elementwise, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, View, ViewMut};

/// The map of a reduction with one input. The compiler removes the loads of the second operand.
#[device]
#[derive(Clone, Copy)]
pub struct First;

#[device]
impl<T: Element> Map<T, T> for First {
    type Output = T;

    fn map(self, a: T, _: T) -> T {
        a
    }
}

/// Widens the results of `map` for `op`. A product is not rounded first.
#[device]
#[derive(Clone, Copy)]
struct WidenedMap<M, T, O> {
    map: M,
    op: Widened<T, O>,
}

#[device]
impl<A: Element, B: Element, T: Element, M: Map<A, B, Output = T>, O: Operator<T>> Map<A, B>
    for WidenedMap<M, T, O>
{
    type Output = f32;

    fn map(self, a: A, b: B) -> f32 {
        if M::IS_PRODUCT {
            self.op.convert_to_f32(a) * self.op.convert_to_f32(b)
        } else {
            self.op.widen(self.map.map(a, b))
        }
    }
}

pub fn list_kernels<T: Element, O: Operator<T>>(op: O) -> Vec<Kernel> {
    if const { O::WIDENING.is_some() } {
        let first_pass = rows::list_kernels::<T, f32, WidenedMap<First, T, O>, Widened<T, O>>();
        let later_passes = rows::list_kernels::<f32, f32, First, Widened<T, O>>();
        let narrowing = elementwise::get_map_kernel(Widened::new(op).to_narrowing_fn());
        [first_pass, later_passes, vec![narrowing]].concat()
    } else {
        rows::list_kernels::<T, T, First, Native<O>>()
    }
}

pub fn count_results(size: Size, axis: Axis) -> usize {
    if axis == Axis::Rows { size.height } else { size.width }
}

/// The map, operator and identity of a reduction.
#[device]
#[derive(Clone, Copy)]
pub struct Reducer<M, O, T> {
    pub map: M,
    pub op: O,
    pub identity: T,
}

/// A reduction of row-major inputs.
#[derive(Clone, Copy)]
pub struct Job<'a, A, B, M, O, T> {
    pub a: View<'a, A>,
    pub b: View<'a, B>,
    pub size: Size,
    /// Whether `b` is a vector along the reduced axis, which is broadcast to every row or column.
    pub b_is_vector: bool,
    pub reducer: Reducer<M, O, T>,
}

impl<'a, T: Element, O: Operator<T>> Job<'a, T, T, First, O, T> {
    pub fn unary(input: View<'a, T>, size: Size, op: O) -> Result<Self> {
        Self::new(input, input, size, false, First, op)
    }
}

impl<'a, A: Element, B: Element, T: Element, M: Map<A, B, Output = T>, O: Operator<T>>
    Job<'a, A, B, M, O, T>
{
    pub fn new(
        a: View<'a, A>,
        b: View<'a, B>,
        size: Size,
        b_is_vector: bool,
        map: M,
        op: O,
    ) -> Result<Self> {
        Ok(Self {
            a,
            b,
            size,
            b_is_vector,
            reducer: Reducer { map, op, identity: expect_associative(op, "a reduction")? },
        })
    }

    pub fn run(self, axis: Axis, output: ViewMut<'_, T>) -> Result<()> {
        let Self { a, b, size, b_is_vector, reducer: Reducer { map, op, .. } } = self;
        let output = prepare_output(a.device(), output, count_results(size, axis))?;
        if const { O::WIDENING.is_some() } {
            let op = Widened::new(op);
            let mut results = a.device().unwritten(output.len())?;
            Job::new(a, b, size, b_is_vector, WidenedMap { map, op }, op)?
                .run_passes(axis, results.view_mut())?;
            elementwise::map_into(results.view(), output, op.to_narrowing_fn())
        } else {
            Job::new(a, b, size, b_is_vector, map, Native(op))?.run_passes(axis, output)
        }
    }

    fn run_passes(self, axis: Axis, mut output: ViewMut<'_, T>) -> Result<()> {
        let count = output.len();
        if count == 0 {
            return Ok(());
        }
        let mut remaining = self.run_pass(axis, &mut output)?;
        while let Some(partials) = remaining {
            let size = Size::new(partials.len() / count, count);
            let size = if axis == Axis::Rows { size } else { size.transposed() };
            remaining =
                Job::unary(partials.view(), size, self.reducer.op)?.run_pass(axis, &mut output)?;
        }
        Ok(())
    }

    /// Runs one pass. With one chunk it writes the results to `output`, and otherwise returns the
    /// chunks' partial results.
    fn run_pass(self, axis: Axis, output: &mut ViewMut<'_, T>) -> Result<Option<Buffer<T>>> {
        let device = self.a.device();
        let plan = if axis == Axis::Rows {
            rows::plan(self)
        } else {
            columns::plan::<A, B>(device, self.size)
        };
        let mut partials = (plan.chunk_count > 1)
            .then(|| device.unwritten(plan.chunk_count * output.view().len()))
            .transpose()?;
        let target = partials.as_mut().map_or(output.view_mut(), Output::view_mut);
        match axis {
            Axis::Rows => rows::launch(self, plan, target),
            Axis::Columns => columns::launch(self, plan, target),
        }?;
        Ok(partials)
    }
}

pub const THREADS: usize = 256;
const MAX_ITEMS: usize = 8;

/// Returns the number of scalar loads per input that a thread has in flight.
pub const fn count_items<A, B>() -> usize {
    sizing::count_items_fitting::<A>(64, sizing::count_items_fitting::<B>(64, MAX_ITEMS))
}

/// Reduces `count` pairs of elements into `accumulator`. Each input is given with its first index
/// and its stride.
#[device]
pub fn reduce_strided<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
>(
    Reducer { map, op, .. }: Reducer<M, O, T>,
    mut accumulator: T,
    (a, (mut a_index, a_stride)): (&Cells<A>, (usize, usize)),
    (b, (mut b_index, b_stride)): (&Cells<B>, (usize, usize)),
    mut count: usize,
) -> T {
    // Returns the number of pairs that it reduced.
    let mut reduce_batch = |a_index: usize, b_index: usize, count: usize| {
        let a = a.load_strided::<MAX_ITEMS>(a_index, a_stride as u32, count as u32);
        let b = b.load_strided::<MAX_ITEMS>(b_index, b_stride as u32, count as u32);
        #[unroll]
        for i in 0..MAX_ITEMS {
            if i < count {
                accumulator = op.apply(accumulator, map.map(a[i], b[i]));
            }
        }
        count
    };
    let items = const { count_items::<A, B>() };
    let max_batch = if a_stride <= u32::MAX as usize { items } else { 1 };
    while count > 0 {
        let reduced_count = if count.min(max_batch) == items {
            reduce_batch(a_index, b_index, items)
        } else {
            reduce_batch(a_index, b_index, count.min(max_batch))
        };
        (a_index, b_index, count) = (
            a_index + reduced_count * a_stride,
            b_index + reduced_count * b_stride,
            count - reduced_count,
        );
    }
    accumulator
}

/// The distribution of a reduction over the threads.
#[device]
#[derive(Clone, Copy)]
pub struct Plan {
    pub size: Size,
    /// The number of threads that cooperate on one chunk, a power of two.
    pub group_size: u32,
    /// The number of chunks per result, and the number of values in each.
    pub chunk_count: usize,
    pub chunk_len: usize,
}

impl Plan {
    /// Splits `len` values into chunks until there are enough thread groups to occupy the GPU.
    ///
    /// A group reduces `step` values at a time, and a chunk has at most `max_steps` steps.
    /// `group_count` is the number of groups without splitting.
    pub fn new(
        device: &Device,
        size: Size,
        group_size: usize,
        group_count: usize,
        len: usize,
        step: usize,
        max_steps: usize,
    ) -> Self {
        const BLOCKS_PER_MULTIPROCESSOR: usize = 48;
        /// Maximum step count without splitting. Up to this count, one pass is faster than two.
        const MAX_UNSPLIT_STEPS: usize = 4;
        let target_chunk_count =
            (BLOCKS_PER_MULTIPROCESSOR * device.info().multiprocessors * THREADS / group_size)
                .div_ceil(group_count.max(1));
        let steps = len.div_ceil(step);
        let min_steps = if steps <= MAX_UNSPLIT_STEPS { MAX_UNSPLIT_STEPS } else { 2 };
        let chunk_len = steps.div_ceil(target_chunk_count).max(min_steps).min(max_steps) * step;
        Self {
            size,
            group_size: group_size as u32,
            chunk_count: len.div_ceil(chunk_len).max(1),
            chunk_len: chunk_len.min(len.next_multiple_of(step)),
        }
    }
}
