//! Tracks which executors are stalled. A deadlock requires that all are stalled on the same version
//! of memory.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(in crate::cpu) struct StallRegistry(Mutex<State>);

struct State {
    running_count: usize,
    /// Incremented whenever an executor publishes progress.
    version: u64,
    /// The waits of each executor that is stalled on this version, by its OS thread.
    stalled: Vec<(std::thread::ThreadId, Vec<String>)>,
}

impl StallRegistry {
    pub fn new(running_count: usize) -> Self {
        Self(Mutex::new(State { running_count, version: 0, stalled: Vec::new() }))
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the current version, after incrementing it if the calling executor `has_progressed`.
    pub(super) fn sync_version(&self, has_progressed: bool) -> u64 {
        let mut state = self.lock_state();
        if has_progressed {
            state.version += 1;
            state.stalled.clear();
        }
        state.version
    }

    pub fn deregister(&self) {
        self.sync_version(true);
        self.lock_state().running_count -= 1;
    }

    /// Records that the calling executor is stalled on `version`. If all are, returns their waits.
    pub(super) fn report(&self, version: u64, waits: Vec<String>) -> Option<Vec<String>> {
        let (mut state, thread_id) = (self.lock_state(), std::thread::current().id());
        if version != state.version {
            return None;
        }
        state.stalled.retain(|(executor, _)| *executor != thread_id);
        state.stalled.insert(0, (thread_id, waits));
        let is_complete = state.stalled.len() == state.running_count;
        is_complete.then(|| state.stalled.drain(..).flat_map(|(_, waits)| waits).collect())
    }
}
