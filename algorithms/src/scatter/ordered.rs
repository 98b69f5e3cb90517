//! Scatter-reduce in input order: sorts the values by output index, and reduces each run of equal
//! indices. A large scatter uses `tables`, which sorts by fewer bits.

use super::{check_index, tables};
use crate::accumulator::{Accumulator, HostAccumulator};
use crate::key::Keyed;
use crate::sort::{count_key_bits, sort_by_bits};
use crate::{Operator, Position, access, inclusive_scan};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, View, ViewMut};

/// A key that is no output index, and marks the identity in the segmented scan.
const NO_KEY: u32 = u32::MAX;
/// Exclusive upper bound on the length of an output.
pub const KEY_LIMIT: usize = NO_KEY as usize;
/// The number of elements per thread in the element-wise kernels.
const ITEMS_PER_THREAD: usize = 4;

/// Returns `output_len` as a key, or an error if it is too large. A value with that key is dropped.
pub fn to_dropped_key(output_len: usize) -> Result<u32> {
    crate::ensure(output_len < KEY_LIMIT, || {
        format!(
            "the output of an ordered scatter must have fewer than 2^32 - 1 elements, not {output_len}"
        )
    })?;
    Ok(output_len as u32)
}

pub fn scatter<T: Element, A: Element, I: Position>(
    output: ViewMut<'_, T>,
    indices: View<'_, I>,
    values: View<'_, T>,
    op: impl HostAccumulator<T, A>,
) -> Result<()> {
    let (device, dropped_key) = (indices.device(), to_dropped_key(output.len())?);
    let mut keyed = device.unwritten(indices.len())?;
    let grid = Grid::covering(indices.len().div_ceil(ITEMS_PER_THREAD));
    attach_keys::launch(device, grid, dropped_key, indices, values, &output, op, &mut keyed)?;
    reduce_keyed(output, keyed, op)
}

/// Reduces each value of `keyed` into the element of `output` that its key indexes.
pub fn reduce_keyed<T: Element, A: Element>(
    output: ViewMut<'_, T>,
    keyed: Buffer<Keyed<A>>,
    op: impl HostAccumulator<T, A>,
) -> Result<()> {
    let output_len = to_dropped_key(output.len())?;
    if let Some(identity) = op.identity()
        && let Some(bins) = tables::plan::<A>(keyed.device(), keyed.len(), output_len)
    {
        return op.update_accumulators(output, |accumulators| {
            tables::reduce(accumulators, bins, keyed, op, identity)
        });
    }
    let keyed = sort_by_bits(keyed, 0..count_key_bits(output_len))?;
    let (device, grid) = (keyed.device(), Grid::covering(keyed.len().div_ceil(ITEMS_PER_THREAD)));
    match op.identity() {
        Some(_) => apply_aggregates::launch(
            device,
            grid,
            inclusive_scan(&keyed, Segmented(op))?,
            op,
            output,
        ),
        None => apply_sequentially::launch(device, grid, &keyed, op, output),
    }
}

/// The operator of a segmented scan, which restarts at each new key. It is associative on sorted
/// keys.
#[device]
#[derive(Clone, Copy)]
struct Segmented<O>(O);

#[device]
impl<T: Element, O: Operator<T>> Operator<Keyed<T>> for Segmented<O> {
    // The inner operator runs its own checks.
    const SKIPS_CHECKS: bool = true;

    fn apply(self, earlier: Keyed<T>, later: Keyed<T>) -> Keyed<T> {
        if later.key == earlier.key {
            Keyed { value: self.0.apply(earlier.value, later.value), ..later }
        } else if later.key == NO_KEY {
            earlier
        } else {
            later
        }
    }

    fn identity(self) -> Option<Keyed<T>> {
        Some(Keyed { key: NO_KEY, value: self.0.identity()? })
    }
}

/// `output` is passed only for its length, which may be a count on the device.
#[kernel]
fn attach_keys<T: Element, A: Element, I: Position, O: Accumulator<T, A>>(
    dropped_key: u32,
    indices: &[I],
    values: &[T],
    output: &[T],
    op: O,
    keyed: &mut Cells<Keyed<A>>,
) {
    for i in grid_stride(keyed.len()) {
        let mut entry = Keyed { key: dropped_key, value: access::zeroed() };
        if i < indices.len() {
            let (index, value) = (indices[i], op.widen(values[i]));
            entry = Keyed { key: check_index(index, i, output.len()) as u32, value };
        }
        keyed.store(i, [entry]);
    }
}

/// Applies each run's aggregate, which the segmented scan left in the run's last element.
#[kernel]
fn apply_aggregates<T: Element, A: Element, O: Accumulator<T, A>>(
    scanned: &[Keyed<A>],
    op: O,
    output: &mut Cells<T>,
) {
    for i in grid_stride(scanned.len()) {
        let (Keyed { key, value }, next) =
            (scanned[i], if i + 1 < scanned.len() { scanned[i + 1].key } else { NO_KEY });
        if key != next && (key as usize) < output.len() {
            output[key as usize] = op.narrow(op.apply(op.widen(output[key as usize]), value));
        }
    }
}

/// The thread at the start of each run reduces that run sequentially.
#[kernel]
fn apply_sequentially<T: Element, A: Element, O: Accumulator<T, A>>(
    keyed: &[Keyed<A>],
    op: O,
    output: &mut Cells<T>,
) {
    for first in grid_stride(keyed.len()) {
        let key = keyed[first].key;
        if (key as usize) < output.len() && (first == 0 || keyed[first - 1].key != key) {
            let (mut accumulator, mut i) = (op.widen(output[key as usize]), first);
            while i < keyed.len() && keyed[i].key == key {
                (accumulator, i) = (op.apply(accumulator, keyed[i].value), i + 1);
            }
            output[key as usize] = op.narrow(accumulator);
        }
    }
}
