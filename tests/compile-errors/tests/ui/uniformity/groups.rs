use gpu_runtime::prelude::*;

#[kernel]
fn block_under_a_warp_condition(block: Block, warp: Warp) {
    if warp.index() == 0 {
        warp.sync();
        block.sync();
    }
}

#[kernel]
fn grid_under_a_block_condition(grid: WholeGrid, block: Block) {
    if block_idx().x == 0 {
        block.sync();
        grid.sync();
    }
}

#[kernel]
fn shuffle_from_each_lanes_own_source(warp: Warp) {
    if warp.shuffle(warp.lane(), warp.lane() ^ 1) == 0 {
        warp.sync();
    }
}

#[kernel]
fn half_a_warp(block: Block, warp: Warp) {
    if block.rank() / 16 == 0 {
        warp.sync();
    }
}

fn main() {}
