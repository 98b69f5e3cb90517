use super::{add, add_slowly, rotate};
use gpu_algorithms::{Sum, inclusive_scan};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind};
use gpu_test_support::{expect_fault, open_device};
use std::time::Duration;

fn open_two_streams() -> (Device, Device) {
    let first = open_device();
    let second = first.new_stream().unwrap();
    (first, second)
}

#[test]
fn work_on_a_buffer_keeps_its_order_across_streams() {
    let (first, second) = open_two_streams();
    let third = first.new_stream().unwrap();
    let ones = first.upload(&[1; 4]).unwrap();
    let [mut a, mut b, mut c] = [(); 3].map(|()| first.zeroed(4).unwrap());
    for round in 1..=3 {
        add_slowly(&first, &ones, &mut a).unwrap();
        // Two reads after a write, and a write after those reads.
        add_slowly(&second, &a, &mut b).unwrap();
        add(&third, &a, &mut c).unwrap();
        a.on_mut(&third).unwrap().fill_zero().unwrap();
        assert_eq!(b.to_vec().unwrap(), [round; 4]);
        assert_eq!(c.to_vec().unwrap(), [round; 4]);
    }
    add_slowly(&second, &ones, &mut a).unwrap();
    a.copy_from_slice(&[7; 4]).unwrap();
    second.sync().unwrap();
    assert_eq!(a.to_vec().unwrap(), [7; 4]);
}

#[test]
fn a_buffer_that_is_dropped_in_flight_is_not_reused_until_the_work_has_ended() {
    let (first, second) = open_two_streams();
    let (from, mut to) = (first.upload(&[5; 4]).unwrap(), second.zeroed(4).unwrap());
    let address = from.view().address();
    add_slowly(&second, from, &mut to).unwrap();
    drop(second);
    let next = first.zeroed::<u32>(4).unwrap();
    assert_eq!(next.view().address(), address);
    assert_eq!((next.to_vec().unwrap(), to.to_vec().unwrap()), (vec![0; 4], vec![5; 4]));
}

#[test]
fn an_algorithm_runs_on_the_stream_of_its_view() {
    let (first, second) = open_two_streams();
    let mut values = first.zeroed(4).unwrap();
    add_slowly(&first, first.upload(&[1, 2, 3, 4]).unwrap(), &mut values).unwrap();
    let sums = inclusive_scan(values.on(&second).unwrap(), Sum).unwrap();
    assert!(*sums.device() == second && second != first);
    assert_eq!(sums.to_vec().unwrap(), [1, 3, 6, 10]);
}

#[test]
fn a_length_on_the_device_is_ordered_too() {
    let (first, second) = open_two_streams();
    let count = first.upload(&[2]).unwrap();
    let mut counted =
        Counted::new(first.upload(&[1, 2, 3]).unwrap(), first.zeroed(1).unwrap()).unwrap();
    add_slowly(&second, second.zeroed(1).unwrap(), second.zeroed(1).unwrap()).unwrap();
    counted.parts_mut().1.on_mut(&second).unwrap().copy_from(&count).unwrap();
    add(&first, first.upload(&[10; 3]).unwrap(), &mut counted).unwrap();
    assert_eq!(counted.to_vec().unwrap(), [11, 12]);
}

#[test]
fn a_new_stream_reports_no_failure_of_a_dropped_one() {
    let (first, second) = open_two_streams();
    let mut failed_output = first.zeroed(2).unwrap();
    add(&second, first.zeroed(1).unwrap(), &mut failed_output).unwrap();
    drop(second);
    assert!(failed_output.to_vec().unwrap_err().fault().is_some());
    first.new_stream().unwrap().sync().unwrap();
}

#[test]
fn grid_barriers_on_two_streams_are_independent() {
    let (first, second) = open_two_streams();
    let rounds = if first.is_gpu() { 3001 } else { 1 };
    let rings = [&first, &second].map(|stream| stream.upload(&[1, 2, 3]).unwrap());
    let rings = rings.map(|mut ring| {
        rotate::launch(&ring.device().clone(), Grid::new(3, 1), rounds, &mut ring).unwrap();
        ring
    });
    rings.iter().for_each(|ring| assert_eq!(ring.to_vec().unwrap(), [3, 1, 2]));
}

#[test]
#[ignore = "needs a GPU"]
fn grid_barriers_that_each_fill_the_gpu_do_not_deadlock() {
    let (first, second) = open_two_streams();
    let block_count = first.resident_blocks(rotate::kernel(), Grid::new(1, 1)).unwrap();
    let values = Vec::from_iter(0..block_count as u32);
    let mut rings = [&first, &second].map(|stream| stream.upload(&values).unwrap());
    for _ in 0..block_count.div_ceil(100) {
        for (stream, ring) in [&first, &second].into_iter().zip(&mut rings) {
            rotate::launch(stream, Grid::new(block_count, 1), 100, ring).unwrap();
        }
    }
    let mut expected = values;
    expected.rotate_right(block_count.next_multiple_of(100) % block_count);
    rings.iter().for_each(|ring| assert_eq!(ring.to_vec().unwrap(), expected));
}

#[test]
fn events_wait_order_and_measure() {
    let (first, second) = open_two_streams();
    let (ones, mut total) = (first.upload(&[1]).unwrap(), first.zeroed(1).unwrap());
    let begin = first.event().unwrap();
    add_slowly(&first, &ones, &mut total).unwrap();
    let end = first.event().unwrap();
    second.wait_for(&end).unwrap();
    second.sync().unwrap();
    assert!(end.is_done().unwrap());
    assert!(end.since(&begin).unwrap() > Duration::ZERO);
    assert_eq!(begin.since(&end).unwrap(), Duration::ZERO);

    add(&first, ones.slice(..0).unwrap(), &mut total).unwrap();
    let failed = first.event().unwrap();
    assert_eq!(expect_fault(failed.wait()).kind, FaultKind::OutOfBounds { index: 0, len: 0 });
    first.sync().unwrap();

    let other = Device::cpu();
    other.wait_for(&end).unwrap();
    assert!(matches!(other.event().unwrap().since(&end), Err(Error::WrongDevice(_))));
}

#[test]
fn pinned_copies_make_a_pipeline() {
    const CHUNK_LEN: usize = 100;
    let (copy_stream, compute_stream) = open_two_streams();
    let (mut source, mut target) =
        (copy_stream.pinned(550).unwrap(), copy_stream.pinned(550).unwrap());
    source.wait().unwrap().iter_mut().zip(0..).for_each(|(value, i)| *value = i);
    let ones = compute_stream.upload(&[1; CHUNK_LEN]).unwrap();
    let mut stages = [(); 2].map(|()| copy_stream.unwritten(CHUNK_LEN).unwrap());
    for start in (0..source.len()).step_by(CHUNK_LEN) {
        let len = CHUNK_LEN.min(source.len() - start);
        let mut stage = stages[start / CHUNK_LEN % 2].slice_mut(..len).unwrap();
        stage.upload_from(&source, start).unwrap();
        add_slowly(&compute_stream, &ones, &mut stage).unwrap();
        stage.download_to(&mut target, start).unwrap();
    }
    source.wait().unwrap().fill(0);
    drop((source, stages));
    assert_eq!(target.wait().unwrap(), Vec::from_iter(1..=550));
    assert!(matches!(ones.download_to(&mut target, 451), Err(Error::InvalidArgument(_))));
    assert!(matches!(compute_stream.pinned::<u64>(usize::MAX), Err(Error::OutOfMemory { .. })));
    assert_eq!(compute_stream.pinned::<u64>(0).unwrap().wait().unwrap(), []);
}

#[test]
fn a_download_of_a_failed_result_is_never_returned() {
    let device = open_device();
    let (mut failed_output, mut host) = (device.zeroed(2).unwrap(), device.pinned(2).unwrap());
    add(&device, device.zeroed(1).unwrap(), &mut failed_output).unwrap();
    failed_output.download_to(&mut host, 0).unwrap();
    assert!(matches!(host.wait(), Err(Error::Fault(_))));
    assert!(matches!(host.wait(), Err(Error::Poisoned(_))));
    assert!(matches!(failed_output.upload_from(&host, 0), Err(Error::Poisoned(_))));
    device.upload(&[3, 4]).unwrap().download_to(&mut host, 0).unwrap();
    assert_eq!(host.wait().unwrap(), [3, 4]);
}

#[test]
fn threads_share_a_device_its_streams_and_its_buffers() {
    let device = open_device();
    let ones = device.upload(&[1; 40]).unwrap();
    let work = |stream: Device| {
        let mut total = device.zeroed(40).unwrap();
        for _ in 0..50 {
            let mut copy = stream.unwritten(40).unwrap();
            copy.copy_from(&ones).unwrap();
            add(&stream, copy, &mut total).unwrap();
        }
        total
    };
    std::thread::scope(|scope| {
        let streams =
            (0..6).map(|n| if n < 2 { device.clone() } else { device.new_stream().unwrap() });
        let threads: Vec<_> = streams.map(|stream| scope.spawn(|| work(stream))).collect();
        for thread in threads {
            assert_eq!(thread.join().unwrap().to_vec().unwrap(), [50; 40]);
        }
    });
}

#[test]
fn devices_share_nothing_but_can_copy() {
    let (local_device, remote_device) = (open_device(), open_device());
    let mut remote = remote_device.zeroed(2).unwrap();
    add_slowly(&remote_device, remote_device.upload(&[1, 2]).unwrap(), &mut remote).unwrap();
    let (mut local, mut host) = (local_device.zeroed(2).unwrap(), local_device.pinned(2).unwrap());
    assert_eq!(
        add(&local_device, &remote, &mut local).unwrap_err().to_string(),
        "`from` lives on another device; make one on this device, and `copy_from` it"
    );
    assert!(matches!(remote.on(&local_device), Err(Error::WrongDevice(_))));
    assert!(matches!(remote.download_to(&mut host, 0), Err(Error::WrongDevice(_))));

    local.copy_from(&remote).unwrap();
    let mut on_cpu = Device::cpu().unwritten(2).unwrap();
    on_cpu.copy_from(&local).unwrap();
    assert_eq!(on_cpu.to_vec().unwrap(), [1, 2]);

    add(&remote_device, remote_device.zeroed(1).unwrap(), &mut remote).unwrap();
    assert!(matches!(local.copy_from(&remote), Err(Error::Fault(_))));
    assert_eq!(local.to_vec().unwrap(), [1, 2]);
}
