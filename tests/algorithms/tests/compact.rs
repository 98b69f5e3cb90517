//! Every form of compaction, compared with `Iterator::filter`.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random, select_by_device,
    upload_counted,
};
use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

fn check_compactions<T: Sample>(device: &Device, len: usize, keep: impl Predicate<T>) {
    let rng = &mut create_rng();
    let values = generate_random::<T>(rng, len);
    let mask: Vec<_> = values.iter().map(|&value| keep.test(value)).collect();
    let (passed, failed): (Vec<T>, Vec<T>) = values.iter().partition(|&&value| keep.test(value));
    let input = GuardedBuffer::new(device, rng, &values);
    let read = |kept: Counted<T>| kept.to_vec().unwrap();

    assert_slices_eq(&read(compact(&input, keep).unwrap()), &passed, ("values", len));
    assert_slices_eq(
        &read(compact_by_mask(&input, GuardedBuffer::new(device, rng, &mask)).unwrap()),
        &passed,
        ("mask", len),
    );
    let indices: Vec<_> = (0..len).filter(|&i| mask[i]).collect();
    assert_slices_eq(
        &compact_indices(&input, keep).unwrap().to_vec().unwrap(),
        &indices,
        ("indices", len),
    );
    let parts = partition(&input, keep).unwrap();
    assert_slices_eq(&read(parts.0), &passed, ("passed", len));
    assert_slices_eq(&read(parts.1), &failed, ("failed", len));
    let mut items = upload_counted(device, &values, len);
    compact_in_place(&mut items, keep).unwrap();
    assert_slices_eq(&read(items), &passed, ("in place", len));
}

#[test]
fn every_form_keeps_none_some_or_all_in_order() {
    let device = open_device();
    for len in [0, 1, 33, 8191, 8192, 8193, select_by_device(&device, 20_011, 10_000_019)] {
        for limit in [0.0, 0.05, 0.5, 1.0] {
            check_compactions(&device, len, device_fn!(move |x: f32| x < limit));
        }
    }
}

#[test]
fn elements_of_any_size_are_kept() {
    let device = open_device();
    let len = select_by_device(&device, 17_001, 3_000_017);
    check_compactions(&device, len, device_fn!(|x: u8| x > 99));
    check_compactions(&device, len, device_fn!(|x: i16| x < 0));
    check_compactions(&device, len, device_fn!(|x: f64| x > 0.9));
    check_compactions(&device, len, device_fn!(|x: [u8; 4]| x[3] > 99));
    check_compactions(&device, len, device_fn!(|x: [u32; 3]| x[0] < x[2]));
    // More tiles than one look-back group.
    check_compactions(&device, 66_000, device_fn!(|x: [u64; 9]| x[8] & 1 == 0));
}

#[test]
fn nan_is_selected_as_the_predicate_decides() {
    let values = open_device().upload(&[f32::NAN, 1.0, f32::NAN]).unwrap();
    assert_eq!(compact(&values, device_fn!(|x: f32| x < 2.0)).unwrap().to_vec().unwrap(), [1.0]);
    assert_eq!(
        compact_indices(&values, device_fn!(|x: f32| x.is_nan())).unwrap().to_vec().unwrap(),
        [0, 2]
    );
}

#[test]
fn columns_of_different_types_are_selected_by_the_first() {
    let (device, rng) = (open_device(), &mut create_rng());
    let len = select_by_device(&device, 20_011, 5_000_011);
    let (a, b, c) = (
        generate_random::<f32>(rng, len),
        generate_random::<u8>(rng, len),
        generate_random::<[u32; 3]>(rng, len),
    );
    let columns = (
        GuardedBuffer::new(&device, rng, &a),
        GuardedBuffer::new(&device, rng, &b),
        GuardedBuffer::new(&device, rng, &c),
    );
    let kept = compact_columns(columns, device_fn!(|x: f32| x < 0.7)).unwrap();
    // The second compaction takes `Counted` inputs.
    let kept = compact_columns((&kept.0, &kept.1, &kept.2), device_fn!(|x: f32| x > 0.2)).unwrap();
    let rows = || (0..len).filter(|&i| a[i] < 0.7 && a[i] > 0.2);
    assert_slices_eq(&kept.0.to_vec().unwrap(), &rows().map(|i| a[i]).collect::<Vec<_>>(), 0);
    assert_slices_eq(&kept.1.to_vec().unwrap(), &rows().map(|i| b[i]).collect::<Vec<_>>(), 1);
    assert_slices_eq(&kept.2.to_vec().unwrap(), &rows().map(|i| c[i]).collect::<Vec<_>>(), 2);

    let mismatched = (device.zeroed::<f32>(2).unwrap(), device.zeroed::<u8>(3).unwrap());
    let error = compact_columns(mismatched, device_fn!(|x: f32| x > 0.0)).unwrap_err();
    assert_eq!(error.to_string(), "column 1 should have 2 elements, not 3");
}

#[test]
fn a_mask_or_column_with_another_count_is_rejected() {
    let device = open_device();
    let input = device.upload(&[1.0f32, 2.0]).unwrap();
    let create_mask = |count| upload_counted(&device, &[false, true, true], count);
    assert_eq!(compact_by_mask(&input, create_mask(2)).unwrap().to_vec().unwrap(), [2.0]);
    let kept = compact_by_mask(&input, create_mask(1)).unwrap();
    assert_eq!(expect_fault(kept.to_vec()).message, "the mask should have 2 elements, not 1");

    let columns =
        (&input, upload_counted(&device, &[1u8, 2], 2), upload_counted(&device, &[3u8, 4], 1));
    let kept = compact_columns(columns, device_fn!(|x: f32| x > 0.0)).unwrap();
    assert_eq!(expect_fault(kept.2.to_vec()).message, "column 2 should have 2 elements, not 1");
}

#[test]
fn a_short_output_is_an_error_that_gives_the_count() {
    let device = open_device();
    let input = device.upload(&(0..20_000).collect::<Vec<u32>>()).unwrap();
    let is_odd = device_fn!(|x: u32| x & 1 == 1);
    let mut output = upload_counted(&device, &[0; 5000], 0);
    compact_into(&input, &mut output, is_odd).unwrap();
    assert_eq!(
        expect_fault(output.to_vec()).message,
        "the output has a capacity of 5000 elements, and 10000 are needed"
    );

    let mut output = upload_counted(&device, &[0; 10_000], 0);
    compact_into(&input, &mut output, is_odd).unwrap();
    assert_eq!(output.count().unwrap(), 10_000);
}
