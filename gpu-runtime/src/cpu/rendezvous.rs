//! The rendezvous of a group's threads at a collective, and the reports of barrier divergence.

use super::SourceLocation;
use super::executor::{Executor, ResidentBlock, ThreadId};
use crate::FaultKind;
use std::any::Any;

/// The point at which the threads of a warp, a block or an executor wait for each other.
pub(super) struct Rendezvous {
    group_size: usize,
    waiting: Vec<ThreadId>,
    location: Option<SourceLocation>,
    /// The index into `payloads`. A thread can be at most one rendezvous ahead of the slowest, so
    /// two payloads alternate.
    phase: usize,
    payloads: [Box<dyn Any>; 2],
}

impl Rendezvous {
    pub fn new(group_size: usize) -> Self {
        let payloads: [Box<dyn Any>; 2] = [Box::new(()), Box::new(())];
        Self { group_size, waiting: Vec::new(), location: None, phase: 0, payloads }
    }

    /// Returns the payload of this rendezvous, which the first thread initializes with `first()`.
    /// Returns `None` if that thread was in another instance of a generic function.
    #[inline]
    pub fn get_or_init_payload<T: Any>(&mut self, first: impl FnOnce() -> T) -> Option<&mut T> {
        let payload = &mut self.payloads[self.phase];
        if self.waiting.is_empty() {
            match payload.downcast_mut() {
                Some(reused) => *reused = first(),
                None => *payload = Box::new(first()),
            }
        }
        payload.downcast_mut()
    }

    /// Calls `read` with the payload of the completed `phase` and the group size.
    #[inline]
    pub fn read_payload<T: Any, R>(&self, phase: usize, read: impl FnOnce(&T, usize) -> R) -> R {
        read(
            self.payloads[phase].downcast_ref().expect("all threads passed this type"),
            self.group_size,
        )
    }

    /// Describes the waiting threads, if there are any.
    pub fn get_waiters(&self) -> Option<Waiters> {
        let (arrived_count, group_size) = (self.waiting.len(), self.group_size);
        Some(Waiters {
            location: self.location?,
            first: *self.waiting.first()?,
            arrived_count,
            group_size,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Waiters {
    pub location: SourceLocation,
    pub first: ThreadId,
    pub arrived_count: usize,
    group_size: usize,
}

impl ResidentBlock {
    /// Returns the waiters of each warp, and then those at the block's barrier.
    pub(super) fn get_waiters(&self) -> impl Iterator<Item = Waiters> {
        self.warps.iter().chain([&self.barrier]).filter_map(Rendezvous::get_waiters)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Group {
    Grid,
    Block,
    Warp,
}

/// Whether a rendezvous makes each thread's earlier writes visible to the others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MemoryOrdering {
    Ordered,
    Unordered,
}

/// The error message for a contribution that does not match the payload.
pub(super) type Mismatch = &'static str;

impl Executor {
    #[inline]
    pub(super) fn get_rendezvous(&mut self, group: Group) -> &mut Rendezvous {
        let warp = self.current.warp();
        match group {
            Group::Grid => &mut self.grid_barrier,
            Group::Block => &mut self.get_current_block().barrier,
            Group::Warp => &mut self.get_current_block().warps[warp],
        }
    }

    /// Adds the current thread to the rendezvous of `group`, and returns the phase of its payload.
    #[inline(never)]
    pub(super) fn arrive(
        &mut self,
        group: Group,
        ordering: MemoryOrdering,
        location: SourceLocation,
        contribute: impl FnOnce(&mut Rendezvous) -> Result<(), Mismatch>,
    ) -> usize {
        let current = self.current;
        let rendezvous = self.get_rendezvous(group);
        let (phase, first) = (rendezvous.phase, *rendezvous.location.get_or_insert(location));
        if !std::ptr::eq(first, location) && first != location {
            self.fail_location_mismatch(group, location);
        } else if let Err(mismatch) = contribute(rendezvous) {
            self.fail(FaultKind::Divergence, mismatch.into(), location);
        } else {
            rendezvous.waiting.push(current);
            if rendezvous.waiting.len() == rendezvous.group_size {
                self.release(group, ordering);
            }
        }
        phase
    }

    #[inline(never)]
    fn release(&mut self, group: Group, ordering: MemoryOrdering) {
        let rendezvous = self.get_rendezvous(group);
        (rendezvous.phase, rendezvous.location) = (1 - rendezvous.phase, None);
        let mut released = std::mem::take(&mut rendezvous.waiting);
        if self.is_shuffling() {
            self.schedule.shuffle(&mut released);
        }
        for thread in released.drain(..).rev() {
            let block = &mut self.blocks[usize::from(thread.slot)];
            let queue = if let Group::Grid = group { &mut block.yielded } else { &mut block.ready };
            queue.push_front(thread.rank);
        }
        self.get_rendezvous(group).waiting = released;
        if let Some(checker) = self.checker.as_mut().filter(|_| ordering == MemoryOrdering::Ordered)
        {
            checker.order.record_barrier(group, self.current);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.converge(group, self.current);
        }
    }

    #[cold]
    fn fail_location_mismatch(&mut self, group: Group, location: SourceLocation) {
        if let Some(others) = self.get_rendezvous(group).get_waiters() {
            let message = format!(
                "barrier divergence: this thread waits here, while {} of its group waits at {}",
                self.format_thread_name(others.first),
                others.location
            );
            self.fail(FaultKind::Divergence, message, location);
        }
    }

    /// Fails the launch if threads wait at a warp or block collective. No thread of the current
    /// block may be runnable.
    pub(super) fn fail_if_block_diverged(&mut self) {
        let (thread_count, block) =
            (self.threads.len(), &self.blocks[usize::from(self.current.slot)]);
        let Some(blocked) = block.get_waiters().next() else { return };
        let other_waiters = block
            .get_waiters()
            .chain(self.grid_barrier.get_waiters())
            .find(|other| other.location != blocked.location);
        let exited_count = thread_count - block.running;
        let cause = match other_waiters {
            Some(other) if exited_count == 0 => format!("others wait at {}", other.location),
            _ => format!("{exited_count} of the block's threads have ended"),
        };
        self.fail_incomplete(blocked, &cause);
    }

    /// Fails the launch if threads wait at the grid's barrier, although none can run.
    pub(super) fn fail_if_grid_diverged(&mut self) {
        if let Some(blocked) = self.grid_barrier.get_waiters() {
            self.fail_incomplete(blocked, "the others have ended");
        }
    }

    fn fail_incomplete(
        &mut self,
        Waiters { location, first, arrived_count, group_size }: Waiters,
        cause: &str,
    ) {
        self.current = first;
        let message = format!(
            "barrier divergence: {arrived_count} of {group_size} threads reached this collective; {cause}"
        );
        self.fail(FaultKind::Divergence, message, location);
    }
}
