//! The fixed versions of `mistake_*.rs` in `tests/compile-errors`, and the mistake that the launch catches.

use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

fn numbers(count: u16) -> Vec<f32> {
    (0..count).map(f32::from).collect()
}

#[test]
fn all_threads_run_the_loop_equally_often() {
    #[kernel]
    fn shift_row(block: Block, row: &mut Cells<f32>) {
        let (width, first) = (row.len(), row[0]);
        for start in (0..width).step_by(block_dim().x as usize) {
            let column = start + thread_idx().x as usize;
            let value = if column + 1 < width { row[column + 1] } else { first };
            block.sync();
            if column < width {
                row[column] = value;
            }
        }
    }
    let (device, mut expected) = (open_device(), numbers(34));
    let mut row = device.upload(&expected).unwrap();
    shift_row::launch(&device, Grid::new(1, 33), &mut row).unwrap();
    expected.rotate_left(1);
    assert_eq!(row.to_vec().unwrap(), expected);
}

#[test]
fn the_barrier_stands_outside_the_bounds_check() {
    #[kernel]
    fn reverse(block: Block, n: usize, row: &mut Cells<f32>) {
        let column = thread_idx().x as usize;
        let value = if column < n { row[n - 1 - column] } else { 0.0 };
        block.sync();
        if column < n {
            row[column] = value;
        }
    }
    let device = open_device();
    let mut row = device.upload(&numbers(50)).unwrap();
    reverse::launch(&device, Grid::new(1, 64), 50, &mut row).unwrap();
    assert!(row.to_vec().unwrap().into_iter().eq(numbers(50).into_iter().rev()));
}

#[test]
fn all_threads_call_the_helper() {
    #[device]
    fn wait_then_store<T: Element>(
        block: Block,
        row: &mut Cells<T>,
        column: usize,
        value: Option<T>,
    ) {
        block.sync();
        if let Some(value) = value {
            row[column] = value;
        }
    }
    #[kernel]
    fn reverse(block: Block, n: usize, row: &mut Cells<f32>) {
        let column = thread_idx().x as usize;
        let value = if column < n { Some(row[n - 1 - column]) } else { None };
        wait_then_store(block, row, column, value);
    }
    let device = open_device();
    let mut row = device.upload(&numbers(50)).unwrap();
    reverse::launch(&device, Grid::new(1, 64), 50, &mut row).unwrap();
    assert!(row.to_vec().unwrap().into_iter().eq(numbers(50).into_iter().rev()));
}

#[test]
fn the_arguments_fit_the_parameters() {
    #[kernel]
    fn scale(factor: f32, x: &[f32], y: &mut Cells<f32>) {
        for i in grid_stride(y.len()) {
            y[i] = factor * x[i];
        }
    }
    let device = open_device();
    let (x, mut y) = (device.upload(&numbers(3)).unwrap(), device.unwritten(3).unwrap());
    scale::launch(&device, Grid::blocks(1), 2.0, &x, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0.0, 2.0, 4.0]);
}

#[kernel(threads = (32, 8))]
fn transpose_tile(from: &[f32], to: &mut Cells<f32>) {
    let (x, y) = (thread_idx().x as usize, thread_idx().y as usize);
    to[x * 8 + y] = from[y * 32 + x];
}

#[test]
fn a_block_of_another_shape_is_a_launch_error() {
    let device = open_device();
    let (from, mut to) = (device.upload(&numbers(256)).unwrap(), device.zeroed(256).unwrap());
    let error = transpose_tile::launch(&device, Grid::new(1, 256), &from, &mut to).unwrap_err();
    let cause =
        "it is written for blocks of (32, 8, 1) threads, not (256, 1, 1); use `Grid::blocks`";
    assert!(error.to_string().ends_with(cause), "{error}");
    assert_eq!(to.to_vec().unwrap(), [0.0; 256]);
}

#[test]
fn the_block_has_the_declared_shape() {
    let device = open_device();
    let (from, mut to) = (device.upload(&numbers(256)).unwrap(), device.zeroed(256).unwrap());
    transpose_tile::launch(&device, Grid::new(1, (32, 8)), &from, &mut to).unwrap();
    assert!(
        to.to_vec().unwrap().into_iter().eq((0..256u16).map(|i| f32::from(i % 8 * 32 + i / 8)))
    );
}

#[test]
fn every_lane_shuffles() {
    #[kernel]
    fn sum(warp: Warp, values: &[u32], total: &mut Cells<u32>) {
        let lane = warp.lane() as usize;
        let mut value = if lane < values.len() { values[lane] } else { 0 };
        for distance in [16, 8, 4, 2, 1] {
            value += warp.shuffle_down(value, distance);
        }
        if lane == 0 {
            total[0] = value;
        }
    }
    let device = open_device();
    let values = device.upload(&(1..=20).collect::<Vec<u32>>()).unwrap();
    let mut total = device.unwritten(1).unwrap();
    sum::launch(&device, Grid::new(1, 32), &values, &mut total).unwrap();
    assert_eq!(total.to_vec().unwrap(), [210]);
}
