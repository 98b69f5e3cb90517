//! The atomic accesses to one cell since its last plain write.
//!
//! In PTX's memory model, a write precedes whatever follows a read that observed it. So an access
//! that follows a read-modify-write also follows the write that it read, in this execution. An
//! atomic store observes nothing, so the write that it overwrites must be checked separately.

use super::access_record::AccessRecord;
use super::happens_before::CurrentAccess;
use super::shadow::{Conflict, ShadowBudget, record_second_read};

/// Maximum length of one cell's [`OverwrittenWrites`], which bounds the cost of a plain access.
const MAX_OVERWRITTEN_WRITES: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(super) struct AtomicWrite {
    /// It is current while `reads` has every read that observed it.
    record: AccessRecord,
    /// Two atomic reads of the cell. Those that observed this write are current.
    reads: [AccessRecord; 2],
}

impl AtomicWrite {
    /// Whether a read that observed this write can precede `current`.
    fn may_be_observed_by(&self, current: &CurrentAccess<'_>) -> bool {
        !self.record.is_current()
            || self.reads.into_iter().any(|read| read.is_current() && current.follows(read))
    }

    #[inline]
    fn check(&self, current: &CurrentAccess<'_>) -> Result<(), Conflict> {
        if !current.conflicts_with_atomic(self.record) {
            return Ok(());
        }
        if !self.may_be_observed_by(current) {
            return Err(Conflict { earlier: self.record, wrote: true });
        }
        current.record_schedule_dependence(self.record);
        Ok(())
    }

    fn records(&self) -> [AccessRecord; 3] {
        [self.record, self.reads[0], self.reads[1]]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct AtomicHistory {
    latest: AtomicWrite,
    /// An earlier write that precedes `latest` only through atomics. Of several, it is the most
    /// distant, so that a barrier that orders it and `latest` orders them all.
    observed_write: AccessRecord,
}

impl AtomicHistory {
    pub fn latest_write(&self) -> AccessRecord {
        self.latest.record
    }

    #[inline]
    pub fn check(&self, current: &CurrentAccess<'_>, writes: bool) -> Result<(), Conflict> {
        self.latest.check(current)?;
        if current.conflicts_with_atomic(self.observed_write) {
            current.record_schedule_dependence(self.observed_write);
        }
        let mut reads = self.latest.reads.into_iter();
        match writes.then(|| reads.find(|&read| current.conflicts_with_atomic(read))).flatten() {
            Some(earlier) => Err(Conflict { earlier, wrote: false }),
            None => Ok(()),
        }
    }

    /// Records an atomic read that writes nothing.
    #[inline]
    pub fn record_read(&mut self, current: &CurrentAccess<'_>) {
        let AtomicWrite { record: write, reads: [first, second] } = &mut self.latest;
        let evicted = match current.follows(*first) {
            true => std::mem::replace(first, current.record),
            false => record_second_read(*first, second, current),
        };
        let is_redundant =
            || [*first, *second].contains(&current.record) && current.is_same_epoch(evicted);
        if write.is_current() && evicted.is_current() && !is_redundant() {
            *write = write.to_outdated();
        }
    }

    /// Records an atomic write. `reads` is false for a store. Returns the previous write if this
    /// one overwrites it without following it.
    #[inline]
    pub fn record_write(
        &mut self,
        current: &CurrentAccess<'_>,
        reads: bool,
    ) -> Option<AtomicWrite> {
        let previous = self.latest;
        self.latest = AtomicWrite {
            record: current.record,
            reads: previous.reads.map(AccessRecord::to_outdated),
        };
        if current.follows_by_barriers(previous.record) {
            return None;
        }
        if !reads && !current.follows(previous.record) && !previous.may_be_observed_by(current) {
            return Some(previous);
        }
        if current.follows_by_barriers(self.observed_write)
            || current.is_at_least_as_distant(previous.record, self.observed_write)
        {
            self.observed_write = previous.record;
        }
        None
    }

    pub fn records(&self) -> impl Iterator<Item = AccessRecord> {
        self.latest.records().into_iter().chain([self.observed_write])
    }
}

/// The atomic writes to one cell that unordered atomic stores have overwritten, oldest first.
#[derive(Clone, Default)]
pub(super) struct OverwrittenWrites(Vec<AtomicWrite>);

impl OverwrittenWrites {
    /// An atomic access can conflict only through its scope, and is checked against the last entry.
    pub fn check(&self, current: &CurrentAccess<'_>) -> Result<(), Conflict> {
        let count = if current.record.is_atomic() { 1 } else { self.0.len() };
        self.0.iter().rev().take(count).try_for_each(|write| write.check(current))
    }

    /// Adds `write`, which the store `current` has overwritten. A full list keeps the more distant
    /// of `write` and its last entry, which suffices where only barriers order accesses.
    pub fn push(
        &mut self,
        write: AtomicWrite,
        current: &CurrentAccess<'_>,
        budget: &mut ShadowBudget,
    ) {
        let writes = &mut self.0;
        while writes.pop_if(|last| current.follows_by_barriers(last.record)).is_some() {}
        // A push at capacity doubles the vector.
        if writes.len() < writes.capacity()
            || writes.len() < MAX_OVERWRITTEN_WRITES && budget.try_reserve(size_of_val(&**writes))
        {
            writes.push(write);
        } else if let Some(last) = writes.last_mut()
            && current.is_at_least_as_distant(write.record, last.record)
        {
            *last = write;
        }
    }

    pub fn records(&self) -> impl Iterator<Item = AccessRecord> {
        self.0.iter().flat_map(AtomicWrite::records)
    }
}
