//! The path that only a GPU takes, in which reports arrive after later work has started.

use super::watchdog::find_dependents;
use super::*;
use crate::Dim3;
use crate::cuda::SLOT_COUNT;

fn create_reports(kind: FaultKind, line: u32) -> Reports {
    let origin = Dim3 { x: 0, y: 0, z: 0 };
    let (file, message) = Default::default();
    let fault =
        Some(Fault { kernel: "", file, line, block: origin, thread: origin, kind, message });
    match kind {
        FaultKind::Rejected => Reports { fault: None, rejection: fault },
        _ => Reports { fault, rejection: None },
    }
}

fn create_tracker(is_gpu: bool) -> FaultTracker {
    let mut tracker = FaultTracker::new(is_gpu);
    (0..2).for_each(|stream| tracker.open_stream(stream));
    tracker
}

fn get_range(allocation: u64) -> ByteRange {
    ByteRange { allocation, start: 0, end: 8 }
}

fn create_accesses(input: u64, output: u64, usage: Usage) -> [Access; 2] {
    [
        Access { range: get_range(input), usage: Usage::Read },
        Access { range: get_range(output), usage },
    ]
}

#[test]
fn late_reports_give_the_same_errors_as_immediate_ones() {
    for seed in 0..2000u64 {
        let mut state = seed;
        let mut next_below = |limit: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % limit
        };
        let (mut cpu, mut gpu) = (create_tracker(false), create_tracker(true));
        let (mut reports, mut skipped) = (BTreeMap::new(), Vec::new());
        for line in 0..12 {
            let (stream, input) = (next_below(2) as usize, next_below(5));
            let usage = [Usage::Write, Usage::Replace][next_below(2) as usize];
            let accesses = create_accesses(1 + input, 1 + (input + 1 + next_below(4)) % 5, usage);
            let cpu_work = cpu.start_work(stream, WorkKind::Launch, &accesses);
            let slot = gpu.start_work(stream, WorkKind::Launch, &accesses).slot;
            skipped.extend(cpu_work.has_failed_input.then_some(slot));
            if let Some(&kind) = [FaultKind::Panic, FaultKind::Rejected].get(next_below(8) as usize)
            {
                reports.insert(slot, create_reports(kind, line));
                if !cpu_work.has_failed_input {
                    cpu.add_outcome(stream, cpu_work.number, &accesses, create_reports(kind, line));
                }
            }
        }
        let has_faulted =
            |slot| reports.get(&slot).is_some_and(|reports: &Reports| reports.fault.is_some());
        assert_eq!(
            find_dependents(gpu.pending.as_mut().unwrap(), has_faulted),
            skipped,
            "seed {seed}"
        );
        cpu.publish();
        gpu.resolve_pending(reports);
        for allocation in (1..=5).chain(1..=5) {
            let ranges = [get_range(allocation)];
            assert_eq!(gpu.report_read(0, &ranges), cpu.report_read(0, &ranges), "seed {seed}");
        }
        assert_eq!(gpu.report_stream(1), cpu.report_stream(1), "seed {seed}");
    }
}

#[test]
fn failures_are_freed_with_the_memory_that_holds_them() {
    let mut tracker = create_tracker(true);
    for line in 0..2 * SLOT_COUNT as u32 {
        let output = 2 + u64::from(line);
        let started =
            tracker.start_work(0, WorkKind::Launch, &create_accesses(1, output, Usage::Write));
        tracker.resolve_pending([(started.slot, create_reports(FaultKind::Panic, line))].into());
        tracker.start_work(0, WorkKind::Copy, &create_accesses(1, output, Usage::Replace));
    }
    assert!(tracker.failures.is_empty() && tracker.streams[0].unreported.is_empty());
    assert_eq!(tracker.report_stream(0).unwrap_err().fault().unwrap().line, 0);
    tracker.report_stream(0).unwrap();
}

#[test]
fn a_replay_keeps_its_slot_unless_other_work_could_observe_the_previous_one() {
    let (mut tracker, accesses) = (create_tracker(true), create_accesses(1, 2, Usage::Write));
    let first = tracker.start_work(0, WorkKind::Replay(None), &accesses);
    let second = tracker.start_work(0, WorkKind::Replay(Some(first)), &accesses);
    tracker.start_work(0, WorkKind::Copy, &create_accesses(2, 3, Usage::Replace));
    let third = tracker.start_work(0, WorkKind::Replay(Some(second)), &accesses);
    tracker.retire(0, third.number);
    let fourth = tracker.start_work(0, WorkKind::Replay(Some(third)), &accesses);
    assert_eq!([first, second, third, fourth].map(|replay| replay.slot), [0, 0, 1, 1]);
}
