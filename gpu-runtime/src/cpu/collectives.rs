//! Barriers and warp operations on the CPU.

use super::rendezvous::{Group, MemoryOrdering, Mismatch, Rendezvous};
use super::workers::suspend;
use super::{SourceLocation, WARP_SIZE, current};
use crate::{FaultKind, Value};
use std::panic::Location;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

const TYPE_MISMATCH: Mismatch = "the threads at this collective pass values of different types";

/// Waits for `group`, and returns the phase that holds the payload of this rendezvous.
#[inline]
#[track_caller]
fn arrive_and_wait(
    group: Group,
    ordering: MemoryOrdering,
    contribute: impl FnOnce(&mut Rendezvous) -> Result<(), Mismatch>,
) -> usize {
    let location = Location::caller();
    let phase = current::with(|executor| executor.arrive(group, ordering, location, contribute));
    suspend();
    phase
}

/// Returns the number of true votes, or 0 if there is no `vote`.
#[track_caller]
pub(crate) fn sync_block(vote: Option<bool>) -> u32 {
    let Some(vote) = vote else {
        arrive_and_wait(Group::Block, MemoryOrdering::Ordered, |_| Ok(()));
        return 0;
    };
    let phase = arrive_and_wait(Group::Block, MemoryOrdering::Ordered, |rendezvous| {
        rendezvous
            .get_or_init_payload(|| 0)
            .map(|votes| *votes += u32::from(vote))
            .ok_or(TYPE_MISMATCH)
    });
    current::with(|executor| {
        executor.get_rendezvous(Group::Block).read_payload(phase, |&votes, _| votes)
    })
}

#[track_caller]
pub(crate) fn sync_warp() {
    arrive_and_wait(Group::Warp, MemoryOrdering::Ordered, |_| Ok(()));
}

#[track_caller]
pub(crate) fn sync_grid() {
    arrive_and_wait(Group::Grid, MemoryOrdering::Ordered, |_| Ok(()));
    complete_grid_collective(MemoryOrdering::Ordered, || {});
}

/// Extends a grid collective, which all threads of this executor have reached, to the other
/// executors. If there are any, one thread of each executor calls `before_arrival`.
#[track_caller]
fn complete_grid_collective(ordering: MemoryOrdering, before_arrival: impl FnOnce()) {
    let (executor_count, thread_slot) = current::with(|executor| {
        (executor.launch.executor_count as u64, executor.get_thread_slot(executor.current))
    });
    if executor_count > 1 {
        if thread_slot == 0 {
            before_arrival();
            wait_for_other_executors(executor_count);
        }
        arrive_and_wait(Group::Grid, ordering, |_| Ok(()));
    }
}

#[track_caller]
fn wait_for_other_executors(executor_count: u64) {
    let location = Location::caller();
    let arrival_count = current::with(|executor| {
        executor.monitor.record_progress();
        executor.launch.grid_arrivals.fetch_add(1, AcqRel)
    });
    let target_count = (arrival_count + 1).next_multiple_of(executor_count);
    while current::with(|executor| executor.launch.grid_arrivals.load(Acquire)) < target_count {
        current::with(|executor| executor.poll_grid_barrier(location));
        suspend();
    }
}

/// Fails the launch unless all threads of the group pass the same bits.
#[track_caller]
pub(crate) fn assert_uniform<T: Value>(group: Group, value: T) -> T {
    assert_same_in_group(
        group,
        value,
        "the value passed to `uniform` differs from that of the first thread to arrive",
    )
}

/// Like `assert_uniform`, with the error message `mismatch`.
#[track_caller]
pub(crate) fn assert_same_in_group<T: Value>(group: Group, value: T, mismatch: Mismatch) -> T {
    arrive_and_wait(group, MemoryOrdering::Unordered, |rendezvous| {
        let first = rendezvous.get_or_init_payload(|| value).ok_or(TYPE_MISMATCH)?;
        have_same_bits(*first, value).then_some(()).ok_or(mismatch)
    });
    if let Group::Grid = group {
        let location = Location::caller();
        complete_grid_collective(MemoryOrdering::Unordered, || {
            let mut words = Vec::new();
            value.pack(&mut words);
            compare_across_executors(words, mismatch, location);
        });
    }
    value
}

/// Fails the launch unless `words` equals the value of the first executor at this grid collective.
fn compare_across_executors(words: Vec<u64>, mismatch: Mismatch, location: SourceLocation) {
    current::with(|executor| {
        let launch = &executor.launch;
        // This executor has not arrived yet, so the index cannot advance.
        let index = launch.grid_arrivals.load(Acquire) / launch.executor_count as u64;
        let mut first = launch.grid_value.lock().unwrap_or_else(PoisonError::into_inner);
        first.take_if(|(first_index, _)| *first_index != index);
        let is_equal = first.get_or_insert_with(|| (index, words.clone())).1 == words;
        drop(first);
        if !is_equal {
            executor.fail(FaultKind::Divergence, mismatch.into(), location);
        }
    });
}

/// Compares the bits of `a` and `b`, ignoring padding.
pub(crate) fn have_same_bits<T: Value>(a: T, b: T) -> bool {
    thread_local! {
        static WORDS: std::cell::RefCell<Vec<u64>> = const { std::cell::RefCell::new(Vec::new()) };
    }
    WORDS.with_borrow_mut(|words| {
        words.clear();
        [a, b].iter().for_each(|value| value.pack(words));
        let (a, b) = words.split_at(words.len() / 2);
        a == b
    })
}

/// Waits for the warp, and returns `combine` applied to the `value` of all lanes.
#[track_caller]
pub(crate) fn exchange_in_warp<T: Value, R>(value: T, combine: impl FnOnce(&[T]) -> R) -> R {
    let lane = current::with(|executor| executor.current.lane());
    let phase = arrive_and_wait(Group::Warp, MemoryOrdering::Unordered, |rendezvous| {
        rendezvous
            .get_or_init_payload(|| [value; WARP_SIZE])
            .map(|values| values[lane] = value)
            .ok_or(TYPE_MISMATCH)
    });
    let read = |values: &[T; WARP_SIZE], lane_count| combine(&values[..lane_count]);
    current::with(|executor| executor.get_rendezvous(Group::Warp).read_payload(phase, read))
}
