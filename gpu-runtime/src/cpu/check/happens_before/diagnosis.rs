//! Finds the fence, ordering or barrier that an incomplete synchronization through atomics lacks.

use super::{HappensBefore, ThreadOrder};
use crate::cpu::access::{AtomicOp, Scope};
use crate::cpu::check::access_record::{AccessRecord, Time};
use crate::cpu::executor::ThreadId;

/// A thread's latest atomic read of a value that another thread wrote.
#[derive(Clone, Copy, Default)]
pub(super) struct ReadsFrom {
    write: AccessRecord,
    address: usize,
    read_time: Time,
    /// The widest scope with which the read, or a fence after it, has acquired.
    acquire_scope: Option<Scope>,
}

impl ReadsFrom {
    pub fn record_fence(&mut self, scope: Scope) {
        if self.acquire_scope != Some(Scope::Device) {
            self.acquire_scope = Some(scope);
        }
    }
}

/// What is wrong with the releasing or the acquiring side.
#[derive(Clone, Copy)]
pub(in crate::cpu::check) enum Defect {
    Relaxed,
    BlockScope,
    /// It is in another thread than the racing access, and no barrier orders the two.
    MissingBarrier,
}

/// An atomic write and a read of it that would order two racing accesses, but for their defects.
pub(in crate::cpu::check) struct IncompleteSynchronization {
    pub write: AccessRecord,
    pub release: Option<Defect>,
    pub acquire: Option<Defect>,
}

impl HappensBefore {
    /// Records that `thread` has read the atomic write `write` at `address`.
    #[inline]
    pub(in crate::cpu::check) fn record_reads_from(
        &mut self,
        thread: ThreadId,
        write: AccessRecord,
        address: usize,
        op: AtomicOp,
    ) {
        let slot = usize::from(thread.slot);
        if write.rank() != thread.rank || self.get_block_of(write) != self.blocks[slot].number {
            let block = &mut self.blocks[slot];
            let acquire_scope = op.effect.acquires.then_some(op.scope);
            block.threads[usize::from(thread.rank)].reads_from =
                ReadsFrom { write, address, read_time: block.now, acquire_scope };
        }
    }

    /// Diagnoses a race between `earlier` and the current access of `thread`. Between blocks, one
    /// thread often synchronizes for its whole block, so the other threads are examined too.
    pub(in crate::cpu::check) fn diagnose_race(
        &self,
        thread: ThreadId,
        earlier: AccessRecord,
    ) -> Option<IncompleteSynchronization> {
        let block = &self.blocks[usize::from(thread.slot)];
        let is_between_blocks = self.get_block_of(earlier) != block.number;
        let diagnose_reader = |reader: &ThreadOrder| {
            let ReadsFrom { write, address, read_time, acquire_scope } = reader.reads_from;
            if read_time < block.start {
                return None;
            }
            let is_acquired = self.is_in_clock(earlier, &reader.acquired);
            let is_released = is_acquired
                || self.is_in_clock(earlier, &reader.observed.block)
                || self.is_in_clock(earlier, &reader.observed.device);
            let release = match is_released {
                true => None,
                false => Some(self.diagnose_release(earlier, write, address, is_between_blocks)?),
            };
            let acquire = match acquire_scope {
                _ if is_acquired => Some(Defect::MissingBarrier),
                None => Some(Defect::Relaxed),
                Some(Scope::Block) if is_between_blocks => Some(Defect::BlockScope),
                // An earlier relaxed read has observed the release.
                Some(_) if is_released => Some(Defect::Relaxed),
                Some(_) => None,
            };
            Some(IncompleteSynchronization { write, release, acquire })
        };
        diagnose_reader(&block.threads[usize::from(thread.rank)]).or_else(|| {
            block.threads.iter().filter(|_| is_between_blocks).find_map(diagnose_reader)
        })
    }

    /// Why the atomic `write` at `address` does not release `earlier`. Returns `None` if the two
    /// are unrelated.
    fn diagnose_release(
        &self,
        earlier: AccessRecord,
        write: AccessRecord,
        address: usize,
        is_between_blocks: bool,
    ) -> Option<Defect> {
        let is_same_thread = write.rank() == earlier.rank();
        if earlier.is_atomic()
            || self.get_block_of(write) != self.get_block_of(earlier)
            || !is_same_thread && !is_between_blocks
            || is_same_thread && write.time() <= earlier.time()
        {
            return None;
        }
        let releases = self.released.get(&address).map_or(&[][..], |released| &released.blocks);
        let release = releases.iter().find(|(_, block, _)| *block == self.get_block_of(write));
        Some(match release {
            Some((.., clocks)) if self.is_in_clock(earlier, &clocks.block) => Defect::BlockScope,
            Some(_) if !is_same_thread => Defect::MissingBarrier,
            _ => Defect::Relaxed,
        })
    }
}
