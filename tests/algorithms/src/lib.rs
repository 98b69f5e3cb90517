//! Inputs and assertions for the algorithms' tests. Each file in `tests/` is its own program, which
//! compares one algorithm with a sequential reference on seeded random inputs and edge sizes.

use gpu_algorithms::Operator;
use gpu_runtime::prelude::*;
use gpu_runtime::{View, ViewMut};
use rand::distr::{Distribution, StandardUniform};
use rand::prelude::*;
use std::fmt::Debug;

/// An element type that the tests can generate at random and compare.
pub trait Sample: Element + PartialEq + Debug {
    fn sample(rng: &mut StdRng) -> Self;
}

impl<T: Element + PartialEq + Debug> Sample for T
where
    StandardUniform: Distribution<T>,
{
    fn sample(rng: &mut StdRng) -> Self {
        rng.random()
    }
}

pub fn create_rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

pub fn generate_random<T: Sample>(rng: &mut StdRng, len: usize) -> Vec<T> {
    (0..len).map(|_| T::sample(rng)).collect()
}

/// Returns `cpu` on the CPU device, and `gpu`, a larger size, on a GPU.
pub fn select_by_device<T>(device: &Device, cpu: T, gpu: T) -> T {
    if device.is_gpu() { gpu } else { cpu }
}

/// Like `assert_eq!`, but shows only the first difference.
#[track_caller]
pub fn assert_slices_eq<T: PartialEq + Debug>(actual: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(actual.len(), expected.len(), "the lengths differ in the case {case:?}");
    if let Some(i) = (0..actual.len()).find(|&i| actual[i] != expected[i]) {
        panic!("element {i} is {:?}, expected {:?}, in the case {case:?}", actual[i], expected[i]);
    }
}

/// Values at an offset in a larger buffer, between two guard regions that must stay unchanged.
pub struct GuardedBuffer<T> {
    pub buffer: Buffer<T>,
    guard: Vec<T>,
}

impl<T: Sample> GuardedBuffer<T> {
    /// The offset is zero half of the time, and otherwise a random one of 1 to 15 elements.
    pub fn new(device: &Device, rng: &mut StdRng, values: &[T]) -> Self {
        let offset = if rng.random() { 0 } else { rng.random_range(1..16) };
        let guard = generate_random(rng, offset);
        Self { buffer: device.upload(&[&guard, values, &guard].concat()).unwrap(), guard }
    }

    pub fn get_value_range(&self) -> std::ops::Range<usize> {
        self.guard.len()..self.buffer.len() - self.guard.len()
    }

    #[track_caller]
    pub fn assert_contents(&self, expected: &[T], case: impl Debug) {
        let guarded = [&self.guard, expected, &self.guard].concat();
        assert_slices_eq(
            &self.buffer.to_vec().unwrap(),
            &guarded,
            (case, "offset", self.guard.len()),
        );
    }
}

impl<T: Sample> Input<T> for GuardedBuffer<T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.get_value_range()).unwrap()
    }
}

impl<T: Sample> Output<T> for GuardedBuffer<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.get_value_range()).unwrap()
    }
}

/// Uploads `values` as a `Counted` whose count is `count`.
pub fn upload_counted<T: Element>(device: &Device, values: &[T], count: usize) -> Counted<T> {
    Counted::new(device.upload(values).unwrap(), device.upload(&[count]).unwrap()).unwrap()
}

/// Composes the affine maps `x -> (2 * a + 1) * x + b`, and counts them. It is associative and not
/// commutative.
#[device]
#[derive(Clone, Copy)]
pub struct Compose;

#[device]
impl Operator<[u32; 3]> for Compose {
    fn apply(self, [a, b, m]: [u32; 3], [c, d, n]: [u32; 3]) -> [u32; 3] {
        let factor = c << 1 | 1;
        [
            a.wrapping_mul(factor).wrapping_add(c),
            b.wrapping_mul(factor).wrapping_add(d),
            m.wrapping_add(n),
        ]
    }

    fn identity(self) -> Option<[u32; 3]> {
        Some([0; 3])
    }
}
