//! A plain access is checked against every unordered atomic write, under every seed.

use super::{assert_returns, expect_launch_fault, expect_race, open_seeded_cpus};
use gpu_runtime::prelude::*;

const WRITER_COUNT: u32 = 6;

/// The blocks store to `cell[0]` in turn, and all but `unreleased_block` then release. The block
/// after them acquires those releases, and reads the cell plainly.
#[kernel]
fn store_in_turn(unreleased_block: u32, turn: &mut Cells<u32>, cell: &mut Cells<u32>) {
    let block_index = block_idx().x;
    while turn.atomic(0).load(Relaxed) != block_index {}
    if block_index == WRITER_COUNT {
        turn.atomic(0).load(Acquire);
        cell[1] = cell[0];
        return;
    }
    cell.atomic(0).store(block_index, Relaxed);
    match block_index == unreleased_block {
        true => turn.atomic(0).fetch_add(1, Relaxed),
        false => turn.atomic(0).fetch_add(1, Release),
    };
}

#[test]
fn later_atomic_stores_do_not_hide_an_unordered_one() {
    let launch = |device: &Device, unreleased_block| {
        let (grid, mut cell) = (Grid::new(WRITER_COUNT + 1, 1), device.zeroed(2)?);
        store_in_turn::launch(device, grid, unreleased_block, device.zeroed(1)?, &mut cell)?;
        Ok(cell.to_vec()?[1])
    };
    assert_returns(WRITER_COUNT - 1, |device| launch(device, u32::MAX));
    for device in open_seeded_cpus() {
        for unreleased_block in 0..WRITER_COUNT {
            let (cell, other) = expect_race(&expect_launch_fault(&device, |device| {
                launch(device, unreleased_block)
            }));
            assert_eq!((cell.buffer, other.block.x), ("cell", unreleased_block));
        }
    }
}

#[test]
fn a_barrier_orders_only_the_atomic_stores_of_its_block() {
    #[kernel]
    fn set_flag(block: Block, flag: &mut Cells<u32>) {
        flag.atomic(0).store(1, Relaxed);
        block.sync();
        if block_idx().x + 1 == grid_dim().x && block.rank() == 0 {
            flag[1] = flag[0];
        }
    }
    let launch = |device: &Device, blocks: u32| {
        let mut flag = device.zeroed(2)?;
        set_flag::launch(device, Grid::new(blocks, 256), &mut flag)?;
        flag.to_vec()
    };
    assert_returns(vec![1, 1], |device| launch(device, 1));
    for device in open_seeded_cpus() {
        for blocks in [2, 20] {
            assert_eq!(
                expect_race(&expect_launch_fault(&device, |device| launch(device, blocks)))
                    .0
                    .buffer,
                "flag"
            );
        }
    }
}

#[test]
fn atomic_reads_by_other_threads_do_not_order_a_plain_read() {
    /// Block 0 stores, blocks 1 and 2 load, and block 3 reads plainly, in that order.
    #[kernel]
    fn read_last(turn: &mut Cells<u32>, cell: &mut Cells<u32>) {
        let block_index = block_idx().x;
        while turn.atomic(0).load(Relaxed) != block_index {}
        match block_index {
            0 => cell.atomic(0).store(1, Relaxed),
            3 => cell[1] = cell[0],
            _ => _ = cell.atomic(0).load(Relaxed),
        }
        turn.atomic(0).fetch_add(1, Relaxed);
    }
    for device in open_seeded_cpus() {
        let fault = expect_launch_fault(&device, |device| {
            read_last::launch(device, Grid::new(4, 1), device.zeroed(1)?, device.zeroed(2)?)
        });
        assert_eq!(expect_race(&fault).1.block.x, 0);
    }
}
