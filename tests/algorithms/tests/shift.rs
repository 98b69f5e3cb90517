//! Row shifts, compared with `rotate_right`.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, create_rng, generate_random, select_by_device, upload_counted,
};
use gpu_algorithms::{shift_each_row, shift_rows};
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

fn rotate_on_host<T>(row: &mut [T], amount: i64) {
    row.rotate_right(amount.rem_euclid(row.len() as i64) as usize);
}

fn check_shifts<T: Sample>(device: &Device, width: usize, height: usize) {
    let rng = &mut create_rng();
    let mut values = generate_random::<T>(rng, width * height);
    let mut matrix = GuardedBuffer::new(device, rng, &values);
    let amounts = [1, -1, 0, 20, -128, 129, width as i64 / 2, width as i64 + 3, i64::MIN, i64::MAX];
    for amount in amounts {
        shift_rows(&mut matrix, width, amount).unwrap();
        values.chunks_mut(width).for_each(|row| rotate_on_host(row, amount));
        matrix.assert_contents(&values, (width, height, amount));
    }
    let row_amounts: Vec<_> = amounts.into_iter().cycle().skip(3).take(height).collect();
    shift_each_row(&mut matrix, width, device.upload(&row_amounts).unwrap()).unwrap();
    values.chunks_mut(width).zip(row_amounts).for_each(|(row, amount)| rotate_on_host(row, amount));
    matrix.assert_contents(&values, (width, height, "each row"));
}

#[test]
fn narrow_rows_rotate_by_any_amount() {
    let device = open_device();
    for (width, height) in [
        (34, 3),
        (1, 5),
        (2, 3000),
        (34, select_by_device(&device, 300, 100_001)),
        (1000, 11),
        (4097, 2),
    ] {
        check_shifts::<i32>(&device, width, height);
    }
    check_shifts::<u8>(&device, 3, 7001);
    check_shifts::<u16>(&device, 333, 40);
    check_shifts::<u8>(&device, 1025, 3);
    check_shifts::<u64>(&device, 4095, 1);
    check_shifts::<[u32; 3]>(&device, 35, 100);
}

#[test]
fn wide_rows_rotate_by_any_amount() {
    let device = open_device();
    for (width, height) in [
        (16_384, select_by_device(&device, 2, 300)),
        (61_441, 4),
        (select_by_device(&device, 65_536, 5_000_003), 1),
    ] {
        check_shifts::<i32>(&device, width, height);
    }
    check_shifts::<u8>(&device, 240_001, 1);
    check_shifts::<u16>(&device, 40_001, 4);
    check_shifts::<[u8; 3]>(&device, select_by_device(&device, 80_001, 800_001), 1);
    check_shifts::<f64>(&device, 30_001, 2);
    check_shifts::<[u32; 3]>(&device, select_by_device(&device, 20_001, 200_001), 3);
    check_shifts::<[f32; 4]>(&device, select_by_device(&device, 15_001, 1_500_001), 1);
    check_shifts::<[u32; 32]>(&device, 2001, 2);
}

/// These rows are too large for the copying strategy, and have fewer segments than the GPU has
/// multiprocessors.
#[test]
#[ignore = "needs a GPU"]
fn blocks_share_the_segments_of_a_few_wide_rows() {
    let device = open_device();
    let width = 1024 * device.info().multiprocessors + 1;
    check_shifts::<u8>(&device, 3 * width, 1);
    check_shifts::<u16>(&device, width, 3);
    check_shifts::<i32>(&device, 3 * width, 1);
}

#[test]
fn wide_rows_rotate_by_any_fraction_of_their_width() {
    let (device, rng) = (open_device(), &mut create_rng());
    for (width, height) in [
        (select_by_device(&device, 72_000, 7_200_000), 1),
        (60_001, select_by_device(&device, 2, 200)),
    ] {
        let mut values = generate_random::<u32>(rng, width * height);
        let mut matrix = GuardedBuffer::new(&device, rng, &values);
        let fractions = [1.0 / 3.0, 0.4, 0.618, 0.503, 0.97, 0.012].map(|fraction| (fraction, 0));
        // These amounts leave a small rotation of the prefix in either direction. The last is just
        // too large for the final move to include.
        let near_fractions = [(1.0 / 3.0, 1), (0.5, -16), (0.5, 16), (0.75, -3), (0.5, 17)];
        for (fraction, offset) in fractions.into_iter().chain(near_fractions) {
            let amount = (fraction * width as f64) as i64 + offset;
            shift_rows(&mut matrix, width, amount).unwrap();
            values.chunks_mut(width).for_each(|row| rotate_on_host(row, amount));
            matrix.assert_contents(&values, (width, height, amount));
        }
    }
}

#[test]
fn mismatched_shapes_are_errors() {
    let device = open_device();
    let mut matrix = device.zeroed::<u8>(10).unwrap();
    assert_eq!(
        shift_rows(&mut matrix, 4, 1).unwrap_err().to_string(),
        "the 10 elements of the matrix are not whole rows of 4"
    );
    assert!(shift_rows(&mut matrix, 0, 1).is_err());
    let error = shift_each_row(&mut matrix, 5, device.zeroed(3).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "the amounts should have 2 elements, not 3");
    shift_rows(device.zeroed::<u8>(0).unwrap(), 0, 1).unwrap();
}

#[test]
fn too_few_amounts_on_the_device_are_rejected_at_any_width() {
    let device = open_device();
    for width in [1, 2] {
        let matrix = device.zeroed::<i32>(3 * width).unwrap();
        shift_each_row(matrix, width, upload_counted(&device, &[1, 1, 1], 2)).unwrap();
        let message = expect_fault(device.sync()).message;
        assert_eq!(message, "the amounts should have 3 elements, not 2");
    }
}

#[test]
fn the_count_of_the_matrix_bounds_the_rows() {
    let device = open_device();
    let mut matrix = upload_counted(&device, &[1, 2, 3, 4, 5, 6, 7], 4);
    shift_rows(&mut matrix, 2, 1).unwrap();
    assert_eq!(matrix.into_parts().0.to_vec().unwrap(), [2, 1, 4, 3, 5, 6, 7]);
    shift_rows(upload_counted(&device, &[1, 2, 3, 4], 3), 2, 1).unwrap();
    assert_eq!(
        expect_fault(device.sync()).message,
        "the 3 elements of the matrix are not whole rows of 2"
    );
}
