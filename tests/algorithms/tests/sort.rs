//! The radix sort, compared with a stable sort on the host.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random, select_by_device,
    upload_counted,
};
use gpu_algorithms::{Key, block, sort, sort_pairs, warp};
use gpu_runtime::prelude::*;
use gpu_runtime::{bf16, f16};
use gpu_test_support::{expect_fault, open_device};

fn check_sorts<K: Sample + Key + Ord, V: Sample>(
    device: &Device,
    lengths: &[usize],
    map_key: impl Fn(K) -> K,
) {
    let rng = &mut create_rng();
    for &len in lengths {
        let (keys, values): (Vec<K>, Vec<V>) = (
            generate_random(rng, len).into_iter().map(&map_key).collect(),
            generate_random(rng, len),
        );
        let mut pairs: Vec<_> = keys.iter().copied().zip(values.iter().copied()).collect();
        pairs.sort_by_key(|pair| pair.0);
        let (sorted_keys, sorted_values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();

        let (mut keys_only, mut keys, mut values) = (
            GuardedBuffer::new(device, rng, &keys),
            GuardedBuffer::new(device, rng, &keys),
            GuardedBuffer::new(device, rng, &values),
        );
        sort(&mut keys_only).unwrap();
        sort_pairs(&mut keys, &mut values).unwrap();
        keys_only.assert_contents(&sorted_keys, len);
        keys.assert_contents(&sorted_keys, len);
        values.assert_contents(&sorted_values, len);
    }
}

#[test]
fn sorting_is_stable() {
    let device = open_device();
    // The longest input has several tiles per span.
    check_sorts::<u8, [u32; 3]>(
        &device,
        &[0, 1, 2048, 2049, select_by_device(&device, 160_000, 20_000_001)],
        |key| key,
    );
    let lengths = [1000, 7000, select_by_device(&device, 2, 9_000_001)];
    check_sorts::<i32, u32>(&device, &lengths, |key| key >> 20 << 12);
    check_sorts::<i16, u8>(&device, &lengths, |_| -1);
    check_sorts::<u64, u16>(&device, &lengths, |key| key);
    // This length uses the largest tiles.
    check_sorts::<u8, u8>(&device, &[select_by_device(&device, 131_075, 9_000_001)], |key| key);
}

/// Returns `len` floats of every kind. A third of them are NaNs with random signs and payloads.
fn generate_floats(len: usize) -> Vec<f32> {
    let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, 1e-40, f32::from_bits(u32::MAX)];
    let random = generate_random::<u32>(&mut create_rng(), len).into_iter();
    let random = random.map(|bits| if bits % 3 == 0 { bits | 0x7f80_0001 } else { bits });
    special.into_iter().chain(random.map(f32::from_bits)).take(len).collect()
}

/// Returns the bits of `values` after a stable sort in which all NaNs compare equal, and greater
/// than every number.
fn sort_on_host(mut values: Vec<f32>) -> Vec<u32> {
    let canonicalize = |value: &f32| if value.is_nan() { f32::NAN.abs() } else { *value };
    values.sort_by(|a, b| canonicalize(a).total_cmp(&canonicalize(b)));
    values.into_iter().map(f32::to_bits).collect()
}

#[test]
fn nans_sort_last_in_input_order_with_their_payloads() {
    let device = open_device();
    // One padded tile, and several tiles of which the last is padded.
    for len in [500, 5000] {
        let values = generate_floats(len);
        let mut keys = device.upload(&values).unwrap();
        sort(&mut keys).unwrap();
        let bits: Vec<_> = keys.to_vec().unwrap().into_iter().map(f32::to_bits).collect();
        assert_slices_eq(&bits, &sort_on_host(values), len);
    }
}

#[test]
fn nans_of_every_width_sort_last_in_warps_and_blocks() {
    #[kernel(threads = 32)]
    fn sort_in_warp<K: Key>(warp: Warp, keys: &mut Cells<K>) {
        let lane = warp.lane() as usize;
        keys[lane] = warp::sort(warp, keys[lane], 0u8).0;
    }

    #[kernel(threads = 32)]
    fn sort_in_block(block: Block, warp: Warp, keys: &mut Cells<f32>) {
        let rank = block.rank() as usize;
        keys[rank] = block::sort(block, warp, shared![(f32, u8); 32], [(keys[rank], 0)])[0].0;
    }

    /// `convert` must keep the sign of a NaN. The comparison is of bits, in the width of `K`.
    fn check_width<K: Key>(device: &Device, convert: fn(f32) -> K, to_bits: fn(K) -> u64) {
        let values = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 0.0, -0.0, 2.0, -2.0];
        let mut keys = device.upload(&values.map(convert).repeat(4)).unwrap();
        sort_in_warp::launch(device, Grid::blocks(1), &mut keys).unwrap();
        let expected = sort_on_host(values.repeat(4)).into_iter().map(f32::from_bits).map(convert);
        let actual = keys.to_vec().unwrap().into_iter();
        assert_eq!(Vec::from_iter(actual.map(to_bits)), Vec::from_iter(expected.map(to_bits)));
    }

    let widen_keeping_sign = |value: f32| f64::from(value).copysign(1f32.copysign(value).into());
    let device = open_device();
    check_width(&device, f16::from_f32, |key| key.to_bits().into());
    check_width(&device, bf16::from_f32, |key| key.to_bits().into());
    check_width(&device, widen_keeping_sign, f64::to_bits);

    let values = generate_floats(32);
    let mut keys = device.upload(&values).unwrap();
    sort_in_block::launch(&device, Grid::blocks(1), &mut keys).unwrap();
    let bits: Vec<_> = keys.to_vec().unwrap().into_iter().map(f32::to_bits).collect();
    assert_eq!(bits, sort_on_host(values));
}

#[test]
fn the_count_of_the_keys_bounds_the_values() {
    let device = open_device();
    // One digit and several tiles, so that the result is copied back from scratch memory.
    let (capacity, count) = (6000, 5000);
    let values = generate_random::<u8>(&mut create_rng(), capacity);
    let mut expected = values.clone();
    expected[..count].sort_unstable();
    let mut buffer = device.upload(&values).unwrap();
    sort_pairs(upload_counted(&device, &values, count), &mut buffer).unwrap();
    assert_slices_eq(&buffer.to_vec().unwrap(), &expected, "counted keys");
    let mut counted = upload_counted(&device, &values, count);
    sort_pairs(device.upload(&values[..count]).unwrap(), &mut counted).unwrap();
    assert_slices_eq(&counted.to_vec().unwrap(), &expected[..count], "counted values");
}

#[test]
fn values_with_another_count_than_the_keys_are_rejected() {
    let device = open_device();
    let create_values = |count| upload_counted(&device, &[1u8, 2, 3], count);
    sort_pairs(device.upload(&[9u8, 8, 7]).unwrap(), create_values(2)).unwrap();
    assert_eq!(expect_fault(device.sync()).message, "the values should have 3 elements, not 2");
    sort_pairs(upload_counted(&device, &[9u8, 8, 7], 2), create_values(3)).unwrap();
    assert_eq!(expect_fault(device.sync()).message, "the values should have 2 elements, not 3");
}

#[test]
fn the_count_of_the_keys_bounds_the_sort() {
    let mut keys = upload_counted(&open_device(), &[5u8, 9, 2, 0], 3);
    sort(&mut keys).unwrap();
    assert_eq!(keys.into_parts().0.to_vec().unwrap(), [2, 5, 9, 0]);
}

#[test]
fn rank_bits_above_the_key_width_are_ignored() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Tagged(u16);

    #[device]
    impl Key for Tagged {
        const BITS: u32 = 11;

        fn last(self) -> Self {
            Self(self.0 | 0x7ff)
        }

        fn rank(self) -> u64 {
            u64::from(self.0)
        }
    }
    let device = open_device();
    for len in [300, 5000] {
        let mut keys: Vec<_> =
            generate_random(&mut create_rng(), len).into_iter().map(Tagged).collect();
        let mut buffer = device.upload(&keys).unwrap();
        sort(&mut buffer).unwrap();
        keys.sort_by_key(|key| key.0 & 0x7ff);
        assert_slices_eq(&buffer.to_vec().unwrap(), &keys, len);
    }
}
