//! An ordered scatter with many values per output element and an associative operator.
//!
//! The values are sorted only into bins, each of which covers as many output elements as fit in a
//! table in shared memory. A warp reduces one run of a bin into such a table, 32 values at a time.

use crate::bins::{self, Bins, ENTRY_LIMIT, Run};
use crate::key::Keyed;
use crate::{Operator, access, sizing, tile, warp};
use gpu_runtime::prelude::*;
use gpu_runtime::{BlockScope, Result};

const TABLE_BYTES: usize = 16 << 10;
/// The size in words of the bit set with which lanes detect index conflicts. Different indices may
/// share a bit.
const CONFLICT_WORDS: usize = 128;
/// Maximum number of entries that a lane has in flight.
const ROWS: usize = 16;
/// Minimum number of values per multiprocessor.
const MIN_VALUES: usize = 32 << 10;

/// Returns `None` if the GPU would be mostly idle, or the tables mostly unused.
pub fn plan<T>(device: &Device, len: usize, output_len: u32) -> Option<Bins> {
    let min_len = (MIN_VALUES * device.info().multiprocessors).max(output_len as usize / 2);
    let last = output_len.checked_sub(1).filter(|_| (min_len..ENTRY_LIMIT).contains(&len))?;
    let table =
        sizing::count_items_fitting::<T>(TABLE_BYTES, (output_len as usize).next_power_of_two());
    // One warp iterates over a run, and one thread over the runs of an element, so both lengths
    // grow as the square root of `len`.
    let (shift, run_len) = (table.ilog2(), (2 * len.isqrt()).max(table).next_multiple_of(32));
    Some(Bins::new((last >> shift) + 1, (shift, last >> shift), len, run_len))
}

pub fn reduce<T: Element>(
    mut output: impl Output<T>,
    bins: Bins,
    entries: Buffer<Keyed<T>>,
    op: impl Operator<T>,
    identity: T,
) -> Result<()> {
    let (entries, starts) = bins.sort(entries)?;
    let (device, output_len) = (entries.device(), output.view().len());
    let mut partials = device.unwritten((bins.split_count as usize) << bins.shift)?;
    let grid = Grid::blocks(bins.count_work_items()).shared_bytes(size_of::<T>() << bins.shift);
    reduce_tables::launch(
        device,
        grid,
        bins,
        &entries,
        &starts,
        op,
        identity,
        &mut output,
        &mut partials,
    )?;
    let grid = Grid::covering(if bins.split_count > 0 { output_len } else { 0 });
    merge_tables::launch(device, grid, bins, &starts, &partials, op, output)
}

#[kernel(threads = 32)]
fn reduce_tables<T: Element, O: Operator<T>>(
    warp: Warp,
    bins: Bins,
    entries: &[Keyed<T>],
    starts: &[u32],
    op: O,
    identity: T,
    output: &mut Cells<T>,
    partials: &mut Cells<T>,
) {
    let (work_item, lane, size) = (block_idx().x, warp.lane(), 1 << bins.shift);
    let Some(Run { bin, start, end }) = bins.get_run(work_item, entries, starts) else { return };
    let output_chunk = access::get_chunk_mut(output, bin as usize, size);
    let (table, is_partial) = (
        dynamic_shared::<T>().window_mut(0, output_chunk.len() as u32),
        work_item < bins.split_count,
    );
    if is_partial {
        tile::fill_with(lane, 32, table, |_| identity);
    } else {
        warp.copy_async(table, output_chunk);
    }
    commit_copies();
    wait_copies::<0>();
    let conflict_bits = shared![u32; CONFLICT_WORDS];
    conflict_bits.store(CONFLICT_WORDS / 32 * lane as usize, [0; CONFLICT_WORDS / 32]);
    warp.sync();

    let rows =
        const { sizing::count_items_fitting::<Keyed<T>>(tile::BYTES_IN_FLIGHT, ROWS) as u32 };
    let entries = entries[..end as usize].as_cells();
    for first in (start..end).step_by(32 * rows as usize) {
        if lane == 0 {
            entries.window((first + 32 * rows) as usize, 32 * rows).prefetch();
        }
        let count = end.saturating_sub(first + lane).div_ceil(32).min(rows);
        let loaded = entries.load_strided::<ROWS>((first + lane) as usize, 32, count);
        #[unroll]
        for row in 0..rows {
            let Keyed { key, value } = loaded[row as usize];
            let table_index = key.wrapping_sub(bin << bins.shift);
            let is_inside = (row < count) & ((table_index as usize) < table.len());
            // `match_any` is slow, so each lane first toggles the bit of its index to detect a
            // conflict, and then toggles it back.
            let bit = u32::from(is_inside) << (table_index % 32);
            let conflict_word =
                conflict_bits.atomic(table_index as usize / 32 % CONFLICT_WORDS).within(BlockScope);
            let (has_conflict, mut aggregate) =
                (warp.any(conflict_word.fetch_xor(bit, Relaxed) & bit != 0), Some(value));
            conflict_word.fetch_xor(bit, Relaxed);
            if has_conflict {
                let key = if is_inside { table_index } else { u32::MAX - lane };
                aggregate = warp::reduce_by_key(warp, key, value, |a, b| op.apply(a, b));
            }
            if is_inside && let Some(aggregate) = aggregate {
                table[table_index as usize] = op.apply(table[table_index as usize], aggregate);
            }
            warp.sync();
        }
    }
    let destination = if is_partial {
        &mut partials[work_item as usize * size..][..table.len()]
    } else {
        output_chunk
    };
    tile::fill_with(lane, 32, destination, |i| table[i as usize]);
}

#[kernel]
fn merge_tables<T: Element, O: Operator<T>>(
    bins: Bins,
    starts: &[u32],
    partials: &[T],
    op: O,
    output: &mut Cells<T>,
) {
    let size = 1 << bins.shift;
    for output_index in grid_stride(output.len()) {
        if let (split, run_count @ 1..) =
            bins.get_later_runs(output_index as u32 >> bins.shift, starts)
        {
            let first = split as usize * size + (output_index & (size - 1));
            output[output_index] = bins::merge_partials(
                output[output_index],
                partials,
                (first, size as u32),
                run_count,
                op,
            );
        }
    }
}
