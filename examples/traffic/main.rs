//! Prints the memory report's counts for known access patterns, separated by tabs.
//!
//! It also launches each pattern once on the device that `GPU_DEVICE` names, so that
//! `scripts/check-memory-report` can compare them with a profiler's counters.

mod patterns;

use gpu_runtime::{CpuOptions, Device, Result};

fn main() -> Result<()> {
    let counting = Device::cpu_with(CpuOptions::default().memory_report(true));
    let device = Device::open()?;
    println!("pattern\tspace\tkind\trequests\ttransfers\tconflicts\texpected");
    for pattern in patterns::PATTERNS {
        let row = pattern.traffic(&counting)?;
        let (requests, transfers, conflicts) = (row.requests, row.transfers, row.bank_conflicts());
        let (name, expected) = (pattern.name, pattern.transfers * patterns::WARPS);
        let (space, kind) = (row.space, row.kind);
        println!("{name}\t{space:?}\t{kind:?}\t{requests}\t{transfers}\t{conflicts}\t{expected}");
        pattern.launch(&device)?;
    }
    device.sync()
}
