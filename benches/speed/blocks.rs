//! The warp and block collectives, each in a kernel that applies it to every tile of an input. The
//! peer is the same kernel in CUDA, with CUB's collective where it has one.

use crate::Result;
use crate::harness::{Bench, Measured, Padded};
use crate::items::{Item, LeadingBits};
use gpu_algorithms::{Key, Sum, block, warp};
use gpu_runtime::prelude::*;

const THREADS: usize = 256;
/// The number of values per thread in a block's sort, and in its histogram.
const SORTED_ITEMS: usize = 4;
const COUNTED_ITEMS: usize = 16;
/// With so few output indices per block, lanes often contend.
const INDEX_BITS: u32 = 4;
const INDICES_PER_BLOCK: usize = 1 << INDEX_BITS;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Warp,
    Block,
}

type Launch<T, U> = fn(&Device, Grid, &Padded<T>, &mut Padded<U>) -> gpu_runtime::Result<()>;

/// Times a kernel that reads `len` elements, `items` per thread, and writes `written` elements.
fn measure_tiles<T: Item, U: Item>(
    bench: &Bench,
    peer: &str,
    (len, items, written): (usize, usize, usize),
    launch: Launch<T, U>,
) -> Result<Measured> {
    let (input, blocks) = (bench.generate_random::<T>(0, len)?, len.div_ceil(THREADS * items));
    let run = |output: &mut _| launch(&bench.device, Grid::blocks(blocks), &input, output);
    let ours = bench.measure(bench.zeroed(written)?, run)?;
    let output = bench.zeroed::<U>(written)?;
    let arguments = [input.address(), output.address(), len as u64, blocks as u64];
    // SAFETY: these are the peer's arguments, and it writes what our kernel does.
    let peer = unsafe { bench.peers.cuda_for::<T, 4>(peer, arguments) }?;
    let floor = bench.compute_copy_floor(len * size_of::<T>() + written * size_of::<U>());
    Ok(Measured::new(ours, bench.measure(&output, |_| peer())?, floor, U::TOLERANCE))
}

/// Calls `measure_tiles` with a kernel and the peer of the same name.
macro_rules! measure {
    ($bench:ident, $kernel:ident, $sizes:expr) => {
        measure_tiles::<T, _>($bench, stringify!($kernel), $sizes, |device, grid, input, output| {
            $kernel::launch(device, grid, input, output)
        })
    };
}

pub fn reduce<T: Item>(bench: &Bench, len: usize, level: Scope) -> Result<Measured> {
    match level {
        Scope::Warp => measure!(bench, warp_reduce, (len, 1, len.div_ceil(32))),
        Scope::Block => measure!(bench, block_reduce, (len, 1, len.div_ceil(THREADS))),
    }
}

pub fn scan<T: Item>(bench: &Bench, len: usize, level: Scope) -> Result<Measured> {
    match level {
        Scope::Warp => measure!(bench, warp_scan, (len, 1, len)),
        Scope::Block => measure!(bench, block_scan, (len, 1, len)),
    }
}

pub fn sort<T: Item + Key>(bench: &Bench, len: usize, level: Scope) -> Result<Measured> {
    match level {
        Scope::Warp => measure!(bench, warp_sort, (len, 1, len)),
        Scope::Block => measure!(bench, block_sort, (len, SORTED_ITEMS, len)),
    }
}

pub fn histogram<T: Item>(bench: &Bench, len: usize, level: Scope) -> Result<Measured> {
    let tiles = len.div_ceil(THREADS);
    match level {
        Scope::Warp => measure!(bench, warp_histogram, (len, 1, INDICES_PER_BLOCK * tiles)),
        Scope::Block => {
            let written = THREADS * tiles.div_ceil(COUNTED_ITEMS);
            measure!(bench, block_histogram, (len, COUNTED_ITEMS, written))
        }
    }
}

/// `block::scatter_reduce` is this collective in a loop, so it has no separate row.
pub fn scatter<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    measure!(bench, warp_scatter, (len, 1, INDICES_PER_BLOCK * len.div_ceil(THREADS)))
}

#[device]
fn get_global_index() -> usize {
    block_idx().x as usize * THREADS + thread_idx().x as usize
}

#[device]
fn load_item<T: Item>(input: &[T]) -> Option<T> {
    input.as_cells().get(get_global_index())
}

#[device]
fn store_if_in_bounds<T: Item>(output: &mut Cells<T>, i: usize, value: T) {
    if i < output.len() {
        output[i] = value;
    }
}

#[kernel(threads = THREADS)]
fn warp_reduce<T: Item>(warp: Warp, input: &[T], output: &mut Cells<T>) {
    let result = warp::reduce(warp, load_item(input).unwrap_or(T::ZERO), |a, b| a.plus(b));
    if warp.lane() == 0 {
        store_if_in_bounds(output, get_global_index() / 32, result);
    }
}

#[kernel(threads = THREADS)]
fn block_reduce<T: Item>(block: Block, warp: Warp, input: &[T], output: &mut Cells<T>) {
    let result = block::reduce(block, warp, load_item(input).unwrap_or(T::ZERO), |a, b| a.plus(b));
    if block.rank() == 0 {
        output[block_idx().x as usize] = result;
    }
}

#[kernel(threads = THREADS)]
fn warp_scan<T: Item>(warp: Warp, input: &[T], output: &mut Cells<T>) {
    let result = warp::scan(warp, load_item(input).unwrap_or(T::ZERO), |a, b| a.plus(b));
    store_if_in_bounds(output, get_global_index(), result);
}

#[kernel(threads = THREADS)]
fn block_scan<T: Item>(block: Block, warp: Warp, input: &[T], output: &mut Cells<T>) {
    let value = load_item(input).unwrap_or(T::ZERO);
    store_if_in_bounds(
        output,
        get_global_index(),
        block::scan(block, warp, value, T::ZERO, |a, b| a.plus(b)).before,
    );
}

#[kernel(threads = THREADS)]
fn warp_sort<T: Item + Key>(warp: Warp, input: &[T], output: &mut Cells<T>) {
    let (key, _) = warp::sort(warp, load_item(input).unwrap_or(T::ZERO.last()), 0u8);
    store_if_in_bounds(output, get_global_index(), key);
}

#[kernel(threads = THREADS)]
fn block_sort<T: Item + Key>(block: Block, warp: Warp, input: &[T], output: &mut Cells<T>) {
    let first = get_global_index() * SORTED_ITEMS;
    let pairs: [_; SORTED_ITEMS] =
        std::array::from_fn(|i| (input.as_cells().get(first + i).unwrap_or(T::ZERO.last()), 0u8));
    let sorted = block::sort(block, warp, shared![(T, u8); THREADS * SORTED_ITEMS], pairs);
    #[unroll]
    for (i, (key, _)) in sorted.into_iter().enumerate() {
        store_if_in_bounds(output, first + i, key);
    }
}

/// Returns the output index of `value`. Each block has its own range of indices in global memory.
#[device]
fn get_output_index<T: Item>(value: T) -> u32 {
    block_idx().x * INDICES_PER_BLOCK as u32 + value.bin(INDEX_BITS)
}

#[kernel(threads = THREADS)]
fn warp_histogram<T: Item>(warp: Warp, input: &[T], output: &mut Cells<u32>) {
    warp::histogram(warp, output, load_item(input).map(get_output_index));
}

#[kernel(threads = THREADS)]
fn warp_scatter<T: Item>(warp: Warp, input: &[T], output: &mut Cells<T>) {
    warp::scatter_reduce(
        warp,
        output,
        load_item(input).map(|value| (get_output_index(value), value)),
        Sum,
    );
}

#[kernel(threads = THREADS)]
fn block_histogram<T: Item>(block: Block, input: &[T], output: &mut Cells<u32>) {
    let (counts, len) = (shared![u32; THREADS], THREADS * COUNTED_ITEMS);
    let tile = input.as_cells().window(block_idx().x as usize * len, len as u32);
    block::histogram(block, counts, tile, LeadingBits(THREADS.ilog2()));
    output[get_global_index()] = counts[block.rank() as usize];
}
