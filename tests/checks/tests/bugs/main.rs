//! The bugs that the CPU device detects. Failing cases use that device; passing ones run on any.

// The example also prints the titles.
#[allow(dead_code)]
#[path = "../../../../examples/mistakes/cases/mod.rs"]
mod cases;

mod atomic_writes;
mod copies;
mod deadlocks;
mod divergence;
mod downloads;
mod gpu_models;
mod mistakes;
mod orderings;
mod races;
mod reruns;
mod schedules;
mod scoped_races;
mod traffic;
mod unchecked;
mod unwritten;

use gpu_runtime::{CellName, CpuOptions, Device, Fault, FaultKind, OtherAccess, Result};
use gpu_test_support::expect_fault;

/// Opens CPU devices with the default schedule and with three shuffled ones.
fn open_seeded_cpus() -> impl Iterator<Item = Device> {
    (0..4).map(|seed| Device::cpu_with(CpuOptions::default().seed(seed)))
}

/// Opens a CPU device with checks off. A `core_count` of 0 means all cores.
fn open_unchecked_cpu(core_count: usize) -> Device {
    Device::cpu_with(CpuOptions::default().checks(false).cores(core_count))
}

/// Opens a CPU device that records memory traffic.
fn open_traffic_cpu() -> Device {
    Device::cpu_with(CpuOptions::default().memory_report(true))
}

/// Returns the fault that `launch` causes on `device`.
#[track_caller]
fn expect_launch_fault<T>(device: &Device, launch: impl FnOnce(&Device) -> Result<T>) -> Fault {
    expect_fault(launch(device).and_then(|_| device.sync()))
}

#[track_caller]
fn expect_race(fault: &Fault) -> (CellName, OtherAccess) {
    match fault.kind {
        FaultKind::Race { cell, other } => (cell, other),
        _ => panic!("not a race: {fault}"),
    }
}

/// Asserts that every schedule finds a race on `buffer`.
#[track_caller]
fn assert_races<T>(buffer: &str, launch: impl Fn(&Device) -> Result<T>) {
    for device in open_seeded_cpus() {
        assert_eq!(expect_race(&expect_launch_fault(&device, &launch)).0.buffer, buffer);
    }
}

/// Asserts that no schedule finds anything, and that the result is `expected`, on the suite's
/// device too.
#[track_caller]
fn assert_returns<T: PartialEq + std::fmt::Debug>(
    expected: T,
    launch: impl Fn(&Device) -> Result<T>,
) {
    for device in open_seeded_cpus().chain([gpu_test_support::open_device()]) {
        assert_eq!(launch(&device).unwrap(), expected);
    }
}
