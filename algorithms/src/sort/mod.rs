//! Stable radix sort, least significant 8-bit digit first.
//!
//! For each digit, one kernel computes a histogram of every *span* of consecutive tiles, a scan
//! turns the counts into output offsets, and another kernel scatters the keys. So a digit costs two
//! reads and one write of the keys.

mod pass;

use crate::lengths::{Constraint, Operand, Rule, check_lengths};
use crate::{Key, Sum, access, exclusive_scan_into};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, ViewMut};
use pass::{
    DIGIT_BITS, DIGITS, Pass, count_digits, scatter_by_digit, sort_tile, staging_bytes, tile_len,
};
use std::ops::Range;

/// A span grows beyond one tile only while there are still this many spans per multiprocessor.
const SPANS_PER_MULTIPROCESSOR: usize = 16;
/// Maximum number of keys per thread, for each tile size. Much of a tile's time goes to the partial
/// sectors at the ends of its runs, so a large input uses large tiles.
const SMALL_TILE_ITEMS: usize = 4;
const ITEMS: usize = 16;
const LARGE_TILE_ITEMS: usize = 32;
const LARGE_TILES_PER_MULTIPROCESSOR: usize = 2;

/// Sorts `keys` in ascending order.
pub fn sort<K: Key>(mut keys: impl Output<K>) -> Result<()> {
    let mut no_values = keys.device().unwritten::<u8>(0)?;
    sort_in_place::<K, u8, false>(keys.view_mut(), no_values.view_mut())
}

/// Sorts `keys` in ascending order, and permutes `values` with them. The sort is stable.
pub fn sort_pairs<K: Key, V: Element>(
    mut keys: impl Output<K>,
    mut values: impl Output<V>,
) -> Result<()> {
    let constraint = Constraint::new(Operand::Values, values.view(), Rule::PerElement(1));
    let mut length = check_lengths(keys.view(), &[constraint])?;
    sort_in_place::<K, V, true>(length.limit_mut(keys.view_mut())?, values.view_mut())
}

/// Returns the bit width of `max_key`, rounded up to whole digits.
pub(crate) fn count_key_bits(max_key: u32) -> u32 {
    max_key.bit_width().next_multiple_of(DIGIT_BITS as u32)
}

/// Returns `keys` sorted by the range `bits` of their ranks, which must be whole digits.
pub(crate) fn sort_by_bits<K: Key>(mut keys: Buffer<K>, bits: Range<u32>) -> Result<Buffer<K>> {
    if bits.is_empty() {
        return Ok(keys);
    }
    let device = keys.device();
    let (mut other, mut no_values, mut other_no_values) =
        (device.unwritten(keys.len())?, device.unwritten::<u8>(0)?, device.unwritten(0)?);
    let (from, to) =
        ((keys.view_mut(), no_values.view_mut()), (other.view_mut(), other_no_values.view_mut()));
    Ok(if sort_double_buffered::<K, u8, false>(from, to, bits)? { other } else { keys })
}

pub(crate) fn list_kernels<K: Key>() -> Vec<Kernel> {
    vec![
        sort_tile::kernel::<K, u8, false, SMALL_TILE_ITEMS>(),
        sort_tile::kernel::<K, u8, false, ITEMS>(),
        count_digits::kernel::<K>(),
        scatter_by_digit::kernel::<K, u8, false, ITEMS>(),
        scatter_by_digit::kernel::<K, u8, false, LARGE_TILE_ITEMS>(),
        crate::scan::get_kernel::<usize, _>(Sum),
    ]
}

fn select_max_items<K, V>(device: &Device, len: usize) -> usize {
    let (info, tile_len) = (device.info(), tile_len::<K, V>(LARGE_TILE_ITEMS));
    let fits = 3 * staging_bytes::<K, V>(LARGE_TILE_ITEMS) <= info.max_shared_bytes;
    if fits && len >= LARGE_TILES_PER_MULTIPROCESSOR * info.multiprocessors * tile_len {
        LARGE_TILE_ITEMS
    } else {
        ITEMS
    }
}

/// Returns the first pass over `len` keys. The span is limited so that offsets within it fit in 16
/// bits.
fn plan_first_pass<K, V>(device: &Device, len: usize) -> Pass {
    let (tile_len, target_span_count) = (
        tile_len::<K, V>(select_max_items::<K, V>(device, len)),
        SPANS_PER_MULTIPROCESSOR * device.info().multiprocessors,
    );
    let span = (len / tile_len / target_span_count).clamp(1, usize::from(u16::MAX) / tile_len + 1);
    Pass {
        shift: 0,
        tile_len: tile_len as u32,
        span: span as u32,
        spans: len.div_ceil(span * tile_len) as u32,
    }
}

/// Returns an upper bound on the scratch memory: a second copy, the counts, their offsets, and the
/// scan's tile status, which is smaller than the counts.
pub(crate) fn scratch_bytes<K, V>(device: &Device, len: usize) -> usize {
    let counts = 3 * plan_first_pass::<K, V>(device, len).spans as usize * size_of::<usize>()
        + len.div_ceil(tile_len::<K, V>(ITEMS)) * size_of::<u16>();
    len * (size_of::<K>() + size_of::<V>()) + DIGITS * counts
}

/// Sorts by the range `bits` of each key's rank, alternating between the buffers `from` and `to`.
/// Returns whether the result is in `to`.
fn sort_double_buffered<K: Key, V: Element, const HAS_VALUES: bool>(
    mut from: (ViewMut<'_, K>, ViewMut<'_, V>),
    mut to: (ViewMut<'_, K>, ViewMut<'_, V>),
    bits: Range<u32>,
) -> Result<bool> {
    let (device, len) = (&from.0.device().clone(), from.0.len());
    if len <= tile_len::<K, V>(ITEMS) {
        let (max_items, launch): (_, fn(_, _, _, _, _) -> _) =
            match len <= tile_len::<K, V>(SMALL_TILE_ITEMS) {
                true => (SMALL_TILE_ITEMS, sort_tile::launch::<K, V, HAS_VALUES, SMALL_TILE_ITEMS>),
                false => (ITEMS, sort_tile::launch::<K, V, HAS_VALUES, ITEMS>),
            };
        let grid = Grid::blocks(1).shared_bytes(staging_bytes::<K, V>(max_items));
        return launch(device, grid, (bits.start, bits.end), from.0, from.1).map(|()| false);
    }
    let (first, max_items) =
        (plan_first_pass::<K, V>(device, len), select_max_items::<K, V>(device, len));
    let tiles = len.div_ceil(first.tile_len as usize);
    let (mut counts, mut span_offsets) = (
        device.unwritten(DIGITS * first.spans as usize)?,
        device.unwritten(DIGITS * first.spans as usize)?,
    );
    let mut tile_offsets = device.unwritten(tiles)?;
    let (mut from, mut to) =
        ((from.0.view_mut(), from.1.view_mut()), (to.0.view_mut(), to.1.view_mut()));
    for shift in bits.clone().step_by(DIGIT_BITS) {
        let pass = Pass { shift, ..first };
        count_digits::launch(
            device,
            Grid::blocks(pass.spans),
            pass,
            &from.0,
            &to.0,
            &mut counts,
            &mut tile_offsets,
        )?;
        exclusive_scan_into(&counts, &mut span_offsets, Sum)?;
        let grid = Grid::blocks(tiles).shared_bytes(staging_bytes::<K, V>(max_items));
        let launch = match max_items {
            ITEMS => scatter_by_digit::launch::<K, V, HAS_VALUES, ITEMS>,
            _ => scatter_by_digit::launch::<K, V, HAS_VALUES, LARGE_TILE_ITEMS>,
        };
        launch(
            device,
            grid,
            pass,
            &span_offsets,
            &tile_offsets,
            &from.0,
            &from.1,
            &mut to.0,
            &mut to.1,
        )?;
        std::mem::swap(&mut from, &mut to);
    }
    Ok(bits.len().div_ceil(DIGIT_BITS) % 2 == 1)
}

fn sort_in_place<K: Key, V: Element, const HAS_VALUES: bool>(
    mut keys: ViewMut<'_, K>,
    mut values: ViewMut<'_, V>,
) -> Result<()> {
    let device = &keys.device().clone();
    let (mut other_keys, mut other_values) =
        (device.unwritten(keys.len())?, device.unwritten(values.len())?);
    let (primary, other) =
        ((keys.view_mut(), values.view_mut()), (other_keys.view_mut(), other_values.view_mut()));
    if sort_double_buffered::<K, V, HAS_VALUES>(primary, other, 0..K::BITS)? {
        let grid = Grid::covering(keys.len().div_ceil(COPY_ITEMS));
        copy_pairs::launch(device, grid, other_keys, other_values, keys, values)?;
    }
    Ok(())
}

/// The number of elements that one thread copies.
const COPY_ITEMS: usize = 16;

/// Copies `keys.len()` pairs, which may be a count on the device. `values` may be empty. The end of
/// the launch completes the asynchronous copies.
#[kernel]
fn copy_pairs<K: Element, V: Element>(
    block: Block,
    sorted_keys: &[K],
    sorted_values: &[V],
    keys: &mut Cells<K>,
    values: &mut Cells<V>,
) {
    let value_count = keys.len().min(values.len());
    copy_tile(block, &sorted_keys[..keys.len()], keys);
    copy_tile(block, &sorted_values[..value_count], values);
}

#[device]
fn copy_tile<T: Element>(block: Block, source: &[T], target: &mut Cells<T>) {
    let (index, len) = (block_idx().x as usize, COPY_ITEMS * block.size() as usize);
    block.copy_async(
        access::get_chunk_mut(target, index, len),
        access::get_chunk(source.as_cells(), index, len),
    );
}
