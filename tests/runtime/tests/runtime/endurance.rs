//! Stress tests, which take too long without a GPU.

use super::add;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind};
use gpu_test_support::expect_fault;

/// One thread of the block `failing_block` reads `values[bad_index]`, while the other blocks do
/// what `case` says.
#[kernel(threads = 64)]
fn fail(
    block: Block,
    case: u32,
    (failing_block, bad_index): (u32, usize),
    lock: &Semaphores,
    values: &[u32],
    flag: &mut Cells<u32>,
) {
    let index = if block_idx().x == failing_block && block.rank() == 5 { bad_index } else { 0 };
    match case {
        0 => assert!(values[index] == 0),
        1 => {
            if block.rank() == 5 {
                lock.with(0, || flag[0] += values[index]);
            }
        }
        2 => lock.with_block(block, 0, || assert!(values[index] == 0)),
        _ => {
            if index != 0 {
                flag.atomic(0).store(1 + values[index], Release);
            }
            while flag.atomic(0).load(Acquire) == 0 {}
        }
    }
}

#[kernel(threads = 64)]
fn fail_before_barrier(grid: WholeGrid, (failing_block, bad_index): (u32, usize), values: &[u32]) {
    grid.sync();
    assert!(
        values[if block_idx().x == failing_block && thread_idx().x == 0 { bad_index } else { 0 }]
            == 0
    );
    grid.sync();
}

#[test]
#[ignore = "needs a GPU"]
fn a_thousand_faults_in_a_row_each_give_their_error() {
    let device = Device::cuda(0).unwrap();
    let pattern: Vec<u32> = (0..1000).collect();
    let (values, lock) = (device.upload(&pattern).unwrap(), device.locks(1).unwrap());
    let [mut flag, mut count] = [(); 2].map(|()| device.zeroed(1).unwrap());
    for round in 0..1000 {
        let (case, failing_block, bad_index) = (round % 5, round % 64, 1000 + round as usize);
        add(&device, values.slice(1..).unwrap(), &mut count).unwrap();
        flag.fill_zero().unwrap();
        let grid = Grid::blocks(64);
        match case {
            4 => fail_before_barrier::launch(&device, grid, (failing_block, bad_index), &values),
            _ => fail::launch(
                &device,
                grid,
                case,
                (failing_block, bad_index),
                &lock,
                &values,
                &mut flag,
            ),
        }
        .unwrap();
        let fault = expect_fault(device.sync());
        assert_eq!(fault.kind, FaultKind::OutOfBounds { index: bad_index, len: 1000 });
        assert_eq!((fault.block.x, fault.thread.x), (failing_block, if case == 4 { 0 } else { 5 }));
        assert_eq!(matches!(flag.to_vec(), Err(Error::Poisoned(_))), case != 4);
    }
    assert_eq!((values.to_vec().unwrap(), count.to_vec().unwrap()), (pattern, vec![1000]));
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_contended_sections_lose_no_update() {
    #[kernel]
    fn count(rounds: u32, locks: &Semaphores, totals: &mut Cells<[u64; 2]>) {
        for round in 0..rounds {
            let index = (thread_idx().x + round) as usize % locks.len();
            locks.with(index, || {
                assert!(totals[index][0] == totals[index][1]);
                totals[index][0] += 1;
                totals[index][1] += 1;
            });
        }
    }
    let device = Device::cuda(0).unwrap();
    let mut totals = device.zeroed(4).unwrap();
    count::launch(&device, Grid::new(256, 32), 128, &device.locks(4).unwrap(), &mut totals)
        .unwrap();
    assert_eq!(totals.to_vec().unwrap(), [[1 << 18; 2]; 4]);
}

#[test]
#[ignore = "needs a GPU"]
fn devices_open_and_close_in_many_threads_at_once() {
    let work = || {
        for _ in 0..20 {
            let device = Device::cuda(0).unwrap();
            let (ones, mut total) = (device.upload(&[1]).unwrap(), device.zeroed(1).unwrap());
            add(&device, &ones, &mut total).unwrap();
            assert_eq!(total.to_vec().unwrap(), [1]);
            // This one is in flight when the device is dropped.
            add(&device, ones, total).unwrap();
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(work)));
}

/// Other tests would affect the process's memory use, so this one reruns itself in a child process.
#[test]
#[ignore = "needs a GPU"]
fn a_million_launches_leak_nothing() {
    if std::env::var_os("LEAK_CHILD").is_none() {
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "a_million_launches_leak_nothing"])
            .env("LEAK_CHILD", "1")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&child.stdout);
        assert!(printed.contains("1 passed"), "{}", String::from_utf8_lossy(&child.stderr));
        return;
    }
    let device = Device::cuda(0).unwrap();
    let second = device.new_stream().unwrap();
    let (ones, mut total) = (device.upload(&[1]).unwrap(), device.zeroed(1).unwrap());
    let mut shared = device.zeroed(1).unwrap();
    // A thousand launches, some with scratch, on the second stream or in a graph.
    let mut round = || {
        (0..940).for_each(|_| add(&device, &ones, &mut total).unwrap());
        for stream in [&device, &second].repeat(20) {
            add(stream, stream.zeroed(1).unwrap(), &mut shared).unwrap();
        }
        let add_twenty_times = || (0..20).try_for_each(|_| add(&device, &ones, &mut total));
        device.record(add_twenty_times).unwrap().0.replay().unwrap();
        device.event().unwrap().wait().unwrap();
    };
    (0..50).for_each(|_| round());
    let before = (read_resident_kib(), device.memory_use(), get_reserved_bytes(&device));
    (0..1000).for_each(|_| round());
    assert_eq!((device.memory_use(), get_reserved_bytes(&device)), (before.1, before.2));
    // That is one byte for each launch.
    assert!(
        read_resident_kib() < before.0 + 1024,
        "from {} to {} KiB",
        before.0,
        read_resident_kib()
    );
    assert_eq!(total.to_vec().unwrap(), [1050 * 960]);
}

fn read_resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

/// The bytes that the driver holds for this process's buffers. The GPU's free memory would count
/// other processes too.
fn get_reserved_bytes(device: &Device) -> u64 {
    use gpu_runtime::cudarc::driver::{result, sys};
    let (gpu, mut bytes) = (device.cuda_stream().unwrap().context().cu_device(), 0u64);
    let reserved = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
    // SAFETY: the GPU is open, and the attribute is a 64-bit integer.
    unsafe {
        let pool = result::device::get_mem_pool(gpu).unwrap();
        result::mem_pool::get_attribute(pool, reserved, (&raw mut bytes).cast()).unwrap();
    }
    bytes
}
