//! Block-level stable radix sort, least significant digit first.

use super::scan;
use crate::Key;
use crate::key::get_masked_rank;
use gpu_runtime::BlockScope;
use gpu_runtime::prelude::*;

/// The number of counters in shared memory. [`sort()`] needs one per warp and digit value.
const COUNTER_COUNT: u32 = 2048;

/// Sorts the threads' `pairs` stably by key: thread 0 gets the first `N`. To sort only keys, pass
/// `0u8` as each value.
///
/// `scratch` is shared memory with capacity for all pairs. The caller needs a barrier before the
/// call if the block has just accessed it. The sort uses another 8 KiB of shared memory for its
/// counters.
#[device]
pub fn sort<K: Key, V: Element, const N: usize>(
    block: Block,
    warp: Warp,
    scratch: &mut Cells<(K, V)>,
    mut pairs: [(K, V); N],
) -> [(K, V); N] {
    let (rank, warp_count) = (block.rank(), block.size().div_ceil(32));
    let pass_count = K::BITS.div_ceil((COUNTER_COUNT / warp_count).ilog2().min(8));
    let digit_bits = K::BITS.div_ceil(pass_count.max(1));
    let counters = shared![u32; COUNTER_COUNT as usize];
    scratch.store(rank as usize * N, pairs);
    #[unroll(1)]
    for pass in 0..pass_count {
        for_each_counter(block, digit_bits, |counter| counters[counter] = 0);
        block.sync();
        // The pairs are striped over the warp's lanes, so that they are ranked in input order.
        let first = warp.index() as usize * 32 * N + warp.lane() as usize;
        pairs = scratch.load_strided(first, warp.lanes(), N as u32);
        let mut local_ranks = [(0, 0); N];
        #[unroll]
        for item in 0..N {
            let digit =
                (get_masked_rank(pairs[item].0) >> (pass * digit_bits)) as u32 % (1 << digit_bits);
            let counter = get_counter_index(warp.index(), digit, digit_bits);
            local_ranks[item] = (counter, increment_counter(warp, counters, counter));
        }
        block.sync();
        let mut count = 0;
        for_each_counter(block, digit_bits, |counter| count += counters[counter]);
        let mut start = scan(block, warp, count, 0, |a, b| a + b).before;
        for_each_counter(block, digit_bits, |counter| {
            (counters[counter], start) = (start, start + counters[counter])
        });
        block.sync();
        #[unroll]
        for item in 0..N {
            let (counter, local_rank) = local_ranks[item];
            scratch[(counters[counter] + local_rank) as usize] = pairs[item];
        }
        block.sync();
    }
    scratch.load(rank as usize * N)
}

#[device]
fn get_counter_index(warp: u32, digit: u32, digit_bits: u32) -> usize {
    ((warp << digit_bits | digit) % COUNTER_COUNT) as usize
}

/// Calls `visit` with the index of each of this thread's counters, in output order: by digit, then
/// by warp.
#[device]
fn for_each_counter(block: Block, digit_bits: u32, mut visit: impl FnMut(usize)) {
    let digits_per_thread = (1u32 << digit_bits).div_ceil(block.size());
    for digit in (0..digits_per_thread)
        .map(|i| block.rank() * digits_per_thread + i)
        .filter(|digit| digit >> digit_bits == 0)
    {
        for warp in 0..block.size().div_ceil(32) {
            visit(get_counter_index(warp, digit, digit_bits));
        }
    }
}

/// Increments `counters[counter]` and returns its previous value. Lanes with the same `counter`
/// increment it in lane order.
#[device]
fn increment_counter(warp: Warp, counters: &mut Cells<u32>, counter: usize) -> u32 {
    let count = counters[counter];
    warp.sync();
    // Each lane toggles its own bit, so the changed bits are the lanes that share the counter.
    counters.atomic(counter).within(BlockScope).fetch_xor(1 << warp.lane(), Relaxed);
    warp.sync();
    let peers = counters[counter] ^ count;
    warp.sync();
    let local_rank = count + (peers & warp.lanes_below()).count_ones();
    if peers >> warp.lane() == 1 {
        counters[counter] = local_rank + 1;
    }
    warp.sync();
    local_rank
}
