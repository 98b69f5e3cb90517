use super::add;
use gpu_algorithms::{Sum, inclusive_scan, sort};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind};
use gpu_test_support::{expect_fault, open_device};

#[test]
fn a_steady_loop_allocates_nothing_and_does_not_grow() {
    let device = open_device();
    let input: Vec<u32> = (0..if device.is_gpu() { 50_000 } else { 600 }).rev().collect();
    let run_iteration = || {
        let stream = device.new_stream().unwrap();
        let mut values = stream.upload(&input).unwrap();
        sort(&mut values).unwrap();
        assert_eq!(inclusive_scan(values, Sum).unwrap().to_vec().unwrap()[3], 6);
        stream.sync().unwrap();
        device.memory_use()
    };
    let first = run_iteration();
    assert!(first.allocations > 0 && first.idle_bytes > 0 && first.used_bytes == 0, "{first:?}");
    (0..3).for_each(|_| assert_eq!(run_iteration(), first));
    device.trim().unwrap();
    assert_eq!(device.memory_use().idle_bytes, 0);
}

#[test]
fn a_large_buffer_is_evicted_unless_a_loop_reuses_it() {
    let device = open_device();
    let bytes = if device.is_gpu() { device.info().memory_bytes / 15 } else { 65 << 20 };
    let run_iteration = || {
        drop(device.unwritten::<u8>(bytes).unwrap());
        device.sync().unwrap();
        device.memory_use()
    };
    assert_eq!(run_iteration().idle_bytes, 0);
    let second = run_iteration();
    assert!(second.idle_bytes >= bytes);
    assert_eq!(run_iteration(), second);
    // A new size lowers the limit again.
    drop(device.unwritten::<u8>(bytes / 2 * 3).unwrap());
    assert_eq!(device.memory_use().idle_bytes, 0);
}

#[test]
fn distinct_sizes_stay_within_the_idle_limit() {
    let device = open_device();
    let limit = if device.is_gpu() { device.info().memory_bytes / 16 } else { 64 << 20 };
    for eighths in 1..8 {
        drop(device.unwritten::<u8>(limit / 8 * eighths).unwrap());
        assert!(device.memory_use().idle_bytes <= limit);
    }
}

#[test]
fn reused_memory_is_uninitialized_on_the_cpu() {
    let device = Device::cpu();
    drop(device.upload(&[1u32]).unwrap());
    let (stale, mut total) = (device.unwritten(1).unwrap(), device.zeroed(1).unwrap());
    add(&device, &stale, &mut total).unwrap();
    assert!(matches!(expect_fault(device.sync()).kind, FaultKind::Unwritten { .. }));
}

#[test]
#[ignore = "needs a GPU"]
fn out_of_memory_is_an_error_after_which_the_device_works() {
    let device = Device::cuda(0).unwrap();
    let values = device.upload(&[1u32]).unwrap();
    // This size passes the pool's own check, and fails in the driver because the context uses
    // memory.
    let bytes = device.info().memory_bytes - 1;
    assert_eq!(device.unwritten::<u8>(bytes).unwrap_err(), Error::OutOfMemory { bytes });
    let mut total = device.zeroed(1).unwrap();
    add(&device, values, &mut total).unwrap();
    assert_eq!(total.to_vec().unwrap(), [1]);
}
