//! Element-wise scatter-reduce and histograms, compared with sequential references.

use gpu_algorithm_tests::{
    Compose, GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random,
    select_by_device, upload_counted,
};
use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn};
use gpu_test_support::{expect_fault, open_device};
use rand::prelude::*;

type Scatter<T, O> =
    fn(&mut GuardedBuffer<T>, GuardedBuffer<i64>, GuardedBuffer<T>, O) -> gpu_runtime::Result<()>;

fn check_scatter<T: Sample, O: Operator<T>>(device: &Device, op: O, scatter: Scatter<T, O>) {
    let rng = &mut create_rng();
    let large_len = select_by_device(device, 9001, 3_000_001);
    for (len, output_len) in
        [(0, 0), (0, 3), (5, 1), (large_len, 1), (large_len, 300), (large_len, 70_000)]
    {
        let indices: Vec<_> = (0..len).map(|_| rng.random_range(0..output_len as i64)).collect();
        let (values, mut expected) = (generate_random(rng, len), generate_random(rng, output_len));
        let mut output = GuardedBuffer::new(device, rng, &expected);
        scatter(
            &mut output,
            GuardedBuffer::new(device, rng, &indices),
            GuardedBuffer::new(device, rng, &values),
            op,
        )
        .unwrap();
        indices
            .iter()
            .zip(values)
            .for_each(|(&i, value)| expected[i as usize] = op.apply(expected[i as usize], value));
        output.assert_contents(&expected, (len, output_len));
    }
}

#[test]
fn an_unordered_scatter_matches_a_loop() {
    let device = open_device();
    check_scatter::<i32, _>(&device, Sum, |out, i, v, op| scatter_reduce(out, i, v, op));
    check_scatter::<f32, _>(&device, Max, |out, i, v, op| scatter_reduce(out, i, v, op));
    check_scatter::<u8, _>(&device, Min, |out, i, v, op| scatter_reduce(out, i, v, op));
    check_scatter::<i16, _>(&device, Sum, |out, i, v, op| scatter_reduce(out, i, v, op));
    check_scatter::<u32, _>(
        &device,
        device_fn!(|a: u32, b: u32| a ^ b).associative(0).commutative(),
        |out, i, v, op| scatter_reduce(out, i, v, op),
    );
    check_scatter::<u64, _>(
        &device,
        device_fn!(|a: u64, b: u64| a.max(b)).commutative(),
        |out, i, v, op| scatter_reduce(out, i, v, op),
    );
}

/// Adds the values twice: with `Sum`, and with an operator that has no native atomic.
fn check_slices<T: Sample + Number>(
    (output_len, gpu_values_per_index): (usize, usize),
    value: DeviceFn<(usize,), T, impl Closure<(usize,), T>>,
) {
    let device = open_device();
    let len = output_len * select_by_device(&device, 2, gpu_values_per_index) + 5;
    let indices = generate(&device, len, device_fn!(move |i: usize| i * 7 % output_len)).unwrap();
    let values = generate(&device, len, value).unwrap();
    let (mut sums, mut expected) = (device.zeroed(output_len).unwrap(), vec![T::ZERO; output_len]);
    let mut compare = |sums: &Buffer<T>| {
        (0..len).for_each(|i| {
            expected[i * 7 % output_len] = expected[i * 7 % output_len].plus(value.call((i,)))
        });
        assert_slices_eq(&sums.to_vec().unwrap(), &expected, output_len);
    };
    scatter_reduce(&mut sums, &indices, &values, Sum).unwrap();
    compare(&sums);
    let custom_sum = device_fn!(|a: T, b: T| a.plus(b)).associative(T::ZERO).commutative();
    scatter_reduce(&mut sums, indices, values, custom_sum).unwrap();
    compare(&sums);
}

#[test]
fn an_output_of_several_slices_gets_all_values() {
    check_slices((30_001, 200), device_fn!(|i: usize| i as u64));
}

#[test]
fn slices_of_narrow_elements_may_end_inside_a_word() {
    check_slices((120_005, 140), device_fn!(|i: usize| i as u16));
}

#[test]
fn an_ordered_scatter_keeps_the_order_with_any_operator() {
    let device = open_device();
    check_scatter(&device, Compose, |out, i, v, op| scatter_reduce_ordered(out, i, v, op));
    check_scatter(&device, device_fn!(|a: f32, b: f32| 0.75 * a - b), |out, i, v, op| {
        scatter_reduce_ordered(out, i, v, op)
    });
}

/// Checks an input that is large enough for the tables. Values beyond the count get a key that
/// belongs to no bin.
fn check_tables<T: Sample>(device: &Device, output_len: usize, op: impl Operator<T>) {
    let (rng, capacity) = (&mut create_rng(), (32 << 10) * device.info().multiprocessors + 77);
    // Every second value goes to one of the last five indices.
    let mut random_index = |i: usize| {
        output_len
            - 1
            - rng.random_range(0..if i.is_multiple_of(2) { output_len } else { output_len.min(5) })
    };
    let indices: Vec<_> = (0..capacity).map(&mut random_index).collect();
    let (values, mut expected) =
        (generate_random::<T>(rng, capacity), generate_random(rng, output_len));
    let (mut output, len) = (GuardedBuffer::new(device, rng, &expected), capacity - 1000);
    let (counted, input) = (upload_counted(device, &indices, len), device.upload(&values).unwrap());
    scatter_reduce_ordered(&mut output, counted, input, op).unwrap();
    for (&index, value) in indices[..len].iter().zip(values) {
        expected[index] = op.apply(expected[index], value);
    }
    output.assert_contents(&expected, output_len);
}

#[test]
fn many_values_per_index_keep_their_order() {
    let device = open_device();
    for output_len in [1, 300, 5000, select_by_device(&device, 100_001, 3_000_001)] {
        check_tables(&device, output_len, Compose);
    }
    check_tables::<u8>(&device, 40_000, Sum);
    let merge = device_fn!(|a: [u64; 9], b: [u64; 9]| -> [u64; 9] {
        std::array::from_fn(|i| a[i].wrapping_add(b[i]))
    });
    // A table holds 128 of these elements. The bin indices fill one digit of the sort, and then
    // need a second.
    for output_len in [128 * 256, 128 * 256 + 1] {
        check_tables(&device, output_len, merge.associative([0; 9]));
    }
}

#[test]
fn an_ordered_float_sum_is_bitwise_reproducible() {
    let (device, rng) = (open_device(), &mut create_rng());
    let len = select_by_device(&device, 9001, 5_000_000);
    let (indices, values) = (
        device.upload(&generate_random::<u8>(rng, len)).unwrap(),
        device.upload(&generate_random::<f32>(rng, len)).unwrap(),
    );
    let [first, second] = [(); 2].map(|()| {
        let mut sums = device.zeroed(256).unwrap();
        scatter_reduce_ordered(&mut sums, &indices, &values, Sum).unwrap();
        sums.to_vec().unwrap()
    });
    assert_slices_eq(&first, &second, "a second run");
}

#[test]
fn nan_is_ignored_and_causes_no_livelock() {
    let device = open_device();
    let mut output = device.upload(&[f32::NAN; 2]).unwrap();
    scatter_reduce(
        &mut output,
        device.upload(&[0, 0, 1, 1]).unwrap(),
        device.upload(&[f32::NAN, 3.0, f32::NAN, f32::NAN]).unwrap(),
        Max,
    )
    .unwrap();
    assert_eq!(format!("{:?}", output.to_vec().unwrap()), "[3.0, NaN]");
}

#[test]
fn an_out_of_bounds_index_is_reported_unless_it_is_beyond_the_count() {
    let device = open_device();
    for scatter in [
        |o: &mut Buffer<i32>, i: Counted<i32>, v: &Buffer<i32>| scatter_reduce(o, i, v, Sum),
        |o: &mut _, i, v: &_| scatter_reduce_ordered(o, i, v, Sum),
    ] {
        let (mut output, values) = (device.zeroed(2).unwrap(), device.upload(&[5, 6]).unwrap());
        scatter(&mut output, upload_counted(&device, &[1, -1], 1), &values).unwrap();
        assert_eq!(output.to_vec().unwrap(), [0, 5]);
        scatter(&mut output, upload_counted(&device, &[1, -1], 2), &values).unwrap();
        assert_eq!(
            expect_fault(output.to_vec()).message,
            "the index at 1 is -1, and the output has 2 elements"
        );
    }
}

#[test]
fn a_histogram_of_bytes_skips_out_of_range_bins_in_every_strategy() {
    let (device, rng) = (open_device(), &mut create_rng());
    let large_len = select_by_device(&device, 130_003, 40_000_003);
    for (len, bins) in [(37, 256), (5003, 256), (large_len, 3), (large_len, 60_001)] {
        let values = generate_random::<u8>(rng, len);
        // The low bits of an out-of-range bin index equal those of a valid one.
        let binning = device_fn!(move |x: u8| match usize::from(x) {
            x @ ..40 => 1 << (24 + x),
            x => x * bins / 256,
        });
        let mut expected = vec![0; bins];
        for x in values.iter().filter(|&&x| x >= 40) {
            expected[usize::from(*x) * bins / 256] += 1;
        }
        let counts = histogram(GuardedBuffer::new(&device, rng, &values), bins, binning).unwrap();
        assert_slices_eq(&counts.to_vec().unwrap(), &expected, (len, bins));
    }
}

#[test]
fn a_histogram_counts_the_values_with_a_valid_bin() {
    let (device, rng) = (open_device(), &mut create_rng());
    for (len, bins) in [
        (0, 4),
        (100, 0),
        (100, 7),
        (select_by_device(&device, 20_001, 9_000_001), 250),
        (20_001, 60_000),
    ] {
        let values = generate_random::<f32>(rng, len);
        let binning = device_fn!(move |x: f32| (1.1 * x * bins as f32) as usize);
        let mut expected = vec![0; bins];
        values
            .iter()
            .map(|&x| binning.call((x,)))
            .filter(|&bin| bin < bins)
            .for_each(|bin| expected[bin] += 1);
        assert_slices_eq(
            &histogram(GuardedBuffer::new(&device, rng, &values), bins, binning)
                .unwrap()
                .to_vec()
                .unwrap(),
            &expected,
            (len, bins),
        );
    }
}

#[test]
fn counts_of_the_values_and_the_output_are_checked() {
    let device = open_device();
    for scatter in [
        |o: &mut Counted<i32>, i: &Buffer<i32>, v: Counted<i32>| scatter_reduce(o, i, v, Sum),
        |o: &mut _, i: &_, v| scatter_reduce_ordered(o, i, v, Sum),
    ] {
        let indices = device.upload(&[1, 0]).unwrap();
        let run = |output_count, value_count| {
            let mut output = upload_counted(&device, &[10, 20, 30], output_count);
            scatter(&mut output, &indices, upload_counted(&device, &[1, 2, 3], value_count))?;
            output.to_vec()
        };
        assert_eq!(run(2, 2).unwrap(), [12, 21]);
        assert_eq!(expect_fault(run(2, 1)).message, "the values should have 2 elements, not 1");
        let message = expect_fault(run(1, 2)).message;
        assert_eq!(message, "the index at 0 is 1, and the output has 1 elements");
    }
}

#[test]
fn a_histogram_extends_a_counted_output_with_zeros() {
    let device = open_device();
    let input = upload_counted(&device, &[0u8, 2, 2, 1], 3);
    let mut counts = upload_counted(&device, &[10, 20, 30], 1);
    histogram_into(input, &mut counts, device_fn!(|x: u8| usize::from(x))).unwrap();
    assert_eq!(counts.to_vec().unwrap(), [11, 0, 2]);
}
