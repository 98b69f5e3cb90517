//! Asynchronous copies, which run until a wait and a barrier have followed them.

use super::{assert_races, assert_returns};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

const TILE_LEN: usize = 64;
const TILE_COUNT: usize = 5;

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Bug {
    None,
    NoCommit,
    WaitsForTooFew,
    NoBarrierAfterWait,
    NoBarrierBeforeRefill,
}

/// Runs a double-buffered pipeline. An element is as wide as one thread's part of a copy, so each
/// thread reads only what it copied itself, which still requires a barrier.
fn sum_tiles(device: &Device, bug: Bug) -> Result<Vec<u32>> {
    #[kernel(threads = TILE_LEN)]
    fn pipeline(block: Block, bug: Bug, from: &[[u32; 4]], sums: &mut Cells<u32>) {
        let (stages, rank) = (shared![[u32; 4]; 2 * TILE_LEN], block.rank() as usize);
        for tile in 0..=TILE_COUNT {
            if tile < TILE_COUNT {
                let source = &from[tile * TILE_LEN..][..TILE_LEN];
                block.copy_async(&mut stages[tile % 2 * TILE_LEN..], source.as_cells());
            }
            if bug != Bug::NoCommit {
                commit_copies();
            }
            if bug == Bug::WaitsForTooFew {
                wait_copies::<2>();
            } else {
                wait_copies::<1>();
            }
            if bug != Bug::NoBarrierAfterWait {
                block.sync();
            }
            if tile > 0 {
                sums[rank] += stages[(tile - 1) % 2 * TILE_LEN + rank][3];
            }
            if bug != Bug::NoBarrierBeforeRefill {
                block.sync();
            }
        }
    }
    let (from, mut sums) =
        (device.upload(&[[0, 0, 0, 2]; TILE_COUNT * TILE_LEN])?, device.zeroed(TILE_LEN)?);
    pipeline::launch(device, Grid::blocks(1), bug, from, &mut sums)?;
    sums.to_vec()
}

#[test]
fn a_pipeline_needs_each_of_its_steps() {
    use Bug::*;
    assert_returns(vec![10; TILE_LEN], |device| sum_tiles(device, None));
    for bug in [NoCommit, WaitsForTooFew, NoBarrierAfterWait, NoBarrierBeforeRefill] {
        assert_races("shared!", |device| sum_tiles(device, bug));
    }
}

#[test]
fn the_source_must_not_change_until_the_copy_is_complete() {
    #[kernel(threads = 32)]
    fn reverse(warp: Warp, waits_first: bool, values: &mut Cells<u32>) {
        let (staged, lane) = (shared![u32; 32], warp.lane() as usize);
        warp.copy_async(staged, values);
        commit_copies();
        if waits_first {
            wait_copies::<0>();
        }
        warp.sync();
        values[lane] = 0;
        wait_copies::<0>();
        warp.sync();
        values[lane] = staged[31 - lane];
    }
    let launch = |device: &Device, waits_first| {
        let mut values = device.upload(&(0..32).collect::<Vec<_>>())?;
        reverse::launch(device, Grid::blocks(1), waits_first, &mut values)?;
        values.to_vec()
    };
    assert_returns((0..32).rev().collect(), |device| launch(device, true));
    assert_races("values", |device| launch(device, false));
}

/// In words of 16 bytes, the first warp copies the first elements of the second.
#[test]
fn a_copy_is_partitioned_by_words_and_not_by_elements() {
    #[kernel(threads = TILE_LEN)]
    fn stage(block: Block, warp: Warp, syncs_block: bool, values: &mut Cells<[u32; 3]>) {
        let (staged, rank) = (shared![[u32; 3]; TILE_LEN], block.rank() as usize);
        block.copy_async(staged, values);
        commit_copies();
        wait_copies::<0>();
        if syncs_block {
            block.sync();
        } else {
            warp.sync();
        }
        let [first, second, third] = staged[rank];
        block.sync();
        values[rank] = [third, second, first];
    }
    let launch = |device: &Device, syncs_block| {
        let mut values = device.upload(&[[1, 2, 3]; TILE_LEN])?;
        stage::launch(device, Grid::blocks(1), syncs_block, &mut values)?;
        values.to_vec()
    };
    assert_returns(vec![[3, 2, 1]; TILE_LEN], |device| launch(device, true));
    assert_races("shared!", |device| launch(device, false));
}

#[test]
fn an_unawaited_copy_ends_with_its_block() {
    #[kernel(threads = 32)]
    fn prefetch(block: Block, from: &[u32]) {
        block.copy_async(shared![u32; 32], from.as_cells());
        commit_copies();
    }
    assert_returns((), |device| {
        prefetch::launch(device, Grid::blocks(20), device.zeroed(32)?)?;
        device.sync()
    });
}
