//! Loads a tile into shared memory with asynchronous copies.

use crate::access::get_chunk;
use crate::alignment::compute_alignment_offset;
use gpu_runtime::multiprocessors;
use gpu_runtime::prelude::*;

/// The prefetch distance per multiprocessor. At a much larger distance, the cache evicts the data
/// before it is loaded.
const PREFETCHED_BYTES: usize = 24 << 10;

/// Starts an asynchronous copy of `source` to a tile of `len` elements in `scratch`, and returns
/// that tile. [`wait_for_copies()`] completes the copy.
#[device]
pub fn start_load<'a, T: Element>(
    block: Block,
    scratch: &'a mut Cells<T>,
    source: &Cells<T>,
    len: usize,
) -> &'a mut Cells<T> {
    let offset = compute_alignment_offset(scratch, source);
    let tile = &mut scratch[offset..offset + len];
    block.copy_async(tile, source);
    tile
}

/// Loads this block's chunk of `cells` into `scratch`, and synchronizes the block. Returns the tile
/// of `len` elements, and the number that were loaded.
///
/// It also prefetches the chunk of a later block. Otherwise the slowest load from global memory
/// would stall all blocks that depend on it through the look-back.
#[device]
pub fn load_block_tile<'a, T: Element>(
    block: Block,
    scratch: &'a mut Cells<T>,
    cells: &Cells<T>,
    len: usize,
) -> (&'a mut Cells<T>, u32) {
    prefetch_ahead(cells, len);
    let source = get_chunk(cells, block_idx().x as usize, len);
    let tile = start_load(block, scratch, source, len);
    wait_for_copies(block);
    (tile, source.len() as u32)
}

/// Prefetches the chunk of `cells` that a later block will load.
#[device]
fn prefetch_ahead<T: Element>(cells: &Cells<T>, len: usize) {
    if thread_idx().x == 0 {
        let block_distance = multiprocessors() as usize * PREFETCHED_BYTES / (len * size_of::<T>());
        get_chunk(cells, block_idx().x as usize + block_distance, len).prefetch();
    }
}

/// Waits for all asynchronous copies that the block has started.
#[device]
pub fn wait_for_copies(block: Block) {
    commit_copies();
    wait_copies::<0>();
    block.sync();
}
