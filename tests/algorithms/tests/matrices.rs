//! Transposes and matrix products, compared with sequential references.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random, select_by_device,
    upload_counted,
};
use gpu_algorithms::{Matrix, Number, Size, transpose_in_place};
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

/// Returns the transpose of the matrix whose column `x` is the column `source(x)` of `values`.
fn transpose_on_host<T: Copy>(values: &[T], size: Size, source: impl Fn(usize) -> usize) -> Vec<T> {
    (0..size.area())
        .map(|i| values[i % size.height * size.width + source(i / size.height)])
        .collect()
}

fn check_transposes<T: Sample>(device: &Device) {
    let rng = &mut create_rng();
    // Only a matrix that exceeds the cache has its unaligned rows written in whole sectors.
    let side = (select_by_device(device, 270_000, 30_000_000) / size_of::<T>()).isqrt() | 1;
    let large = [(side, side), (side * side / 67, 67)];
    let small = [(0, 4), (1, 1), (1, 70), (65, 3), (64, 64), (70, 70), (100, 67), (130, 130)];
    for (width, height) in small.into_iter().chain(large) {
        let (size, values) = (Size::new(width, height), generate_random::<T>(rng, width * height));
        let (mut input, mut output) =
            (GuardedBuffer::new(device, rng, &values), GuardedBuffer::new(device, rng, &values));
        let (matrix, expected) =
            (Matrix::row_major(&input, size).unwrap(), transpose_on_host(&values, size, |x| x));
        matrix.transpose_into(&mut output).unwrap();
        output.assert_contents(&expected, size);
        assert_slices_eq(
            &matrix.swap_and_transpose().unwrap().to_vec().unwrap(),
            &transpose_on_host(&values, size, |x| (x ^ 1).min(width - 1)),
            size,
        );
        assert_slices_eq(
            &matrix.transposed().transpose().unwrap().to_vec().unwrap(),
            &values,
            size,
        );
        if width == height {
            transpose_in_place(&mut input, width).unwrap();
            input.assert_contents(&expected, size);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn transpose_handles_more_tile_rows_than_the_grid_limit() {
    let (device, size) = (open_device(), Size::new(3, 9_000_001));
    let values: Vec<_> = (0..size.area() as u32).collect();
    let input = device.upload(&values).unwrap();
    let output = Matrix::row_major(&input, size).unwrap().transpose().unwrap();
    assert_slices_eq(&output.to_vec().unwrap(), &transpose_on_host(&values, size, |x| x), size);
}

#[test]
fn transposes_match_a_loop() {
    let device = open_device();
    check_transposes::<f32>(&device);
    check_transposes::<u8>(&device);
    check_transposes::<u16>(&device);
    check_transposes::<u64>(&device);
}

#[test]
fn transposes_of_elements_of_several_words_match_a_loop() {
    let device = open_device();
    check_transposes::<[u8; 3]>(&device);
    check_transposes::<[f32; 2]>(&device);
    check_transposes::<[u32; 3]>(&device);
    check_transposes::<[u64; 9]>(&device);
}

fn check_products<T: Sample + Number>(device: &Device) {
    let rng = &mut create_rng();
    for (height, inner_len, width) in [
        (0, 2, 2),
        (2, 0, 3),
        (1, 1, 1),
        (5, 19, 3),
        (13, 70, 11),
        (130, 9, 133),
        (70, 37, 9),
        (300, 20, 9),
        (131, 0, 133),
        select_by_device(device, (40, 37, 50), (700, 37, 701)),
        select_by_device(device, (17, 32, 16), (1100, 70, 1500)),
        select_by_device(device, (1, 40, 1), (2049, 29, 2047)),
    ] {
        let (left, right) = (
            generate_random::<T>(rng, height * inner_len),
            generate_random::<T>(rng, inner_len * width),
        );
        let cell = |i: usize| {
            (0..inner_len).fold(T::ZERO, |sum, k| {
                left[i / width * inner_len + k].times_plus(right[k * width + i % width], sum)
            })
        };
        let expected: Vec<_> = (0..width * height).map(cell).collect();
        let (left_in, right_in) =
            (GuardedBuffer::new(device, rng, &left), GuardedBuffer::new(device, rng, &right));
        let (left, right) = (
            Matrix::row_major(&left_in, Size::new(inner_len, height)).unwrap(),
            Matrix::row_major(&right_in, Size::new(width, inner_len)).unwrap(),
        );
        let mut output = GuardedBuffer::new(device, rng, &vec![T::ONE; expected.len()]);
        left.times_into(right, &mut output).unwrap();
        output.assert_contents(&expected, (height, inner_len, width));
        let transposed_product = right.transposed().times(left.transposed()).unwrap();
        assert_slices_eq(
            &transposed_product.to_vec().unwrap(),
            &transpose_on_host(&expected, Size::new(width, height), |x| x),
            (height, inner_len, width),
        );
    }
}

#[test]
fn products_match_a_loop_bit_for_bit() {
    let device = open_device();
    check_products::<f32>(&device);
    check_products::<f64>(&device);
    check_products::<i16>(&device);
}

#[test]
fn mismatched_shapes_are_errors() {
    let mut values = open_device().zeroed::<f32>(6).unwrap();
    let matrix = Matrix::row_major(&values, Size::new(3, 2)).unwrap();
    assert_eq!(
        matrix.times(matrix).unwrap_err().to_string(),
        "the left matrix has 3 columns, so the right one needs as many rows, not 2"
    );
    assert_eq!(
        transpose_in_place(&mut values, 2).unwrap_err().to_string(),
        "the matrix should have 4 elements, not 6"
    );
}

#[test]
fn a_counted_matrix_must_have_the_count_of_its_size() {
    type Operation = fn(Matrix<'_, f32>, &mut Counted<f32>) -> gpu_runtime::Result<()>;
    let device = open_device();
    let create_values = |count| upload_counted(&device, &[1.0f32, 2.0, 3.0, 4.0, 5.0], count);
    let operations: [(Operation, _); 5] = [
        (|a, output| a.transpose_into(output), [1.0, 3.0, 2.0, 4.0]),
        (|a, output| a.transposed().transpose_into(output), [1.0, 2.0, 3.0, 4.0]),
        (|a, output| a.swap_and_transpose_into(output), [2.0, 4.0, 1.0, 3.0]),
        (|a, output| a.times_into(a, output), [7.0, 10.0, 15.0, 22.0]),
        (|a, output| a.times_into(a.transposed(), output), [5.0, 11.0, 11.0, 25.0]),
    ];
    for (operation, expected) in operations {
        let run = |count| {
            let mut output = device.counted(9)?;
            operation(Matrix::row_major(&create_values(count), Size::new(2, 2))?, &mut output)?;
            output.to_vec()
        };
        assert_eq!(run(4).unwrap(), expected);
        assert_eq!(expect_fault(run(5)).message, "the matrix should have 4 elements, not 5");
    }

    let mut square = create_values(4);
    transpose_in_place(&mut square, 2).unwrap();
    assert_eq!(square.to_vec().unwrap(), [1.0, 3.0, 2.0, 4.0]);
    transpose_in_place(create_values(3), 2).unwrap();
    assert_eq!(expect_fault(device.sync()).message, "the matrix should have 4 elements, not 3");
}
