//! Seeds, and runs on several cores with checks off.

use super::cases::{CASES, Version, updates};
use super::{expect_launch_fault, open_unchecked_cpu};
use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, FaultKind};
use std::collections::HashSet;
use std::sync::Mutex;
use std::thread::ThreadId;

#[test]
fn a_seed_selects_one_schedule() {
    #[kernel]
    fn take_tickets(next: &mut Cells<usize>, tickets: &mut Cells<usize>) {
        for i in grid_stride(tickets.len()) {
            tickets[i] = next.atomic(0).fetch_add(1, Relaxed);
        }
    }
    let tickets = |seed| {
        let device = Device::cpu_with(CpuOptions::default().seed(seed));
        let mut tickets = device.unwritten(400).unwrap();
        take_tickets::launch(&device, Grid::new(10, 40), device.zeroed(1).unwrap(), &mut tickets)
            .unwrap();
        tickets.to_vec().unwrap()
    };
    assert_eq!(tickets(0), (0..400).collect::<Vec<_>>());
    assert_eq!(tickets(1), tickets(1));
    assert_eq!(HashSet::<Vec<_>>::from_iter((0..5).map(tickets)).len(), 5);
}

#[test]
fn with_checks_off_blocks_run_on_every_core() {
    static THREAD_IDS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

    #[device]
    #[unsafe(cuda(""))]
    fn record_os_thread() {
        THREAD_IDS.lock().unwrap().push(std::thread::current().id());
    }

    #[kernel]
    fn record_threads() {
        record_os_thread();
    }
    let count_used_cores = |device: Device| {
        record_threads::launch(&device, Grid::new(1000, 1)).unwrap();
        let thread_ids = std::mem::take(&mut *THREAD_IDS.lock().unwrap());
        assert_eq!(thread_ids.len(), 1000);
        HashSet::<_>::from_iter(thread_ids).len()
    };
    assert_eq!(
        count_used_cores(open_unchecked_cpu(0)),
        std::thread::available_parallelism().unwrap().get()
    );
    assert_eq!(count_used_cores(open_unchecked_cpu(11)), 11);
    assert_eq!(count_used_cores(Device::cpu_with(CpuOptions::default().cores(11))), 1);
}

#[test]
fn with_checks_off_a_race_is_no_error() {
    assert!(updates::matrix_vector(&open_unchecked_cpu(1), Version::Mistaken).unwrap());
    assert!(updates::matrix_vector(&open_unchecked_cpu(3), Version::Mistaken).is_ok());
}

#[test]
fn locks_and_waits_work_between_cores() {
    for case in CASES {
        assert!((case.run)(&open_unchecked_cpu(3), Version::Fixed).unwrap(), "{}", case.title);
    }
}

#[test]
fn a_grid_barrier_and_a_fault_reach_all_cores() {
    #[kernel(threads = 32)]
    fn rotate(grid: WholeGrid, failing_index: usize, ring: &mut Cells<usize>) {
        let index = (block_idx().x * 32 + thread_idx().x) as usize;
        for _ in 0..10 {
            let value = ring[(index + 50) % ring.len()];
            assert!(index != failing_index);
            grid.sync();
            ring[index] = value;
            grid.sync();
        }
    }
    let (device, values) = (open_unchecked_cpu(3), Vec::from_iter(0..256));
    let mut ring = device.upload(&values).unwrap();
    rotate::launch(&device, Grid::blocks(8), usize::MAX, &mut ring).unwrap();
    assert!(ring.to_vec().unwrap().into_iter().eq(values.iter().map(|i| (i + 500) % 256)));
    let fault = expect_launch_fault(&device, |device| {
        rotate::launch(device, Grid::blocks(8), 70, &mut ring)
    });
    assert_eq!((fault.kind, fault.block.x, fault.thread.x), (FaultKind::Panic, 2, 6));
}
