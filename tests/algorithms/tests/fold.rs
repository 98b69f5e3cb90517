//! Reductions of a buffer and along a matrix axis, compared with sequential references.

use gpu_algorithm_tests::{
    Compose, GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random,
    select_by_device, upload_counted,
};
use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

fn check_reduce<T: Sample>(device: &Device, op: impl Operator<T>) {
    let rng = &mut create_rng();
    for len in [0, 1, 7, 100, 4097, select_by_device(device, 70_001, 50_000_017)] {
        let values = generate_random(rng, len);
        let expected = values.iter().fold(op.identity().unwrap(), |a, &b| op.apply(a, b));
        assert_eq!(
            reduce(GuardedBuffer::new(device, rng, &values), op).unwrap().to_vec().unwrap(),
            [expected],
            "{len}"
        );
    }
}

#[test]
fn a_reduction_matches_a_loop() {
    let device = open_device();
    check_reduce(&device, Compose);
    check_reduce::<u8>(&device, Sum);
    check_reduce::<i16>(&device, Min);
    check_reduce::<i32>(&device, Sum);
    check_reduce::<u64>(&device, Max);
    assert_eq!(reduce(upload_counted(&device, &[1, 2, 4], 2), Sum).unwrap().to_vec().unwrap(), [3]);
}

#[test]
fn min_and_max_ignore_nan() {
    let device = open_device();
    let values = device.upload(&[f32::NAN, 2.0, -1.0, f32::NAN]).unwrap();
    assert_eq!(reduce(&values, Min).unwrap().to_vec().unwrap(), [-1.0]);
    assert_eq!(reduce(&values, Max).unwrap().to_vec().unwrap(), [2.0]);
    assert!(reduce(values.slice(..1).unwrap(), Max).unwrap().to_vec().unwrap()[0].is_nan());
}

fn list_sizes(device: &Device) -> Vec<Size> {
    let long = select_by_device(device, 9001, 1_000_003);
    let square = select_by_device(device, (300, 261), (4099, 3001));
    [
        (0, 3),
        (3, 0),
        (0, long),
        (long, 0),
        (1, 1),
        (16, 70),
        (long, 3),
        (3, long),
        (1030, 17),
        square,
    ]
    .map(|(width, height)| Size::new(width, height))
    .into()
}

/// Returns the reduction of `cell(index)` along `axis` of a row-major matrix.
fn reduce_axis<T: Copy>(
    size: Size,
    axis: Axis,
    identity: T,
    cell: impl Fn(usize) -> T,
    op: impl Fn(T, T) -> T,
) -> Vec<T> {
    let mut results = vec![identity; if axis == Axis::Rows { size.height } else { size.width }];
    for i in 0..size.area() {
        let result = &mut results[if axis == Axis::Rows { i / size.width } else { i % size.width }];
        *result = op(*result, cell(i));
    }
    results
}

#[test]
fn both_axes_of_both_orders_match_a_loop() {
    let (device, rng) = (open_device(), &mut create_rng());
    let map = device_fn!(|a: i32, b: u8| [a as u32, u32::from(b), 1]);
    for size in list_sizes(&device) {
        let (a, b, c) = (
            generate_random::<i32>(rng, size.area()),
            generate_random::<i32>(rng, size.area()),
            generate_random::<u8>(rng, size.area()),
        );
        let (a_in, b_in, c_in) = (
            GuardedBuffer::new(&device, rng, &a),
            GuardedBuffer::new(&device, rng, &b),
            GuardedBuffer::new(&device, rng, &c),
        );
        let matrices = (
            Matrix::row_major(&a_in, size).unwrap(),
            Matrix::row_major(&b_in, size).unwrap(),
            Matrix::row_major(&c_in, size).unwrap(),
        );
        for (axis, other) in [(Axis::Rows, Axis::Columns), (Axis::Columns, Axis::Rows)] {
            let sums = reduce_axis(size, axis, 0, |i| a[i].wrapping_mul(b[i]), i32::wrapping_add);
            let [a_columns, b_columns] = [&a_in, &b_in]
                .map(|values| Matrix::column_major(values, size.transposed()).unwrap());
            assert_slices_eq(
                &matrices.0.product_sum(matrices.1, axis).unwrap().to_vec().unwrap(),
                &sums,
                (size, axis),
            );
            assert_slices_eq(
                &a_columns.product_sum(b_columns, other).unwrap().to_vec().unwrap(),
                &sums,
                (size, other),
            );
            let composed = reduce_axis(
                size,
                axis,
                [0; 3],
                |i| map.call((a[i], c[i])),
                |x, y| Compose.apply(x, y),
            );
            assert_slices_eq(
                &matrices.0.map_reduce(matrices.2, axis, map, Compose).unwrap().to_vec().unwrap(),
                &composed,
                (size, axis),
            );
        }
    }
}

#[test]
fn a_matrix_times_a_vector_matches_a_loop() {
    let (device, rng) = (open_device(), &mut create_rng());
    for size in list_sizes(&device) {
        let (values, row_vector, column_vector) = (
            generate_random::<u32>(rng, size.area()),
            generate_random::<u32>(rng, size.width),
            generate_random::<u32>(rng, size.height),
        );
        let input = GuardedBuffer::new(&device, rng, &values);
        let matrix = Matrix::row_major(&input, size).unwrap();
        let product = matrix.times_vector(GuardedBuffer::new(&device, rng, &row_vector)).unwrap();
        assert_slices_eq(
            &product.to_vec().unwrap(),
            &reduce_axis(
                size,
                Axis::Rows,
                0,
                |i| values[i].times(row_vector[i % size.width]),
                u32::plus,
            ),
            size,
        );
        let product = matrix
            .transposed()
            .times_vector(GuardedBuffer::new(&device, rng, &column_vector))
            .unwrap();
        assert_slices_eq(
            &product.to_vec().unwrap(),
            &reduce_axis(
                size,
                Axis::Columns,
                0,
                |i| values[i].times(column_vector[i / size.width]),
                u32::plus,
            ),
            size,
        );
    }
}

#[test]
fn float_sums_are_accurate_and_bitwise_reproducible() {
    let device = open_device();
    let size = select_by_device(&device, Size::new(200, 300), Size::new(5000, 6000));
    let values = generate_random::<f32>(&mut create_rng(), size.area());
    let input = device.upload(&values).unwrap();
    let matrix = Matrix::row_major(&input, size).unwrap();
    let run = || {
        [
            reduce(&input, Sum),
            matrix.product_sum(matrix, Axis::Rows),
            matrix.product_sum(matrix, Axis::Columns),
        ]
    };
    let [first, second] =
        [run(), run()].map(|sums| sums.map(|sum| sum.unwrap().to_vec().unwrap()).concat());
    assert_slices_eq(&first, &second, "a second run");
    let squares =
        |axis| reduce_axis(size, axis, 0.0, |i| f64::from(values[i]).powi(2), |a, b| a + b);
    let exact = [
        vec![values.iter().copied().map(f64::from).sum()],
        squares(Axis::Rows),
        squares(Axis::Columns),
    ]
    .concat();
    assert!(
        first
            .into_iter()
            .zip(exact)
            .all(|(sum, exact)| (f64::from(sum) - exact).abs() <= 1e-5 * exact)
    );
}

#[test]
fn mismatched_matrices_are_an_error() {
    let values = open_device().zeroed::<f32>(6).unwrap();
    let matrix = Matrix::row_major(&values, Size::new(3, 2)).unwrap();
    assert!(
        matrix
            .product_sum(matrix.transposed(), Axis::Rows)
            .unwrap_err()
            .to_string()
            .contains("one size and one order")
    );
    assert_eq!(
        matrix.times_vector(&values).unwrap_err().to_string(),
        "the vector should have 3 elements, not 6"
    );
    assert_eq!(
        Matrix::row_major(&values, Size::new(usize::MAX, 2)).err().unwrap().to_string(),
        format!("the matrix should have {} elements, not 6", usize::MAX)
    );
}

#[test]
fn reductions_take_counted_inputs_and_set_the_count_of_their_output() {
    let device = open_device();
    let mut output = device.counted(5).unwrap();
    reduce_into(upload_counted(&device, &[1i32, 2, 4], 2), &mut output, Sum).unwrap();
    assert_eq!(output.to_vec().unwrap(), [3]);

    let multiply = |matrix_count, vector_count| {
        let values = upload_counted(&device, &[1u32, 2, 3, 4, 5], matrix_count);
        let vector = upload_counted(&device, &[1, 10, 100], vector_count);
        let mut output = device.counted(5)?;
        Matrix::row_major(&values, Size::new(2, 2))?.times_vector_into(vector, &mut output)?;
        output.to_vec()
    };
    assert_eq!(multiply(4, 2).unwrap(), [21, 43]);
    assert_eq!(expect_fault(multiply(3, 2)).message, "the matrix should have 4 elements, not 3");
    assert_eq!(expect_fault(multiply(4, 3)).message, "the vector should have 2 elements, not 3");
}
