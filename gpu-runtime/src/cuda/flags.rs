//! Flags in host memory by which kernels signal their reports, so that a wait without any report
//! copies nothing.

use super::{PageLocked, SLOT_COUNT, Stream};
use crate::Result;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The first flag is set with any report or printed value. Then each slot has two, for a fault
/// and for a rejection. The CUDA prelude has the same layout.
const FLAG_COUNT: usize = 1 + 2 * SLOT_COUNT;

pub(crate) struct StatusFlags(PageLocked);

impl StatusFlags {
    /// # Safety
    ///
    /// The kernels that use the flags must end before this is dropped.
    pub(super) unsafe fn new(stream: &Stream) -> Result<Self> {
        // SAFETY: the caller upholds the same contract.
        unsafe { PageLocked::new(stream, FLAG_COUNT) }.map(Self)
    }

    pub(super) fn address(&self) -> u64 {
        self.0.address
    }

    fn as_atomics(&self) -> &[AtomicU8; FLAG_COUNT] {
        // SAFETY: the bytes live as long as `self`, and kernels access each one whole.
        unsafe { &*self.0.data() }
    }

    /// Whether a kernel has recorded anything. This is certain only for kernels that have ended.
    pub fn has_reports(&self) -> bool {
        self.as_atomics()[0].load(Relaxed) != 0
    }

    /// Whether the launch with this `slot` has faulted or is cancelled.
    pub fn has_faulted(&self, slot: usize) -> bool {
        self.as_atomics()[1 + 2 * slot].load(Relaxed) != 0
    }

    pub(super) fn has_report(&self, slot: usize) -> bool {
        self.has_faulted(slot) || self.as_atomics()[2 + 2 * slot].load(Relaxed) != 0
    }

    /// Makes the polling loops of the launch with this `slot` end their threads.
    pub fn cancel(&self, slot: usize) {
        self.as_atomics()[1 + 2 * slot].store(1, Relaxed);
    }

    pub fn clear(&self) {
        self.as_atomics().iter().for_each(|flag| flag.store(0, Relaxed));
    }
}
