//! Livelock detection: distinguishes the memory changes of a spin loop from those of real work.
//!
//! A spin loop changes only a few cells. Either their values repeat, as in a back-off, or all
//! threads keep reading unchanged cells, as in a loop that counts its attempts.

use super::Poll;
use crate::cpu::hash::{WordHasher, WordMap, WordSet, mix};
use std::hash::Hasher;

/// A spin loop changes at most this many cells per resident thread, plus `EXTRA_CELLS`.
const MAX_CELLS_PER_THREAD: usize = 4;
const EXTRA_CELLS: usize = 64;
/// The capacity of `values`, which is cleared when it is full.
const MAX_VALUES: usize = 1 << 16;
/// A spinning thread rereads its polled cell within this many rounds.
pub(super) const MAX_ROUNDS_PER_POLL: u64 = 64;

/// The memory changes during a long period in which no thread has ended.
pub(super) struct LivelockDetector {
    /// By address and size, the hash of each changed cell's address and value.
    cells: WordMap<(usize, usize), u64>,
    /// All such hashes seen so far, and the sum of the current ones.
    values: WordSet<u64>,
    pub hash: u64,
    /// For each thread slot, an unchanged cell that it polls, and whether it has reread it since
    /// the last check.
    polled_cells: Vec<Option<(Poll, bool)>>,
    /// The number of rereads of polled cells since every running thread has had such a cell.
    pub steady_poll_count: u64,
}

impl LivelockDetector {
    pub fn new(thread_slot_count: usize) -> Self {
        let (cells, values) = Default::default();
        Self {
            cells,
            values,
            hash: 0,
            polled_cells: vec![None; thread_slot_count],
            steady_poll_count: 0,
        }
    }

    /// Whether too many cells have changed for a spin loop.
    pub fn exceeds_cell_limit(&self) -> bool {
        self.cells.len() > MAX_CELLS_PER_THREAD * self.polled_cells.len() + EXTRA_CELLS
    }

    /// Records a cell's new bytes, and returns whether it has had them before.
    pub fn record_change(&mut self, address: usize, bytes: &[u8]) -> bool {
        let mut hasher = WordHasher::default();
        hasher.write_usize(address);
        hasher.write(bytes);
        let value = mix(hasher.finish());
        let old = self.cells.insert((address, bytes.len()), value).unwrap_or(0);
        self.hash = self.hash.wrapping_add(value).wrapping_sub(old);
        if self.values.len() == MAX_VALUES {
            self.values.clear();
        }
        !self.values.insert(value)
    }

    /// Records an atomic operation on `bytes` bytes that changed nothing.
    pub fn record_read(&mut self, thread_slot: usize, poll: Poll, bytes: usize) {
        if self.cells.contains_key(&(poll.address, bytes)) {
            return;
        }
        match &mut self.polled_cells[thread_slot] {
            Some((polled_cell, was_reread))
                if (polled_cell.address, polled_cell.bits) == (poll.address, poll.bits) =>
            {
                *was_reread = true;
                self.steady_poll_count += 1;
            }
            Some(_) => {}
            empty => *empty = Some((poll, false)),
        }
    }

    /// Checks that each of the `running` thread slots has reread its polled cell since the last
    /// check.
    pub fn check_polled_cells(&mut self, mut running: impl Iterator<Item = usize>) {
        if !running.all(|thread_slot| {
            self.polled_cells[thread_slot].is_some_and(|(_, was_reread)| was_reread)
        }) {
            self.steady_poll_count = 0;
        }
        for polled_cell in &mut self.polled_cells {
            *polled_cell =
                polled_cell.filter(|&(_, was_reread)| was_reread).map(|(poll, _)| (poll, false));
        }
    }

    pub fn get_polled_cell(&self, thread_slot: usize) -> Option<Poll> {
        self.polled_cells[thread_slot].map(|(poll, _)| poll)
    }
}
