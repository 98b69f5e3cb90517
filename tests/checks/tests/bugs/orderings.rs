//! What atomics, their scopes, fences and semaphores order, and what they do not.

use super::{assert_races, assert_returns, expect_launch_fault, expect_race};
use gpu_runtime::prelude::*;
use gpu_runtime::{BlockScope, DeviceScope, LoadOrder, Result, Scope, StoreOrder};

/// Two threads of one block, or of two blocks.
const SAME_BLOCK: (u32, u32) = (1, 2);
const TWO_BLOCKS: (u32, u32) = (2, 1);

#[device]
fn get_global_index() -> u32 {
    block_idx().x * block_dim().x + thread_idx().x
}

/// The writer or reader of a message: its ordering, its scope, and its fence, if any.
type Endpoint<O, S> = (O, S, Option<bool>);
const BLOCK_FENCE: Option<bool> = Some(false);
const DEVICE_FENCE: Option<bool> = Some(true);

fn pass_message<W: StoreOrder, S: Scope, R: LoadOrder, T: Scope>(
    (blocks, threads): (u32, u32),
    writer: Endpoint<W, S>,
    reader: Endpoint<R, T>,
) -> impl Fn(&Device) -> Result<u32> {
    #[device]
    fn run_optional_fence(is_device_scope: Option<bool>) {
        match is_device_scope {
            Some(true) => fence(DeviceScope),
            Some(false) => fence(BlockScope),
            None => {}
        }
    }

    #[kernel]
    fn send<W: StoreOrder, S: Scope, R: LoadOrder, T: Scope>(
        writer: (W, S, Option<bool>),
        reader: (R, T, Option<bool>),
        flag: &mut Cells<u32>,
        data: &mut Cells<u32>,
    ) {
        if get_global_index() == 0 {
            data[0] = 7;
            run_optional_fence(writer.2);
            flag.atomic(0).within(writer.1).store(1, writer.0);
        } else {
            while flag.atomic(0).within(reader.1).load(reader.0) == 0 {}
            run_optional_fence(reader.2);
            data[0] += 1;
        }
    }
    move |device| {
        let (grid, mut data) = (Grid::new(blocks, threads), device.zeroed(1)?);
        send::launch(device, grid, writer, reader, device.zeroed(1)?, &mut data)?;
        Ok(data.to_vec()?[0])
    }
}

#[test]
fn message_passing_needs_a_release_and_an_acquire() {
    let (release, acquire) = ((Release, DeviceScope, None), (Acquire, DeviceScope, None));
    let (relaxed, fenced) = ((Relaxed, DeviceScope, None), (Relaxed, DeviceScope, DEVICE_FENCE));
    for threads in [SAME_BLOCK, TWO_BLOCKS] {
        assert_returns(8, pass_message(threads, release, acquire));
        assert_returns(8, pass_message(threads, fenced, acquire));
        assert_returns(8, pass_message(threads, release, fenced));
        assert_returns(8, pass_message(threads, fenced, fenced));
        assert_races("data", pass_message(threads, relaxed, acquire));
        assert_races("data", pass_message(threads, release, relaxed));
        assert_races("data", pass_message(threads, fenced, relaxed));
        assert_races("data", pass_message(threads, relaxed, fenced));
    }
}

#[test]
fn block_scope_does_not_order_other_blocks() {
    let (release, acquire) = ((Release, DeviceScope, None), (Acquire, DeviceScope, None));
    let (narrow_release, narrow_acquire) =
        ((Release, BlockScope, None), (Acquire, BlockScope, None));
    let narrow_fence = (Relaxed, DeviceScope, BLOCK_FENCE);
    assert_returns(8, pass_message(SAME_BLOCK, narrow_release, narrow_acquire));
    assert_returns(8, pass_message(SAME_BLOCK, narrow_release, acquire));
    assert_returns(8, pass_message(SAME_BLOCK, release, narrow_acquire));
    assert_returns(8, pass_message(SAME_BLOCK, narrow_fence, narrow_fence));
    assert_returns(8, pass_message(SAME_BLOCK, release, narrow_fence));
    assert_races("flag", pass_message(TWO_BLOCKS, narrow_release, acquire));
    assert_races("flag", pass_message(TWO_BLOCKS, release, narrow_acquire));
    assert_races("data", pass_message(TWO_BLOCKS, narrow_fence, acquire));
    assert_races("data", pass_message(TWO_BLOCKS, release, narrow_fence));
}

#[test]
fn a_release_covers_only_what_came_before_it() {
    #[kernel]
    fn publish_early(flag: &mut Cells<u32>, data: &mut Cells<u32>) {
        if get_global_index() == 0 {
            flag.atomic(0).store(1, Release);
        } else {
            while flag.atomic(0).load(Acquire) == 0 {}
        }
        data[0] += 1;
    }
    assert_races("data", |device| {
        publish_early::launch(device, Grid::new(2, 1), device.zeroed(1)?, device.zeroed(1)?)
    });
}

#[test]
fn an_update_continues_a_release_sequence_and_a_store_ends_it() {
    #[kernel]
    fn relay(stores: bool, flag: &mut Cells<u32>, data: &mut Cells<u32>) {
        while flag.atomic(0).load(Relaxed) != get_global_index() {}
        if get_global_index() == 0 {
            data[0] = 7;
            flag.atomic(0).store(1, Release);
        } else if get_global_index() == 1 && stores {
            flag.atomic(0).store(2, Relaxed);
        } else if get_global_index() == 1 {
            flag.atomic(0).fetch_add(1, Relaxed);
        } else {
            data[0] += flag.atomic(0).load(Acquire);
        }
    }
    let launch = |device: &Device, stores| {
        let mut data = device.zeroed(1)?;
        relay::launch(device, Grid::new(3, 1), stores, device.zeroed(1)?, &mut data)?;
        data.to_vec()
    };
    assert_returns(vec![9], |device| launch(device, false));
    assert_races("data", |device| launch(device, true));
}

#[test]
fn a_store_continues_only_the_releases_of_its_own_thread() {
    /// The first of `senders` writes. Each releases in turn, and the last then stores.
    #[kernel]
    fn relay(senders: u32, flag: &mut Cells<u32>, data: &mut Cells<u32>) {
        if get_global_index() == senders {
            while flag.atomic(0).load(Relaxed) != 9 {}
            let received = flag.atomic(0).load(Acquire);
            data[0] += received;
            return;
        }
        while flag.atomic(0).load(Relaxed) != get_global_index() {}
        if get_global_index() == 0 {
            data[0] = 7;
        }
        flag.atomic(0).fetch_add(1, Release);
        if get_global_index() == senders - 1 {
            flag.atomic(0).store(9, Relaxed);
        }
    }
    let launch = |device: &Device, senders: u32| {
        let mut data = device.zeroed(1)?;
        relay::launch(device, Grid::new(senders + 1, 1), senders, device.zeroed(1)?, &mut data)?;
        data.to_vec()
    };
    assert_returns(vec![16], |device| launch(device, 1));
    assert_races("data", |device| launch(device, 2));
}

#[test]
fn a_fence_acquires_nothing_through_a_vector_addition() {
    #[kernel]
    fn add_late(turn: &mut Cells<u32>, sums: &mut Cells<f32>, data: &mut Cells<u32>) {
        if get_global_index() == 0 {
            data[0] = 7;
            sums.atomic(0).store(1.0, Release);
            turn.atomic(0).store(1, Relaxed);
        } else {
            while turn.atomic(0).load(Relaxed) == 0 {}
            sums.add_atomically(0, [1.0; 2]);
            fence(DeviceScope);
            data[0] += 1;
        }
    }
    assert_races("data", |device| {
        let (turn, sums) = (device.zeroed(1)?, device.zeroed(2)?);
        add_late::launch(device, Grid::new(2, 1), turn, sums, device.zeroed(1)?)
    });
}

/// The last block to finish adds up what all threads wrote, and resets the counter by a plain
/// store.
#[test]
fn barriers_carry_a_release_and_an_acquire_to_the_whole_block() {
    #[kernel]
    fn finish_last(
        block: Block,
        syncs: bool,
        done: &mut Cells<u32>,
        partial_sums: &mut Cells<u32>,
    ) {
        partial_sums[get_global_index() as usize] = 1;
        if syncs {
            block.sync();
        }
        let mut is_last = false;
        if block.rank() == 0 {
            fence(DeviceScope);
            is_last = done.atomic(0).fetch_add(1, Relaxed) == grid_dim().x - 1;
            fence(DeviceScope);
        }
        if block.any(is_last) && block.rank() == 33 {
            done[0] = 0;
            for i in 1..partial_sums.len() {
                partial_sums[0] += partial_sums[i];
            }
        }
    }
    let launch = |device: &Device, syncs| {
        let mut partial_sums = device.unwritten(30 * 40)?;
        finish_last::launch(
            device,
            Grid::new(30, 40),
            syncs,
            device.zeroed(1)?,
            &mut partial_sums,
        )?;
        Ok(partial_sums.to_vec()?[0])
    };
    assert_returns(1200, |device| launch(device, true));
    assert_races("partial_sums", |device| launch(device, false));
}

#[test]
fn atomics_race_with_plain_accesses_before_and_after_them() {
    #[kernel]
    fn count_threads(block: Block, syncs: (bool, bool), out: &mut Cells<u32>) {
        let count = shared![u32; 1];
        if block.rank() == 0 {
            count[0] = 0;
        }
        if syncs.0 {
            block.sync();
        }
        count.atomic(0).within(BlockScope).fetch_add(1, Relaxed);
        if syncs.1 {
            block.sync();
        }
        out[get_global_index() as usize] = count[0];
    }
    let launch = |device: &Device, syncs| {
        let mut out = device.unwritten(20 * 40)?;
        count_threads::launch(device, Grid::new(20, 40), syncs, &mut out)?;
        out.to_vec()
    };
    assert_returns(vec![40; 20 * 40], |device| launch(device, (true, true)));
    assert_races("shared!", |device| launch(device, (false, true)));
    assert_races("shared!", |device| launch(device, (true, false)));
}

#[test]
fn a_thread_that_saw_an_atomic_write_may_use_that_cell_plainly() {
    #[kernel]
    fn receive(mailbox: &mut Cells<u32>) {
        if get_global_index() == 0 {
            mailbox.atomic(0).store(5, Relaxed);
        } else {
            while mailbox.atomic(0).load(Relaxed) == 0 {}
            mailbox[0] += 1;
        }
    }
    assert_returns(vec![6], |device| {
        let mut mailbox = device.zeroed(1)?;
        receive::launch(device, Grid::new(2, 1), &mut mailbox)?;
        mailbox.to_vec()
    });
}

#[test]
fn only_one_lock_with_one_permit_gives_mutual_exclusion() {
    #[kernel]
    fn count(semaphores: &Semaphores, total: &mut Cells<u32>) {
        semaphores.with(get_global_index() as usize % semaphores.len(), || total[0] += 1);
    }
    let launch = |device: &Device, semaphores, permits| {
        let mut total = device.zeroed(1)?;
        count::launch(
            device,
            Grid::new(30, 33),
            &device.semaphores(semaphores, permits)?,
            &mut total,
        )?;
        total.to_vec()
    };
    assert_returns(vec![990], |device| launch(device, 1, 1));
    assert_races("total", |device| launch(device, 2, 1));
    assert_races("total", |device| launch(device, 1, 2));
}

/// Enough threads release for the checker to prune its clocks, which must keep the first one's
/// write.
#[test]
fn a_write_stays_ordered_through_a_hundred_thousand_releases() {
    #[kernel]
    fn count_all(writes_first: bool, done: &mut Cells<u32>, data: &mut Cells<u32>) {
        if get_global_index() == 0 && writes_first {
            data[0] = 1;
        }
        let previous = done.atomic(0).fetch_add(1, AcqRel);
        if get_global_index() == 0 && !writes_first {
            data[0] = 1;
        }
        if previous + 1 == grid_dim().x * block_dim().x {
            data[0] += 1;
        }
    }
    let launch = |device: &Device, writes_first| {
        let mut data = device.zeroed(1)?;
        count_all::launch(device, Grid::new(400, 256), writes_first, device.zeroed(1)?, &mut data)?;
        data.to_vec()
    };
    assert_eq!(launch(&Device::cpu(), true).unwrap(), [2]);
    assert_eq!(
        expect_race(&expect_launch_fault(&Device::cpu(), |device| launch(device, false))).0.buffer,
        "data"
    );
}

#[test]
fn summarized_locks_cause_no_false_race_and_hide_no_unlocked_access() {
    const LOCK_COUNT: usize = 300_000;
    #[kernel]
    fn increment_twice(last_is_locked: bool, locks: &Semaphores, totals: &mut Cells<u32>) {
        for i in grid_stride(2 * LOCK_COUNT) {
            match last_is_locked || i + 1 < 2 * LOCK_COUNT {
                true => locks.with(i % LOCK_COUNT, || totals[i % LOCK_COUNT] += 1),
                false => totals[i % LOCK_COUNT] += 1,
            }
        }
    }
    let launch = |device: &Device, last_is_locked| {
        let (locks, mut totals) = (device.locks(LOCK_COUNT)?, device.zeroed(LOCK_COUNT)?);
        increment_twice::launch(
            device,
            Grid::covering(2 * LOCK_COUNT),
            last_is_locked,
            &locks,
            &mut totals,
        )?;
        totals.to_vec()
    };
    assert!(launch(&Device::cpu(), true).unwrap() == [2; LOCK_COUNT]);
    let fault = expect_launch_fault(&Device::cpu(), |device| launch(device, false));
    assert_eq!(expect_race(&fault).0.index, LOCK_COUNT - 1);
}
