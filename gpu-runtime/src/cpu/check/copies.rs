//! The asynchronous copies that threads have started and not waited for.

use super::access_record::AccessRecord;
use crate::cpu::executor::ThreadId;
use crate::cpu::hash::WordMap;
use std::collections::VecDeque;

/// The read or the write of one copy.
pub(super) struct CopyAccess {
    pub address: usize,
    pub bytes: usize,
    pub record: AccessRecord,
}

/// One thread's copies, oldest first.
#[derive(Default)]
struct Queue {
    accesses: VecDeque<CopyAccess>,
    /// The number of accesses in each committed group, and their sum.
    groups: VecDeque<usize>,
    committed_count: usize,
}

/// By the slot and rank of their thread.
#[derive(Default)]
pub(in crate::cpu) struct Copies(WordMap<(usize, usize), Queue>);

impl Copies {
    fn get_queue(&mut self, thread: ThreadId) -> &mut Queue {
        self.0.entry((thread.slot.into(), thread.rank.into())).or_default()
    }

    pub(super) fn start(&mut self, thread: ThreadId, access: CopyAccess) {
        self.get_queue(thread).accesses.push_back(access);
    }

    pub fn commit(&mut self, thread: ThreadId) {
        let queue = self.get_queue(thread);
        queue.groups.push_back(queue.accesses.len() - queue.committed_count);
        queue.committed_count = queue.accesses.len();
    }

    /// Removes all but the latest `pending` groups of a thread.
    pub(super) fn complete(
        &mut self,
        thread: ThreadId,
        pending: usize,
    ) -> impl Iterator<Item = CopyAccess> {
        let queue = self.get_queue(thread);
        let count: usize = queue.groups.drain(..queue.groups.len().saturating_sub(pending)).sum();
        queue.committed_count -= count;
        queue.accesses.drain(..count)
    }

    pub(super) fn clear_block(&mut self, slot: u16) {
        self.0.retain(|&(block_slot, _), _| block_slot != usize::from(slot));
    }
}
