//! Races that one order of the threads hides, and the rerun with which the default finds them.

use super::{assert_returns, expect_launch_fault, expect_race};
use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, Error, FaultKind, Result};

#[device]
fn get_global_index() -> u32 {
    block_idx().x * block_dim().x + thread_idx().x
}

/// Returns each grid with its first, a middle and its last global thread index.
fn list_grids_and_threads() -> impl Iterator<Item = (Grid, u32)> {
    [(2, 1), (9, 1), (64, 1), (1, 2), (5, 40)].into_iter().flat_map(
        |(blocks, threads): (u32, u32)| {
            let count = blocks * threads;
            [0, count / 2, count - 1].map(|index| (Grid::new(blocks, threads), index))
        },
    )
}

#[test]
fn an_access_outside_the_lock_is_found_in_any_thread() {
    #[kernel]
    fn count(unlocked_thread: u32, is_before: bool, lock: &Semaphores, total: &mut Cells<u32>) {
        let is_unlocked = get_global_index() == unlocked_thread;
        if is_unlocked && is_before {
            total[0] = 0;
        }
        lock.with(0, || total[0] += 1);
        if is_unlocked && !is_before {
            assert!(total[0] > 0);
        }
    }
    for (grid, thread) in list_grids_and_threads() {
        for is_before in [true, false] {
            let launch = |device: &Device| {
                count::launch(device, grid, thread, is_before, &device.locks(1)?, device.zeroed(1)?)
            };
            let fault = expect_launch_fault(&Device::cpu(), launch);
            assert_eq!(expect_race(&fault).0.buffer, "total");
            assert_eq!(
                expect_launch_fault(&Device::cpu(), launch),
                fault,
                "the report is reproducible"
            );
        }
    }
}

#[test]
fn a_plain_read_after_an_atomic_update_is_found_in_any_thread() {
    #[kernel]
    fn sum(reader: u32, total: &mut Cells<u32>) {
        total.atomic(0).fetch_add(1, Relaxed);
        if get_global_index() == reader {
            total[1] = total[0];
        }
    }
    for (grid, reader) in list_grids_and_threads() {
        let fault = expect_launch_fault(&Device::cpu(), |device| {
            sum::launch(device, grid, reader, device.zeroed(2)?)
        });
        assert_eq!(expect_race(&fault).0.index, 0);
    }
}

#[test]
fn the_thread_that_counted_last_may_reset_the_counter() {
    #[kernel]
    fn reset_last(counter: &mut Cells<u32>) {
        if counter.atomic(0).fetch_add(1, Relaxed) + 1 == grid_dim().x * block_dim().x {
            counter[0] = 7;
        }
    }
    assert_returns(vec![7], |device| {
        let mut counter = device.zeroed(1)?;
        reset_last::launch(device, Grid::new(20, 40), &mut counter)?;
        counter.to_vec()
    });
}

/// Block 0 takes the lock last under the default schedule, so the rerun must favour it.
#[test]
fn a_thread_that_arrives_late_is_rerun_first() {
    #[kernel]
    fn count(lock: &Semaphores, delay: &mut Cells<u32>, total: &mut Cells<u32>) {
        for _ in 0..10 * (1 - block_idx().x) {
            delay.atomic(0).fetch_add(1, Relaxed);
        }
        if block_idx().x == 1 {
            total[0] = 0;
        }
        lock.with(0, || total[0] += 1);
    }
    let fault = expect_launch_fault(&Device::cpu(), |device| {
        count::launch(
            device,
            Grid::new(2, 1),
            &device.locks(1)?,
            device.zeroed(1)?,
            device.zeroed(1)?,
        )
    });
    assert_eq!(expect_race(&fault).0.buffer, "total");
}

/// The descending order of all blocks deadlocks here, in a loop that never repeats a state.
#[test]
fn blocks_that_wait_for_lower_ones_are_rerun_in_resident_groups() {
    #[kernel]
    fn count(has_race: bool, lock: &Semaphores, done: &mut Cells<u32>, total: &mut Cells<u32>) {
        let block_index = block_idx().x as usize;
        if has_race && block_index == 0 {
            total[0] = 0;
        }
        lock.with(0, || total[0] += 1);
        while block_index > 0 && done.atomic(block_index - 1).load(Relaxed) == 0 {
            total.atomic(1).fetch_add(1, Relaxed);
        }
        done.atomic(block_index).store(1, Relaxed);
    }
    let launch = |device: &Device, has_race| {
        let (lock, mut total) = (device.locks(1)?, device.zeroed(2)?);
        count::launch(device, Grid::new(20, 1), has_race, &lock, device.zeroed(20)?, &mut total)?;
        Ok(total.to_vec()?[0])
    };
    assert_eq!(launch(&Device::cpu(), false), Ok(20));
    assert_eq!(
        expect_race(&expect_launch_fault(&Device::cpu(), |device| launch(device, true))).0.buffer,
        "total"
    );
}

/// Appends each block's index to `list` under `lock`, and marks its position in `positions`.
#[kernel]
fn append(
    lock: &Semaphores,
    len: &mut Cells<u32>,
    list: &mut Cells<u32>,
    positions: &mut Cells<[u32; 300]>,
) {
    lock.with(0, || {
        list[len[0] as usize] = block_idx().x;
        positions[block_idx().x as usize][len[0] as usize] = 1;
        len[0] += 1;
    });
    len.atomic(1).fetch_add(1, Relaxed);
}

#[test]
fn a_rerun_leaves_no_trace_in_values_initialization_or_traffic() -> Result<()> {
    let device = Device::cpu_with(CpuOptions::default().memory_report(true));
    let (mut len, mut list) = (device.upload(&[0, 100])?, device.unwritten(3)?);
    let mut positions = device.unwritten(3)?;
    append::launch(
        &device,
        Grid::new(3, 1),
        &device.locks(1)?,
        &mut len,
        &mut list,
        &mut positions,
    )?;
    assert_eq!((len.to_vec()?, list.to_vec()?), (vec![3, 103], vec![0, 1, 2]));
    let positions = positions.as_flattened();
    for (block, position) in (0..3).flat_map(|block| (0..3).map(move |position| (block, position)))
    {
        let index = 300 * block + position;
        let expected =
            if block == position { Ok(vec![1]) } else { Err(Error::Uninitialized { index: 0 }) };
        assert_eq!(positions.slice(index..=index)?.to_vec(), expected);
    }
    let report = device.memory_report()?;
    assert_eq!(report.lines().last().unwrap().requests, 3);
    Ok(())
}

#[test]
fn a_rerun_starts_with_the_memory_uninitialized() {
    #[kernel]
    fn count(lock: &Semaphores, total: &mut Cells<u32>) {
        lock.with(0, || total[0] = if block_idx().x == 0 { 1 } else { total[0] + 1 });
    }
    let fault = expect_launch_fault(&Device::cpu(), |device| {
        count::launch(device, Grid::new(2, 1), &device.locks(1)?, device.unwritten(1)?)
    });
    assert!(matches!(fault.kind, FaultKind::Unwritten { .. }), "{fault}");
}

#[test]
fn a_rerun_prints_nothing() {
    #[kernel]
    fn print_total(lock: &Semaphores, total: &mut Cells<u32>) {
        lock.with(0, || {
            total[0] += 1;
            println!("total: {}", total[0]);
        });
    }
    if std::env::var_os("IS_CHILD_PROCESS").is_some() {
        let device = Device::cpu();
        let (lock, total) = (device.locks(1).unwrap(), device.zeroed(1).unwrap());
        return print_total::launch(&device, Grid::new(2, 1), &lock, total).unwrap();
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "a_rerun_prints_nothing"])
        .env("IS_CHILD_PROCESS", "1")
        .output()
        .unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    assert!(output.contains("total: 1\ntotal: 2\n"), "{output}");
    assert_eq!(output.matches("total: ").count(), 2, "{output}");
}

#[test]
fn try_seeds_returns_each_result_or_the_first_seed_that_fails() {
    let options = CpuOptions::default();
    let get_list = |device: &Device| {
        let (lock, mut list) = (device.locks(1)?, device.unwritten(4)?);
        append::launch(
            device,
            Grid::new(4, 1),
            &lock,
            device.zeroed(2)?,
            &mut list,
            device.zeroed(4)?,
        )?;
        list.to_vec()
    };
    let lists = options.try_seeds(0..8, get_list).unwrap();
    assert_eq!(lists[5], get_list(&Device::cpu_with(options.seed(5))).unwrap());
    let first_shuffled = lists.iter().position(|list| list[0] != 0).unwrap();

    #[kernel]
    fn assert_block_zero_is_first(list: &[u32]) {
        assert!(list[0] == 0);
    }
    let failure = options
        .try_seeds(0..8, |device| {
            let list = device.upload(&get_list(device)?)?;
            assert_block_zero_is_first::launch(device, Grid::new(1, 1), list)
        })
        .unwrap_err();
    assert_eq!(failure.seed, first_shuffled as u64);
    assert_eq!(failure.to_string(), format!("with seed {first_shuffled}: {}", failure.error));
    assert_eq!(failure.error.fault().unwrap().kind, FaultKind::Panic);
}
