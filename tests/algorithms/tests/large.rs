//! Tests that are too slow for the CPU device. `cargo test -- --include-ignored` runs them, and so
//! does the bundle.

use gpu_algorithm_tests::{Compose, create_rng, generate_random, upload_counted};
use gpu_algorithms::generate;
use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn};
use std::sync::atomic::{AtomicBool, Ordering};

/// More than 2^32, and odd.
const LEN: usize = (1 << 32) + (1 << 29) + 3;

#[device]
trait Comparable: Element + PartialEq {}

#[device]
impl<T: Element + PartialEq> Comparable for T {}

#[kernel]
fn check_each<T: Comparable, C: Closure<(usize,), T>>(
    values: &[T],
    expected: DeviceFn<(usize,), T, C>,
) {
    for i in grid_stride(values.len()) {
        assert!(values[i] == expected.call((i,)), "element {i} is wrong");
    }
}

#[track_caller]
fn assert_each<T: Comparable>(
    values: impl Input<T>,
    expected: DeviceFn<(usize,), T, impl Closure<(usize,), T>>,
) {
    check_each::launch(values.device(), Grid::blocks(4096), &values, expected).unwrap();
    values.device().sync().unwrap();
}

/// Returns `LEN` elements of `i % 251`, whose period does not divide 2^32.
fn generate_sawtooth(device: &Device) -> Buffer<u8> {
    generate(device, LEN, device_fn!(|i: usize| (i % 251) as u8)).unwrap()
}

#[test]
#[ignore = "needs a GPU with 16 GB"]
fn compaction_scan_sum_and_shift_handle_more_than_2_to_the_32_elements() {
    let device = Device::cuda(0).unwrap();
    let mut values = generate_sawtooth(&device);

    let kept = compact(&values, device_fn!(|x: u8| x != 0)).unwrap();
    assert_eq!(kept.count().unwrap(), LEN - LEN.div_ceil(251));
    assert_each(kept, device_fn!(|i: usize| (i % 250 + 1) as u8));

    let exclusive_sum = device_fn!(|i: usize| (i / 251 * (250 * 251 / 2)
        + i % 251 * (i % 251).saturating_sub(1) / 2)
        as u8);
    assert_each(exclusive_scan(&values, Sum).unwrap(), exclusive_sum);
    assert_eq!(reduce(&values, Sum).unwrap().to_vec().unwrap(), [exclusive_sum.call((LEN,))]);

    let mut total_shift = 0;
    for amount in [5, (1 << 32) + 7] {
        shift_rows(&mut values, LEN, amount as i64).unwrap();
        total_shift += amount;
        assert_each(
            &values,
            device_fn!(move |i: usize| ((i + LEN - total_shift) % LEN % 251) as u8),
        );
    }

    let (mut values, width) = (generate_sawtooth(&device), 1000);
    let mut matrix = values.slice_mut(..LEN / width * width).unwrap();
    shift_rows(&mut matrix, width, -1).unwrap();
    assert_each(
        matrix,
        device_fn!(move |i: usize| ((i / width * width + (i + 1) % width) % 251) as u8),
    );
}

#[kernel]
fn generate_load(values: &mut Cells<f32>) {
    for i in grid_stride(values.len()) {
        values[i] = (0..(block_idx().x % 7 * 100)).fold(values[i], |x, _| x.mul_add(0.5, 1.0));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn inter_block_waits_complete_on_a_busy_gpu() {
    /// Stops the background thread even if an assertion fails.
    struct StopGuard<'a>(&'a AtomicBool);
    impl Drop for StopGuard<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        // Each `Device` has its own stream.
        scope.spawn(|| {
            let device = Device::cuda(0).unwrap();
            let mut values = device.zeroed(1 << 22).unwrap();
            while !is_done.load(Ordering::Relaxed) {
                (0..8).for_each(|_| {
                    generate_load::launch(&device, Grid::covering(1 << 22), &mut values).unwrap()
                });
                device.sync().unwrap();
            }
        });
        let _stop_guard = StopGuard(&is_done);
        repeat_blocking_algorithms(&Device::cuda(0).unwrap()).unwrap();
    });
}

#[kernel]
fn check_equal<T: Comparable>(actual: &[T], expected: &[T]) {
    assert!(actual.len() == expected.len());
    for i in grid_stride(actual.len()) {
        assert!(actual[i] == expected[i], "element {i} is wrong");
    }
}

/// Repeats the algorithms that use look-back, directly or through a scan, or that take locks.
fn repeat_blocking_algorithms(device: &Device) -> gpu_runtime::Result<()> {
    fn assert_equal_on_device<T: Comparable>(
        actual: impl Input<T>,
        expected: &Buffer<T>,
    ) -> gpu_runtime::Result<()> {
        check_equal::launch(expected.device(), Grid::blocks(512), actual, expected)
    }
    let (rng, len) = (&mut create_rng(), 3_000_001);
    let (keys, maps, is_odd) = (
        generate_random::<u32>(rng, len),
        generate_random::<[u32; 3]>(rng, len),
        device_fn!(|x: u32| x & 1 == 1),
    );
    let odd =
        device.upload(&keys.iter().copied().filter(|&x| is_odd.call((x,))).collect::<Vec<_>>())?;
    let compose = |accumulator: &mut [u32; 3], &map| {
        Some(std::mem::replace(accumulator, Compose.apply(*accumulator, map)))
    };
    let composed = device.upload(&maps.iter().scan([0; 3], compose).collect::<Vec<_>>())?;
    let mut sorted = keys.clone();
    sorted.sort();
    let (sorted, maps, input, mut scratch) = (
        device.upload(&sorted)?,
        device.upload(&maps)?,
        device.upload(&keys)?,
        upload_counted(device, &keys, len),
    );
    let (ones, placements, one) = (device.upload(&[1; 200])?, device.zeroed(200)?, Size::new(1, 1));
    let (patches, mut target, full_count) =
        (Patches::new(&ones, one, &placements)?, device.zeroed(1)?, device.upload(&[len])?);

    for _ in 0..1000 {
        assert_equal_on_device(compact(&input, is_odd)?, &odd)?;
        assert_equal_on_device(exclusive_scan(&maps, Compose)?, &composed)?;
        scratch.parts_mut().0.copy_from(&input)?;
        scratch.parts_mut().1.copy_from(&full_count)?;
        compact_in_place(&mut scratch, is_odd)?;
        assert_equal_on_device(&scratch, &odd)?;
        let mut keys = scratch.parts_mut().0;
        keys.copy_from(&input)?;
        sort(&mut keys)?;
        assert_equal_on_device(keys, &sorted)?;
        patches.scatter_with(Method::Locked, &mut target, one, Sum)?;
    }
    assert_eq!(target.to_vec()?, [200_000]);
    Ok(())
}
