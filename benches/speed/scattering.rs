//! The element-wise scatter and histogram workloads.

use crate::Result;
use crate::digest::Digest;
use crate::harness::{Bench, Measured, Padded, select_fastest};
use crate::items::{Item, LeadingBits};
use gpu_algorithms::{Max, Sum, histogram_into, map, scatter_reduce, scatter_reduce_ordered};
use gpu_runtime::f16;
use gpu_runtime::prelude::*;
use gpu_workspace::random_below;

#[derive(Clone, Copy)]
pub enum Scatter {
    Sum,
    Max,
    OrderedSum,
}

fn generate_indices(bench: &Bench, len: usize, limit: usize) -> Result<Padded<i64>> {
    let seed = bench.seed;
    bench.generate(len, device_fn!(move |i: usize| i64::from(random_below(seed + 1, i, limit))))
}

/// Each run starts from zeros, on both sides, so that a maximum has work to do.
pub fn scatter<T: Item>(
    bench: &Bench,
    len: usize,
    output_len: usize,
    kind: Scatter,
) -> Result<Measured> {
    let ours = {
        let (values, mut output) = (bench.generate_random::<T>(0, len)?, bench.zeroed(output_len)?);
        let indices = generate_indices(bench, len, output_len)?;
        let time = bench.time(&mut output, Output::fill_zero, |output| match kind {
            Scatter::Sum => scatter_reduce(output, &indices, &values, Sum),
            Scatter::Max => scatter_reduce(output, &indices, &values, Max),
            Scatter::OrderedSum => scatter_reduce_ordered(output, &indices, &values, Sum),
        })?;
        (time, Digest::of(output)?)
    };
    let options =
        [matches!(kind, Scatter::Max), matches!(kind, Scatter::OrderedSum)].map(usize::from);
    let peer = bench.torch_peer::<T>("scatter", &[len, output_len, options[0], options[1]])?;
    Ok(Measured::new(
        ours,
        peer,
        bench.compute_read_floor(len * (8 + size_of::<T>())),
        100.0 * T::TOLERANCE,
    ))
}

/// PyTorch accumulates `f16` in `f16`, so its sums stall at 2,048. The time is that of its `f16`
/// scatter, and the digest that of its `f32` scatter.
pub fn scatter_f16(bench: &Bench, len: usize, output_len: usize) -> Result<Measured> {
    let ours = {
        let values =
            map(bench.generate_random::<f32>(0, len)?, device_fn!(|x: f32| f16::from_f32(x)))?;
        let (indices, mut output) =
            (generate_indices(bench, len, output_len)?, bench.zeroed(output_len)?);
        let time = bench.time(&mut output, Output::fill_zero, |output| {
            scatter_reduce(output, &indices, &values, Sum)
        })?;
        (time, Digest::of(map(output, device_fn!(|x: f16| x.to_f32()))?)?)
    };
    let arguments = [len, output_len, 0, 0];
    let (time, _) = bench.torch_peer::<f32>("scatter_f16", &arguments[..2])?;
    let (_, digest) = bench.torch_peer::<f32>("scatter", &arguments)?;
    let floor = bench.compute_read_floor(len * (size_of::<i64>() + size_of::<f16>()));
    Ok(Measured::new(ours, (time, digest), floor, f16::EPSILON.into()))
}

/// Both sides clear their `2^bits` counts first. The peer is the faster of CUB and an atomic a
/// value.
pub fn histogram<T: Item>(bench: &Bench, len: usize, bits: u32) -> Result<Measured> {
    let input = bench.generate_random::<T>(0, len)?;
    let ours = bench.measure(bench.zeroed(1 << bits)?, |counts| {
        counts.fill_zero().and_then(|()| histogram_into(&input, counts, LeadingBits(bits)))
    })?;
    let peer = select_fastest(["histogram_even", "histogram"].map(|name| {
        let counts = bench.zeroed::<u32>(1 << bits)?;
        let arguments = [input.address(), counts.address(), len as u64, bits.into()];
        // SAFETY: these are the arguments of both peers.
        let peer = unsafe { bench.peers.cuda_for::<T, 4>(name, arguments) }?;
        bench.measure(&counts, |_| peer())
    }))?;
    Ok(Measured::new(ours, peer, bench.compute_read_floor(len * size_of::<T>()), 0.0))
}
