//! Sums and products of `f16` and `bf16` accumulate in `f32` and round once.
//!
//! The inputs are integers whose sums are exact in `f32` in any order, and inexact in 16 bits. So
//! each result must be the exact sum, rounded once.

use gpu_algorithm_tests::{assert_slices_eq, create_rng, upload_counted};
use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{bf16, f16};
use gpu_test_support::{expect_fault, open_device};
use rand::prelude::*;
use std::fmt::Debug;

/// Returns integers of up to 11 bits, which `f16` holds exactly.
fn generate_integers(rng: &mut StdRng, len: usize) -> Vec<f32> {
    (0..len).map(|_| rng.random_range(-2047..=2047) as f32).collect()
}

fn round_all(values: &[f32]) -> Vec<f16> {
    values.iter().copied().map(f16::from_f32).collect()
}

fn upload_f16(device: &Device, values: &[f32]) -> Buffer<f16> {
    device.upload(&round_all(values)).unwrap()
}

#[track_caller]
fn assert_rounded_once(actual: impl Input<f16>, exact: &[f32], case: impl Debug) {
    assert_slices_eq(&actual.to_vec().unwrap(), &round_all(exact), case);
}

#[test]
fn intermediate_results_of_reductions_do_not_overflow() {
    let device = open_device();
    // The longer one takes several passes.
    for len in [32, 40_000] {
        let values = [vec![256.0; len], vec![-256.0; len], vec![3.0]].concat();
        assert_rounded_once(reduce(upload_f16(&device, &values), Sum).unwrap(), &[3.0], len);
    }
    let factors = upload_f16(&device, &[1024.0, 1024.0, 1.0 / 1024.0, 1.0 / 1024.0, 3.0]);
    assert_rounded_once(reduce(factors, Product.commutative()).unwrap(), &[3.0], "product");
}

#[test]
fn a_scan_rounds_each_prefix_once() {
    let device = open_device();
    let values = generate_integers(&mut create_rng(), 40_000);
    let mut exact = vec![0.0];
    for value in &values {
        exact.push(exact[exact.len() - 1] + value);
    }
    let input = upload_f16(&device, &values);
    assert_rounded_once(inclusive_scan(&input, Sum).unwrap(), &exact[1..], "inclusive");
    assert_rounded_once(exclusive_scan(&input, Sum).unwrap(), &exact[..values.len()], "exclusive");
}

#[test]
fn matrix_products_round_each_cell_once() {
    let (device, rng) = (open_device(), &mut create_rng());
    let mut generate_matrix =
        |len| Vec::from_iter((0..len).map(|_| bf16::from_f32(rng.random_range(-99..=99) as f32)));
    // One thread per cell, and tiles. The last size occupies a GPU with the largest tiles.
    let large = if device.is_gpu() { (2049, 29, 2047) } else { (130, 9, 133) };
    for (height, inner_len, width) in [(5, 600, 3), (40, 37, 50), large] {
        let (left, right) =
            (generate_matrix(height * inner_len), generate_matrix(inner_len * width));
        let compute_cell = |row: usize, column: usize| {
            let multiply =
                |k: usize| left[row * inner_len + k].to_f32() * right[k * width + column].to_f32();
            bf16::from_f32((0..inner_len).map(multiply).sum())
        };
        let (left_input, right_input) =
            (device.upload(&left).unwrap(), device.upload(&right).unwrap());
        let a = Matrix::row_major(&left_input, Size::new(inner_len, height)).unwrap();
        let b = Matrix::row_major(&right_input, Size::new(width, inner_len)).unwrap();
        let expected =
            Vec::from_iter((0..height * width).map(|i| compute_cell(i / width, i % width)));
        assert_slices_eq(&a.times(b).unwrap().to_vec().unwrap(), &expected, "matrix");

        let first_row =
            b.transposed().times_vector(left_input.slice(..inner_len).unwrap()).unwrap();
        assert_slices_eq(&first_row.to_vec().unwrap(), &expected[..width], "vector");
        let norms = left
            .chunks(inner_len)
            .map(|row| bf16::from_f32(row.iter().map(|x| x.to_f32() * x.to_f32()).sum()));
        let actual = a.product_sum(a, Axis::Rows).unwrap().to_vec().unwrap();
        assert_slices_eq(&actual, &Vec::from_iter(norms), "axis");
    }
}

#[test]
fn scatters_round_each_output_once() {
    let (device, rng) = (open_device(), &mut create_rng());
    let per_gpu = (32 << 10) * device.info().multiprocessors;
    // Global atomics, privatization, a sparse update, and the tables of the ordered scatter.
    for (len, output_len, index_limit) in
        [(300, 200, 20), (9000, 50, 50), (300, per_gpu + 1, 20), (per_gpu, 3000, 3000)]
    {
        let indices: Vec<u32> = (0..len).map(|_| rng.random_range(0..index_limit)).collect();
        let (values, mut exact) = (generate_integers(rng, len), generate_integers(rng, output_len));
        let [mut unordered, mut ordered] = [(); 2].map(|()| upload_f16(&device, &exact));
        let (index_input, input) = (device.upload(&indices).unwrap(), upload_f16(&device, &values));
        scatter_reduce(&mut unordered, &index_input, &input, Sum).unwrap();
        scatter_reduce_ordered(&mut ordered, &index_input, &input, Sum).unwrap();
        indices.into_iter().zip(values).for_each(|(index, value)| exact[index as usize] += value);
        assert_rounded_once(unordered, &exact, ("unordered", len, output_len));
        assert_rounded_once(ordered, &exact, ("ordered", len, output_len));
    }
}

#[test]
fn the_count_of_an_output_bounds_its_f32_copy() {
    let device = open_device();
    let scatter = |index: u32| {
        let mut output = upload_counted(&device, &[f16::ONE; 3], 2);
        scatter_reduce(&mut output, device.upload(&[index])?, upload_f16(&device, &[2.0]), Sum)?;
        output.to_vec()
    };
    assert_eq!(scatter(1).unwrap(), round_all(&[1.0, 3.0]));
    let message = expect_fault(scatter(2)).message;
    assert_eq!(message, "the index at 0 is 2, and the output has 2 elements");
}

#[test]
fn every_patch_method_rounds_each_cell_once() {
    let (device, rng) = (open_device(), &mut create_rng());
    let patch = Size::new(3, 2);
    // The default method uses the per-cell kernel, bands with one list and with several, split
    // runs, and unsplit bins.
    let tall = 600 * device.info().multiprocessors;
    for (patch_count, target, max_y) in [
        (60, Size::new(5, 4), 2),
        (700, Size::new(9, 5), 3),
        (2500, Size::new(9, 20), 0),
        (6000, Size::new(7, 9), 7),
        (1100, Size::new(4, tall), tall as u32 - 2),
    ] {
        let placements = Vec::from_iter((0..patch_count).map(|_| Placement {
            target: rng.random_range(0..2),
            x: rng.random_range(0..=(target.width - patch.width) as u32),
            y: rng.random_range(0..=max_y),
        }));
        let values = generate_integers(rng, patch_count * patch.area());
        let initial = generate_integers(rng, 2 * target.area());
        let mut exact = initial.clone();
        for (i, value) in values.iter().enumerate() {
            let (placement, cell) = (placements[i / patch.area()], i % patch.area());
            let row = placement.target as usize * target.height
                + placement.y as usize
                + cell / patch.width;
            exact[row * target.width + placement.x as usize + cell % patch.width] += value;
        }
        let (input, placements) =
            (upload_f16(&device, &values), device.upload(&placements).unwrap());
        let patches = Patches::new(&input, patch, &placements).unwrap();
        let scratch_bytes =
            patches.scratch_bytes(upload_f16(&device, &initial), target, Sum).unwrap();
        match patch_count {
            ..=1024 => assert_eq!(scratch_bytes, 0),
            2500 => assert_eq!(scratch_bytes, size_of_val(&initial[..])),
            _ => assert!(
                scratch_bytes > 32 * patch_count,
                "{scratch_bytes} bytes are too few to sort"
            ),
        }
        for method in [Method::Binned, Method::Atomic, Method::Locked] {
            let mut targets = upload_f16(&device, &initial);
            patches.scatter_with(method, &mut targets, target, Sum).unwrap();
            assert_rounded_once(targets, &exact, (method, patch_count));
        }
    }
}

#[test]
fn a_2x2_update_rounds_each_cell_once() {
    let (device, rng) = (open_device(), &mut create_rng());
    let multiprocessors = device.info().multiprocessors;
    // One thread per point, a window in shared memory, and a sparse update.
    for (point_count, size) in [
        (300, Size::new(9, 7)),
        (4096 * multiprocessors, Size::new(9, 7)),
        (300, Size::new(1024, 33 * multiprocessors)),
    ] {
        let points = Vec::from_iter(
            (0..point_count).map(|_| [rng.random_range(0..8), rng.random_range(0..6)]),
        );
        let (values, mut exact) =
            (generate_integers(rng, 4 * point_count), generate_integers(rng, size.area()));
        let [mut unordered, mut ordered] = [(); 2].map(|()| upload_f16(&device, &exact));
        let point_input = device.upload(&points).unwrap();
        let input = device.upload(round_all(&values).as_chunks().0).unwrap();
        let quads = Quads::new(&point_input, &input).unwrap();
        quads.add_to(&mut unordered, size).unwrap();
        quads.add_in_order_to(&mut ordered, size).unwrap();
        for (i, value) in values.into_iter().enumerate() {
            let [x, y] = points[i / 4].map(|coordinate| coordinate as usize);
            exact[(y + i % 4 / 2) * size.width + x + i % 2] += value;
        }
        assert_rounded_once(unordered, &exact, ("unordered", point_count, size));
        assert_rounded_once(ordered, &exact, ("ordered", point_count, size));
    }
}
