//! Distinguishes threads that poll forever from those that will make progress.
//!
//! After some rounds without progress, a *probe* takes a fingerprint of each thread's stack, and of
//! the changing memory, whenever the thread suspends. If only earlier states recur, they recur
//! forever. A loop that counts its attempts never repeats a state, so it may run up to the poll
//! limit.

use super::Poll;
use super::livelock::{LivelockDetector, MAX_ROUNDS_PER_POLL};
use crate::cpu::SourceLocation;
use crate::cpu::hash::WordSet;
use crate::cpu::launch::LaunchState;

/// The idle round of the first probe. Each later one waits four times as long.
const FIRST_PROBE_ROUND: u64 = 16;
/// A probe is abandoned once it has seen this many states, or this many rounds with new ones.
const MAX_STATES: usize = 1 << 20;
const MAX_PROBE_ROUNDS: u64 = 4096;
/// Livelock detection starts after this many rounds in which no thread ended. If the changes prove
/// to be real work, the next attempt waits four times as long, up to `MAX_LIVELOCK_INTERVAL`.
const FIRST_LIVELOCK_ROUND: u64 = 256;
const MAX_LIVELOCK_INTERVAL: u64 = 1 << 16;
/// The maximum number of yields that a thread skips before it reaches a probe's yield location.
const MAX_SKIPPED_YIELDS: u32 = 64;

#[derive(Default)]
struct Probe {
    states: WordSet<u64>,
    rounds: u64,
    /// The number of rounds up to the last in which a state was new.
    last_new_state_round: u64,
    version: u64,
    /// Threads that back off may exclude each other only because they are interleaved. So a probe
    /// tries each of `idle_change_locations` in turn as the only yield point.
    yield_location_index: Option<usize>,
    skipped_yields: u32,
}

/// Monitors one executor for a lack of progress.
pub(in crate::cpu) struct ProgressMonitor {
    /// Whether this round had progress that no spin loop can make, and whether it had a memory
    /// change that counts as progress.
    has_worked: bool,
    has_changed: bool,
    /// Whether the stall registry has yet to learn of some progress, and whether it lists this
    /// executor as stalled.
    has_unpublished_progress: bool,
    is_reported: bool,
    /// The rounds since the last work, and those since the last progress of any kind.
    busy_rounds: u64,
    idle_rounds: u64,
    idle_polls: u64,
    /// Whether memory has changed in the idle rounds, and the lines at which atomics did that.
    has_idle_changes: bool,
    idle_change_locations: Vec<SourceLocation>,
    poll_limit: u64,
    next_livelock_round: u64,
    livelock: Option<LivelockDetector>,
    next_probe_round: u64,
    probe: Option<Probe>,
    /// For each thread slot.
    polls: Vec<Option<Poll>>,
}

impl ProgressMonitor {
    pub fn new(thread_slot_count: usize, poll_limit: u64) -> Self {
        Self {
            has_worked: false,
            has_changed: false,
            has_unpublished_progress: false,
            is_reported: false,
            busy_rounds: 0,
            idle_rounds: 0,
            idle_polls: 0,
            has_idle_changes: false,
            idle_change_locations: Vec::new(),
            poll_limit,
            next_livelock_round: FIRST_LIVELOCK_ROUND,
            livelock: None,
            next_probe_round: FIRST_PROBE_ROUND,
            probe: None,
            polls: vec![None; thread_slot_count],
        }
    }

    /// Records progress that no spin loop can make, such as the end of a thread.
    #[inline]
    pub fn record_progress(&mut self) {
        self.has_worked = true;
    }

    /// Records that the cell at `address` has changed to `bytes`, and returns whether that is no
    /// progress.
    #[inline]
    pub fn record_change(&mut self, address: usize, bytes: &[u8]) -> bool {
        let is_idle = self.livelock.is_some() && self.record_livelock_change(address, bytes);
        self.has_changed |= !is_idle;
        is_idle
    }

    #[inline(never)]
    fn record_livelock_change(&mut self, address: usize, bytes: &[u8]) -> bool {
        let is_idle =
            self.livelock.as_mut().is_some_and(|livelock| livelock.record_change(address, bytes))
                || self.exceeds_steady_poll_limit();
        if self.livelock.take_if(|livelock| livelock.exceeds_cell_limit()).is_some() {
            self.next_livelock_round =
                self.busy_rounds + (3 * self.busy_rounds).min(MAX_LIVELOCK_INTERVAL);
            return false;
        }
        self.has_idle_changes |= is_idle;
        is_idle
    }

    #[inline]
    pub fn record_atomic_change(&mut self, thread_slot: usize, poll: Poll, bytes: &[u8]) {
        let is_idle = self.record_change(poll.address, bytes);
        self.polls[thread_slot] = is_idle.then_some(poll);
        if is_idle {
            self.count_poll();
            if !self.idle_change_locations.contains(&poll.location) {
                self.idle_change_locations.push(poll.location);
            }
        }
    }

    /// Records what a thread read, and returns whether its last read was the same.
    #[inline]
    pub fn record_read(&mut self, thread_slot: usize, poll: Poll) -> bool {
        let last = self.polls[thread_slot].replace(poll);
        last.is_some_and(|last| (last.address, last.bits) == (poll.address, poll.bits))
    }

    #[inline]
    pub fn record_atomic_read(&mut self, thread_slot: usize, poll: Poll, bytes: usize) -> bool {
        if let Some(livelock) = &mut self.livelock {
            livelock.record_read(thread_slot, poll, bytes);
        }
        self.record_read(thread_slot, poll)
    }

    #[inline]
    pub fn count_poll(&mut self) {
        self.idle_polls += 1;
    }

    pub fn is_idle(&self) -> bool {
        self.idle_rounds > 0 && !self.has_worked && !self.has_changed
    }

    #[inline]
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    /// Whether a thread that would yield at `location` continues instead.
    #[inline]
    pub fn should_skip_yield(&mut self, location: SourceLocation) -> bool {
        let Some(Probe {
            yield_location_index: Some(yield_location_index), skipped_yields, ..
        }) = &mut self.probe
        else {
            return false;
        };
        *skipped_yields += 1;
        self.idle_change_locations[*yield_location_index] != location
            && *skipped_yields < MAX_SKIPPED_YIELDS
    }

    #[inline]
    pub fn sample(&mut self, fingerprint: impl FnOnce() -> u64) {
        let Some(probe) = &mut self.probe else { return };
        probe.skipped_yields = 0;
        let memory_hash = self.livelock.as_ref().map_or(0, |livelock| livelock.hash);
        if probe.states.len() == MAX_STATES || probe.states.insert(fingerprint() ^ memory_hash) {
            probe.last_new_state_round = probe.rounds + 1;
        }
    }

    /// Whether all running threads have polled past the limit, whatever else they changed.
    fn exceeds_steady_poll_limit(&self) -> bool {
        self.livelock.as_ref().is_some_and(|livelock| livelock.steady_poll_count > self.poll_limit)
    }

    pub(super) fn get_exceeded_limit(&self) -> Option<u64> {
        (self.idle_polls > self.poll_limit || self.exceeds_steady_poll_limit())
            .then_some(self.poll_limit)
    }

    /// Returns the cell that the yielded thread in `thread_slot` polls.
    pub(super) fn get_poll(&self, thread_slot: usize) -> Option<Poll> {
        let livelock = self.livelock.as_ref().filter(|_| self.has_idle_changes);
        livelock
            .and_then(|livelock| livelock.get_polled_cell(thread_slot))
            .or(self.polls[thread_slot])
    }

    pub(super) fn describe_symptom(&self) -> &'static str {
        match self.has_idle_changes {
            false => "and no memory changes",
            true if self.exceeds_steady_poll_limit() => "for memory that does not change",
            true => "and memory only cycles through earlier values",
        }
    }

    fn update_livelock_detector(&mut self, running: impl Iterator<Item = usize>) {
        self.busy_rounds += 1;
        if self.has_worked {
            (self.busy_rounds, self.next_livelock_round, self.livelock) =
                (0, FIRST_LIVELOCK_ROUND, None);
        } else if let Some(livelock) = &mut self.livelock {
            if self.busy_rounds.is_multiple_of(MAX_ROUNDS_PER_POLL) {
                livelock.check_polled_cells(running);
            }
        } else if self.has_changed && self.busy_rounds >= self.next_livelock_round {
            self.livelock = Some(LivelockDetector::new(self.polls.len()));
        }
    }

    /// Ends a round, after which the thread slots `running` continue. If the executor is stalled,
    /// returns the version of memory that it is stalled on.
    pub(super) fn end_round(
        &mut self,
        running: impl Iterator<Item = usize>,
        launch: &LaunchState,
    ) -> Option<u64> {
        self.update_livelock_detector(running);
        if std::mem::take(&mut self.has_worked) | std::mem::take(&mut self.has_changed) {
            (self.idle_rounds, self.idle_polls, self.next_probe_round) = (0, 0, FIRST_PROBE_ROUND);
            (self.has_unpublished_progress, self.has_idle_changes, self.probe) =
                (true, false, None);
            self.idle_change_locations.clear();
            if std::mem::take(&mut self.is_reported) {
                launch.stalls.sync_version(true);
            }
            return None;
        }
        self.idle_rounds += 1;
        let is_over_limit = self.get_exceeded_limit().is_some();
        let Some(probe) = &mut self.probe else {
            // Other executors see this one's changes at no fixed time, so a cycle proves nothing.
            let can_prove = !self.has_idle_changes || launch.executor_count == 1;
            if self.idle_rounds >= self.next_probe_round && can_prove || is_over_limit {
                let version =
                    launch.stalls.sync_version(std::mem::take(&mut self.has_unpublished_progress));
                self.probe = Some(Probe { version, ..Probe::default() });
            }
            return None;
        };
        probe.rounds += 1;
        let version = probe.version;
        // A cycle is no longer than the rounds that it took to close, and one more pass through it
        // wakes every thread that it ever will.
        let is_cycle = probe.rounds > 2 * probe.last_new_state_round + 1;
        let yield_location_index =
            probe.yield_location_index.map_or(0, |yield_location_index| yield_location_index + 1);
        if is_cycle && !is_over_limit && yield_location_index < self.idle_change_locations.len() {
            *probe = Probe {
                version,
                yield_location_index: Some(yield_location_index),
                ..Probe::default()
            };
            return None;
        }
        let is_stalled = is_cycle && (!self.has_idle_changes || launch.executor_count == 1)
            || is_over_limit && probe.rounds >= FIRST_PROBE_ROUND;
        let round_limit = self.next_probe_round.min(MAX_PROBE_ROUNDS);
        let is_exhausted =
            probe.last_new_state_round > round_limit || probe.states.len() == MAX_STATES;
        if is_cycle || is_stalled || is_exhausted {
            (self.probe, self.next_probe_round) = (None, 4 * self.idle_rounds);
        }
        self.is_reported |= is_stalled;
        is_stalled.then_some(version)
    }
}
