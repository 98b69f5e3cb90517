//! The memory report.

#[path = "../../../../examples/traffic/patterns.rs"]
mod patterns;

use super::open_traffic_cpu;
use gpu_runtime::prelude::*;
use gpu_runtime::{AccessKind, MemorySpace};

#[test]
fn each_pattern_costs_what_an_h100_counts() {
    let device = open_traffic_cpu();
    for pattern in patterns::PATTERNS {
        let line = pattern.traffic(&device).unwrap();
        assert_eq!(line.requests, patterns::WARPS, "{}", pattern.name);
        assert_eq!(line.transfers, pattern.transfers * patterns::WARPS, "{}", pattern.name);
    }
}

#[test]
fn a_report_accumulates_loops_and_launches_and_then_resets() {
    const LINE: u32 = line!() + 4;
    #[kernel]
    fn store_strided(to: &mut Cells<u32>) {
        for i in grid_stride(to.len() / 4) {
            to[4 * i] = 1;
        }
    }
    let device = open_traffic_cpu();
    for _ in 0..2 {
        store_strided::launch(&device, Grid::new(2, 64), device.zeroed(4 * 32 * 10).unwrap())
            .unwrap();
    }
    let report = device.memory_report().unwrap();
    let [line] = report.lines() else { panic!("{report}") };
    assert_eq!((line.line, line.space, line.kind), (LINE, MemorySpace::Global, AccessKind::Store));
    assert_eq!((line.requests, line.transfers, line.fewest_transfers), (20, 320, 80));
    let row = format!("{}:{LINE} global store 20 16.0 sectors 4.0 uncoalesced", file!());
    assert!(report.to_string().split_whitespace().collect::<Vec<_>>().join(" ").ends_with(&row));
    assert_eq!(device.memory_report().unwrap().lines(), []);
}

#[test]
fn a_read_of_no_bytes_gets_no_row() {
    #[kernel]
    fn search(len: usize, values: &[u32]) {
        assert!(!values[..len].contains(&7));
    }
    let device = open_traffic_cpu();
    let requests = |len| {
        search::launch(&device, Grid::new(1, 32), len, device.zeroed(4).unwrap()).unwrap();
        Vec::from_iter(device.memory_report().unwrap().lines().iter().map(|line| line.requests))
    };
    assert_eq!(requests(3), [3]);
    assert_eq!(requests(0), [0; 0]);
}

#[test]
fn a_fault_leaves_the_traffic_for_the_next_report() {
    #[kernel]
    fn fill(to: &mut Cells<u32>) {
        to[thread_idx().x as usize] = 1;
    }

    #[kernel]
    fn fail(n: u32) {
        assert!(n == 0);
    }
    let device = open_traffic_cpu();
    fill::launch(&device, Grid::new(1, 64), device.zeroed(64).unwrap()).unwrap();
    fail::launch(&device, Grid::new(1, 1), 1).unwrap();
    assert_eq!(gpu_test_support::expect_fault(device.memory_report()).kernel, "fail");
    let report = device.memory_report().unwrap();
    let [line] = report.lines() else { panic!("{report}") };
    assert_eq!((line.requests, line.transfers), (2, 8));
}

#[test]
fn a_device_without_the_option_names_it_in_the_error() {
    let error = Device::cpu().memory_report().unwrap_err();
    assert!(error.to_string().contains("CpuOptions::default().memory_report(true)"));
}
