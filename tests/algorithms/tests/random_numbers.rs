//! The random number generator, compared with its published test vectors and with the host.

use gpu_algorithms::{Random, generate, map, philox};
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

/// The counters, keys and results in `tests/kat_vectors` of Random123, by Philox's authors.
const TEST_VECTORS: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    ([0; 4], [0; 2], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
    ([u32::MAX; 4], [u32::MAX; 2], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

#[test]
fn philox_gives_its_published_results() {
    let inputs =
        open_device().upload(&TEST_VECTORS.map(|(counter, key, _)| (counter, key))).unwrap();
    let results = map(inputs, device_fn!(|input: ([u32; 4], [u32; 2])| philox(input.0, input.1)));
    assert_eq!(results.unwrap().to_vec().unwrap(), TEST_VECTORS.map(|vector| vector.2));
}

#[test]
fn a_stream_returns_the_words_of_consecutive_counters() {
    let mut random = Random::new(2 << 32 | 1, 4 << 32 | 3);
    let words = |step| [0, 1].map(|low| philox([low, step, 3, 4], [1, 2])).concat();
    assert_eq!([(); 7].map(|()| random.next_u32()), words(0)[..7]);
    random = random.for_step(9);
    assert_eq!([(); 8].map(|()| random.next_u32()), words(9)[..]);
}

#[test]
fn the_device_and_the_host_generate_the_same_numbers() {
    let sample = device_fn!(|i: usize| {
        let mut random = Random::new(5, i as u64).for_step(i as u32 % 3);
        let integers = (random.next_u32(), random.next_u64(), random.below(3 << 30));
        (integers, random.next_f32(), random.next_f64(), random.normal())
    });
    for (i, actual) in
        generate(&open_device(), 3000, sample).unwrap().to_vec().unwrap().into_iter().enumerate()
    {
        let expected = sample.call((i,));
        assert_eq!((actual.0, actual.1, actual.2), (expected.0, expected.1, expected.2));
        assert!((actual.3 - expected.3).abs() < 1e-5);
    }
}

#[test]
fn samples_follow_their_distributions() {
    const SAMPLE_COUNT: usize = 100_000;
    let random = &mut Random::new(1, 0);
    let mut assert_probability = |probability: f64, test: fn(&mut Random) -> bool| {
        let actual =
            (0..SAMPLE_COUNT).filter(|_| test(random)).count() as f64 / SAMPLE_COUNT as f64;
        assert!(
            (actual - probability).abs()
                < 4.0 * (probability * (1.0 - probability) / SAMPLE_COUNT as f64).sqrt(),
            "{actual}, not {probability}"
        );
    };
    assert_probability(0.3, |random| random.next_f32() < 0.3);
    assert_probability(0.9, |random| random.next_f64() < 0.9);
    // Without rejection sampling, half of these would be multiples of three.
    assert_probability(1.0 / 3.0, |random| random.below(3 << 30) % 3 == 0);
    assert_probability(0.2, |random| random.below(5) == 4);
    assert_probability(0.841_345, |random| random.normal() < 1.0);
    assert_probability(0.006_210, |random| random.normal() < -2.5);
}
