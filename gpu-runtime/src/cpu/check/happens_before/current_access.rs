//! Tests whether an earlier access happens before the current one.

use super::{BlockOrder, HappensBefore};
use crate::cpu::WARP_SIZE;
use crate::cpu::access::{AccessMode, Scope};
use crate::cpu::check::access_record::{AccessRecord, Time};
use crate::cpu::executor::ThreadId;

/// How far apart two threads are.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(in crate::cpu::check) enum Distance {
    SameThread,
    SameWarp,
    SameBlock,
    OtherBlock,
}

/// The access that is being checked, with its view of the happens-before order.
pub(in crate::cpu::check) struct CurrentAccess<'a> {
    order: &'a HappensBefore,
    block: &'a BlockOrder,
    pub record: AccessRecord,
    /// All accesses to this memory before this time are ordered, whichever thread made them.
    horizon: Time,
    is_shared: bool,
}

impl CurrentAccess<'_> {
    /// Whether `earlier` happens before this access, or is none. If only atomics order the two,
    /// that is recorded as a dependence on the schedule.
    #[inline]
    pub fn follows(&self, earlier: AccessRecord) -> bool {
        self.is_before_horizon(earlier)
            || earlier.is_plain_in_same_step(self.record)
            || self.follows_recent(earlier)
    }

    /// Whether `earlier`, and every access to this memory before it, precedes this access.
    #[inline]
    pub fn is_before_horizon(&self, earlier: AccessRecord) -> bool {
        earlier.is_before(self.horizon)
    }

    fn follows_recent(&self, earlier: AccessRecord) -> bool {
        if earlier.is_pending() {
            return self.is_shared && earlier.time() < self.block.start;
        }
        self.follows_by_barriers(earlier) || self.has_acquired(earlier)
    }

    /// Whether program order or a barrier orders the completed access `earlier` before this one.
    #[inline]
    pub fn follows_by_barriers(&self, earlier: AccessRecord) -> bool {
        if self.is_before_horizon(earlier) {
            return true;
        }
        let (time, rank) = (earlier.time(), usize::from(self.record.rank()));
        let distance = self.distance(earlier, self.record);
        let is_copy =
            || earlier.mode() == AccessMode::Copy || self.record.mode() == AccessMode::Copy;
        let is_only_lane = || self.block.threads.len() - rank / WARP_SIZE * WARP_SIZE == 1;
        distance == Distance::SameThread && (!is_copy() || is_only_lane())
            || distance <= Distance::SameWarp && time < self.block.warp_barriers[rank / WARP_SIZE]
            || distance <= Distance::SameBlock && time < self.block.barrier
    }

    #[inline]
    fn has_acquired(&self, earlier: AccessRecord) -> bool {
        let acquired = &self.block.threads[usize::from(self.record.rank())].acquired;
        let is_acquired = !acquired.is_empty() && self.order.is_in_clock(earlier, acquired);
        if is_acquired {
            self.record_schedule_dependence(earlier);
        }
        is_acquired
    }

    /// Records that only atomics order `earlier` before this access, so another schedule may not.
    pub fn record_schedule_dependence(&self, earlier: AccessRecord) {
        let is_ascending = (self.order.get_block_of(earlier), earlier.rank())
            < (self.block.number, self.record.rank());
        self.order.schedule_dependence.update(|mut dependence| {
            dependence.on_ascending_order |= is_ascending;
            dependence.on_descending_order |= !is_ascending;
            dependence
        });
    }

    /// Whether `earlier` is an atomic access that neither precedes this one nor is atomic with it.
    #[inline]
    pub fn conflicts_with_atomic(&self, earlier: AccessRecord) -> bool {
        !self.is_before_horizon(earlier) && !self.is_atomic_with(earlier) && !self.follows(earlier)
    }

    /// Whether this thread made `earlier`, with no barrier or release since. Then any future access
    /// that follows `earlier` also follows this one.
    #[inline]
    pub fn is_same_epoch(&self, earlier: AccessRecord) -> bool {
        let rank = usize::from(self.record.rank());
        let barrier_time = self.block.barrier.max(self.block.warp_barriers[rank / WARP_SIZE]);
        earlier.time() >= barrier_time.max(self.block.threads[rank].release_time)
            && self.distance(earlier, self.record) == Distance::SameThread
    }

    /// Whether the thread of `first` is at least as far from this access as that of `second`.
    #[inline]
    pub fn is_at_least_as_distant(&self, first: AccessRecord, second: AccessRecord) -> bool {
        self.distance(first, self.record) >= self.distance(second, self.record)
    }

    #[inline]
    pub fn distance(&self, a: AccessRecord, b: AccessRecord) -> Distance {
        if !self.is_shared && self.order.get_block_of(a) != self.order.get_block_of(b) {
            return Distance::OtherBlock;
        }
        match usize::from(a.rank() ^ b.rank()) {
            0 => Distance::SameThread,
            1..WARP_SIZE => Distance::SameWarp,
            _ => Distance::SameBlock,
        }
    }

    /// Whether this access and `earlier` are atomics whose scopes include each other's thread.
    #[inline]
    fn is_atomic_with(&self, earlier: AccessRecord) -> bool {
        match (self.record.mode(), earlier.mode()) {
            (AccessMode::Atomic(Scope::Device), AccessMode::Atomic(Scope::Device)) => true,
            (AccessMode::Atomic(_), AccessMode::Atomic(_)) => {
                self.distance(earlier, self.record) <= Distance::SameBlock
            }
            _ => false,
        }
    }
}

impl HappensBefore {
    /// Returns the view of the order from the access `record`, which `thread` makes now.
    #[inline]
    pub(in crate::cpu::check) fn get_current_access(
        &self,
        thread: ThreadId,
        record: AccessRecord,
        is_shared: bool,
    ) -> CurrentAccess<'_> {
        let block = &self.blocks[usize::from(thread.slot)];
        let horizon = if is_shared { block.barrier } else { self.grid_barrier };
        CurrentAccess { order: self, block, record, horizon, is_shared }
    }
}
