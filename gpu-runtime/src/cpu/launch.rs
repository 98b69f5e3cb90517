//! One launch, and what the executors that run it share.

use super::deadlock::StallRegistry;
use super::executor::{Executor, Outcome};
use super::rerun::{self, Rerun};
use super::stacks::{MAX_STACKS, Reservation, choose_stack_size};
use super::{Binding, CpuOptions, MemoryReport, panics, workers};
use crate::cuda::Shape;
use crate::fault::Reports;
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// The maximum numbers of blocks and threads that are guaranteed to be resident. A further block
/// starts only when an earlier one has ended, as on a GPU.
const RESIDENT_BLOCKS: usize = 8;
const RESIDENT_THREADS: usize = 4096;

pub(crate) fn resident_blocks(shape: Shape) -> usize {
    (RESIDENT_THREADS / shape.threads.volume() as usize).min(RESIDENT_BLOCKS)
}

pub(crate) struct Job<'a> {
    pub kernel: &'static str,
    pub shape: Shape,
    pub options: CpuOptions,
    pub bindings: &'a [Binding],
    /// The size of a thread's variables, or of the largest value that it may copy.
    pub value_bytes: usize,
    /// The function that each thread runs.
    pub body: &'a (dyn Fn() + Sync),
}

pub(super) struct LaunchState {
    pub executor_count: usize,
    /// The number of resident blocks. Executor `m` starts with the blocks `m`, `m + executor_count`
    /// and so on below this number.
    pub slot_count: usize,
    block_count: u64,
    next_block: AtomicU64,
    has_failed: AtomicBool,
    /// The total number of executor arrivals at grid collectives.
    pub grid_arrivals: AtomicU64,
    /// The index of the latest grid collective that compared values, and the packed value of the
    /// first executor to reach it.
    pub grid_value: Mutex<Option<(u64, Vec<u64>)>>,
    pub stalls: StallRegistry,
    /// `None` in the first run of a launch.
    pub rerun: Option<Rerun>,
}

impl LaunchState {
    fn new(shape: Shape, core_count: usize, rerun: Option<Rerun>) -> Self {
        let (block_count, block_size) = (shape.blocks.volume(), shape.threads.volume() as usize);
        let slot_count = resident_blocks(shape).max(core_count.min(MAX_STACKS / block_size));
        let slot_count = block_count.min(slot_count as u64) as usize;
        let executor_count = core_count.min(slot_count);
        Self {
            executor_count,
            slot_count,
            block_count,
            next_block: AtomicU64::new(slot_count as u64),
            has_failed: AtomicBool::new(false),
            grid_arrivals: AtomicU64::new(0),
            grid_value: Mutex::new(None),
            stalls: StallRegistry::new(executor_count),
            rerun,
        }
    }

    pub fn take_block(&self) -> Option<u64> {
        Some(self.next_block.fetch_add(1, Relaxed)).filter(|&block| block < self.block_count)
    }

    pub fn unstarted_blocks(&self) -> u64 {
        self.block_count.saturating_sub(self.next_block.load(Relaxed))
    }

    /// Stops all executors, and returns whether this is the first failure.
    pub fn fail(&self) -> bool {
        !self.has_failed.swap(true, Relaxed)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }
}

/// Runs a launch until all of its threads have ended or one fails, and adds its traffic to
/// `traffic` if the options ask for that.
pub(crate) fn run(job: &Job<'_>, traffic: &mut MemoryReport) -> Result<Reports> {
    panics::install_hook();
    let mut outcome = execute(job, None)?;
    traffic.extend(std::mem::take(&mut outcome.traffic));
    if outcome.reports.fault.is_none() {
        outcome.reports.fault = rerun::find_hidden_fault(job, &mut outcome)?;
    }
    Ok(outcome.reports)
}

/// Runs all threads of `job` once, with the schedule of `rerun` or else of the options' seed.
pub(super) fn execute(job: &Job<'_>, rerun: Option<Rerun>) -> Result<Outcome> {
    let launch = Arc::new(LaunchState::new(job.shape, job.options.count_usable_cores(), rerun));
    let _stacks = Reservation::wait_for(launch.slot_count * job.shape.threads.volume() as usize);
    let stack_bytes = choose_stack_size(job.value_bytes);
    let run_executor = |executor_index| {
        let mut executor = Executor::new(job, Arc::clone(&launch), executor_index);
        workers::run(&mut executor, job.body, stack_bytes).inspect_err(|_| _ = launch.fail())?;
        Ok::<_, Error>(executor.finish())
    };
    std::thread::scope(|scope| {
        let spawn = |executor_index| {
            std::thread::Builder::new().spawn_scoped(scope, move || run_executor(executor_index))
        };
        let others: std::io::Result<Vec<_>> = (1..launch.executor_count).map(spawn).collect();
        let others = others.map_err(|error| {
            launch.fail();
            Error::Unavailable(format!("the CPU device cannot start a thread: {error}"))
        })?;
        let mut outcome = run_executor(0)?;
        for other in others {
            let Outcome { reports: other_reports, .. } =
                other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            outcome.reports.fault = outcome.reports.fault.or(other_reports.fault);
            outcome.reports.rejection = outcome.reports.rejection.or(other_reports.rejection);
        }
        Ok(outcome)
    })
}
