//! Element-wise scatter-reduce: reduces each value into the output element that its index selects.

mod histogram;
mod ordered;
mod privatization;
mod tables;

pub use histogram::{histogram, histogram_into};
pub(crate) use ordered::{reduce_keyed, to_dropped_key};

use crate::accumulator::{Accumulator, HostAccumulator, with_accumulator};
use crate::lengths::{CheckedLength, Constraint, Operand, Rule, check_lengths};
use crate::operator::expect_commutative;
use crate::{Operator, Position, bins, sizing};
use ordered::KEY_LIMIT;
use privatization::{BATCH, BLOCKS_PER_MULTIPROCESSOR, Plan, Privatized, THREADS, plan};

use gpu_runtime::prelude::*;
use gpu_runtime::{Result, View, ViewMut};

/// Maximum number of partitions that flush their results with any atomic, even one that retries.
/// That saves a second launch.
const MAX_CONTENDING_PARTITIONS: usize = 2;
/// Minimum number of output elements per value at which sorting the values is cheaper than an `f32`
/// copy of the output.
const SPARSE_RATIO: usize = 16;

/// Sets `output[indices[i]]` to `op(output[indices[i]], values[i])` for each `i`, in no fixed
/// order.
///
/// `op` must be commutative, and `T` must be a valid element of an [`Atomic`]. An index outside
/// `output` is a fault.
///
/// ```
/// use gpu_algorithms::{Sum, scatter_reduce};
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let mut sums = device.zeroed(3)?;
/// scatter_reduce(&mut sums, device.upload(&[2u32, 0, 2])?, device.upload(&[1, 20, 300])?, Sum)?;
/// assert_eq!(sums.to_vec()?, [20, 0, 301]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn scatter_reduce<T: Element, I: Position, O: Operator<T>>(
    mut output: impl Output<T>,
    indices: impl Input<I>,
    values: impl Input<T>,
    op: O,
) -> Result<()> {
    expect_commutative(op, "an unordered scatter")?;
    let length = check_values(indices.view(), values.view())?;
    let indices = length.limit(indices.view())?;
    with_accumulator!(op: O, T => scatter_unordered(output.view_mut(), indices, values.view(), op))
}

/// Like [`scatter_reduce()`], but the values of each index apply in input order, so the result is
/// bitwise reproducible. It takes any operator and any element, and sorts the values.
pub fn scatter_reduce_ordered<T: Element, I: Position>(
    mut output: impl Output<T>,
    indices: impl Input<I>,
    values: impl Input<T>,
    op: impl Operator<T>,
) -> Result<()> {
    let length = check_values(indices.view(), values.view())?;
    scatter_ordered(output.view_mut(), length.limit(indices.view())?, values.view(), op)
}

/// Whether an unordered update of `output_len` 16-bit floats should sort its `value_count` values,
/// which bounds its time and scratch memory by their number.
pub(crate) fn is_sparse(device: &Device, value_count: usize, output_len: usize) -> bool {
    output_len / SPARSE_RATIO > value_count
        && !sizing::fits_in_cache::<f32>(device, output_len)
        && output_len < KEY_LIMIT
}

fn check_values<I: Position, T: Element>(
    indices: View<'_, I>,
    values: View<'_, T>,
) -> Result<CheckedLength> {
    check_lengths(indices, &[Constraint::new(Operand::Values, values, Rule::PerElement(1))])
}

fn scatter_ordered<T: Element, I: Position, O: Operator<T>>(
    output: ViewMut<'_, T>,
    indices: View<'_, I>,
    values: View<'_, T>,
    op: O,
) -> Result<()> {
    with_accumulator!(op: O, T => ordered::scatter(output, indices, values, op))
}

fn scatter_unordered<T: Element, A: Element, I: Position, O: HostAccumulator<T, A>>(
    output: ViewMut<'_, T>,
    indices: View<'_, I>,
    values: View<'_, T>,
    op: O,
) -> Result<()> {
    let (device, len, output_len) = (indices.device(), indices.len(), output.len());
    if const { O::WIDENS } && is_sparse(device, len, output_len) {
        return ordered::scatter(output, indices, values, op);
    }
    let Plan { grid, partition_count, copies } =
        plan::<A>(device, len, output_len, op.identity().is_some());
    // The blocks finish at the same time, so their atomics would all contend for each output
    // element.
    let needs_merge =
        copies > 0 && partition_count > MAX_CONTENDING_PARTITIONS && !O::RARELY_RETRIES;
    let mut partials =
        device.unwritten(if needs_merge { partition_count * output_len } else { 0 })?;
    op.update_accumulators(output, |mut accumulators| {
        scatter_values::launch(
            device,
            grid,
            copies,
            indices,
            values,
            op,
            &mut accumulators,
            &mut partials,
        )?;
        if needs_merge {
            let grid = Grid::covering(output_len);
            merge_partitions::launch(
                device,
                grid,
                partition_count as u32,
                &partials,
                op,
                accumulators,
            )?;
        }
        Ok(())
    })
}

/// Converts `position`, which is `indices[i]`, to an index, and asserts that it is below
/// `output_len`.
#[device]
fn check_index<I: Position>(position: I, i: usize, output_len: usize) -> usize {
    let output_index = position.index();
    assert!(
        output_index < output_len,
        "the index at {i} is {}, and the output has {output_len} elements",
        output_index as isize
    );
    output_index
}

#[kernel(threads = THREADS, min_blocks = if size_of::<A>() <= 8 { BLOCKS_PER_MULTIPROCESSOR } else { 1 })]
fn scatter_values<T: Element, A: Element, I: Position, O: Accumulator<T, A>>(
    block: Block,
    copies: u32,
    indices: &[I],
    values: &[T],
    op: O,
    output: &mut Cells<A>,
    partials: &mut Cells<A>,
) {
    let output_len = output.len();
    match op.identity() {
        Some(identity) if copies > 0 => {
            let mut privatized = Privatized::new(block, copies, output_len, op, identity);
            for_each_value(indices, values, output_len, |output_index, value| {
                privatized.add(output_index, op.widen(value))
            });
            privatized.finish(block, |output_index, aggregate| {
                if O::RARELY_RETRIES || partials.is_empty() {
                    op.apply_atomically(output, output_index, aggregate);
                } else {
                    partials[block_idx().x as usize * output_len + output_index] = aggregate;
                }
            });
        }
        _ => for_each_value(indices, values, output_len, |output_index, value| {
            op.apply_atomically(output, output_index, op.widen(value));
        }),
    }
}

#[kernel]
fn merge_partitions<T: Element, O: Operator<T>>(
    partition_count: u32,
    partials: &[T],
    op: O,
    output: &mut Cells<T>,
) {
    let output_len = output.len();
    for output_index in grid_stride(output_len) {
        output[output_index] = bins::merge_partials(
            output[output_index],
            partials,
            (output_index, output_len as u32),
            partition_count,
            op,
        );
    }
}

/// Calls `apply` with the output index and the value of each of this thread's elements.
#[device]
fn for_each_value<T: Element, I: Position>(
    indices: &[I],
    values: &[T],
    output_len: usize,
    mut apply: impl FnMut(usize, T),
) {
    let len = indices.len();
    let (indices, values) = (indices.as_cells(), values[..len].as_cells());
    let mut first = block_idx().x as usize * THREADS * BATCH + thread_idx().x as usize;
    while first < len {
        let count = (len - first).div_ceil(THREADS).min(BATCH);
        let indices = indices.load_strided::<BATCH>(first, THREADS as u32, count as u32);
        let values = values.load_strided::<BATCH>(first, THREADS as u32, count as u32);
        #[unroll]
        for item in 0..BATCH {
            if item < count {
                apply(check_index(indices[item], first + item * THREADS, output_len), values[item]);
            }
        }
        first += grid_dim().x as usize * THREADS * BATCH;
    }
}
