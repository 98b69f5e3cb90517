//! Runs the threads of a launch round-robin, so that each run is deterministic.
//!
//! All blocks are resident. A thread runs until its next request: an atomic, an asynchronous copy,
//! a collective, or the periodic yield in a loop.

use super::UNDEFINED_BEHAVIOUR;
use super::abi::{Operation, Request};
use super::collectives::compute_replies;
use super::fiber::Fiber;
use super::memory::{Memory, copy_bytes};
use std::collections::VecDeque;
use std::ops::Range;

/// The number of requests after which a launch counts as hung.
const STEP_LIMIT: u32 = 500_000;

/// The order in which threads start, and in which they leave a collective.
#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    /// From the first thread to the last.
    Ascending,
    /// From the last thread to the first.
    Descending,
}

/// A `cp.async` between host addresses. It takes effect at the latest legal time, its wait.
struct PendingCopy {
    target: u64,
    source: u64,
    size: u64,
    group: u64,
}

struct Thread {
    fiber: Fiber,
    /// The collective at which the thread is blocked.
    collective: Option<Request>,
    pending_copies: Vec<PendingCopy>,
    committed_group_count: u64,
}

pub struct Scheduler {
    threads: Vec<Thread>,
    block_size: usize,
    memory: Memory,
    schedule: Schedule,
    /// The index of each runnable thread, and the reply to its last request.
    ready: VecDeque<(usize, u64)>,
    has_fault: bool,
}

impl Scheduler {
    /// `fibers` has `block_size` consecutive threads for each block.
    pub fn new(fibers: Vec<Fiber>, block_size: usize, memory: Memory, schedule: Schedule) -> Self {
        let create_thread = |fiber| Thread {
            fiber,
            collective: None,
            pending_copies: Vec::new(),
            committed_group_count: 0,
        };
        let threads = fibers.into_iter().map(create_thread).collect();
        Self { threads, block_size, memory, schedule, ready: VecDeque::new(), has_fault: false }
    }

    /// Runs until no thread is runnable. A fault is not an error here; the status records it.
    pub fn run(mut self) -> Result<(), String> {
        self.wake_threads(0..self.threads.len(), vec![0; self.threads.len()]);
        for _ in 0..STEP_LIMIT {
            let Some((index, reply)) = self.ready.pop_front() else {
                return self.check_no_thread_is_blocked();
            };
            self.memory.switch_to_block(index / self.block_size);
            if let Some(request) = self.threads[index].fiber.resume(reply)
                && let Some(reply) = self.handle_request(index, request)?
            {
                self.ready.push_back((index, reply));
            }
        }
        Err(format!("hang: the launch is still running after {STEP_LIMIT} scheduler steps"))
    }

    /// Returns the reply to the thread `index`, or `None` if it has blocked or exited.
    fn handle_request(&mut self, index: usize, request: Request) -> Result<Option<u64>, String> {
        let (thread, [a, b, c]) = (&mut self.threads[index], request.operands);
        match request.operation {
            Operation::Yield => {}
            Operation::Exit => {
                self.has_fault = true;
                return Ok(None);
            }
            Operation::UndefinedBehaviour => return Err(UNDEFINED_BEHAVIOUR.into()),
            Operation::AccessGeneric | Operation::AccessGlobal | Operation::AccessShared => {
                return self.memory.resolve(request.operation, a, b).map(Some);
            }
            Operation::CopyAsync => thread.pending_copies.push(PendingCopy {
                target: self.memory.resolve(Operation::AccessShared, a, c)?,
                source: self.memory.resolve(Operation::AccessGlobal, b, c)?,
                size: c,
                group: thread.committed_group_count,
            }),
            Operation::CommitCopies => thread.committed_group_count += 1,
            Operation::WaitCopies => {
                let end_group = thread.committed_group_count.saturating_sub(a);
                for copy in thread.pending_copies.extract_if(.., |copy| copy.group < end_group) {
                    // SAFETY: `resolve` has validated both ranges.
                    unsafe { copy_bytes(copy.target, copy.source, copy.size) };
                }
            }
            _ => return self.arrive_at_collective(index, request).map(|()| None),
        }
        Ok(Some(0))
    }

    fn arrive_at_collective(&mut self, index: usize, request: Request) -> Result<(), String> {
        self.threads[index].collective = Some(request);
        let group = self.find_group(index, request.operation);
        let has_arrived = |member: usize| {
            let collective = self.threads[member].collective;
            collective.is_some_and(|other| self.find_group(member, other.operation) == group)
        };
        // The last thread to arrive is usually at one end, so this test avoids most scans.
        if has_arrived(group.start) && has_arrived(group.end - 1) && group.clone().all(has_arrived)
        {
            let members = self.threads[group.clone()].iter_mut();
            let requests: Vec<_> = members.filter_map(|thread| thread.collective.take()).collect();
            self.wake_threads(group, compute_replies(&requests)?);
        }
        Ok(())
    }

    /// Returns the threads that take part in the collective `operation` with the thread `index`.
    fn find_group(&self, index: usize, operation: Operation) -> Range<usize> {
        let rank = index % self.block_size;
        let block_end = index - rank + self.block_size;
        match operation {
            Operation::BlockBarrier | Operation::BlockCount => index - rank..block_end,
            _ => index - rank % 32..block_end.min(index - rank % 32 + 32),
        }
    }

    fn wake_threads(&mut self, indices: Range<usize>, replies: Vec<u64>) {
        let entries = indices.zip(replies);
        let push_entry = |entry| self.ready.push_back(entry);
        match self.schedule {
            Schedule::Ascending => entries.for_each(push_entry),
            Schedule::Descending => entries.rev().for_each(push_entry),
        }
    }

    fn check_no_thread_is_blocked(&self) -> Result<(), String> {
        let mut threads = self.threads.iter().enumerate();
        match threads.find_map(|(index, thread)| Some((index, thread.collective?.operation))) {
            // A thread that has faulted never arrives.
            Some((index, operation)) if !self.has_fault => Err(format!(
                "deadlock: thread {} of block {} is at a {operation:?} that not all of its group reach",
                index % self.block_size,
                index / self.block_size,
            )),
            _ => Ok(()),
        }
    }
}
