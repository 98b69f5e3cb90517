//! Seeded inputs that the examples and the benchmark generate on the device.
//!
//! Each element depends only on a seed and its index, so the host and PyTorch can generate it too.

use gpu_algorithms::{Placement, Size, generate};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// Returns 64 random bits: the output function of SplitMix64.
#[device]
pub fn random_bits(seed: u64, index: usize) -> u64 {
    let mut z = (index as u64).wrapping_add(seed << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Returns a random multiple of 2^-24 in `0.0..1.0`.
#[device]
pub fn random_fraction(seed: u64, index: usize) -> f32 {
    (random_bits(seed, index) >> 40) as f32 / (1 << 24) as f32
}

/// Returns a random integer in `0..limit`.
#[device]
pub fn random_below(seed: u64, index: usize, limit: usize) -> u32 {
    (((random_bits(seed, index) >> 33) * limit as u64) >> 31) as u32
}

/// Returns a random placement of a `patch` inside one of `targets` targets of the size `target`.
#[device]
pub fn random_placement(
    seed: u64,
    index: usize,
    patch: Size,
    target: Size,
    targets: usize,
) -> Placement {
    Placement {
        target: random_below(seed, 3 * index, targets),
        x: random_below(seed, 3 * index + 1, target.width - patch.width + 1),
        y: random_below(seed, 3 * index + 2, target.height - patch.height + 1),
    }
}

/// Returns a buffer of `len` [`random_fraction()`]s.
pub fn generate_fractions(device: &Device, seed: u64, len: usize) -> Result<Buffer<f32>> {
    generate(device, len, device_fn!(move |i: usize| random_fraction(seed, i)))
}

/// The examples of the manual, as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../docs/applications.md")]
    struct Applications;
    #[doc = include_str!("../docs/architecture.md")]
    struct Architecture;
    #[doc = include_str!("../docs/collectives.md")]
    struct Collectives;
    #[doc = include_str!("../docs/finding-bugs.md")]
    struct FindingBugs;
    #[doc = include_str!("../docs/language.md")]
    struct Language;
    #[doc = include_str!("../docs/optimizer.md")]
    struct Optimizer;
    #[doc = include_str!("../docs/runtime.md")]
    struct Runtime;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
}
