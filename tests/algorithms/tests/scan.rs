//! Scans, compared with a sequential reference.

use gpu_algorithm_tests::{
    Compose, GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random,
    select_by_device, upload_counted,
};
use gpu_algorithms::{Max, Operator, Sum, exclusive_scan_into, inclusive_scan};
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

fn check_scans<T: Sample>(device: &Device, op: impl Operator<T>, lengths: &[usize]) {
    let rng = &mut create_rng();
    for &len in lengths {
        let values = generate_random(rng, len);
        let mut prefixes = vec![op.identity().unwrap()];
        values
            .iter()
            .for_each(|&value| prefixes.push(op.apply(prefixes[prefixes.len() - 1], value)));
        let (input, mut output) =
            (GuardedBuffer::new(device, rng, &values), GuardedBuffer::new(device, rng, &values));
        exclusive_scan_into(&input, &mut output, op).unwrap();
        output.assert_contents(&prefixes[..len], len);
        assert_slices_eq(
            &inclusive_scan(&input, op).unwrap().to_vec().unwrap(),
            &prefixes[1..],
            len,
        );
    }
}

#[test]
fn scans_match_a_loop() {
    let device = open_device();
    // The longest input has more tiles than one look-back group.
    check_scans(&device, Compose, &[0, 1, 2815, 2816, 2817, 730_001]);
    let lengths = [3, 70_001, select_by_device(&device, 100, 30_000_001)];
    check_scans::<i32>(&device, Sum, &lengths);
    check_scans::<u8>(&device, Sum, &lengths);
    check_scans::<i16>(&device, Max, &lengths);
    check_scans::<u64>(&device, Sum, &lengths);
}

#[test]
fn a_float_scan_is_accurate_and_bitwise_reproducible() {
    let device = open_device();
    let values: Vec<f32> =
        generate_random(&mut create_rng(), select_by_device(&device, 30_000, 20_000_000));
    let input = device.upload(&values).unwrap();
    let [first, second] = [(); 2].map(|()| inclusive_scan(&input, Sum).unwrap().to_vec().unwrap());
    assert_slices_eq(&first, &second, "a second run");
    let mut exact = 0.0;
    for (value, prefix) in values.into_iter().zip(first) {
        exact += f64::from(value);
        assert!((f64::from(prefix) - exact).abs() <= 1e-5 * exact);
    }
}

#[test]
fn a_scan_rejects_an_undeclared_operator() {
    let error = inclusive_scan(open_device().zeroed(1).unwrap(), device_fn!(|a: u8, b: u8| a ^ b))
        .unwrap_err();
    assert!(error.to_string().contains("declare it with `.associative(identity)`"));
}

#[test]
fn a_scan_of_a_counted_input_has_its_count() {
    let device = open_device();
    let input = upload_counted(&device, &[1; 20_000], 9000);
    let mut prefixes: Counted<i32> = inclusive_scan(&input, Sum).unwrap();
    assert_slices_eq(&prefixes.to_vec().unwrap(), &Vec::from_iter(1..=9000), "inclusive");
    exclusive_scan_into(upload_counted(&device, &[5, 6, 7], 2), &mut prefixes, Sum).unwrap();
    assert_eq!(prefixes.to_vec().unwrap(), [0, 5]);
}
