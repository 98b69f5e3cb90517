//! Compares two results without copying them to the host.

use crate::items::Item;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// The sums of a result's elements by their index modulo a prime, which detect both a wrong value
/// and a wrong position.
pub struct Digest(pub Vec<f64>);

const CLASSES: usize = 1021;

/// Each thread stays in one residue class, since the grid size is a multiple of `CLASSES`.
#[kernel]
fn sum_classes<T: Item>(values: &[T], is_reversed: bool, sums: &mut Cells<f64>) {
    let (mut sum, mut class) = (0.0, 0);
    for i in grid_stride(values.len()) {
        let value = values[if is_reversed { values.len() - 1 - i } else { i }];
        (sum, class) = (sum + value.weight(), i);
    }
    sums.atomic(class % CLASSES).fetch_add(sum, Relaxed);
}

impl Digest {
    pub fn of<T: Item>(values: impl Input<T>) -> Result<Self> {
        Self::in_direction(values, false)
    }

    pub fn in_direction<T: Item>(values: impl Input<T>, is_reversed: bool) -> Result<Self> {
        let (device, grid) = (values.device(), Grid::blocks(CLASSES));
        let mut sums = device.zeroed(CLASSES)?;
        sum_classes::launch(device, grid, &values, is_reversed, &mut sums)?;
        sums.to_vec().map(Self)
    }

    /// Returns the digest of a result with several parts.
    pub fn join(parts: impl IntoIterator<Item = Result<Self>>) -> Result<Self> {
        Ok(Self(parts.into_iter().map(|part| Ok(part?.0)).collect::<Result<Vec<_>>>()?.concat()))
    }

    /// Returns a digest that does not depend on the order of the elements.
    pub fn unordered(self) -> Self {
        Self(vec![self.0.iter().sum()])
    }

    pub fn matches(&self, other: &Self, tolerance: f64) -> bool {
        self.0.len() == other.0.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| (a - b).abs() <= tolerance * b.abs())
    }
}
