//! Data-dependent indices: sparse rows, gathers, searches and histograms.

use crate::harness::{BLOCK_SIZE, Family, Shape, case, measure};
use gpu_algorithms::generate;
use gpu_runtime::prelude::*;
use gpu_workspace::random_below;

const QUERY_COUNTS: [usize; 4] = [301, 1 << 14, 3_000_017, 1 << 25];

#[kernel]
fn spmv_csr(
    offsets: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
    n: usize,
    y: &mut Cells<f32>,
) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let mut sum = 0.0;
        for k in offsets[i] as usize..offsets[i + 1] as usize {
            sum += values[k] * x[columns[k] as usize];
        }
        y[i] = sum;
    }
}

#[kernel]
fn gather(values: &[f32], indices: &[u32], n: usize, output: &mut Cells<f32>) {
    for i in grid_stride(n) {
        output[i] = values[indices[i] as usize];
    }
}

#[kernel]
fn embedding_lookup(
    table: &[f32],
    tokens: &[u32],
    width: usize,
    n: usize,
    output: &mut Cells<f32>,
) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        output[i] = table[tokens[i / width] as usize * width + i % width];
    }
}

#[kernel]
fn binary_search(sorted: &[u32], len: usize, keys: &[u32], n: usize, indices: &mut Cells<u32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i >= n {
        return;
    }
    let key = keys[i];
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    indices[i] = low as u32;
}

#[kernel]
fn histogram_global(values: &[u32], n: usize, bins: &mut Cells<u32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        bins.atomic(values[i] as usize).fetch_add(1, Relaxed);
    }
}

/// A block has one thread for each bin.
#[kernel]
fn histogram_shared(block: Block, values: &[u8], n: usize, bins: &mut Cells<u32>) {
    let counts = shared![u32; BLOCK_SIZE];
    let t = thread_idx().x as usize;
    counts[t] = 0;
    block.sync();
    for i in grid_stride(n) {
        counts.atomic(values[i] as usize).fetch_add(1, Relaxed);
    }
    block.sync();
    bins.atomic(t).fetch_add(counts[t], Relaxed);
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("irregular.cu"),
    cases: &[
        case!(spmv_csr, |bench| {
            // The mean row has 16 nonzero elements.
            let n = bench.select_size([35, 1 << 12, 500_009, 1 << 22]);
            let offset = device_fn!(|i: usize| 16 * i as u32 + random_below(1, i, 16));
            let offsets = generate(bench.device, n + 1, offset)?;
            let columns = bench.generate_indices(2, 16 * (n + 1), n)?;
            let values = bench.generate_floats(3, columns.len())?;
            let (x, y) = (bench.generate_floats(4, n)?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), spmv_csr(&offsets, &columns, &values, &x, n), y)
        }),
        case!(gather, |bench| {
            let (len, n) = (bench.get_len(), bench.select_size(QUERY_COUNTS));
            let (values, indices) =
                (bench.generate_floats(1, len)?, bench.generate_indices(2, n, len)?);
            let output = bench.device.zeroed(n)?;
            measure!(bench, Shape::for_grid_stride(n), gather(&values, &indices, n), output)
        }),
        case!(embedding_lookup, |bench| {
            let (width, row_count) =
                bench.select_size([(9, 35), (256, 256), (3001, 5003), (1024, 1 << 17)]);
            let n = width * row_count;
            let (table, output) = (bench.generate_floats(1, n)?, bench.device.zeroed(n)?);
            let tokens = bench.generate_indices(2, row_count, row_count)?;
            measure!(bench, Shape::cover_1d(n), embedding_lookup(&table, &tokens, width, n), output)
        }),
        case!(binary_search, |bench| {
            let n = bench.select_size(QUERY_COUNTS);
            let len = n / 32;
            let sorted = generate(bench.device, len, device_fn!(|i: usize| 3 * i as u32))?;
            let (keys, indices) = (bench.generate_indices(1, n, 3 * len)?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), binary_search(&sorted, len, &keys, n), indices)
        }),
        case!(histogram_global, |bench| {
            let (n, bin_count) = (bench.select_size(QUERY_COUNTS), 1 << 16);
            let values = bench.generate_indices(1, n, bin_count)?;
            let bins = bench.device.zeroed(bin_count)?;
            measure!(bench, Shape::cover_1d(n), histogram_global(&values, n), bins)
        }),
        case!(histogram_shared, |bench| {
            let n = bench.select_size([301, 1 << 16, 20_000_003, 1 << 29]);
            let (values, bins) = (bench.generate_bytes(1, n)?, bench.device.zeroed(BLOCK_SIZE)?);
            measure!(bench, Shape::for_grid_stride(n), histogram_shared(&values, n), bins)
        }),
    ],
};
