//! Deadlocks, and long waits that terminate.

use super::{expect_launch_fault, open_seeded_cpus, open_unchecked_cpu};
use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, DeviceScope, Fault, FaultKind, Result};

/// Asserts that `launch` deadlocks on three unchecked cores and under two seeds, and returns the
/// fault of seed 0. Without a `poll_limit`, a probe must prove the deadlock before any limit.
#[track_caller]
fn expect_deadlock(poll_limit: Option<u64>, launch: impl Fn(&Device) -> Result<()>) -> Fault {
    let options = CpuOptions::default().poll_limit(poll_limit.unwrap_or(1 << 18));
    // On a loaded machine, one core can poll many times while another is not scheduled.
    let parallel = options.checks(false).cores(3).poll_limit(poll_limit.unwrap_or(1 << 24));
    let [.., fault] = [parallel, options.seed(1), options].map(|options| {
        let fault = expect_launch_fault(&Device::cpu_with(options), &launch);
        assert_eq!(fault.kind, FaultKind::Deadlock, "{fault}");
        assert_eq!(fault.message.contains("GPU_POLL_LIMIT"), poll_limit.is_some(), "{fault}");
        fault
    });
    fault
}

#[test]
fn two_blocks_take_two_locks_in_opposite_orders() {
    const INNER_LOCK_LINE: u32 = line!() + 7;
    #[kernel]
    fn lock_in_opposite_orders(block: Block, locks: &Semaphores, holder_count: &mut Cells<u32>) {
        let block_index = block_idx().x as usize;
        locks.with_block(block, block_index, || {
            holder_count.atomic(0).fetch_add(1, Relaxed);
            while holder_count.atomic(0).load(Relaxed) < 128 {}
            locks.with_block(block, 1 - block_index, || {});
        });
    }
    let fault = expect_deadlock(None, |device| {
        lock_in_opposite_orders::launch(
            device,
            Grid::new(2, 64),
            &device.locks(2)?,
            device.zeroed(1)?,
        )
    });
    let location = format!("at {}:{INNER_LOCK_LINE}", file!());
    let lines: Vec<_> = fault.message.lines().map(str::trim).collect();
    assert_eq!(lines[0], "deadlock: every running thread waits, and no memory changes");
    assert!(
        lines[1].contains(&format!("of block (0, 0, 0) waits {location} for `locks[1]`")),
        "{fault}"
    );
    assert!(
        lines[2].contains(&format!("of block (1, 0, 0) waits {location} for `locks[0]`")),
        "{fault}"
    );
    assert!(
        lines[3].ends_with(&format!("and 125 more wait {location} for the rest of their group"))
    );
}

#[test]
fn every_kind_of_spin_loop_is_proved_endless() {
    #[kernel]
    fn wait(block: Block, warp: Warp, loop_kind: u32, flags: &mut Cells<u32>) {
        let broadcast = shared![u32; 1];
        match loop_kind {
            0 => while flags.atomic(0).load(Acquire) == 0 {},
            1 => while flags.atomic(0).swap(0, AcqRel) == 0 {},
            2 => while flags[0] == 0 {},
            3 => while (0..20).all(|i| flags.atomic(i).load(Relaxed) == 0) {},
            4 => {
                while flags.atomic(0).load(Relaxed) == 0 {
                    fence(DeviceScope);
                }
            }
            5 => while warp.all(flags.atomic(warp.lane() as usize).load(Relaxed) == 0) {},
            _ => loop {
                if block.rank() == 0 {
                    broadcast[0] = flags.atomic(0).load(Acquire);
                }
                block.sync();
                if block.any(broadcast[0] != 0) {
                    break;
                }
            },
        }
    }
    for loop_kind in 0..7 {
        expect_deadlock(None, |device| {
            wait::launch(device, Grid::new(3, 40), loop_kind, device.zeroed(32)?)
        });
    }
}

#[test]
fn a_polling_block_blocks_the_others_at_the_grid_barrier() {
    #[kernel]
    fn poll_before_barrier(grid: WholeGrid, flag: &mut Cells<u32>) {
        while block_idx().x == 2 && flag.atomic(0).load(Acquire) == 0 {}
        grid.sync();
    }
    let fault = expect_deadlock(None, |device| {
        poll_before_barrier::launch(device, Grid::new(4, 8), device.zeroed(1)?)
    });
    assert_eq!(fault.block.x, 2);
}

/// Block 0 polls at most `max_polls` times, and only then releases the other blocks.
#[kernel]
fn poll_with_limit(block: Block, max_polls: u64, flags: &mut Cells<u32>) {
    if block_idx().x == 0 {
        for _ in 0..max_polls {
            if block.any(block.rank() == 0 && flags.atomic(0).load(Relaxed) != 0) {
                break;
            }
        }
        flags.atomic(1).store(1, Relaxed);
    }
    while flags.atomic(1).load(Relaxed) == 0 {}
}

#[test]
fn a_long_loop_that_ends_by_itself_is_no_deadlock() {
    for device in open_seeded_cpus().take(2).chain([open_unchecked_cpu(2)]) {
        let mut flags = device.zeroed(2).unwrap();
        poll_with_limit::launch(&device, Grid::new(2, 2), 200_000, &mut flags).unwrap();
        assert_eq!(flags.to_vec().unwrap(), [0, 1]);
    }
}

#[test]
fn an_endless_loop_that_counts_its_polls_reaches_the_poll_limit() {
    let fault = expect_deadlock(Some(5000), |device| {
        poll_with_limit::launch(device, Grid::new(2, 2), u64::MAX, device.zeroed(2)?)
    });
    assert!(fault.message.ends_with("after more than 5000 polls, raise GPU_POLL_LIMIT"));
}

/// Takes the lock `state[0]`, and backs off while another thread holds it.
#[kernel]
fn back_off(releases: bool, state: &mut Cells<u32>) {
    while state.atomic(0).fetch_add(1, Acquire) != 0 {
        state.atomic(0).fetch_sub(1, Relaxed);
    }
    // Delay, so that the other threads are in mid-attempt when this one releases.
    for _ in 0..block_idx().x + 2 {
        state.atomic(1).fetch_add(1, Relaxed);
    }
    if releases {
        state.atomic(0).fetch_sub(1, Release);
    }
}

#[test]
fn a_back_off_that_never_gets_the_lock_is_proved_endless() {
    let launch =
        |device: &Device| back_off::launch(device, Grid::new(3, 40), false, device.zeroed(2)?);
    for device in open_seeded_cpus() {
        let fault = expect_launch_fault(&device, launch);
        let lines: Vec<_> = fault.message.lines().collect();
        assert!(lines[0].ends_with("memory only cycles through earlier values"), "{fault}");
        assert!(lines[1].contains("for `state[0]`") && !fault.message.contains("LIMIT"), "{fault}");
    }
    let low_limit_device =
        Device::cpu_with(CpuOptions::default().checks(false).cores(3).poll_limit(5000));
    assert_eq!(expect_launch_fault(&low_limit_device, launch).kind, FaultKind::Deadlock);
}

#[test]
fn a_back_off_that_only_interleaving_delays_is_no_deadlock() {
    for device in open_seeded_cpus() {
        let mut state = device.zeroed(2).unwrap();
        back_off::launch(&device, Grid::new(3, 8), true, &mut state).unwrap();
        assert_eq!(state.to_vec().unwrap(), [0, 8 * (2 + 3 + 4)]);
    }
}

#[test]
fn a_spin_loop_that_counts_in_memory_reaches_the_poll_limit() {
    #[kernel]
    fn spin(is_atomic: bool, flag: &mut Cells<u32>, rounds: &mut Cells<u64>) {
        while flag.atomic(0).load(Acquire) == 0 {
            match is_atomic {
                true => _ = rounds.atomic(0).fetch_add(1, Relaxed),
                false => rounds[(block_idx().x * 4 + thread_idx().x) as usize] += 1,
            }
        }
    }
    for is_atomic in [false, true] {
        let fault = expect_deadlock(Some(5000), |device| {
            spin::launch(device, Grid::new(3, 4), is_atomic, device.zeroed(1)?, device.zeroed(12)?)
        });
        let wait = fault.message.lines().nth(1).unwrap();
        assert!(wait.contains("and 11 more wait") && wait.ends_with("for `flag[0]`"), "{fault}");
    }
}

#[test]
fn long_work_is_no_deadlock_whatever_the_limit() {
    const STEP_COUNT: usize = 20_000;
    /// Block 0 works, while block 1 counts how long that takes.
    #[kernel]
    fn work(kind: u32, flags: &mut Cells<u32>, locks: &Semaphores, cells: &mut Cells<u32>) {
        if block_idx().x == 1 {
            while flags.atomic(0).load(Acquire) == 0 {
                flags.atomic(1).fetch_add(1, Relaxed);
            }
            return;
        }
        for step in 0..STEP_COUNT {
            match kind {
                0 => _ = cells.atomic(0).fetch_add(1, Relaxed),
                1 => locks.with(0, || cells[0] += 1),
                _ => cells[step] = 1 + flags.atomic(2).load(Relaxed),
            }
        }
        flags.atomic(0).store(1, Release);
    }
    let device = Device::cpu_with(CpuOptions::default().poll_limit(2000));
    for kind in 0..3 {
        let (flags, mut cells) = (device.zeroed(3).unwrap(), device.zeroed(STEP_COUNT).unwrap());
        work::launch(&device, Grid::new(2, 1), kind, flags, &device.locks(1).unwrap(), &mut cells)
            .unwrap();
        assert_eq!(cells.to_vec().unwrap().iter().sum::<u32>(), STEP_COUNT as u32);
    }
}
