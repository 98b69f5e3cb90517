//! The log of a GPU's work whose outcome the host does not know yet.
//!
//! Each launch in the log has a *slot*, the index of the record in which it reports a failure. An
//! entry is *retired*, which frees its slot, once it has completed and no failure is reported.

use super::Access;
use crate::cuda::SLOT_COUNT;
use std::collections::VecDeque;

/// After this many entries, the host retires the completed ones even if the program never waits.
const CHECKPOINT_INTERVAL: usize = SLOT_COUNT / 4;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub number: u64,
    pub slot: Option<usize>,
    access_count: usize,
}

#[derive(Default)]
struct StreamLog {
    entries: VecDeque<Entry>,
    /// The accesses of all entries, in their order.
    accesses: VecDeque<Access>,
}

#[derive(Default)]
pub(in crate::host) struct PendingWork {
    streams: Vec<StreamLog>,
    /// Empty on the CPU device, which needs no log.
    is_slot_busy: Vec<bool>,
    busy_count: usize,
    next_slot: usize,
    entries_since_checkpoint: usize,
}

impl PendingWork {
    pub(super) fn new() -> Self {
        Self { is_slot_busy: vec![false; SLOT_COUNT], ..Self::default() }
    }

    /// Resets the log of `stream`, which may be the index of an idle stream.
    pub(super) fn open_stream(&mut self, stream: usize) {
        self.streams.resize_with(self.streams.len().max(stream + 1), StreamLog::default);
        self.retire(stream, u64::MAX);
    }

    /// Takes a free slot, which is `preferred` if possible. Checkpoints ensure that there is one.
    #[inline]
    pub(super) fn take_slot(&mut self, preferred: Option<usize>) -> usize {
        let mut slot = preferred.unwrap_or(self.next_slot);
        while std::mem::replace(&mut self.is_slot_busy[slot], true) {
            slot = (slot + 1) % SLOT_COUNT;
        }
        self.next_slot = (slot + 1) % SLOT_COUNT;
        self.busy_count += 1;
        slot
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        stream: usize,
        number: u64,
        slot: Option<usize>,
        accesses: &[Access],
    ) {
        let log = &mut self.streams[stream];
        log.entries.push_back(Entry { number, slot, access_count: accesses.len() });
        accesses.iter().for_each(|&access| log.accesses.push_back(access));
        self.entries_since_checkpoint += 1;
    }

    /// If the last entry of `stream` is the work `number - 1`, lets it stand for the work `number`
    /// too, and returns its slot.
    pub(super) fn extend_last(&mut self, stream: usize, number: u64) -> Option<usize> {
        let last = self.streams[stream].entries.back_mut();
        let last = last.filter(|last| last.number + 1 == number)?;
        last.number = number;
        last.slot
    }

    /// Removes the entries of `stream` up to the work `number`.
    pub fn retire(&mut self, stream: usize, number: u64) {
        let log = &mut self.streams[stream];
        let mut access_count = 0;
        while let Some(entry) = log.entries.pop_front_if(|entry| entry.number <= number) {
            access_count += entry.access_count;
            if let Some(slot) = entry.slot {
                self.is_slot_busy[slot] = false;
                self.busy_count -= 1;
            }
        }
        log.accesses.drain(..access_count);
    }

    pub(super) fn retire_all(&mut self) {
        (0..self.streams.len()).for_each(|stream| self.retire(stream, u64::MAX));
    }

    /// All entries in the order in which they were started, each with its stream and its accesses.
    pub(super) fn sort_entries(&mut self) -> Vec<(usize, Entry, &[Access])> {
        let mut all = Vec::new();
        for (stream, log) in self.streams.iter_mut().enumerate() {
            let mut remaining: &[Access] = log.accesses.make_contiguous();
            for &entry in &log.entries {
                let (accesses, after) = remaining.split_at(entry.access_count);
                all.push((stream, entry, accesses));
                remaining = after;
            }
        }
        all.sort_by_key(|(_, entry, _)| entry.number);
        all
    }

    #[inline]
    pub fn is_checkpoint_due(&self) -> bool {
        self.entries_since_checkpoint >= CHECKPOINT_INTERVAL
    }

    pub fn has_entries(&self, stream: usize) -> bool {
        !self.streams[stream].entries.is_empty()
    }

    /// Ends a checkpoint, unless the free slots might run out before the next one. Then it returns
    /// the stream with the most entries, for which the caller must wait.
    pub fn end_checkpoint(&mut self) -> Option<usize> {
        if self.busy_count + CHECKPOINT_INTERVAL > SLOT_COUNT {
            return (0..self.streams.len())
                .max_by_key(|&stream| self.streams[stream].entries.len());
        }
        self.entries_since_checkpoint = 0;
        None
    }
}
