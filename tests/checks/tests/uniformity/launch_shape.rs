//! Uniformity that depends on the shape of the launch, and on `WholeGrid::uniform`.

use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[kernel]
fn count_lanes(warp: Warp, counts: &mut Cells<u32>) {
    let row = (block_idx().x * block_dim().x + thread_idx().x) / 32;
    if (row as usize) < counts.len() {
        counts.atomic(row as usize).fetch_max(warp.sum(1), Relaxed);
    }
}

#[test]
fn a_global_index_over_32_is_uniform_where_rows_are_whole_warps() {
    let device = open_device();
    for grid in [Grid::new(2, 64), Grid::new(3, (32, 2))] {
        let mut counts = device.zeroed(3).unwrap();
        count_lanes::launch(&device, grid, &mut counts).unwrap();
        assert_eq!(counts.to_vec().unwrap(), [32; 3]);
    }
}

#[test]
fn a_block_shape_that_splits_a_warp_is_an_error() {
    let device = open_device();
    for grid in [Grid::new(2, 48), Grid::new(2, (16, 4))] {
        let error = count_lanes::launch(&device, grid, &mut device.zeroed(3).unwrap()).unwrap_err();
        let Error::BadGrid { reason, .. } = &error else { panic!("{error}") };
        assert!(reason.contains("a multiple of 32") && reason.contains("`sum`"), "{reason}");
    }
}

#[test]
fn a_thread_index_over_32_is_uniform_in_one_row_of_any_length() {
    #[kernel]
    fn count_second_warp(warp: Warp, count: &mut Cells<u32>) {
        if thread_idx().x / 32 == 1 {
            count.atomic(0).store(warp.sum(1), Relaxed);
        }
    }
    let device = open_device();
    let mut count = device.zeroed(1).unwrap();
    count_second_warp::launch(&device, Grid::new(1, 40), &mut count).unwrap();
    assert_eq!(count.to_vec().unwrap(), [8]);
    assert!(count_second_warp::launch(&device, Grid::new(1, (40, 2)), &mut count).is_err());
}

#[test]
fn a_grid_loops_until_its_residual_is_small() {
    #[kernel]
    fn halve(grid: WholeGrid, residual: &mut Cells<u32>) {
        while grid.uniform(residual.atomic(0).load(Relaxed)) > 5 {
            grid.sync();
            if block_idx().x + thread_idx().x == 0 {
                residual[0] /= 2;
            }
            grid.sync();
        }
    }
    let device = open_device();
    let mut residual = device.upload(&[100]).unwrap();
    halve::launch(&device, Grid::new(2, 32), &mut residual).unwrap();
    assert_eq!(residual.to_vec().unwrap(), [3]);
}
