//! Dispatches an access to the checker, the traffic recorder and the progress monitor, and decides
//! whether its thread yields.

use super::{Access, AtomicOp};
use crate::cpu::SourceLocation;
use crate::cpu::deadlock::Poll;
use crate::cpu::executor::Executor;
use crate::cpu::workers::{suspend, with_executor};

/// The result of dispatching an access. It is a full word, because the upper bits of a register
/// that holds a `bool` keep stale executor state, which would perturb stack fingerprints.
#[derive(Clone, Copy, Default)]
pub(super) struct AccessStatus(usize);

impl AccessStatus {
    #[inline]
    fn new(is_contended: bool, has_yielded: bool) -> Self {
        Self(usize::from(is_contended) | usize::from(has_yielded) << 1)
    }

    /// Runs `dispatch` on the current executor. On the host, returns the default.
    #[inline]
    pub(super) fn from_executor(dispatch: impl FnOnce(&mut Executor) -> Self) -> Self {
        with_executor(dispatch).unwrap_or_default()
    }

    /// Whether other cores may write the accessed memory.
    #[inline]
    pub(super) fn is_contended(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline]
    pub(super) fn suspend_if_due(self) {
        if self.0 & 2 != 0 {
            suspend();
        }
    }
}

impl Executor {
    /// Checks and counts an access, and returns whether other cores may write the accessed memory.
    #[inline(always)]
    fn process_access(&mut self, access: &Access) -> bool {
        let Some(segment) = self.memory.find_segment(self.current.slot, access.address) else {
            return false;
        };
        let is_contended =
            self.launch.executor_count > 1 && segment.is_writable && !segment.is_shared();
        if let Some(recorder) = &mut self.recorder {
            recorder.record(self.current, *access, segment.is_shared());
        }
        if let Some(checker) = &mut self.checker
            && let Err(finding) = checker.check(self.current, segment, access)
        {
            self.report(finding, *access);
        }
        is_contended
    }

    #[inline(never)]
    pub(super) fn dispatch_access(&mut self, access: &Access) -> AccessStatus {
        AccessStatus::new(self.process_access(access), false)
    }

    /// Specialized for plain loads, so that most checks are constant-folded.
    #[inline(never)]
    pub(super) fn dispatch_load(
        &mut self,
        address: usize,
        bytes: usize,
        word_size: usize,
        location: SourceLocation,
    ) -> AccessStatus {
        let is_contended = self.process_access(&Access::read(address, bytes, word_size, location));
        let is_yield_due = self.count_load();
        if is_yield_due {
            self.yield_after_load(address, location);
        }
        AccessStatus::new(is_contended, is_yield_due)
    }

    /// Specialized for plain stores.
    #[inline(never)]
    pub(super) fn dispatch_store(
        &mut self,
        address: usize,
        bytes: usize,
        word_size: usize,
        location: SourceLocation,
    ) -> AccessStatus {
        AccessStatus::new(
            self.process_access(&Access::write(address, bytes, word_size, location)),
            false,
        )
    }

    /// Dispatches an atomic operation that read `bits`. `change` has the new bytes, if they differ.
    #[inline(never)]
    pub(super) fn dispatch_atomic(
        &mut self,
        access: &Access,
        op: AtomicOp,
        bits: u64,
        change: Option<&[u8]>,
    ) -> AccessStatus {
        let (thread, thread_slot) = (self.current, self.get_thread_slot(self.current));
        if let Some(checker) = &mut self.checker
            && let Some(segment) = self.memory.find_segment(thread.slot, access.address)
        {
            checker.begin_atomic(thread, segment, access, op, bits);
        }
        let is_contended = self.process_access(access);
        if let Some(checker) = self.checker.as_mut().filter(|_| access.writes) {
            checker.order.write_atomically(thread, access.address, op);
        }
        let poll = Poll { address: access.address, bits, location: access.location };
        if let Some(bytes) = change {
            self.monitor.record_atomic_change(thread_slot, poll, bytes);
            if !self.is_preempted_after_atomic(true) {
                return AccessStatus::new(is_contended, false);
            }
        } else if self.monitor.record_atomic_read(thread_slot, poll, access.bytes)
            || self.is_preempted_after_atomic(false)
        {
            self.monitor.count_poll();
        } else {
            return AccessStatus::new(is_contended, false);
        }
        if self.monitor.should_skip_yield(access.location) {
            return AccessStatus::new(is_contended, false);
        }
        self.yield_thread();
        AccessStatus::new(is_contended, true)
    }

    /// Yields after a plain load, which may be part of a spin loop that lacks atomics.
    #[cold]
    fn yield_after_load(&mut self, address: usize, location: SourceLocation) {
        let poll = Poll { address, bits: 0, location };
        if self.monitor.record_read(self.get_thread_slot(self.current), poll) {
            self.monitor.count_poll();
        }
        self.yield_thread();
    }
}
