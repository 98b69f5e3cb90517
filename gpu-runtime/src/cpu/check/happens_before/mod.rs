//! The happens-before order of PTX's memory model.
//!
//! Each block has a logical time, which advances at its barriers and releases. All threads of a
//! group reach its barrier, so one time describes what that barrier orders. Only synchronization
//! through atomics needs a [`VectorClock`].

mod current_access;
mod diagnosis;
mod garbage_collection;

pub(super) use current_access::CurrentAccess;
pub(super) use diagnosis::{Defect, IncompleteSynchronization};

use super::access_record::{AccessRecord, MAX_TIME, Time};
use super::vector_clock::VectorClock;
use crate::cpu::access::{AtomicKind, AtomicOp, Scope};
use crate::cpu::executor::ThreadId;
use crate::cpu::hash::WordMap;
use crate::cpu::rerun::ScheduleDependence;
use crate::cpu::{Group, WARP_SIZE};
use diagnosis::ReadsFrom;
use garbage_collection::{ALL_THREADS_KEY, Summary};
use std::cell::Cell;
use std::ops::Range;

/// Blocks allocate times in spans of this length, so a time identifies its block.
const SPAN_LEN: Time = 64;

pub(in crate::cpu) struct HappensBefore {
    /// The block that owns each span.
    span_owners: Vec<u32>,
    grid_barrier: Time,
    blocks: Vec<BlockOrder>,
    /// The release sequence of each address.
    released: WordMap<usize, ReleaseSequence>,
    /// The total length of `blocks` over all release sequences.
    block_entry_count: usize,
    summary: Summary,
    /// The number of releases and fences since the clocks were last pruned.
    pub(super) release_count: usize,
    pub schedule_dependence: Cell<ScheduleDependence>,
}

struct BlockOrder {
    number: u32,
    start: Time,
    now: Time,
    /// The times just after the latest barriers.
    barrier: Time,
    warp_barriers: [Time; WARP_SIZE],
    threads: Vec<ThreadOrder>,
    /// Whether any thread has a clock, and whether their clocks may differ.
    has_clocks: bool,
    has_unmerged_clocks: bool,
}

#[derive(Clone, Default)]
struct ThreadOrder {
    acquired: VectorClock,
    /// The clock that the thread acquired last. A polling loop reads it repeatedly.
    last_acquired: VectorClock,
    /// The releases that its relaxed reads observed, for a later fence to acquire.
    observed: ScopedClocks,
    /// The clocks that its latest fences release through later relaxed writes.
    fenced: ScopedClocks,
    /// The time just after its latest release or fence.
    release_time: Time,
    reads_from: ReadsFrom,
}

/// A clock for each scope.
#[derive(Clone, Default)]
struct ScopedClocks {
    block: VectorClock,
    device: VectorClock,
}

/// The releases in the sequence that ends with a cell's current value.
#[derive(Default)]
struct ReleaseSequence {
    /// The releases of device scope.
    device: VectorClock,
    /// The releases of each resident block, with its slot and number.
    blocks: Vec<(u16, u32, ScopedClocks)>,
    /// The key of the thread that made all releases, or `MULTIPLE_RELEASERS`. A store continues
    /// only its own thread's releases, which the clocks cannot separate from the others.
    releaser: u64,
}

const MULTIPLE_RELEASERS: u64 = u64::MAX;

/// The keys of a thread, its warp and its block in a clock.
#[inline]
fn get_keys(block: u32, rank: u16) -> [u64; 3] {
    let (block, rank) = (u64::from(block) << 11, u64::from(rank));
    [block | rank, block | 1 << 10 | (rank / WARP_SIZE as u64), block | 0x7ff]
}

impl HappensBefore {
    pub(super) fn new(slot_count: usize, threads: usize) -> Self {
        let block = |_| BlockOrder {
            number: 0,
            start: 0,
            now: 0,
            barrier: 0,
            warp_barriers: [0; WARP_SIZE],
            threads: vec![ThreadOrder::default(); threads],
            has_clocks: false,
            has_unmerged_clocks: false,
        };
        let blocks = (0..slot_count).map(block).collect();
        Self {
            span_owners: vec![u32::MAX],
            grid_barrier: SPAN_LEN,
            blocks,
            released: WordMap::default(),
            block_entry_count: 0,
            summary: Summary::default(),
            release_count: 0,
            schedule_dependence: Cell::default(),
        }
    }

    /// Whether the times are about to run out. Half of them are left for the rest of the round.
    pub(super) fn is_exhausted(&self) -> bool {
        self.span_owners.len() as Time * SPAN_LEN > MAX_TIME / 2
    }

    fn allocate_span(&mut self, slot: usize) {
        let block = &mut self.blocks[slot];
        block.now = self.span_owners.len() as Time * SPAN_LEN;
        self.span_owners.push(block.number);
    }

    /// Returns a time that is after all accesses so far, and before all later ones.
    fn advance_all_blocks(&mut self) -> Time {
        let time = self.span_owners.len() as Time * SPAN_LEN;
        (0..self.blocks.len()).for_each(|slot| self.allocate_span(slot));
        time
    }

    /// Advances the time of the block in `slot`, and returns the block.
    fn tick(&mut self, slot: u16) -> &mut BlockOrder {
        let slot = usize::from(slot);
        self.blocks[slot].now += 1;
        if self.blocks[slot].now.is_multiple_of(SPAN_LEN) {
            self.allocate_span(slot);
        }
        &mut self.blocks[slot]
    }

    pub fn start_block(&mut self, slot: u16, number: u64) {
        let slot = usize::from(slot);
        // Each block allocates a span, so the times run out before the numbers do.
        self.blocks[slot].number = number as u32;
        self.allocate_span(slot);
        let block = &mut self.blocks[slot];
        (block.start, block.barrier) = (block.now, block.now);
        if std::mem::take(&mut block.has_clocks) {
            block.threads.fill(ThreadOrder::default());
        }
    }

    /// Records that the group of `thread` has passed a barrier.
    pub fn record_barrier(&mut self, group: Group, thread: ThreadId) {
        match group {
            Group::Warp => {
                let block = self.tick(thread.slot);
                block.warp_barriers[thread.warp()] = block.now;
                if block.has_unmerged_clocks {
                    block.threads.chunks_mut(WARP_SIZE).nth(thread.warp()).map(merge_clocks);
                }
            }
            Group::Block => {
                let block = self.tick(thread.slot);
                block.barrier = block.now;
                if std::mem::take(&mut block.has_unmerged_clocks) {
                    merge_clocks(&mut block.threads);
                }
            }
            Group::Grid => {
                self.grid_barrier = self.advance_all_blocks();
                self.blocks.iter_mut().for_each(|block| block.barrier = block.now);
            }
        }
    }

    /// Returns the clock of all accesses that happen before this point of `thread`.
    fn snapshot_clock(&mut self, thread: ThreadId) -> VectorClock {
        self.release_count += 1;
        let block = self.tick(thread.slot);
        let [thread_key, warp_key, block_key] = get_keys(block.number, thread.rank);
        let mut clock = VectorClock::default();
        clock.advance(thread_key, block.now);
        if block.warp_barriers[thread.warp()] > block.barrier {
            clock.advance(warp_key, block.warp_barriers[thread.warp()]);
        }
        if block.barrier > block.start {
            clock.advance(block_key, block.barrier);
        }
        let thread_order = &mut block.threads[usize::from(thread.rank)];
        thread_order.release_time = block.now;
        clock.join(&thread_order.acquired);
        clock
    }

    pub fn read_atomically(&mut self, thread: ThreadId, address: usize, op: AtomicOp) {
        self.read_summary(thread, address, op);
        let Some(released) = self.released.get(&address) else { return };
        let block = &mut self.blocks[usize::from(thread.slot)];
        let same_block = released.blocks.iter().find(|(_, number, _)| *number == block.number);
        let (thread_order, empty) =
            (&mut block.threads[usize::from(thread.rank)], ScopedClocks::default());
        let same_block = same_block.map_or(&empty, |(.., scoped)| scoped);
        block.has_clocks = true;
        if op.effect.acquires {
            let wide_clock =
                if op.scope == Scope::Device { &released.device } else { &same_block.device };
            if !thread_order.last_acquired.ptr_eq(wide_clock) {
                thread_order.acquired.join(wide_clock);
                thread_order.last_acquired = wide_clock.clone();
            }
            thread_order.acquired.join(&same_block.block);
            block.has_unmerged_clocks = true;
        } else {
            thread_order.observed.block.join(&same_block.block);
            thread_order.observed.block.join(&same_block.device);
            if op.scope == Scope::Device {
                thread_order.observed.device.join(&released.device);
            }
        }
    }

    /// Makes the time of the next atomic write of `thread` later than that of its earlier accesses.
    #[inline]
    pub(super) fn begin_atomic_write(&mut self, thread: ThreadId) {
        self.tick(thread.slot);
    }

    pub fn write_atomically(&mut self, thread: ThreadId, address: usize, op: AtomicOp) {
        let block = &self.blocks[usize::from(thread.slot)];
        if !op.effect.releases && !block.has_clocks && self.released.is_empty() {
            return;
        }
        let (number, [thread_key, ..]) = (block.number, get_keys(block.number, thread.rank));
        if op.kind == AtomicKind::Store
            && self.released.get(&address).is_some_and(|released| released.releaser != thread_key)
        {
            self.end_sequence(address);
        }
        let mut published =
            self.blocks[usize::from(thread.slot)].threads[usize::from(thread.rank)].fenced.clone();
        if op.effect.releases {
            published.set(op.scope, self.snapshot_clock(thread));
        } else if op.scope == Scope::Block {
            published.block.join(&std::mem::take(&mut published.device));
        }
        if published.block.is_empty() && published.device.is_empty() {
            return;
        }
        let released = self.released.entry(address).or_insert_with(|| ReleaseSequence {
            releaser: thread_key,
            ..ReleaseSequence::default()
        });
        if released.releaser != thread_key {
            released.releaser = MULTIPLE_RELEASERS;
        }
        released.device.join(&published.device);
        match released.blocks.iter_mut().find(|(slot, ..)| *slot == thread.slot) {
            Some((_, owner, same_block)) if *owner == number => {
                same_block.block.join(&published.block);
                same_block.device.join(&published.device);
            }
            Some(ended) => *ended = (thread.slot, number, published),
            None => {
                self.block_entry_count += 1;
                released.blocks.reserve_exact(1);
                released.blocks.push((thread.slot, number, published));
            }
        }
    }

    /// Ends the release sequences of all cells in `addresses`.
    pub(super) fn end_sequences(&mut self, addresses: Range<usize>) {
        if !self.released.is_empty() || self.summary.exists() {
            addresses.for_each(|address| self.end_sequence(address));
        }
    }

    /// Records that the cell at `address` got a value that carries no release.
    fn end_sequence(&mut self, address: usize) {
        self.block_entry_count -= self.released.remove(&address).map_or(0, |old| old.blocks.len());
        self.summary.end_sequence(address);
    }

    #[inline(never)]
    pub fn fence(&mut self, thread: ThreadId, scope: Scope) {
        let (slot, rank) = (usize::from(thread.slot), usize::from(thread.rank));
        let block = &mut self.blocks[slot];
        (block.has_clocks, block.has_unmerged_clocks) = (true, true);
        let thread_order = &mut block.threads[rank];
        thread_order.reads_from.record_fence(scope);
        thread_order.acquired.join(&std::mem::take(&mut thread_order.observed.block));
        if scope == Scope::Device {
            thread_order.acquired.join(&std::mem::take(&mut thread_order.observed.device));
        }
        let clock = self.snapshot_clock(thread);
        self.blocks[slot].threads[rank].fenced.set(scope, clock);
    }

    #[inline]
    pub(super) fn get_time(&self, thread: ThreadId) -> Time {
        self.blocks[usize::from(thread.slot)].now
    }

    /// Whether `clock` includes the access `record`.
    fn is_in_clock(&self, record: AccessRecord, clock: &VectorClock) -> bool {
        let is_covered = |key| record.time() < clock.get(key);
        !clock.is_empty()
            && (get_keys(self.get_block_of(record), record.rank()).into_iter().any(is_covered)
                || self.summary.exists() && is_covered(ALL_THREADS_KEY))
    }

    #[inline]
    pub(super) fn get_block_of(&self, record: AccessRecord) -> u32 {
        self.span_owners[(record.time() / SPAN_LEN) as usize]
    }
}

impl ScopedClocks {
    /// Replaces the clock of `scope` with the newer `clock`.
    fn set(&mut self, scope: Scope, clock: VectorClock) {
        match scope {
            Scope::Block => self.block = clock,
            Scope::Device => *self = Self { block: VectorClock::default(), device: clock },
        }
    }
}

fn merge_clocks(threads: &mut [ThreadOrder]) {
    let (mut all, mut last) = (VectorClock::default(), &VectorClock::default());
    for thread in &*threads {
        if !thread.acquired.ptr_eq(last) {
            all.join(&thread.acquired);
        }
        last = &thread.acquired;
    }
    threads.iter_mut().for_each(|thread| thread.acquired = all.clone());
}
