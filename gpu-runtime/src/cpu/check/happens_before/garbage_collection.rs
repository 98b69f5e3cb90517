//! Bounds the memory of the vector clocks.
//!
//! Pruning removes the keys that no query can use, and is lossless. If millions of cells each hold
//! a release, that is not enough, and one [`Summary`] replaces them all. It over-approximates the
//! order, so it can hide a race but never report a false one.

use super::{HappensBefore, ReleaseSequence, ScopedClocks, ThreadOrder, get_keys};
use crate::cpu::access::AtomicOp;
use crate::cpu::check::access_record::AccessRecord;
use crate::cpu::check::vector_clock::{self, LiveKeys, Pruner, VectorClock};
use crate::cpu::executor::ThreadId;
use crate::cpu::hash::WordMap;

/// The key in a clock that stands for all threads.
pub(super) const ALL_THREADS_KEY: u64 = 1 << 62;

/// The bytes of memory that one word of a summary covers, with a bit for each.
const WORD_BITS: usize = u128::BITS as usize;

/// Replaces all releases up to some time. Acquiring it orders all accesses before that time.
#[derive(Default)]
pub(super) struct Summary {
    clock: VectorClock,
    /// The addresses of the cells that held a release.
    cells: WordMap<usize, u128>,
}

impl Summary {
    #[inline]
    pub fn exists(&self) -> bool {
        !self.clock.is_empty()
    }

    #[inline]
    fn covers(&self, address: usize) -> bool {
        let word = || self.cells.get(&(address / WORD_BITS));
        self.exists() && word().is_some_and(|word| word >> (address % WORD_BITS) & 1 != 0)
    }

    pub fn end_sequence(&mut self, address: usize) {
        if let Some(word) = self.cells.get_mut(&(address / WORD_BITS)) {
            *word &= !(1 << (address % WORD_BITS));
        }
    }
}

impl ScopedClocks {
    fn clocks_mut(&mut self) -> [&mut VectorClock; 2] {
        [&mut self.block, &mut self.device]
    }
}

impl HappensBefore {
    /// Returns the memory use of the clocks and the release sequences.
    pub(in crate::cpu::check) fn count_bytes(&self) -> usize {
        vector_clock::count_bytes_in_use()
            + self.released.capacity() * size_of::<(usize, ReleaseSequence)>()
            + self.block_entry_count * 2 * size_of::<(u16, u32, ScopedClocks)>()
    }

    fn clocks_mut(&mut self) -> impl Iterator<Item = &mut VectorClock> {
        let threads = self.blocks.iter_mut().flat_map(|block| &mut block.threads);
        let threads = threads.flat_map(
            |ThreadOrder { acquired, last_acquired, observed, fenced, .. }| {
                [[acquired, last_acquired], observed.clocks_mut(), fenced.clocks_mut()]
                    .into_iter()
                    .flatten()
            },
        );
        threads.chain(self.released.values_mut().flat_map(
            |ReleaseSequence { device, blocks, .. }| {
                blocks.iter_mut().flat_map(|(.., scoped)| scoped.clocks_mut()).chain([device])
            },
        ))
    }

    /// Removes from all clocks the keys that none of `records` uses. Only those records can be
    /// queried later.
    pub(in crate::cpu::check) fn prune(&mut self, records: impl Iterator<Item = AccessRecord>) {
        let mut live_keys = LiveKeys::default();
        self.clocks_mut().for_each(|clock| live_keys.add(clock));
        let mut dead_keys = { live_keys }.keys;
        dead_keys.remove(&ALL_THREADS_KEY);
        for record in records.filter(|record| !record.is_before(self.grid_barrier)) {
            get_keys(self.get_block_of(record), record.rank())
                .iter()
                .for_each(|key| _ = dead_keys.remove(key));
        }
        let mut pruner = Pruner::new(dead_keys);
        self.clocks_mut().for_each(|clock| pruner.prune(clock));
        self.release_count = 0;
    }

    /// Replaces all releases, and all acquired clocks, with the summary.
    pub(in crate::cpu::check) fn summarize(&mut self) {
        for address in std::mem::take(&mut self.released).into_keys() {
            *self.summary.cells.entry(address / WORD_BITS).or_default() |=
                1 << (address % WORD_BITS);
        }
        let mut summary_clock = VectorClock::default();
        summary_clock.advance(ALL_THREADS_KEY, self.advance_all_blocks());
        self.clocks_mut()
            .filter(|clock| !clock.is_empty())
            .for_each(|clock| *clock = summary_clock.clone());
        (self.summary.clock, self.block_entry_count, self.release_count) = (summary_clock, 0, 0);
    }

    #[inline]
    pub(super) fn read_summary(&mut self, thread: ThreadId, address: usize, op: AtomicOp) {
        if self.summary.covers(address) {
            let block = &mut self.blocks[usize::from(thread.slot)];
            (block.has_clocks, block.has_unmerged_clocks) = (true, true);
            let thread_order = &mut block.threads[usize::from(thread.rank)];
            let clock = if op.effect.acquires {
                &mut thread_order.acquired
            } else {
                &mut thread_order.observed.block
            };
            clock.join(&self.summary.clock);
        }
    }
}
