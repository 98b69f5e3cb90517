//! Reruns a launch with the opposite thread order, where the schedule may have hidden a race.
//!
//! A barrier orders two accesses under every schedule. A lock or another atomic may order them only
//! because one thread happened to arrive first. So if the default schedule finds such a pair, the
//! launch is rolled back and run again with priority for the thread that arrived second. A rerun
//! is a valid execution, so it cannot report a false race. Its results are always discarded.

use super::executor::Outcome;
use super::launch::{Job, execute, resident_blocks};
use super::memory::UndoLog;
use super::{CpuOptions, current};
use crate::{Fault, FaultKind, Result};
use std::fmt;

/// A rerun is abandoned after this many yields for each yield and each resident thread of the first
/// run. It is then waiting for an order that the kernel enforces.
const YIELD_LIMIT_FACTOR: u64 = 16;

/// For which thread orders a launch has found a pair of accesses that only atomics ordered.
#[derive(Clone, Copy, Default)]
pub(super) struct ScheduleDependence {
    /// The first access was by the thread with the lower index in the grid.
    pub on_ascending_order: bool,
    pub on_descending_order: bool,
}

/// The schedule of a rerun. Each thread runs until it has to wait.
#[derive(Clone, Copy)]
pub(super) struct Rerun {
    pub has_descending_threads: bool,
    /// Blocks start in descending order within consecutive groups of this size.
    block_group_size: u64,
    pub yield_limit: u64,
}

impl Rerun {
    /// The number of the block that starts at `position` in the launch order.
    pub fn get_block_number(self, position: u64, block_count: u64) -> u64 {
        let offset = position % self.block_group_size;
        block_count.min(position - offset + self.block_group_size) - 1 - offset
    }
}

/// Returns the race or uninitialized read that a rerun of `job` finds. `first_run` is the outcome
/// of the default schedule, whose results the buffers hold before and after the call.
pub(super) fn find_hidden_fault(job: &Job<'_>, first_run: &mut Outcome) -> Result<Option<Fault>> {
    let dependence = first_run.schedule_dependence;
    let is_needed = dependence.on_ascending_order || dependence.on_descending_order;
    let Some(undo_logs) = first_run.undo_logs.as_mut().filter(|_| is_needed) else {
        return Ok(None);
    };
    swap_pages(undo_logs);
    let fault = run_opposite_orders(job, dependence, first_run.yield_count);
    swap_pages(undo_logs);
    fault
}

fn run_opposite_orders(
    job: &Job<'_>,
    dependence: ScheduleDependence,
    yield_count: u64,
) -> Result<Option<Fault>> {
    let job = &Job { options: CpuOptions::memory_report(job.options, false), ..*job };
    let block_count = job.shape.blocks.volume();
    let resident_count = resident_blocks(job.shape) as u64;
    let yield_limit =
        YIELD_LIMIT_FACTOR * (yield_count + resident_count * job.shape.threads.volume());
    let run = |has_descending_threads, block_group_size| {
        run_and_undo(job, Rerun { has_descending_threads, block_group_size, yield_limit })
    };
    if dependence.on_ascending_order {
        let mut verdict = run(true, block_count)?;
        // Blocks that wait for lower ones make progress only if those are resident too.
        if matches!(verdict, Verdict::Inconclusive) && block_count > resident_count {
            verdict = run(true, resident_count)?;
        }
        if let Verdict::Failed(fault) = verdict {
            return Ok(Some(*fault));
        }
    }
    if dependence.on_descending_order
        && let Verdict::Failed(fault) = run(false, 1)?
    {
        return Ok(Some(*fault));
    }
    Ok(None)
}

enum Verdict {
    Passed,
    Failed(Box<Fault>),
    /// It did not finish. Kernels may rely on blocks starting in order, so neither a deadlock nor a
    /// panic after a bounded wait is a finding.
    Inconclusive,
}

fn run_and_undo(job: &Job<'_>, rerun: Rerun) -> Result<Verdict> {
    let mut outcome = execute(job, Some(rerun))?;
    swap_pages(outcome.undo_logs.as_mut().expect("a rerun keeps its undo logs"));
    Ok(match outcome.reports.fault {
        Some(fault)
            if matches!(fault.kind, FaultKind::Race { .. } | FaultKind::Unwritten { .. }) =>
        {
            Verdict::Failed(Box::new(fault))
        }
        None if outcome.yield_count <= rerun.yield_limit => Verdict::Passed,
        _ => Verdict::Inconclusive,
    })
}

fn swap_pages(undo_logs: &mut [UndoLog]) {
    // SAFETY: no kernel thread is running, and the launch holds the device's lock.
    undo_logs.iter_mut().for_each(|undo_log| unsafe { undo_log.swap_pages() });
}

/// Returns the text that a kernel's `print!` or `println!` writes on the CPU, which is empty in a
/// rerun.
pub fn format_output(message: fmt::Arguments<'_>) -> String {
    match current::try_with(|executor| executor.launch.rerun.is_some()) {
        Some(true) => String::new(),
        _ => message.to_string(),
    }
}
