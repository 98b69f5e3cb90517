//! Block-level collectives, for any block size. Every thread of the block must make each call.
//! Consecutive calls need no barrier between them.
//!
//! Unless stated otherwise, `op` must be associative and need not be commutative: its left operand
//! comes from the lower ranks.
//!
//! All functions compute in the type of their values. For `f16` or `bf16` results, pass `f32`
//! values and round the result.

mod radix;

pub use radix::sort;

use crate::{Binning, Operator, Position, tile, verify};
use gpu_runtime::BlockScope;
use gpu_runtime::prelude::*;

/// The result of [`scan()`] for one thread.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scanned<T> {
    /// The exclusive prefix: the reduction of the values of all lower ranks.
    pub before: T,
    /// The aggregate: the reduction of the values of all threads.
    pub total: T,
}

/// Returns the exclusive prefix of `value` for this thread, and the block's aggregate.
///
/// `identity` must be the identity of `op`, which the CPU device checks against `value`.
#[device]
pub fn scan<T: Element>(
    block: Block,
    warp: Warp,
    value: T,
    identity: T,
    op: impl Fn(T, T) -> T,
) -> Scanned<T> {
    verify::check_identity(&op, identity, value);
    let inclusive = crate::warp::scan(warp, value, &op);
    let warp_prefix = warp.shuffle_up(inclusive, 1);
    let warp_aggregates = shared![T; 32];
    if warp.lane() == warp.lanes() - 1 {
        warp_aggregates[warp.index() as usize] = inclusive;
    }
    block.sync();
    let (mut prefix, mut aggregate) = (identity, warp_aggregates[0]);
    for warp_index in 1..block.size().div_ceil(32) {
        if warp_index == warp.index() {
            prefix = aggregate;
        }
        aggregate = op(aggregate, warp_aggregates[warp_index as usize]);
    }
    block.sync();
    Scanned {
        before: if warp.lane() == 0 { prefix } else { op(prefix, warp_prefix) },
        total: aggregate,
    }
}

/// Returns the reduction of all threads' `value`, in every thread.
#[device]
pub fn reduce<T: Element>(block: Block, warp: Warp, value: T, op: impl Fn(T, T) -> T) -> T {
    let (warp_aggregate, warp_aggregates, result) =
        (crate::warp::reduce(warp, value, &op), shared![T; 32], shared![T; 1]);
    if warp.lane() == 0 {
        warp_aggregates[warp.index() as usize] = warp_aggregate;
    }
    block.sync();
    if block.rank() == 0 {
        let other_warps = 1..block.size().div_ceil(32);
        result[0] = other_warps.fold(warp_aggregate, |accumulator, other| {
            op(accumulator, warp_aggregates[other as usize])
        });
    }
    block.sync();
    result[0]
}

/// Returns the `value` of the thread whose rank is `source`.
#[device]
pub fn broadcast<T: Element>(block: Block, value: T, source: u32) -> T {
    let cell = shared![T; 1];
    assert!(source < block.size(), "no thread has the rank {source}");
    if block.rank() == source {
        cell[0] = value;
    }
    block.sync();
    let received = cell[0];
    block.sync();
    received
}

/// Atomically sets `cells[indices[i]]` to `op(cells[indices[i]], values[i])` for each `i`, with the
/// indices distributed over the block. `op` must be associative and commutative. It has no barrier.
#[device]
pub fn scatter_reduce<T: Element, I: Position>(
    block: Block,
    warp: Warp,
    cells: &mut Cells<T>,
    indices: &Cells<I>,
    values: &Cells<T>,
    op: impl Operator<T>,
) {
    for first in (0..indices.len()).step_by(block.size() as usize) {
        let i = first + block.rank() as usize;
        let item =
            indices.get(i).map(|index| (index.index().min(u32::MAX as usize) as u32, values[i]));
        crate::warp::scatter_reduce(warp, cells, item, op);
    }
}

/// Sets `counts` to the histogram of `values`, and ends with a barrier. No other block may access
/// `counts`.
#[device]
pub fn histogram<T: Element>(
    block: Block,
    counts: &mut Cells<u32>,
    values: &Cells<T>,
    binning: impl Binning<T>,
) {
    for bin in (block.rank() as usize..counts.len()).step_by(block.size() as usize) {
        counts[bin] = 0;
    }
    block.sync();
    tile::for_each(block, values, tile::BYTES_IN_FLIGHT, |value| {
        let bin = binning.bin(value);
        if bin < counts.len() {
            counts.atomic(bin).within(BlockScope).fetch_add(1, Relaxed);
        }
    });
    block.sync();
}

/// Rotates `row` in place, so that the element at `i` moves to `i + amount`.
///
/// It reverses `row` and then its two parts, and needs no scratch memory. The caller needs a
/// barrier before the call if the block has just accessed `row`, and after it before any further
/// access.
#[device]
pub fn rotate<T: Element>(block: Block, row: &mut Cells<T>, amount: i64) {
    let split = amount.rem_euclid(row.len().max(1) as i64) as usize;
    reverse(block, row);
    block.sync();
    reverse(block, &mut row[..split]);
    reverse(block, &mut row[split..]);
}

#[device]
fn reverse<T: Element>(block: Block, row: &mut Cells<T>) {
    for low in (block.rank() as usize..row.len() / 2).step_by(block.size() as usize) {
        let high = row.len() - 1 - low;
        (row[low], row[high]) = (row[high], row[low]);
    }
}
