//! The workloads that rotate rows.

use crate::Result;
use crate::harness::{Bench, Measured, select_fastest};
use crate::items::Item;
use gpu_algorithms::{Size, shift_each_row, shift_rows};
use gpu_runtime::prelude::*;
use gpu_workspace::random_below;

/// Minimum width at which one block per row leaves most of the GPU idle.
const FEW_ROWS_WIDTH: usize = 1 << 20;

/// The peer is the faster of `torch.roll` and, for a shift by one, the two-barrier kernel.
pub fn shift<T: Item>(bench: &Bench, size: Size, amount: usize) -> Result<Measured> {
    let (Size { width, height }, len) = (size, size.area());
    let ours = bench.measure(bench.generate_random::<T>(0, len)?, |matrix| {
        shift_rows(matrix, width, amount as i64)
    })?;
    let roll = bench.torch_peer::<T>("roll", &[width, height, amount]);
    let block_sizes = [64, 256, 1024].into_iter().filter(|_| amount == 1 && width < FEW_ROWS_WIDTH);
    let kernels = block_sizes.map(|threads| {
        let matrix = bench.generate_random::<T>(0, len)?;
        let arguments = [matrix.address(), width as u64, height as u64, threads];
        // SAFETY: these are the peer's arguments.
        unsafe { bench.cuda_peer("shift", &matrix, arguments) }
    });
    let peer = select_fastest(kernels.chain([roll]))?;
    Ok(Measured::new(ours, peer, bench.compute_copy_floor(2 * len * size_of::<T>()), T::TOLERANCE))
}

/// The peer is the faster of a gather with a copy back, and three reversals by a block for each
/// row.
pub fn shift_each<T: Item>(bench: &Bench, size: Size) -> Result<Measured> {
    let (Size { width, height }, len, seed) = (size, size.area(), bench.seed);
    let amounts = bench.generate(
        height,
        device_fn!(move |i: usize| i64::from(random_below(seed + 1, i, width))),
    )?;
    let ours = bench.measure(bench.generate_random::<T>(0, len)?, |matrix| {
        shift_each_row(matrix, width, &amounts)
    })?;
    let names = ["shift_by_copy", "shift_by_reversal"];
    let peer =
        select_fastest(names[..if width < FEW_ROWS_WIDTH { 2 } else { 1 }].iter().map(|name| {
            let (matrix, scratch) = (bench.generate_random::<T>(0, len)?, bench.zeroed::<T>(len)?);
            let arguments = [
                matrix.address(),
                amounts.address(),
                width as u64,
                height as u64,
                scratch.address(),
            ];
            // SAFETY: these are the arguments of both peers.
            unsafe { bench.cuda_peer(name, &matrix, arguments) }
        }))?;
    Ok(Measured::new(ours, peer, bench.compute_copy_floor(2 * len * size_of::<T>()), T::TOLERANCE))
}
