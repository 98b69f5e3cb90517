//! Finds races and reads of unwritten memory.
//!
//! Each access leaves an [`AccessRecord`] in the [`Shadow`] of its memory. A later access that
//! conflicts with it must follow it in the [`HappensBefore`] order of barriers and atomics,
//! regardless of the schedule of this run.

mod access_record;
mod atomic_history;
mod copies;
mod findings;
mod happens_before;
mod hints;
mod locations;
mod shadow;
mod vector_clock;

pub(super) use shadow::Shadow;

use super::access::{Access, AccessMode, AtomicKind, AtomicOp};
use super::executor::ThreadId;
use super::memory::{Memory, Segment};
use access_record::AccessRecord;
use copies::{Copies, CopyAccess};
use findings::DeferredUninitializedRead;
use happens_before::HappensBefore;
use locations::LocationTable;
use shadow::{Conflict, ShadowBudget};

/// The minimum number of releases between two prunings of the clocks. Each adds about 100 bytes.
const MIN_RELEASES_PER_PRUNING: usize = 1 << 16;
/// The memory budget for releases, in addition to the size of the writable memory.
const RELEASE_BUDGET_BYTES: usize = 48 << 20;

/// Only a launch with atomics is rerun, so one that has logged this much without any stops logging.
const MAX_UNDO_BYTES_WITHOUT_ATOMICS: usize = 16 << 20;

pub(super) struct Checker {
    pub order: HappensBefore,
    locations: LocationTable,
    budget: ShadowBudget,
    pub copies: Copies,
    uninitialized_read: Option<DeferredUninitializedRead>,
    max_release_count: usize,
    has_atomics: bool,
}

/// An error in an access, with its address.
pub(super) enum Finding {
    Race(usize, Conflict),
    Unwritten(usize),
}

impl Checker {
    pub fn new(slot_count: usize, threads: usize) -> Self {
        Self {
            order: HappensBefore::new(slot_count, threads),
            locations: LocationTable::default(),
            budget: ShadowBudget::default(),
            copies: Copies::default(),
            uninitialized_read: None,
            max_release_count: MIN_RELEASES_PER_PRUNING,
            has_atomics: false,
        }
    }

    pub fn start_block(&mut self, slot: u16, number: u64) {
        self.order.start_block(slot, number);
        self.copies.clear_block(slot);
    }

    /// Prepares the `check` of an atomic operation that has already been applied to memory, where
    /// it found the big-endian bytes `previous_bits`.
    #[inline]
    pub fn begin_atomic(
        &mut self,
        thread: ThreadId,
        segment: &mut Segment,
        access: &Access,
        op: AtomicOp,
        previous_bits: u64,
    ) {
        self.has_atomics = true;
        if op.kind == AtomicKind::Read {
            self.order.read_atomically(thread, access.address, op);
            if let Some(write) = segment.shadow.latest_atomic_write(access.address - segment.start)
            {
                self.order.record_reads_from(thread, write, access.address, op);
            }
        }
        if access.writes {
            self.order.begin_atomic_write(thread);
            if let Some(undo_log) = &mut segment.undo_log {
                let previous = &previous_bits.to_be_bytes()[size_of::<u64>() - access.bytes..];
                undo_log.save_overwritten(access.address, previous);
            }
        }
    }

    #[inline(always)]
    pub fn check(
        &mut self,
        thread: ThreadId,
        segment: &mut Segment,
        access: &Access,
    ) -> Result<(), Finding> {
        let &Access { address, bytes, reads, writes, .. } = access;
        if writes && let Some(undo_log) = &mut segment.undo_log {
            undo_log.save(address, bytes);
        }
        if segment.is_writable {
            self.check_order(thread, segment, access)?;
        }
        let uninitialized_address =
            if reads { segment.find_uninitialized(address, bytes) } else { None };
        if let Some(initialization) = segment.initialization.as_ref().filter(|_| writes) {
            initialization.mark(address, bytes);
        }
        uninitialized_address.map_or(Ok(()), |address| Err(Finding::Unwritten(address)))
    }

    #[inline(always)]
    fn check_order(
        &mut self,
        thread: ThreadId,
        segment: &mut Segment,
        access: &Access,
    ) -> Result<(), Finding> {
        let &Access { address, bytes, mode, location, .. } = access;
        let record = AccessRecord::new(
            self.order.get_time(thread),
            thread.rank,
            mode,
            self.locations.get_index(location),
        );
        if mode == AccessMode::Copy {
            self.copies.start(thread, CopyAccess { address, bytes, record });
        }
        let current = self.order.get_current_access(thread, record, segment.is_shared());
        let (start, offset) = (segment.start, address - segment.start);
        let replaces_atomic = segment
            .shadow
            .record(offset..offset + bytes, &current, access, &mut self.budget)
            .map_err(|(offset, conflict)| Finding::Race(start + offset, conflict))?;
        if replaces_atomic {
            self.order.end_sequences(address..address + bytes);
        }
        Ok(())
    }

    /// Keeps the clocks in proportion to the memory, however many threads release. The interval
    /// between two prunings grows with their cost.
    fn prune_if_due(&mut self, memory: &Memory) {
        let writable =
            memory.segments().filter(|segment| segment.is_writable).map(|segment| segment.bytes);
        let max_bytes = RELEASE_BUDGET_BYTES + writable.sum::<usize>();
        if self.order.release_count > self.max_release_count || self.order.count_bytes() > max_bytes
        {
            let is_full = self.order.count_bytes() > max_bytes;
            let mut count = 0;
            let records = memory.segments().flat_map(|segment| segment.shadow.records());
            self.order.prune(records.inspect(|_| count += 1));
            self.max_release_count = MIN_RELEASES_PER_PRUNING.max(count / 4);
            if is_full && self.order.count_bytes() > max_bytes / 2 {
                self.order.summarize();
            }
        }
    }

    /// Completes all but the latest `pending` groups of a thread's copies.
    pub fn wait_copies(&mut self, thread: ThreadId, pending: usize, memory: &mut Memory) {
        for CopyAccess { address, bytes, record } in self.copies.complete(thread, pending) {
            if let Some(segment) = memory.find_segment(thread.slot, address) {
                let (offset, completed) =
                    (address - segment.start, record.to_completed(self.order.get_time(thread)));
                segment.shadow.complete(offset..offset + bytes, record, completed);
            }
        }
    }
}
