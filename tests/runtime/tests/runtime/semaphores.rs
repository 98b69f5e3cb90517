use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

#[kernel]
fn count(locks: &Semaphores, failing_thread: u32, totals: &mut Cells<u64>) {
    let index = thread_idx().x as usize % locks.len();
    locks.with(index, || {
        assert!(thread_idx().x != failing_thread);
        totals[index] += 1;
    });
}

#[test]
fn a_lock_is_exclusive_across_lanes_and_blocks() {
    let device = open_device();
    for locks in [1, 4] {
        let mut totals = device.zeroed(locks).unwrap();
        count::launch(
            &device,
            Grid::new(12, 64),
            &device.locks(locks).unwrap(),
            u32::MAX,
            &mut totals,
        )
        .unwrap();
        assert_eq!(totals.to_vec().unwrap(), vec![12 * 64 / locks as u64; locks]);
    }
}

#[test]
fn a_whole_block_holds_one_permit() {
    #[kernel]
    fn rotate(block: Block, lock: &Semaphores, ring: &mut Cells<u32>) {
        lock.with_block(block, 0, || {
            let rank = block.rank() as usize;
            let value = ring[rank];
            block.sync();
            ring[(rank + 1) % ring.len()] = value + 1;
        });
    }
    let device = open_device();
    let mut ring = device.upload(&(0..70).collect::<Vec<_>>()).unwrap();
    rotate::launch(&device, Grid::new(50, 70), &device.locks(1).unwrap(), &mut ring).unwrap();
    assert_eq!(ring.to_vec().unwrap(), (0..70).map(|i| (i + 20) % 70 + 50).collect::<Vec<_>>());
}

#[test]
fn every_exit_from_a_section_releases() {
    #[device]
    fn enter_section(lock: &Semaphores, path: u32, entry_count: &mut Cells<u32>) -> Option<u32> {
        lock.with(0, || {
            entry_count[0] += 1;
            if path == 0 {
                return None;
            }
            Some(path.checked_sub(2)? + 1)
        })
    }

    #[kernel]
    fn exit_early(lock: &Semaphores, entry_count: &mut Cells<u32>) {
        let path = thread_idx().x % 3;
        assert_eq!(enter_section(lock, path, entry_count).is_some(), path == 2);
    }
    let device = open_device();
    let (lock, mut entry_count) = (device.locks(1).unwrap(), device.zeroed(1).unwrap());
    (0..2).for_each(|_| {
        exit_early::launch(&device, Grid::new(1, 48), &lock, &mut entry_count).unwrap()
    });
    assert_eq!(entry_count.to_vec().unwrap(), [96]);
}

/// The lanes join the queue in a known, scrambled order while the first holders stay inside.
/// Then one holder leaves at a time, each once its successor is in, so entries have one order.
#[test]
fn waiters_enter_in_fifo_order() {
    const ENTERED: usize = 0;
    const ALL_QUEUED: usize = 1;

    #[kernel]
    fn enqueue(
        block: Block,
        semaphore: &Semaphores,
        permits: u32,
        state: &mut Cells<u32>,
        entries: &mut Cells<u32>,
    ) {
        let (threads, queue_position) = (block.size(), block.rank() * 13 % block.size());
        while semaphore.available(0) != permits as i32 - queue_position as i32
            || state.atomic(ENTERED).load(Relaxed) < queue_position.min(permits)
        {}
        semaphore.with(0, || {
            let entry_index = state.atomic(ENTERED).fetch_add(1, Relaxed);
            entries[entry_index as usize] = queue_position;
            if entry_index == 0 {
                while semaphore.available(0) != permits as i32 - threads as i32 {}
                state.atomic(ALL_QUEUED).store(1, Relaxed);
            }
            while state.atomic(ALL_QUEUED).load(Relaxed) == 0
                || state.atomic(ENTERED).load(Relaxed) < (entry_index + permits).min(threads)
            {
            }
        });
    }
    let device = open_device();
    for (threads, permits) in [(32, 1), (32, 3), (96, 1), (96, 5)] {
        let (semaphore, mut entries) =
            (device.semaphores(1, permits).unwrap(), device.unwritten(threads).unwrap());
        enqueue::launch(
            &device,
            Grid::new(1, threads),
            &semaphore,
            permits,
            device.zeroed(2).unwrap(),
            &mut entries,
        )
        .unwrap();
        assert_eq!(
            entries.to_vec().unwrap(),
            (0..threads as u32).collect::<Vec<_>>(),
            "{permits} permits"
        );
    }
}

#[test]
fn holders_never_exceed_the_permits() {
    #[kernel]
    fn count_holders(semaphore: &Semaphores, holders: &mut Cells<u32>) {
        semaphore.with(0, || {
            let holder_count = holders.atomic(0).fetch_add(1, Relaxed) + 1;
            holders.atomic(1).fetch_max(holder_count, Relaxed);
            while holders.atomic(1).load(Relaxed) < 3 {}
            holders.atomic(0).fetch_sub(1, Relaxed);
        });
    }
    let device = open_device();
    let mut holders = device.zeroed(2).unwrap();
    count_holders::launch(
        &device,
        Grid::new(6, 64),
        &device.semaphores(1, 3).unwrap(),
        &mut holders,
    )
    .unwrap();
    assert_eq!(holders.to_vec().unwrap(), [0, 3]);
    assert_eq!(
        device.semaphores(1, 0).unwrap_err().to_string(),
        "a semaphore has 1 to 2147483647 permits, not 0"
    );
}

#[test]
fn a_fault_inside_a_section_hangs_no_thread_and_frees_the_lock() {
    let device = open_device();
    let (lock, mut totals) = (device.locks(1).unwrap(), device.zeroed(1).unwrap());
    count::launch(&device, Grid::new(4, 64), &lock, 5, &mut totals).unwrap();
    count::launch(&device, Grid::new(4, 64), &lock, u32::MAX, &mut totals).unwrap();
    assert_eq!(expect_fault(device.sync()).thread.x, 5);

    totals.fill_zero().unwrap();
    count::launch(&device, Grid::new(4, 64), &lock, u32::MAX, &mut totals).unwrap();
    assert_eq!(totals.to_vec().unwrap(), [256]);
}
