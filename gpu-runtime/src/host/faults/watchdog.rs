//! Cancels a GPU's launches that depend on a fault.
//!
//! Such a launch is queued before the host learns of the fault, and may poll for a value that the
//! failed launch never wrote. Only the host knows the dependencies, and the program's threads may
//! all be blocked in the driver behind that launch. So a thread of its own flags them.

use super::pending::PendingWork;
use super::ranges::RangeMap;
use super::{FaultTracker, Usage, get_written_ranges};
use crate::cuda::StatusFlags;
use crate::host::lock;
use crate::{Error, Result};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The thread, which ends when the sender is dropped.
pub(in crate::host) struct Watchdog {
    thread: Option<(Sender<()>, JoinHandle<()>)>,
    process_id: u32,
}

impl Watchdog {
    pub fn spawn(tracker: Arc<Mutex<FaultTracker>>, flags: Arc<StatusFlags>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let poll_flags = move || {
            while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if flags.has_reports()
                    && let Some(pending) = &mut lock(&tracker).pending
                {
                    let dependents = find_dependents(pending, |slot| flags.has_faulted(slot));
                    dependents.into_iter().for_each(|slot| flags.cancel(slot));
                }
            }
        };
        match thread::Builder::new().name("gpu-watchdog".into()).spawn(poll_flags) {
            Ok(thread) => {
                Ok(Self { thread: Some((sender, thread)), process_id: std::process::id() })
            }
            Err(error) => Err(Error::Unavailable(format!(
                "cannot start the device's watchdog thread: {error}"
            ))),
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.process_id != std::process::id() {
            // The child of a `fork` does not have the thread, and joining it would panic.
            std::mem::forget(self.thread.take());
        } else if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// The slots of the launches that read, directly or not, the output of one that `has_faulted`.
pub(super) fn find_dependents(
    pending: &mut PendingWork,
    has_faulted: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let (mut poisoned, mut dependents) = (RangeMap::default(), Vec::new());
    for (_, entry, accesses) in pending.sort_entries() {
        let mut reads = accesses.iter().filter(|access| access.usage != Usage::Replace);
        let is_dependent = reads.any(|read| poisoned.find_overlaps(read.range).next().is_some());
        dependents.extend(entry.slot.filter(|_| is_dependent));
        let poison = (is_dependent || entry.slot.is_some_and(&has_faulted)).then_some(&());
        get_written_ranges(accesses).for_each(|range| _ = poisoned.assign(range, poison));
    }
    dependents
}
