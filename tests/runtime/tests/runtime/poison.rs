//! A failure belongs to the data that comes from it, and to nothing else.

use super::{add, count_locked, rotate};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind, Result};
use gpu_test_support::{expect_fault, open_device};

/// Writes 1 to `output[index]`.
fn store_one(stream: &Device, index: usize, output: impl Output<u32>) {
    #[kernel]
    fn store(index: usize, output: &mut Cells<u32>) {
        output[index] = 1;
    }
    store::launch(stream, Grid::new(1, 1), index, output).unwrap();
}

/// Starts a launch that rejects its input, and leaves `output` unchanged.
fn reject_input(stream: &Device, output: impl Output<u32>) {
    #[kernel]
    fn check(output: &mut Cells<u32>) {
        reject!("{} elements are too few", output.len());
    }
    check::launch(stream, Grid::new(1, 2), output).unwrap();
}

#[track_caller]
fn get_bad_index<T>(result: Result<T>) -> usize {
    match expect_fault(result).kind {
        FaultKind::OutOfBounds { index, .. } => index,
        kind => panic!("expected a bad index, found {kind:?}"),
    }
}

fn create_buffers<const N: usize>(device: &Device) -> [Buffer<u32>; N] {
    [(); N].map(|()| device.upload(&[5]).unwrap())
}

#[test]
fn poison_follows_launches_and_copies_until_the_data_is_overwritten() {
    let device = open_device();
    let [mut input, mut failed, mut derived, mut copied, mut replaced] = create_buffers(&device);
    store_one(&device, 7, &mut failed);
    add(&device, &input, &mut failed).unwrap();
    add(&device, &failed, &mut derived).unwrap();
    copied.copy_from(&derived).unwrap();
    replaced.copy_from(&derived).unwrap();
    replaced.copy_from(&input).unwrap();
    assert!(matches!(copied.to_vec(), Err(Error::Fault(_))));

    assert_eq!([&input, &replaced].map(|buffer| buffer.to_vec().unwrap()), [[5], [5]]);
    for buffer in [&failed, &derived, &copied] {
        assert!(matches!(buffer.to_vec(), Err(Error::Poisoned(_))));
    }
    assert!(matches!(add(&device, &failed, &mut input), Err(Error::Poisoned(_))));
    assert!(matches!(input.copy_from(&failed), Err(Error::Poisoned(_))));
    device.sync().unwrap();

    failed.copy_from_slice(&[2]).unwrap();
    add(&device, &failed, &mut input).unwrap();
    assert_eq!(input.to_vec().unwrap(), [7]);
}

#[test]
fn independent_launches_keep_their_results_or_report_their_own_faults() {
    let first = open_device();
    for second in [first.clone(), first.new_stream().unwrap()] {
        let [mut failed, mut also_failed, mut good, mut rejected] = create_buffers(&first);
        store_one(&first, 7, &mut failed);
        store_one(&second, 8, &mut also_failed);
        reject_input(&second, &mut rejected);
        store_one(&second, 0, &mut good);
        assert_eq!(good.to_vec().unwrap(), [1]);
        assert_eq!(expect_fault(rejected.to_vec()).kind, FaultKind::Rejected);
        assert_eq!([also_failed, failed].map(|buffer| get_bad_index(buffer.to_vec())), [8, 7]);
    }
}

#[test]
fn poison_covers_only_the_slice_that_the_launch_could_write() {
    let device = open_device();
    let mut buffer = device.zeroed(4).unwrap();
    let (left, right) = buffer.split_at_mut(2).unwrap();
    store_one(&device, 7, left);
    store_one(&device, 0, right);
    assert_eq!(buffer.slice(2..).unwrap().to_vec().unwrap(), [1, 0]);
    for index in 0..2 {
        assert_eq!(get_bad_index(buffer.to_vec()), 7);
        buffer.slice_mut(index..=index).unwrap().fill_zero().unwrap();
    }
    assert_eq!(buffer.to_vec().unwrap(), [0, 0, 1, 0]);
}

#[test]
fn a_read_returns_the_error_whichever_thread_waited_first() {
    let device = open_device();
    let waits: [fn(Device, &Buffer<u32>); 4] = [
        |_, unrelated| assert_eq!(unrelated.to_vec().unwrap(), [5]),
        |stream, _| assert!(stream.sync().is_err()),
        |stream, _| assert!(stream.event().unwrap().wait().is_err()),
        |stream, _| drop(stream),
    ];
    for wait in waits {
        let [mut failed, mut rejected, unrelated] = create_buffers(&device);
        let stream = device.new_stream().unwrap();
        reject_input(&stream, &mut rejected);
        store_one(&stream, 7, &mut failed);
        std::thread::scope(|scope| scope.spawn(|| wait(stream, &unrelated)).join()).unwrap();
        device.new_stream().unwrap().sync().unwrap();
        assert_eq!(get_bad_index(failed.to_vec()), 7);
        assert_eq!(expect_fault(rejected.to_vec()).message, "1 elements are too few");
        assert_eq!(rejected.to_vec().unwrap(), [5]);
    }
}

#[test]
fn a_rejection_reaches_derived_data_until_a_read_has_returned_it() {
    let device = open_device();
    let [mut rejected, mut before_wait, mut after_wait, mut after_read] = create_buffers(&device);
    reject_input(&device, &mut rejected);
    add(&device, &rejected, &mut before_wait).unwrap();
    assert!(device.sync().is_err());
    add(&device, &rejected, &mut after_wait).unwrap();
    device.sync().unwrap();
    for buffer in [&after_wait, &before_wait] {
        assert_eq!(expect_fault(buffer.to_vec()).kind, FaultKind::Rejected);
        assert_eq!(buffer.to_vec().unwrap(), [10]);
    }
    add(&device, &rejected, &mut after_read).unwrap();
    assert_eq!(after_read.to_vec().unwrap(), [10]);
    assert!(rejected.to_vec().is_err());
}

#[test]
fn a_counted_result_reports_a_rejection_once() {
    #[kernel]
    fn check(_items: &mut Cells<u32>, _count: &mut Cells<usize>) {
        reject!("the list is full");
    }
    let device = open_device();
    let mut list =
        Counted::new(device.upload(&[5, 6]).unwrap(), device.upload(&[1]).unwrap()).unwrap();
    let (items, count) = list.parts_mut();
    check::launch(&device, Grid::new(1, 1), items, count).unwrap();
    assert_eq!(expect_fault(list.count()).kind, FaultKind::Rejected);
    assert_eq!(list.to_vec().unwrap(), [5]);
}

#[test]
fn a_failure_that_no_buffer_holds_comes_from_the_next_wait() {
    let device = open_device();
    let [mut overwritten, unrelated] = create_buffers(&device);
    store_one(&device, 7, device.zeroed(1).unwrap());
    assert_eq!(get_bad_index(unrelated.to_vec()), 7);
    store_one(&device, 8, &mut overwritten);
    overwritten.fill_zero().unwrap();
    assert_eq!(get_bad_index(overwritten.to_vec()), 8);
    assert_eq!([unrelated, overwritten].map(|buffer| buffer.to_vec().unwrap()), [[5], [0]]);
}

#[test]
fn sync_reports_a_fault_on_the_streams_whose_work_depends_on_it() {
    let first = open_device();
    let [dependent, independent] = [(); 2].map(|()| first.new_stream().unwrap());
    let [mut failed, mut derived, mut good] = create_buffers(&first);
    store_one(&first, 7, &mut failed);
    add(&dependent, &failed, &mut derived).unwrap();
    store_one(&independent, 0, &mut good);
    independent.sync().unwrap();
    for stream in [dependent, first] {
        assert_eq!(get_bad_index(stream.sync()), 7);
        stream.sync().unwrap();
    }
}

#[test]
fn locks_and_grid_barriers_carry_no_poison() {
    #[kernel]
    fn fail_in_one_block(grid: WholeGrid, output: &mut Cells<u32>) {
        output[block_idx().x as usize] = 1;
        grid.sync();
    }
    let device = open_device();
    let [mut failed, mut also_failed, mut total] = create_buffers(&device);
    let (lock, [fails, succeeds]) =
        (device.locks(1).unwrap(), [1, 0].map(|n| device.upload(&[n]).unwrap()));
    let mut ring = device.upload(&[1, 2, 3]).unwrap();
    count_locked::launch(&device, Grid::new(2, 8), &lock, &fails, &mut failed).unwrap();
    count_locked::launch(&device, Grid::new(2, 8), &lock, &succeeds, &mut total).unwrap();
    fail_in_one_block::launch(&device, Grid::new(2, 1), &mut also_failed).unwrap();
    rotate::launch(&device, Grid::new(3, 1), 100, &mut ring).unwrap();
    assert_eq!((total.to_vec().unwrap(), ring.to_vec().unwrap()), (vec![21], vec![3, 1, 2]));
    assert_eq!(expect_fault(failed.to_vec()).kind, FaultKind::Panic);
    assert_eq!(get_bad_index(also_failed.to_vec()), 1);
}

#[test]
fn a_launch_that_polls_for_a_failed_launchs_value_does_not_hang() {
    #[kernel]
    fn wait_for_one(flag: &mut Cells<u32>) {
        while flag.atomic(0).load(Acquire) != 1 {}
    }
    let device = open_device();
    let [mut failed, mut flag] = create_buffers(&device);
    device.prepare([wait_for_one::kernel()]).unwrap();
    store_one(&device, 7, &mut failed);
    flag.copy_from(&failed).unwrap();
    wait_for_one::launch(&device, Grid::new(4, 64), &mut flag).unwrap();
    assert_eq!(get_bad_index(flag.to_vec()), 7);
}

#[test]
fn replays_of_one_graph_fail_independently() {
    let device = open_device();
    let (lock, mut fails) = (device.locks(1).unwrap(), device.zeroed(1).unwrap());
    let record = || {
        let mut total = device.zeroed(1)?;
        count_locked::launch(&device, Grid::new(1, 8), &lock, &fails, &mut total).map(|()| total)
    };
    let (graph, total) = device.record(record).unwrap();
    let inputs = [0, 1, 0].map(|n| device.upload(&[n]).unwrap());
    let outputs = inputs.map(|input| {
        let mut output = device.zeroed(1).unwrap();
        fails.copy_from(input).unwrap();
        graph.replay().unwrap();
        output.copy_from(&total).unwrap();
        output
    });
    assert_eq!(outputs.map(|output| output.to_vec().ok()), [Some(vec![8]), None, Some(vec![8])]);
}

/// A GPU has 4,096 records for the outcomes of launches, which this many must reuse.
#[test]
fn many_launches_without_a_wait_each_keep_their_outcome() {
    let device = open_device();
    let streams = [(); 5].map(|()| device.new_stream().unwrap());
    let launch_count = if device.is_gpu() { 20_000 } else { 50 };
    let get_index =
        |launch: usize| if launch % 7 == 6 && launch > launch_count / 2 { launch } else { 0 };
    let launch = |launch: usize| {
        let stream = &streams[launch % streams.len()];
        let mut output = stream.zeroed(1).unwrap();
        store_one(stream, get_index(launch), &mut output);
        output
    };
    let outputs: Vec<_> = (0..launch_count).map(launch).collect();
    for (launch, output) in outputs.iter().enumerate() {
        match get_index(launch) {
            0 => assert_eq!(output.to_vec().unwrap(), [1]),
            index => assert_eq!(get_bad_index(output.to_vec()), index),
        }
    }
}
