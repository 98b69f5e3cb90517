use super::{add, add_slowly, count_locked, rotate};
use gpu_algorithms::{Sum, compact, inclusive_scan, sort};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, FaultKind, Result};
use gpu_test_support::{expect_fault, open_device};

#[test]
fn a_replay_reads_the_current_contents_of_its_buffers() {
    let device = open_device();
    let (mut step, mut total) = (device.upload(&[1, 2]).unwrap(), device.zeroed(2).unwrap());
    let (graph, ()) =
        device.record(|| (0..20).try_for_each(|_| add(&device, &step, &mut total))).unwrap();
    assert_eq!(total.to_vec().unwrap(), [0, 0]);
    graph.replay().unwrap();
    step.copy_from_slice(&[100, 0]).unwrap();
    graph.replay().unwrap();
    assert_eq!(total.to_vec().unwrap(), [2020, 40]);

    // The graph keeps its buffers alive, and may be dropped while it runs.
    drop(step);
    let _other = device.upload(&[7, 7]).unwrap();
    std::thread::spawn(move || graph.replay()).join().unwrap().unwrap();
    assert_eq!(total.to_vec().unwrap(), [4020, 40]);
    device.record(|| Ok(())).unwrap().0.replay().unwrap();
}

#[test]
fn algorithms_replay_with_their_scratch() {
    let device = open_device();
    let len = if device.is_gpu() { 300_000 } else { 3000 };
    let mut values = device.unwritten::<u32>(len).unwrap();
    let (graph, (sums, odd)) = device
        .record(|| {
            sort(&mut values)?;
            let sums = inclusive_scan(&values, Sum)?;
            let odd = compact(&sums, device_fn!(|x: u32| x % 2 == 1))?;
            Ok((sums, odd))
        })
        .unwrap();
    for seed in 1..=2 {
        let mut input: Vec<_> =
            (0..len).map(|i| gpu_workspace::random_below(seed, i, 99)).collect();
        values.copy_from_slice(&input).unwrap();
        graph.replay().unwrap();
        input.sort_unstable();
        (1..len).for_each(|i| input[i] += input[i - 1]);
        assert_eq!(sums.to_vec().unwrap(), input);
        input.retain(|x| x % 2 == 1);
        assert_eq!(odd.to_vec().unwrap(), input);
    }
}

#[test]
fn uploads_copies_and_grid_barriers_replay() {
    let device = open_device();
    let mut out = device.upload(&[9; 5]).unwrap();
    let (graph, ()) = device
        .record(|| {
            let mut ring = device.upload(&[1, 2, 3])?;
            rotate::launch(&device, Grid::new(3, 1), 1, &mut ring)?;
            out.slice_mut(..3)?.copy_from(&ring)?;
            out.slice_mut(4..)?.fill_zero()
        })
        .unwrap();
    for _ in 0..2 {
        graph.replay().unwrap();
        assert_eq!(out.to_vec().unwrap(), [3, 1, 2, 9, 0]);
    }
}

#[test]
fn a_replay_zeroes_exactly_the_recorded_range() {
    let device = open_device();
    let long_end = if device.is_gpu() { 10_000_019 } else { 1019 };
    for range in [7..7, 0..1, 15..17, 16..48, 1..47, 5..long_end] {
        let mut expected = vec![0xffu8; range.end + 16];
        let mut bytes = device.zeroed(expected.len()).unwrap();
        let (graph, ()) = device.record(|| bytes.slice_mut(range.clone())?.fill_zero()).unwrap();
        bytes.copy_from_slice(&expected).unwrap();
        graph.replay().unwrap();
        expected[range.clone()].fill(0);
        assert!(bytes.to_vec().unwrap() == expected, "{range:?}");
    }
}

#[test]
fn dropped_scratch_is_reused_inside_the_graph() {
    let device = open_device();
    let (ones, mut total) = (device.upload(&[1; 128]).unwrap(), device.zeroed(128).unwrap());
    let before = device.memory_use().used_bytes;
    let mut step = || {
        let mut scratch = device.zeroed(128)?;
        add(&device, &ones, &mut scratch)?;
        add(&device, &scratch, &mut total)
    };
    let (graph, ()) = device.record(|| (0..50).try_for_each(|_| step())).unwrap();
    // A GPU's graph also has a block for the index of its fault record.
    let block_count = if device.is_gpu() { 2 } else { 1 };
    assert_eq!(device.memory_use().used_bytes, before + block_count * 512);
    graph.replay().unwrap();
    drop(graph);
    assert_eq!(device.memory_use().used_bytes, before);
    assert_eq!(total.to_vec().unwrap(), [50; 128]);
}

#[test]
fn a_replay_is_ordered_with_other_streams() {
    let device = open_device();
    let other = device.new_stream().unwrap();
    let ones = device.upload(&[1]).unwrap();
    let [mut a, mut b, mut c] = [(); 3].map(|()| device.zeroed(1).unwrap());
    let (graph, ()) = device.record(|| add_slowly(&other, &a, &mut b)).unwrap();
    for _ in 0..2 {
        add_slowly(&other, &ones, &mut a).unwrap();
        graph.replay().unwrap();
        add(&other, &b, &mut c).unwrap();
    }
    assert_eq!(c.to_vec().unwrap(), [1 + 3]);
}

#[test]
fn a_fault_in_a_replay_poisons_its_outputs_and_the_graph_runs_again() {
    let device = open_device();
    let (lock, mut fails) = (device.locks(1).unwrap(), device.zeroed(1).unwrap());
    let mut total = device.zeroed(1).unwrap();
    let (graph, ()) = device
        .record(|| {
            let mut scratch = device.zeroed(1)?;
            count_locked::launch(&device, Grid::new(2, 8), &lock, &fails, &mut scratch)?;
            add(&device, scratch, &mut total)
        })
        .unwrap();
    graph.replay().unwrap();
    assert_eq!(total.to_vec().unwrap(), [16]);

    add(&device, device.upload(&[1]).unwrap(), &mut fails).unwrap();
    graph.replay().unwrap();
    graph.replay().unwrap();
    let fault = expect_fault(total.to_vec());
    assert_eq!((fault.kernel, fault.kind), ("count_locked", FaultKind::Panic));
    assert_eq!(fails.to_vec().unwrap(), [1]);
    assert!(matches!(total.to_vec(), Err(Error::Poisoned(_))));
    assert!(matches!(graph.replay(), Err(Error::Poisoned(_))));

    fails.fill_zero().unwrap();
    total.fill_zero().unwrap();
    graph.replay().unwrap();
    assert_eq!(total.to_vec().unwrap(), [16]);
}

#[test]
fn unrecordable_work_is_rejected_and_ends_the_recording() {
    let (device, other) = (open_device(), open_device());
    let (values, mut host) = (device.upload(&[1]).unwrap(), device.pinned(1).unwrap());
    let (empty, ()) = device.record(|| Ok(())).unwrap();
    let get_error_message = |start: &mut dyn FnMut() -> Result<()>| match device.record(start) {
        Err(Error::Unrecordable(text)) => text,
        outcome => panic!("{outcome:?}"),
    };
    assert_eq!(
        get_error_message(&mut || values.to_vec().map(drop)),
        "a graph cannot wait for the device; wait and read after `replay`"
    );
    assert!(get_error_message(&mut || device.sync()).contains("wait"));
    assert!(get_error_message(&mut || device.event().map(drop)).contains("event"));
    assert!(get_error_message(&mut || values.download_to(&mut host, 0)).contains("pinned"));
    assert!(get_error_message(&mut || other.zeroed::<u8>(1).map(drop)).contains("two devices"));
    assert!(
        get_error_message(&mut || device.record(|| Ok(())).map(drop)).contains("record another")
    );
    assert!(get_error_message(&mut || empty.replay()).contains("replay another"));

    let panics = || device.record::<()>(|| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).is_err());
    assert_eq!(values.to_vec().unwrap(), [1]);
}

#[test]
fn other_threads_continue_during_a_recording() {
    let device = open_device();
    let (ones, mut total) = (device.upload(&[1]).unwrap(), device.zeroed(1).unwrap());
    let (graph, ()) = device
        .record(|| {
            add(&device, &ones, &mut total)?;
            let work = || add(&device, device.upload(&[10])?, &mut total);
            std::thread::scope(|scope| scope.spawn(work).join().unwrap())
        })
        .unwrap();
    assert_eq!(total.to_vec().unwrap(), [10]);
    graph.replay().unwrap();
    assert_eq!(total.to_vec().unwrap(), [11]);
}
