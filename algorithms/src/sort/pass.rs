//! The kernels of one digit's pass.

use super::ITEMS;
use crate::key::{Key, get_masked_rank};
use crate::{access, block, sizing, tile};
use gpu_runtime::BlockScope;
use gpu_runtime::prelude::*;

pub const DIGIT_BITS: usize = 8;
pub const DIGITS: usize = 1 << DIGIT_BITS;
/// One thread per digit value.
const THREADS: usize = DIGITS;
/// A *group* of half a warp ranks its keys together, so that one word holds a 16-bit count and one
/// bit per lane.
const GROUP_SIZE: u32 = 16;
const GROUP_COUNT: usize = THREADS / GROUP_SIZE as usize;
/// The register budget for keys or values, in bytes for each of a thread's `N` items.
const ITEM_BYTES: usize = 6;
/// The number of slots that a thread reads from shared memory before it writes the first to the
/// output.
const BATCH: usize = 8;

/// Returns the number of keys per thread. The threads of a large tile have more registers, which go
/// to the keys.
const fn count_items<K, V>(max_items: usize) -> usize {
    let key_bytes = if max_items > ITEMS { ITEM_BYTES + 1 } else { ITEM_BYTES };
    sizing::count_items_fitting::<K>(
        max_items * key_bytes,
        sizing::count_items_fitting::<V>(max_items * ITEM_BYTES, max_items),
    )
}

pub const fn tile_len<K, V>(max_items: usize) -> usize {
    THREADS * count_items::<K, V>(max_items)
}

/// Returns the shared memory of a tile, which stages first the keys and then the values.
pub fn staging_bytes<K, V>(max_items: usize) -> usize {
    tile_len::<K, V>(max_items) * size_of::<K>().max(size_of::<V>())
}

#[device]
#[derive(Clone, Copy)]
pub struct Pass {
    pub shift: u32,
    pub tile_len: u32,
    /// The number of tiles per span, and the number of spans.
    pub span: u32,
    pub spans: u32,
}

#[device]
fn get_digit<K: Key>(key: K, shift: u32) -> u32 {
    let rank = get_masked_rank(key);
    let shifted = if K::BITS <= 32 { rank as u32 >> shift } else { (rank >> shift) as u32 };
    shifted % DIGITS as u32
}

#[device]
impl Pass {
    /// Returns the index of the count of this thread's digit in `span`. The counts are in output
    /// order.
    fn get_count_index(self, span: u32) -> usize {
        thread_idx().x as usize * self.spans as usize + span as usize
    }
}

/// Truncates `keys` to `other_len`. One of a pass's two buffers is scratch, so only the other has
/// the actual length.
#[device]
fn truncate_keys<K: Key>(keys: &[K], other_len: usize) -> &Cells<K> {
    keys[..keys.len().min(other_len)].as_cells()
}

/// Writes the digit histogram of one span to `counts`, and each tile's exclusive prefix within the
/// span to `tile_offsets`.
#[kernel(threads = THREADS)]
pub fn count_digits<K: Key>(
    block: Block,
    pass: Pass,
    keys: &[K],
    other: &[K],
    counts: &mut Cells<usize>,
    tile_offsets: &mut Cells<[u16; DIGITS]>,
) {
    let (keys, rank, histogram) =
        (truncate_keys(keys, other.len()), block.rank() as usize, shared![u32; DIGITS]);
    // The spans run in reverse order, so that the next kernel starts with keys that are still
    // cached.
    let span = pass.spans - 1 - block_idx().x;
    let first = span as usize * pass.span as usize;
    let mut count = 0;
    histogram[rank] = 0;
    for index in first..tile_offsets.len().min(first + pass.span as usize) {
        tile_offsets[index][rank] = count as u16;
        block.sync();
        let tile_keys = access::get_chunk(keys, index, pass.tile_len as usize);
        tile::for_each(block, tile_keys, tile::BYTES_IN_FLIGHT, |key| {
            histogram
                .atomic(get_digit(key, pass.shift) as usize)
                .within(BlockScope)
                .fetch_add(1, Relaxed);
        });
        block.sync();
        count = histogram[rank];
    }
    counts[pass.get_count_index(span)] = count as usize;
}

/// Sorts one tile in shared memory, and writes each digit's keys as one run. Adjacent tiles run
/// concurrently, so the cache combines their partial sectors.
#[kernel(threads = THREADS, min_blocks = if N > ITEMS { 2 } else { 3 })]
pub fn scatter_by_digit<K: Key, V: Element, const HAS_VALUES: bool, const N: usize>(
    block: Block,
    warp: Warp,
    pass: Pass,
    span_offsets: &[usize],
    tile_offsets: &[[u16; DIGITS]],
    keys: &[K],
    values: &[V],
    sorted_keys: &mut Cells<K>,
    sorted_values: &mut Cells<V>,
) {
    let (index, rank) = (block_idx().x as usize, block.rank() as usize);
    let (items, size) = (const { count_items::<K, V>(N) }, const { tile_len::<K, V>(N) });
    let keys = truncate_keys(keys, sorted_keys.len());
    let source = access::get_chunk(keys, index, size);
    let (loaded, first, loads) = load_keys::<K, N>(block, source, items);
    let output_offset = span_offsets[pass.get_count_index(block_idx().x / pass.span)]
        + usize::from(tile_offsets[index][rank]);

    let mut slots = [0; N];
    let start =
        rank_digits(block, warp, items, |item| get_digit(loaded[item], pass.shift), &mut slots);
    // For each digit, the difference between a key's output index and its slot in the sorted tile.
    let offsets = shared![usize; DIGITS];
    offsets[rank] = output_offset.wrapping_sub(start as usize);
    let (staged_keys, staged_values) =
        (&mut dynamic_shared::<K>()[..size], &mut dynamic_shared::<V>()[..size]);
    stage_items(block, items, loaded, &slots, staged_keys);

    let (stores, mut digits) =
        ((source.len() as u32).saturating_sub(block.rank()).div_ceil(THREADS as u32), [0; N]);
    write_sorted(items, stores, staged_keys, sorted_keys, |item, key| {
        digits[item] = get_digit(key, pass.shift);
        offsets[digits[item] as usize]
    });
    if HAS_VALUES {
        let loaded =
            values.as_cells().load_strided(index * size + first as usize, GROUP_SIZE, loads);
        block.sync();
        stage_items(block, items, loaded, &slots, staged_values);
        write_sorted(items, stores, staged_values, sorted_values, |item, _| {
            offsets[digits[item] as usize]
        });
    }
}

/// Sorts a single tile by the digits from bit `low` up to `high`, in one launch.
#[kernel(threads = THREADS)]
pub fn sort_tile<K: Key, V: Element, const HAS_VALUES: bool, const N: usize>(
    block: Block,
    warp: Warp,
    (low, high): (u32, u32),
    keys: &mut Cells<K>,
    values: &mut Cells<V>,
) {
    let (items, size) = (const { count_items::<K, V>(N) }, const { tile_len::<K, V>(N) });
    let (staged_keys, staged_values) =
        (&mut dynamic_shared::<K>()[..size], &mut dynamic_shared::<V>()[..size]);
    let (mut loaded, first, loads) = load_keys::<K, N>(block, keys, items);
    let mut loaded_values =
        values.load_strided(first as usize, GROUP_SIZE, if HAS_VALUES { loads } else { 0 });
    for shift in (low..high).step_by(DIGIT_BITS) {
        let mut slots = [0; N];
        rank_digits(block, warp, items, |item| get_digit(loaded[item], shift), &mut slots);
        stage_items(block, items, loaded, &slots, staged_keys);
        loaded = staged_keys.load_strided(first as usize, GROUP_SIZE, items as u32);
        if HAS_VALUES {
            block.sync();
            stage_items(block, items, loaded_values, &slots, staged_values);
            loaded_values = staged_values.load_strided(first as usize, GROUP_SIZE, items as u32);
        }
    }
    keys.store_strided(first as usize, GROUP_SIZE, loads, loaded);
    values.store_strided(
        first as usize,
        GROUP_SIZE,
        if HAS_VALUES { loads } else { 0 },
        loaded_values,
    );
}

/// Returns this thread's keys of `tile`, the index of the first, and their count. Each group has a
/// contiguous run, striped over its lanes, so that it ranks the keys in input order. Items past the
/// end are padded with the maximum rank.
#[device]
fn load_keys<K: Key, const N: usize>(
    block: Block,
    tile: &Cells<K>,
    items: usize,
) -> ([K; N], u32, u32) {
    let first = block.rank() / GROUP_SIZE * GROUP_SIZE * items as u32 + block.rank() % GROUP_SIZE;
    let count = (tile.len() as u32).saturating_sub(first).div_ceil(GROUP_SIZE).min(items as u32);
    let mut loaded = tile.load_strided::<N>(first as usize, GROUP_SIZE, count);
    if tile.len() < THREADS * items {
        #[unroll]
        for item in 0..items {
            loaded[item] = if item as u32 >= count { loaded[item].last() } else { loaded[item] };
        }
    }
    (loaded, first, count)
}

/// Stores this thread's items in `staged` at their sorted `slots`, and synchronizes the block.
#[device]
fn stage_items<T: Element, const N: usize>(
    block: Block,
    items: usize,
    loaded: [T; N],
    slots: &[u32; N],
    staged: &mut Cells<T>,
) {
    #[unroll]
    for item in 0..items {
        staged[slots[item] as usize] = loaded[item];
    }
    block.sync();
}

/// Writes this thread's first `count` slots of the sorted tile to `sorted`, each at its slot plus
/// `offset`.
#[device]
fn write_sorted<T: Element>(
    items: usize,
    count: u32,
    staged: &Cells<T>,
    sorted: &mut Cells<T>,
    mut offset: impl FnMut(usize, T) -> usize,
) {
    #[unroll]
    for batch in 0..items.div_ceil(BATCH) {
        let (first, len) = (batch * BATCH, BATCH.min(items - batch * BATCH));
        let mut moves = [(access::zeroed::<T>(), 0); BATCH];
        #[unroll]
        for i in 0..len {
            let slot = thread_idx().x as usize + THREADS * (first + i);
            moves[i] = (staged[slot], offset(first + i, staged[slot]).wrapping_add(slot));
        }
        #[unroll]
        for i in 0..len {
            if (first + i) as u32 == count {
                return;
            }
            sorted[moves[i].1] = moves[i].0;
        }
    }
}

/// Sets `slots` to the index of each of this thread's items in the tile, stably sorted by `digit`.
/// Returns the first slot of the digit value that equals this thread's rank.
#[device]
fn rank_digits<const N: usize>(
    block: Block,
    warp: Warp,
    items: usize,
    digit: impl Fn(usize) -> u32,
    slots: &mut [u32; N],
) -> u32 {
    // One counter per group and digit. A key adds one to the lower half, and its lane's bit to the
    // upper half, which wraps. So the change of a counter during one item gives the lanes that have
    // that digit.
    let counters = shared![u32; GROUP_COUNT * DIGITS];
    let (rank, lane) = (block.rank() as usize, block.rank() % GROUP_SIZE);
    let (group_base, bit) = (rank / GROUP_SIZE as usize * DIGITS, 1 << (GROUP_SIZE + lane));
    let warp_base = 2 * DIGITS * warp.index() as usize;
    #[unroll]
    for part in 0..2 * DIGITS / (32 * 4) {
        counters.store(warp_base + 4 * (32 * part + rank % 32), [0; 4]);
    }
    warp.sync();
    #[unroll]
    for item in 0..items {
        let counter = group_base + digit(item) as usize;
        let previous = counters[counter];
        warp.sync();
        counters.atomic(counter).within(BlockScope).fetch_add(bit + 1, Relaxed);
        warp.sync();
        let lower_peers = counters[counter].wrapping_sub(previous) & (bit - (1 << GROUP_SIZE));
        // Packs the counter's index and the key's rank within it into one register.
        slots[item] = ((previous % (1 << GROUP_SIZE)) | ((counter as u32) << GROUP_SIZE))
            + lower_peers.count_ones();
    }
    block.sync();

    let mut counts = [0; GROUP_COUNT];
    let mut count = 0;
    #[unroll]
    for group in 0..GROUP_COUNT {
        counts[group] = count;
        count += counters[group * DIGITS + rank] % (1 << GROUP_SIZE);
    }
    let start = block::scan(block, warp, count, 0, |a, b| a + b).before;
    #[unroll]
    for group in 0..GROUP_COUNT {
        counters[group * DIGITS + rank] = start + counts[group];
    }
    block.sync();
    #[unroll]
    for item in 0..items {
        let counter = (slots[item] >> GROUP_SIZE) as usize % counters.len();
        slots[item] = slots[item] % (1 << GROUP_SIZE) + counters[counter];
    }
    start
}
