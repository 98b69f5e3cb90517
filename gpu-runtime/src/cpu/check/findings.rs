//! Turns what the checker finds into faults.

use super::access_record::AccessRecord;
use super::shadow::Conflict;
use super::{Finding, MAX_UNDO_BYTES_WITHOUT_ATOMICS};
use crate::cpu::access::{Access, AccessMode};
use crate::cpu::executor::{Executor, Position, ThreadId};
use crate::{Dim3, Fault, FaultKind, OtherAccess};
use std::panic::Location;

/// The number of rounds for which a launch continues after a read of uninitialized memory.
const DEFERRAL_ROUNDS: u32 = 64;

/// A read of uninitialized memory. If an unordered write follows, the race is the better report, so
/// this one is deferred.
pub(super) struct DeferredUninitializedRead {
    fault: Fault,
    rounds_left: u32,
}

fn format_thread(thread: Dim3, block: Dim3) -> String {
    format!("thread {thread} of block {block}")
}

fn format_access(access: &OtherAccess) -> String {
    format!("{} at {}:{}", format_thread(access.thread, access.block), access.file, access.line)
}

fn describe_mode(mode: AccessMode, writes: bool) -> &'static str {
    match (mode, writes) {
        (AccessMode::Plain, false) => "read",
        (AccessMode::Plain, true) => "write",
        (AccessMode::Copy, false) => "asynchronous read",
        (AccessMode::Copy, true) => "asynchronous write",
        (AccessMode::Atomic(_), false) => "atomic read",
        (AccessMode::Atomic(_), true) => "atomic write",
    }
}

impl Executor {
    pub(in crate::cpu) fn format_thread_name(&self, thread: ThreadId) -> String {
        let Position { thread, block, .. } = self.get_position(thread);
        format_thread(thread, block)
    }

    pub(super) fn describe_origin(&self, record: AccessRecord) -> Option<OtherAccess> {
        let checker = self.checker.as_ref()?;
        let location = checker.locations.get_location(record);
        Some(OtherAccess {
            file: location.map_or("an unknown file", |location| location.file()),
            line: location.map_or(0, |location| location.line()),
            block: self.shape.blocks.delinearize(checker.order.get_block_of(record).into()),
            thread: self.threads[usize::from(record.rank())],
        })
    }

    #[cold]
    pub(in crate::cpu) fn report(&mut self, finding: Finding, access: Access) -> Option<()> {
        let has_deferred_read = self.checker.as_ref()?.uninitialized_read.is_some();
        let address = match finding {
            _ if self.has_stopped => return None,
            Finding::Unwritten(_) if has_deferred_read => return None,
            Finding::Unwritten(address) | Finding::Race(address, _) => address,
        };
        let segment = self.memory.find_segment(self.current.slot, address)?;
        let (cell, name) = (segment.get_cell(address), segment.describe_scalar(address));
        if let Finding::Race(_, Conflict { earlier, wrote }) = finding {
            let other = self.describe_origin(earlier)?;
            let message = format!(
                "data race on {name}: nothing orders this {} after the {} by {}; {}",
                describe_mode(access.mode, access.writes),
                describe_mode(earlier.mode(), wrote),
                format_access(&other),
                self.format_race_hint(&access, earlier, other.block)
            );
            self.fail(FaultKind::Race { cell, other }, message, access.location);
        } else {
            let message = format!("this reads {name}, which nothing has written");
            let fault = self.create_fault(FaultKind::Unwritten { cell }, message, access.location);
            self.checker.as_mut()?.uninitialized_read =
                Some(DeferredUninitializedRead { fault, rounds_left: DEFERRAL_ROUNDS });
        }
        Some(())
    }

    /// Describes the cell at `address`, which a thread polls, and its last writer.
    pub(in crate::cpu) fn describe_polled(&mut self, slot: u16, address: usize) -> Option<String> {
        let segment = self.memory.find_segment(slot, address)?;
        let (name, write) = (
            segment.describe_element(address),
            segment.shadow.latest_write(address - segment.start),
        );
        Some(match write.and_then(|record| self.describe_origin(record)) {
            Some(writer) => format!("{name}, last written by {}", format_access(&writer)),
            None => name,
        })
    }

    /// Fails the launch if it has read unwritten memory.
    pub(in crate::cpu) fn report_uninitialized_read(&mut self) {
        if let Some(uninitialized_read) =
            self.checker.as_mut().and_then(|checker| checker.uninitialized_read.take())
        {
            self.stop(uninitialized_read.fault);
        }
    }

    pub(in crate::cpu) fn end_checked_round(&mut self) {
        let Some(checker) = &mut self.checker else { return };
        checker.prune_if_due(&self.memory);
        if !checker.has_atomics
            && self.launch.rerun.is_none()
            && self.memory.count_undo_bytes() > MAX_UNDO_BYTES_WITHOUT_ATOMICS
        {
            self.memory.take_undo_logs();
        }
        if checker.order.is_exhausted() {
            let message =
                "this launch has too many blocks or barriers to check; set GPU_CHECKS=off";
            self.fail(FaultKind::Panic, message.into(), Location::caller());
        } else if let Some(uninitialized_read) = &mut checker.uninitialized_read {
            uninitialized_read.rounds_left -= 1;
            if uninitialized_read.rounds_left == 0 {
                self.report_uninitialized_read();
            }
        }
    }
}
