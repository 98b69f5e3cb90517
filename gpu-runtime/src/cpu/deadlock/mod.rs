//! Detects and reports deadlocks: launches in which every running thread waits.

mod livelock;
mod monitor;
mod stalls;

pub(super) use monitor::ProgressMonitor;
pub(super) use stalls::StallRegistry;

use super::SourceLocation;
use super::executor::{Executor, ThreadId};
use crate::FaultKind;

/// The maximum number of groups of waiting threads in a report.
const MAX_LISTED_WAITS: usize = 8;

/// A thread's last read before it yielded.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Poll {
    /// 0 for the grid's barrier.
    pub address: usize,
    pub bits: u64,
    pub location: SourceLocation,
}

/// Threads that wait at one line: for a cell, or with no `address` for other threads.
struct Wait {
    location: SourceLocation,
    address: Option<usize>,
    first: ThreadId,
    threads: usize,
}

impl Executor {
    pub(super) fn check_for_deadlock(&mut self) {
        let threads = self.threads.len();
        let running = self.blocks.iter().enumerate().flat_map(|(slot, block)| {
            block.yielded.iter().map(move |&rank| slot * threads + usize::from(rank))
        });
        let Some(version) = self.monitor.end_round(running, &self.launch) else { return };
        let waits = self.collect_waits();
        let descriptions = waits.iter().map(|wait| self.describe_wait(wait)).collect();
        if let Some((all_waits, wait)) =
            self.launch.stalls.report(version, descriptions).zip(waits.first())
        {
            self.current = wait.first;
            self.fail(FaultKind::Deadlock, self.describe_deadlock(&all_waits), wait.location);
        } else {
            // The executor that this one waits for may need the core.
            std::thread::yield_now();
        }
    }

    /// Yields in the thread that waits for the other executors at the grid's barrier.
    pub(super) fn poll_grid_barrier(&mut self, location: SourceLocation) {
        self.monitor.record_read(
            self.get_thread_slot(self.current),
            Poll { address: 0, bits: 0, location },
        );
        self.monitor.count_poll();
        self.yield_thread();
    }

    /// Returns the polling threads, and then those at collectives, grouped by location and address.
    fn collect_waits(&self) -> Vec<Wait> {
        let blocks = self.blocks.iter().zip(0..);
        let pollers = blocks
            .flat_map(|(block, slot)| {
                block.yielded.iter().map(move |&rank| ThreadId { slot, rank })
            })
            .filter_map(|first| {
                let Poll { address, location, .. } =
                    self.monitor.get_poll(self.get_thread_slot(first))?;
                Some(Wait {
                    location,
                    address: (address != 0).then_some(address),
                    first,
                    threads: 1,
                })
            });
        let collectives = self.blocks.iter().flat_map(|block| block.get_waiters());
        let collectives = collectives.chain(self.grid_barrier.get_waiters()).map(|waiters| Wait {
            location: waiters.location,
            address: None,
            first: waiters.first,
            threads: waiters.arrived_count,
        });
        let mut groups: Vec<Wait> = Vec::new();
        for wait in pollers.chain(collectives) {
            let key = (wait.address, wait.location);
            match groups.iter_mut().find(|group| (group.address, group.location) == key) {
                Some(group) => group.threads += wait.threads,
                None => groups.push(wait),
            }
        }
        groups
    }

    fn describe_wait(&mut self, &Wait { location, address, first, threads }: &Wait) -> String {
        let subject = match threads - 1 {
            0 => format!("{} waits", self.format_thread_name(first)),
            other_count => {
                format!("{} and {other_count} more wait", self.format_thread_name(first))
            }
        };
        let cell = address.and_then(|address| self.describe_polled(first.slot, address));
        let target = cell.unwrap_or_else(|| "the rest of their group".into());
        format!("{subject} at {}:{} for {target}", location.file(), location.line())
    }

    fn describe_deadlock(&self, waits: &[String]) -> String {
        let mut text =
            format!("deadlock: every running thread waits, {}", self.monitor.describe_symptom());
        waits.iter().take(MAX_LISTED_WAITS).for_each(|wait| text += &format!("\n  {wait}"));
        if let unlisted @ 1.. = waits.len().saturating_sub(MAX_LISTED_WAITS) {
            text += &format!("\n  and {unlisted} more such waits");
        }
        if let unstarted @ 1.. = self.launch.unstarted_blocks() {
            let resident = self.launch.slot_count;
            text += &format!(
                "\n  {unstarted} more blocks cannot start until one of the {resident} resident blocks ends"
            );
        }
        if let Some(limit) = self.monitor.get_exceeded_limit() {
            text += &format!(
                "\n  if a loop ends by itself after more than {limit} polls, raise GPU_POLL_LIMIT"
            );
        }
        text
    }
}
