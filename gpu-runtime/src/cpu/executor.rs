//! The state of a launch on one core: its resident blocks, and how it fails.

use super::check::Checker;
use super::deadlock::ProgressMonitor;
use super::launch::{Job, LaunchState};
use super::memory::{Memory, UndoLog};
use super::rendezvous::Rendezvous;
use super::rerun::ScheduleDependence;
use super::schedule::Schedule;
use super::traffic::Recorder;
use super::{LineTraffic, WARP_SIZE};
use crate::cuda::Shape;
use crate::fault::Reports;
use crate::{Dim3, Fault, FaultKind};
use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;

/// A thread, by its block's slot and its rank there.
#[derive(Clone, Copy)]
pub(super) struct ThreadId {
    pub slot: u16,
    pub rank: u16,
}

impl ThreadId {
    #[inline]
    pub fn warp(self) -> usize {
        usize::from(self.rank) / WARP_SIZE
    }

    #[inline]
    pub fn lane(self) -> usize {
        usize::from(self.rank) % WARP_SIZE
    }
}

/// The state of a block slot, which successive blocks reuse.
pub(super) struct ResidentBlock {
    pub index: Dim3,
    /// The number of threads that have not ended.
    pub running: usize,
    /// The number of threads that have not started. They are last in the queue.
    pub unstarted: usize,
    /// The ranks of the threads that run in this turn of the block, and in its next.
    pub ready: VecDeque<u16>,
    pub yielded: VecDeque<u16>,
    pub barrier: Rendezvous,
    pub warps: Vec<Rendezvous>,
}

impl ResidentBlock {
    fn new(thread_count: usize) -> Self {
        let warp = |first: usize| Rendezvous::new((thread_count - first).min(WARP_SIZE));
        Self {
            index: ORIGIN,
            running: 0,
            unstarted: 0,
            ready: VecDeque::new(),
            yielded: VecDeque::new(),
            barrier: Rendezvous::new(thread_count),
            warps: (0..thread_count).step_by(WARP_SIZE).map(warp).collect(),
        }
    }
}

pub(super) struct Executor {
    kernel: &'static str,
    pub shape: Shape,
    /// The index of each thread in a block, by rank.
    pub threads: Vec<Dim3>,
    pub launch: Arc<LaunchState>,
    pub blocks: Vec<ResidentBlock>,
    pub grid_barrier: Rendezvous,
    pub current: ThreadId,
    pub schedule: Schedule,
    pub monitor: ProgressMonitor,
    pub memory: Memory,
    pub checker: Option<Checker>,
    pub recorder: Option<Recorder>,
    /// Whether reads of `&[T]` are tracked. They cannot race, so only the traffic report and the
    /// initialization check need them.
    pub tracks_slice_reads: bool,
    pub has_stopped: bool,
    reports: Reports,
}

/// The result of one run of a launch, apart from its writes to the buffers.
pub(super) struct Outcome {
    pub reports: Reports,
    pub traffic: Vec<LineTraffic>,
    pub schedule_dependence: ScheduleDependence,
    /// `None` if the run cannot be undone.
    pub undo_logs: Option<Vec<UndoLog>>,
    pub yield_count: u64,
}

pub(super) const ORIGIN: Dim3 = Dim3 { x: 0, y: 0, z: 0 };

impl Executor {
    /// Creates the executor `executor_index` of `launch`, and starts its initial blocks.
    pub fn new(job: &Job<'_>, launch: Arc<LaunchState>, executor_index: usize) -> Self {
        let &Job { kernel, shape, options, bindings, .. } = job;
        let initial_blocks = (executor_index..launch.slot_count).step_by(launch.executor_count);
        let (slot_count, threads) = (initial_blocks.len(), shape.threads.volume() as usize);
        let memory = Memory::new(bindings, slot_count, &options);
        let mut executor = Self {
            kernel,
            shape,
            threads: (0..threads as u64).map(|rank| shape.threads.delinearize(rank)).collect(),
            launch,
            blocks: (0..slot_count).map(|_| ResidentBlock::new(threads)).collect(),
            grid_barrier: Rendezvous::new(slot_count * threads),
            current: ThreadId { slot: 0, rank: 0 },
            schedule: Schedule::new(options.seed, slot_count * threads),
            monitor: ProgressMonitor::new(slot_count * threads, options.poll_limit),
            checker: options.checks.then(|| Checker::new(slot_count, threads)),
            recorder: options.memory_report.then(|| Recorder::new(slot_count, threads)),
            tracks_slice_reads: options.memory_report || memory.has_unwritten_input(),
            memory,
            has_stopped: false,
            reports: Reports::default(),
        };
        for (slot, block) in initial_blocks.enumerate() {
            executor.start_block(slot as u16, block as u64);
        }
        executor.begin_turn(0);
        executor
    }

    pub fn finish(mut self) -> Outcome {
        self.launch.stalls.deregister();
        self.report_uninitialized_read();
        let traffic = self.recorder.map(|recorder| recorder.into_lines(self.kernel));
        let dependence = self.checker.map(|checker| checker.order.schedule_dependence.get());
        Outcome {
            reports: self.reports,
            traffic: traffic.unwrap_or_default(),
            schedule_dependence: dependence.unwrap_or_default(),
            undo_logs: self.memory.take_undo_logs(),
            yield_count: self.schedule.yield_count,
        }
    }

    #[inline]
    pub fn get_current_block(&mut self) -> &mut ResidentBlock {
        &mut self.blocks[usize::from(self.current.slot)]
    }

    /// The number of resident threads.
    pub fn thread_slot_count(&self) -> usize {
        self.blocks.len() * self.threads.len()
    }

    /// Returns the index of `thread` among the resident threads.
    #[inline]
    pub fn get_thread_slot(&self, thread: ThreadId) -> usize {
        usize::from(thread.slot) * self.threads.len() + usize::from(thread.rank)
    }

    #[inline]
    pub fn get_position(&self, thread: ThreadId) -> Position {
        Position {
            thread: self.threads[usize::from(thread.rank)],
            block: self.blocks[usize::from(thread.slot)].index,
            block_dim: self.shape.threads,
            grid_dim: self.shape.blocks,
        }
    }

    /// Creates a fault of the current thread.
    pub fn create_fault(&self, kind: FaultKind, message: String, location: &Location<'_>) -> Fault {
        let Position { thread, block, .. } = self.get_position(self.current);
        let (kernel, file, line) = (self.kernel, location.file().into(), location.line());
        Fault { kernel, file, line, block, thread, kind, message }
    }

    /// Fails the launch in the current thread, which continues until it next yields.
    pub fn fail(&mut self, kind: FaultKind, message: String, location: &Location<'_>) {
        // A race explains an earlier read of unwritten memory; other faults may follow from one.
        if !matches!(kind, FaultKind::Race { .. }) {
            self.report_uninitialized_read();
        }
        self.stop(self.create_fault(kind, message, location));
    }

    /// Keeps the first rejection.
    pub fn reject(&mut self, message: String, location: &Location<'_>) {
        if self.reports.rejection.is_none() {
            self.reports.rejection =
                Some(self.create_fault(FaultKind::Rejected, message, location));
        }
    }

    pub fn stop(&mut self, fault: Fault) {
        self.has_stopped = true;
        if self.launch.fail() {
            self.reports.fault = Some(fault);
        }
    }
}

pub(crate) struct Position {
    pub thread: Dim3,
    pub block: Dim3,
    pub block_dim: Dim3,
    pub grid_dim: Dim3,
}
