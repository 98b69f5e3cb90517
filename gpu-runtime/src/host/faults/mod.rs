//! Tracks which data comes from a failed launch, and which streams have yet to report a failure.
//!
//! This is taint propagation. Work that fails, or that reads bytes which hold a failure, passes
//! the failure to all bytes that it can write. A failure lives as long as some bytes hold it.
//!
//! The CPU device knows each outcome at once. A GPU does not, so its work is also logged in
//! [`PendingWork`], and the log is propagated when a wait finds reports.

mod pending;
mod ranges;
#[cfg(test)]
mod tests;
mod watchdog;

pub(super) use ranges::ByteRange;
pub(super) use watchdog::Watchdog;

use crate::fault::Reports;
use crate::{Error, Fault, FaultKind, Result};
use pending::PendingWork;
use ranges::RangeMap;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Read,
    /// It may read and write any of the bytes.
    Write,
    /// It writes all of the bytes and reads none.
    Replace,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub range: ByteRange,
    pub usage: Usage,
}

/// Whether some work can fail by itself, and so needs a slot on a GPU.
#[derive(Clone, Copy)]
pub(super) enum WorkKind {
    Copy,
    Launch,
    /// With the graph's previous replay, if it has had one.
    Replay(Option<Started>),
}

/// Work that the tracker has accepted.
#[derive(Clone, Copy)]
pub(super) struct Started {
    /// Work is numbered from 1, across all streams of a device.
    pub number: u64,
    /// The record in which a GPU reports its failure; 0 if it needs none.
    pub slot: usize,
    /// Whether it depends on a fault that no wait has found yet. The CPU device then skips it.
    pub has_failed_input: bool,
}

struct Failure {
    fault: Fault,
    /// The work that failed.
    number: u64,
    /// Whether a read has returned it. A rejection then spreads no further.
    was_read: AtomicBool,
}

impl Failure {
    fn is_rejection(&self) -> bool {
        self.fault.kind == FaultKind::Rejected
    }

    /// Of several failures, the one with the least key is reported: the earliest fault, if any.
    fn get_priority(&self) -> (bool, u64) {
        (self.is_rejection(), self.number)
    }
}

type FailureMap = RangeMap<Arc<Failure>>;

#[derive(Default)]
struct StreamState {
    latest_number: u64,
    /// The failures in this stream's work that it has not reported, by their number.
    unreported: BTreeMap<u64, Weak<Failure>>,
    /// The earliest unreported failure that no memory holds. Any wait reports it.
    orphan: Option<(u64, Fault)>,
}

impl StreamState {
    fn add_orphan(&mut self, number: u64, fault: &Fault) {
        if self.orphan.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
            self.orphan = Some((number, fault.clone()));
        }
    }

    fn report_orphan(&mut self) -> Result<()> {
        self.orphan.take().map_or(Ok(()), |(_, fault)| Err(Error::Fault(Box::new(fault))))
    }
}

#[derive(Default)]
pub(super) struct FaultTracker {
    latest_number: u64,
    /// A wait has found the failures up to this number. Later ones exist only on the CPU device,
    /// which hides them from the host until a wait, as a GPU does.
    visible_number: u64,
    failures: FailureMap,
    streams: Vec<StreamState>,
    /// `None` on the CPU device.
    pub pending: Option<PendingWork>,
}

/// The failure that work with these `accesses` reads.
fn find_inherited(failures: &FailureMap, accesses: &[Access]) -> Option<Arc<Failure>> {
    let reads = accesses.iter().filter(|access| access.usage != Usage::Replace);
    let found =
        reads.flat_map(|read| failures.find_overlaps(read.range)).map(|(_, failure)| failure);
    let propagating =
        found.filter(|failure| !failure.is_rejection() || !failure.was_read.load(Relaxed));
    propagating.min_by_key(|failure| failure.get_priority()).cloned()
}

fn get_written_ranges(accesses: &[Access]) -> impl Iterator<Item = ByteRange> {
    accesses.iter().filter(|access| access.usage != Usage::Read).map(|access| access.range)
}

impl FaultTracker {
    pub fn new(is_gpu: bool) -> Self {
        Self { pending: is_gpu.then(PendingWork::new), ..Self::default() }
    }

    /// Starts to track a new stream, which may have the index of an idle one.
    pub fn open_stream(&mut self, stream: usize) {
        self.streams.resize_with(self.streams.len().max(stream + 1), StreamState::default);
        self.streams[stream] = StreamState::default();
        self.pending.iter_mut().for_each(|pending| pending.open_stream(stream));
    }

    pub fn get_latest_number(&self, stream: usize) -> u64 {
        self.streams[stream].latest_number
    }

    /// Records that the work of `stream` up to `number` has completed, and that all its reports are
    /// in.
    pub fn retire(&mut self, stream: usize, number: u64) {
        self.pending.iter_mut().for_each(|pending| pending.retire(stream, number));
    }

    /// Fails if work with these `accesses` would read poisoned bytes.
    #[inline]
    pub fn check_inputs(&self, accesses: &[Access]) -> Result<()> {
        if self.failures.is_empty() { Ok(()) } else { self.check_inputs_slow_path(accesses) }
    }

    #[cold]
    fn check_inputs_slow_path(&self, accesses: &[Access]) -> Result<()> {
        match find_inherited(&self.failures, accesses) {
            Some(failure) if !failure.is_rejection() && failure.number <= self.visible_number => {
                Err(Error::Poisoned(Box::new(failure.fault.clone())))
            }
            _ => Ok(()),
        }
    }

    /// Numbers new work, and passes the known failures of its inputs to its outputs.
    #[inline]
    pub fn start_work(&mut self, stream: usize, kind: WorkKind, accesses: &[Access]) -> Started {
        self.latest_number += 1;
        let number = self.latest_number;
        self.streams[stream].latest_number = number;
        let has_failed_input = !self.failures.is_empty()
            && self.add_outcome(stream, number, accesses, Reports::default());
        let mut started = Started { number, slot: 0, has_failed_input };
        let Some(pending) = &mut self.pending else { return started };
        let slot = match kind {
            WorkKind::Copy if get_written_ranges(accesses).next().is_none() => return started,
            WorkKind::Copy => None,
            WorkKind::Launch => Some(pending.take_slot(None)),
            WorkKind::Replay(previous) => {
                // No other work can tell consecutive replays apart, so they share an entry.
                if previous.is_some_and(|previous| previous.number + 1 == number)
                    && let Some(slot) = pending.extend_last(stream, number)
                {
                    return Started { slot, ..started };
                }
                Some(pending.take_slot(previous.map(|previous| previous.slot)))
            }
        };
        pending.push(stream, number, slot, accesses);
        started.slot = slot.unwrap_or(0);
        started
    }

    /// Propagates the work `number`, which had these `reports`. Returns whether its outputs are
    /// poisoned.
    #[cold]
    pub fn add_outcome(
        &mut self,
        stream: usize,
        number: u64,
        accesses: &[Access],
        reports: Reports,
    ) -> bool {
        let mut failures = std::mem::take(&mut self.failures);
        let is_poisoned = self.propagate(&mut failures, stream, number, accesses, reports);
        self.failures = failures;
        is_poisoned
    }

    fn propagate(
        &mut self,
        failures: &mut FailureMap,
        stream: usize,
        number: u64,
        accesses: &[Access],
        Reports { fault, rejection }: Reports,
    ) -> bool {
        let create = |fault| Arc::new(Failure { fault, number, was_read: false.into() });
        let inherited = find_inherited(failures, accesses);
        self.add_unreported(stream, inherited.as_ref());
        let failure = match (inherited, fault) {
            // What this work reports may be a consequence of its input.
            (Some(inherited), _) if !inherited.is_rejection() => Some(inherited),
            (_, Some(fault)) => {
                // The rejection came first, and may be the cause of the fault.
                rejection.inspect(|rejection| self.streams[stream].add_orphan(number, rejection));
                Some(create(fault))
            }
            (inherited, None) => inherited.or_else(|| rejection.map(create)),
        };
        self.add_unreported(stream, failure.as_ref());
        for range in get_written_ranges(accesses) {
            self.release(failures.assign(range, failure.as_ref()));
        }
        let is_poisoned = failure.as_ref().is_some_and(|failure| !failure.is_rejection());
        self.release(failure);
        is_poisoned
    }

    /// A failure that was visible before the work started is not new to its stream.
    fn add_unreported(&mut self, stream: usize, failure: Option<&Arc<Failure>>) {
        if let Some(failure) = failure.filter(|failure| failure.number > self.visible_number) {
            self.streams[stream].unreported.insert(failure.number, Arc::downgrade(failure));
        }
    }

    /// Drops `failures`. One that no memory holds any more, and that no read has returned, becomes
    /// an orphan of the streams that have yet to report it.
    fn release(&mut self, failures: impl IntoIterator<Item = Arc<Failure>>) {
        for Failure { fault, number, was_read } in failures.into_iter().filter_map(Arc::into_inner)
        {
            let was_read = was_read.into_inner();
            for stream in &mut self.streams {
                if stream.unreported.remove(&number).is_some() && !was_read {
                    stream.add_orphan(number, &fault);
                }
            }
        }
    }

    fn assign(&mut self, range: ByteRange, failure: Option<&Arc<Failure>>) {
        let removed = self.failures.assign(range, failure);
        self.release(removed);
    }

    /// Propagates a GPU's `reports`, which are by slot, through all logged work. That work must
    /// have completed.
    pub fn resolve_pending(&mut self, mut reports: BTreeMap<usize, Reports>) {
        let Some(mut pending) = self.pending.take() else { return };
        // The known failures have been propagated already, so the new ones need a map of their own.
        let mut new_failures = FailureMap::default();
        // None of those is visible, though waits on other streams may have passed their numbers.
        self.visible_number = 0;
        for (stream, entry, accesses) in pending.sort_entries() {
            let reports = entry.slot.and_then(|slot| reports.remove(&slot)).unwrap_or_default();
            self.propagate(&mut new_failures, stream, entry.number, accesses, reports);
        }
        for (range, failure) in new_failures.into_entries() {
            let known =
                self.failures.find_overlaps(range).map(|(range, known)| (range, known.clone()));
            let retained: Vec<_> = known
                .filter(|(_, known)| !known.was_read.load(Relaxed) && failure.is_rejection())
                .collect();
            self.assign(range, Some(&failure));
            for (range, known) in retained {
                self.assign(range, Some(&known));
            }
            self.release([failure]);
        }
        pending.retire_all();
        self.pending = Some(pending);
        self.publish();
    }

    /// Makes all failures so far visible. Foreign memory loses them, since its owner can overwrite
    /// it unnoticed.
    pub fn publish(&mut self) {
        self.visible_number = self.latest_number;
        self.assign(ByteRange { allocation: ByteRange::FOREIGN, start: 0, end: u64::MAX }, None);
    }

    /// The outcome of a wait for all of `stream`: the earliest failure that it has not reported.
    pub fn report_stream(&mut self, stream: usize) -> Result<()> {
        let stream = &mut self.streams[stream];
        let live =
            std::mem::take(&mut stream.unreported).into_values().find_map(|weak| weak.upgrade());
        live.inspect(|failure| stream.add_orphan(failure.number, &failure.fault));
        stream.report_orphan()
    }

    /// The outcome of a read of `ranges` on `stream`: their failure, or else the stream's orphan.
    /// A rejection is returned once, which leaves the bytes readable.
    pub fn report_read(&mut self, stream: usize, ranges: &[ByteRange]) -> Result<()> {
        let found = ranges.iter().flat_map(|&range| self.failures.find_overlaps(range));
        let found = found.map(|(_, failure)| failure).min_by_key(|failure| failure.get_priority());
        let stream = &mut self.streams[stream];
        let Some(failure) = found.cloned() else {
            return stream.report_orphan();
        };
        failure.was_read.store(true, Relaxed);
        let is_first_report = stream.unreported.remove(&failure.number).is_some();
        let fault = Box::new(failure.fault.clone());
        if !failure.is_rejection() {
            return Err(if is_first_report { Error::Fault(fault) } else { Error::Poisoned(fault) });
        }
        ranges.iter().for_each(|&range| self.assign(range, None));
        self.release([failure]);
        Err(Error::Fault(fault))
    }
}
