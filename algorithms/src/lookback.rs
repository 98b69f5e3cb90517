//! Single-pass look-back: computes the exclusive prefix of each block's aggregate within one
//! launch.
//!
//! Blocks form groups of as many blocks as a block has threads. Each block publishes its aggregate
//! as its *tile status*, except the last block of a group, which publishes its inclusive prefix. So
//! a block reads at most one tile status per thread, in parallel, and the order of the reduction is
//! the same on every run. Like CUB, this relies on a GPU starting blocks in index order.

use gpu_runtime::prelude::*;
use gpu_runtime::{LoadOrder, Result, StoreOrder, from_words, word_of};

/// Marks a status word as published. The flag and the payload share one atomic, so no fence is
/// needed.
const READY: u64 = 1 << 63;

/// The values of `WORDS`, which is the number of 32-bit payload words in a status word. An
/// arbitrary type has one. A count has two, since it leaves the highest bit free; that halves the
/// status words that all blocks poll.
pub const GENERIC_WORDS: usize = 1;
pub const COUNT_WORDS: usize = 2;

const fn count_status_words<T, const WORDS: usize>() -> usize {
    size_of::<T>().div_ceil(4 * WORDS)
}

/// Allocates the zeroed tile status of `block_count` blocks, for aggregates of type `T`.
pub fn allocate_tile_status<T, const WORDS: usize>(
    device: &Device,
    block_count: usize,
) -> Result<Buffer<u64>> {
    device.zeroed(block_count.saturating_sub(1) * count_status_words::<T, WORDS>())
}

/// Publishes this block's `aggregate`, and returns the reduction of those of all earlier blocks.
///
/// If `orders` is `(Release, Acquire)`, everything that the earlier blocks did before their call
/// happens before this call returns.
#[device]
pub fn compute_exclusive_prefix<T: Element, const WORDS: usize>(
    block: Block,
    warp: Warp,
    tile_status: &mut Cells<u64>,
    orders: (impl StoreOrder, impl LoadOrder),
    aggregate: T,
    identity: T,
    op: impl Fn(T, T) -> T,
) -> T {
    let (block_index, rank) = (block_idx().x, block.rank());
    let index_in_group = block_index % block.size();
    let ends_group = index_in_group == block.size() - 1;
    if rank == 0 && !ends_group {
        publish_status::<T, WORDS>(tile_status, block_index, aggregate, orders.0);
    }
    // Thread 0 reads the inclusive prefix of the previous group.
    let has_predecessor = rank <= index_in_group && block_index - index_in_group + rank > 0;
    let predecessor = if has_predecessor {
        wait_for_status::<T, WORDS>(tile_status, block_index - index_in_group + rank - 1, orders.1)
    } else {
        identity
    };
    let prefix = crate::block::reduce(block, warp, predecessor, &op);
    if rank == 0 && ends_group {
        publish_status::<T, WORDS>(tile_status, block_index, op(prefix, aggregate), orders.0);
    }
    prefix
}

#[device]
fn publish_status<T: Element, const WORDS: usize>(
    tile_status: &mut Cells<u64>,
    block_index: u32,
    aggregate: T,
    order: impl StoreOrder,
) {
    let word_count = const { count_status_words::<T, WORDS>() };
    if block_index + 1 < grid_dim().x {
        #[unroll]
        for status_index in 0..word_count {
            let word =
                |i: usize| u64::from(word_of(aggregate, status_index * WORDS + i)) << (32 * i);
            let status = (0..WORDS).fold(READY, |status, i| status | word(i));
            tile_status
                .atomic(block_index as usize * word_count + status_index)
                .store(status, order);
        }
    }
}

#[device]
fn wait_for_status<T: Element, const WORDS: usize>(
    tile_status: &mut Cells<u64>,
    block_index: u32,
    order: impl LoadOrder,
) -> T {
    let first = block_index as usize * const { count_status_words::<T, WORDS>() };
    loop {
        let (mut status, mut ready) = (0, READY);
        let aggregate = from_words(|word| {
            if word % WORDS == 0 {
                status = tile_status.atomic(first + word / WORDS).load(order);
                ready &= status;
            }
            ((status & !READY) >> (32 * (word % WORDS))) as u32
        });
        if ready != 0 {
            return aggregate;
        }
    }
}
