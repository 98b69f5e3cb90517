//! Warp-level collectives. Every lane of the warp must make each call.
//!
//! Unless stated otherwise, `op` must be associative and need not be commutative: its left operand
//! comes from the lower lanes.
//!
//! All functions compute in the type of their values. For `f16` or `bf16` results, pass `f32`
//! values and round the result.

use crate::key::get_masked_rank;
use crate::{Key, Operator, access, verify};
use gpu_runtime::prelude::*;
use gpu_runtime::{MatchKey, Value};

/// Returns the inclusive scan: the reduction of `value` over this lane and all lower lanes.
#[device]
pub fn scan<T: Value>(warp: Warp, mut value: T, op: impl Fn(T, T) -> T) -> T {
    #[unroll]
    for step in 0..5 {
        let below = warp.shuffle_up(value, 1 << step);
        if warp.lane() >= 1 << step {
            value = op(below, value);
        }
    }
    value
}

/// Returns the reduction of all lanes' `value`, in every lane.
#[device]
pub fn reduce<T: Value>(warp: Warp, mut value: T, op: impl Fn(T, T) -> T) -> T {
    if warp.lanes() < 32 {
        return warp.shuffle(scan(warp, value, op), warp.lanes() - 1);
    }
    #[unroll]
    for step in 0..5 {
        let other = warp.shuffle_xor(value, 1 << step);
        value = if warp.lane() & 1 << step == 0 { op(value, other) } else { op(other, value) };
    }
    value
}

/// Reduces `value` over the lanes that have the same `key`. The lowest of them gets the result, and
/// the others `None`.
#[device]
pub fn reduce_by_key<T: Value>(
    warp: Warp,
    key: impl MatchKey,
    value: T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    reduce_peers(warp, warp.match_any(key), value, op)
}

/// Like [`reduce_by_key`], for lanes that each pass the mask of their `peers`. A lane with an empty
/// mask keeps its own value.
#[device]
fn reduce_peers<T: Value>(
    warp: Warp,
    peers: u32,
    mut value: T,
    op: impl Fn(T, T) -> T,
) -> Option<T> {
    let mut peer_rank = (peers & warp.lanes_below()).count_ones();
    let is_lowest = peer_rank == 0;
    // In each round, every peer of even rank combines its value with that of the next peer, which
    // becomes inactive.
    let mut higher_peers = peers & (!warp.lanes_below() << 1);
    while warp.any(higher_peers != 0) {
        let next = warp.shuffle(value, higher_peers.trailing_zeros());
        if higher_peers != 0 && peer_rank & 1 == 0 {
            value = op(value, next);
        }
        higher_peers &= warp.ballot(peer_rank & 1 == 0);
        peer_rank /= 2;
    }
    if is_lowest { Some(value) } else { None }
}

/// Appends each lane's `item`, if it has one, to `list`, with one atomic for the warp.
///
/// `count[0]` is the length of `list`, as in [`Counted::parts_mut`]. Warps append in no fixed
/// order. Exceeding the capacity of `list` is a fault.
#[device]
#[track_caller]
pub fn append<T: Element>(
    warp: Warp,
    list: &mut Cells<T>,
    count: &mut Cells<usize>,
    item: Option<T>,
) {
    let appending_lanes = warp.ballot(item.is_some());
    let mut first = 0;
    if warp.lane() == 0 && appending_lanes != 0 {
        first = count.atomic(0).fetch_add(appending_lanes.count_ones() as usize, Relaxed);
    }
    first = warp.shuffle(first, 0);
    if let Some(item) = item {
        list[first + (appending_lanes & warp.lanes_below()).count_ones() as usize] = item;
    }
}

/// Atomically sets `cells[index]` to `op(cells[index], value)` for each lane whose `item` is
/// `Some((index, value))`. `op` must be associative and commutative.
///
/// Lanes with the same index combine their values first, and use one atomic. If the atomic [rarely
/// retries](Operator::RARELY_RETRIES), they do so only under contention. Each combination and each
/// atomic rounds to `T`.
#[device]
#[track_caller]
pub fn scatter_reduce<T: Element, O: Operator<T>>(
    warp: Warp,
    cells: &mut Cells<T>,
    item: Option<(u32, T)>,
    op: O,
) {
    let (index, value) = item.unwrap_or((0, access::zeroed()));
    let mut merged = Some(value);
    if !O::RARELY_RETRIES || is_contended(warp, index) {
        let peers = match_peers(warp, item.map(|_| index));
        merged = reduce_peers(warp, peers, value, |a, b| {
            let result = op.apply(a, b);
            verify::check_result(op, true, a, b, result);
            result
        });
    }
    if let (Some(_), Some(aggregate)) = (item, merged) {
        verify::check_atomic_update(op, true, cells, index as usize, aggregate);
        op.apply_atomically(cells, index as usize, aggregate);
    }
}

/// Increments `counts[bin]` for each lane that has a `bin`. Under contention, it uses one atomic
/// per bin.
#[device]
#[track_caller]
pub fn histogram(warp: Warp, counts: &mut Cells<u32>, bin: Option<u32>) {
    let mut count = 1;
    if is_contended(warp, bin.unwrap_or(0)) {
        let peers = match_peers(warp, bin);
        count = if peers & warp.lanes_below() == 0 { peers.count_ones() } else { 0 };
    }
    if let Some(bin) = bin
        && count > 0
    {
        counts.atomic(bin as usize).fetch_add(count, Relaxed);
    }
}

/// Whether so many lanes have the `index` of lane 0 that combining their values is faster than even
/// native atomics.
#[device]
fn is_contended(warp: Warp, index: u32) -> bool {
    const CONTENTION_THRESHOLD: u32 = 8;
    warp.ballot(index == warp.shuffle(index, 0)).count_ones() >= CONTENTION_THRESHOLD
}

/// Returns the mask of the lanes that have the same `index` as this one, or 0 if `index` is `None`.
#[device]
fn match_peers(warp: Warp, index: Option<u32>) -> u32 {
    let peers = warp.match_any(index.unwrap_or(0)) & warp.ballot(index.is_some());
    if index.is_some() { peers } else { 0 }
}

/// Sorts the lanes' pairs stably by `key`: lane 0 gets the first.
#[device]
pub fn sort<K: Key, V: Value>(warp: Warp, key: K, value: V) -> (K, V) {
    // The lane index makes the sort stable. It is packed with the rank into as few words as
    // possible.
    let (rank, lane) = (get_masked_rank(key), warp.lane());
    let source = match K::BITS {
        ..=27 => sort_bitonic(warp, (rank as u32) << 5 | lane, |a, b| a < b),
        28..=59 => sort_bitonic(warp, rank << 5 | u64::from(lane), |a, b| a < b) as u32,
        _ => sort_bitonic(warp, (rank, lane), |a, b| (a.0 < b.0) | (a.0 == b.0) & (a.1 < b.1)).1,
    };
    warp.shuffle((key, value), source)
}

/// A bitonic sorting network. The smaller value always goes to the lower lane, so the missing lanes
/// of a partial warp sort last.
#[device]
fn sort_bitonic<T: Value>(warp: Warp, mut value: T, is_less: impl Fn(T, T) -> bool) -> T {
    #[unroll]
    for merge in 0..5 {
        #[unroll]
        for step in 0..=merge {
            let distance = 1 << (merge - step);
            let other =
                warp.shuffle_xor(value, if step == 0 { 2 * distance - 1 } else { distance });
            if is_less(other, value) == (warp.lane() & distance == 0) {
                value = other;
            }
        }
    }
    value
}
