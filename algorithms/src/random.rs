//! Counter-based random numbers for kernels. They are a function of a key and a counter, so no
//! thread keeps state in memory, and they do not depend on the grid or the schedule.

use gpu_runtime::prelude::*;
use std::f32::consts::TAU;

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
/// 1, 2, 3" (2011). It is not for cryptography.
#[device]
pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    #[unroll]
    for _ in 0..10 {
        let first = MULTIPLIERS[0] * u64::from(counter[0]);
        let second = MULTIPLIERS[1] * u64::from(counter[2]);
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    counter
}

/// A stream of [`philox()`]'s words, which is the same on a GPU, on the CPU device and on the host.
///
/// ```
/// use gpu_algorithms::Random;
/// use gpu_runtime::prelude::*;
///
/// #[kernel]
/// fn stagger(seed: u64, step: u32, walkers: &mut Cells<i32>) {
///     for i in grid_stride(walkers.len()) {
///         let mut random = Random::new(seed, i as u64).for_step(step);
///         walkers[i] += random.below(3) as i32 - 1;
///     }
/// }
///
/// let device = Device::open()?;
/// let mut walkers = device.zeroed(100)?;
/// stagger::launch(&device, Grid::covering(100), 7, 0, &mut walkers)?;
/// assert_eq!(walkers.to_vec()?[42], Random::new(7, 42).below(3) as i32 - 1);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Random {
    seed: u64,
    stream: u64,
    /// The lower half of the next counter.
    position: u64,
    /// The first `remaining` words have not been returned yet.
    words: [u32; 4],
    remaining: u32,
}

#[device]
fn split_into_words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

#[device]
impl Random {
    /// Returns the start of the stream `stream`; a typical kernel has one per element. `seed` is
    /// Philox's key, and `stream` the upper half of its counter.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, position: 0, words: [0; 4], remaining: 0 }
    }

    /// Returns the same stream positioned at word `step * 2^34`, so that each step of a simulation
    /// has independent numbers.
    pub fn for_step(self, step: u32) -> Self {
        Self { position: u64::from(step) << 32, remaining: 0, ..self }
    }

    /// Returns the next 32-bit word.
    pub fn next_u32(&mut self) -> u32 {
        if self.remaining == 0 {
            let ([a, b], [c, d]) = (split_into_words(self.position), split_into_words(self.stream));
            self.words = philox([a, b, c, d], split_into_words(self.seed));
            (self.position, self.remaining) = (self.position.wrapping_add(1), 4);
        }
        // Indexing by `remaining` would move the words from registers to local memory.
        let [word, a, b, c] = self.words;
        (self.words, self.remaining) = ([a, b, c, 0], self.remaining - 1);
        word
    }

    /// Returns the next two words, with the first as the lower half.
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// Returns a uniformly distributed multiple of 2^-24 in `0.0..1.0`.
    pub fn next_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1u32 << 24) as f32
    }

    /// Returns a uniformly distributed multiple of 2^-53 in `0.0..1.0`.
    pub fn next_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Returns a uniformly distributed integer in `0..limit`. A `limit` of 0 is a fault.
    #[track_caller]
    pub fn below(&mut self, limit: u32) -> u32 {
        assert!(limit > 0, "there is no number below 0");
        loop {
            // Lemire's method: takes the upper half of the product, and rejects the words that
            // would bias it.
            let [low, number] = split_into_words(u64::from(self.next_u32()) * u64::from(limit));
            if low >= limit || low >= limit.wrapping_neg() % limit {
                return number;
            }
        }
    }

    /// Returns a sample of the standard normal distribution, by the Box-Muller transform of two
    /// words. That takes a logarithm and a cosine, so the last bits can differ between devices.
    pub fn normal(&mut self) -> f32 {
        let uniform = (self.next_u32() as f32 + 0.5) / (1u64 << 32) as f32;
        (-2.0 * uniform.ln()).sqrt() * (TAU * self.next_f32()).cos()
    }
}
