//! The workloads that pass over their input in order.

use crate::Result;
use crate::digest::Digest;
use crate::harness::{Bench, Measured, Padded, Run, median};
use crate::items::Item;
use gpu_algorithms::{Key, Sum, exclusive_scan_into, reduce_into};
use gpu_runtime::cudarc::driver::result::launch_kernel;
use gpu_runtime::prelude::*;
use std::time::Instant;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

pub fn custom_kernel(bench: &Bench, len: usize) -> Result<Measured> {
    let x = bench.generate_random(0, len)?;
    let ours = bench.measure(bench.generate_random(1, len)?, |y| {
        saxpy::launch(&bench.device, Grid::covering(len), 1.5, &x, y)
    })?;
    Ok(Measured::new(
        ours,
        bench.torch_peer::<f32>("saxpy", &[len])?,
        bench.compute_copy_floor(12 * len),
        f32::TOLERANCE,
    ))
}

#[kernel]
fn increment(from: &[f32], to: &mut Cells<f32>) {
    to[0] = from[0] + 1.0;
}

/// The mean time of many consecutive launches, by the host's clock. Our runs alternate with the
/// peer's.
pub fn launch(bench: &Bench) -> Result<Measured> {
    const LAUNCHES: usize = 100_000;
    let (device, mut function) = (&bench.device, std::ptr::null_mut());
    let (from, mut ours, theirs) =
        (device.upload(&[0.25])?, device.zeroed(1)?, device.zeroed::<f32>(1)?);
    // SAFETY: the peer writes one handle to this address.
    unsafe { bench.peers.cuda("launch_handle", [&raw mut function as u64]) }?()?;
    let stream = device.cuda_stream().ok_or("the device has no stream")?.cu_stream();
    let mut addresses = [from.view().address(), theirs.view().address()];
    let mut parameters = addresses.each_mut().map(|address| std::ptr::from_mut(address).cast());
    let mean = |launch: &mut dyn FnMut() -> gpu_runtime::Result<()>| -> Result<f64> {
        let start = Instant::now();
        (0..LAUNCHES).try_for_each(|_| launch())?;
        device.sync()?;
        Ok(start.elapsed().as_secs_f64() * 1e3 / LAUNCHES as f64)
    };
    let (mut our_times, mut peer_times) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        our_times.push(mean(&mut || increment::launch(device, Grid::new(1, 1), &from, &mut ours))?);
        peer_times.push(mean(&mut || {
            // SAFETY: the kernel takes these two addresses, and uses one element of each.
            Ok(unsafe {
                launch_kernel(function, (1, 1, 1), (1, 1, 1), 0, stream, &mut parameters)
            }?)
        })?);
    }
    let peer = median(peer_times);
    Ok(Measured::new(
        (median(our_times), Digest::of(ours)?),
        (peer, Digest::of(theirs)?),
        peer,
        0.0,
    ))
}

/// Times a peer that reads `input` and writes `written` elements to another buffer.
fn measure_cub<T: Item>(
    bench: &Bench,
    name: &str,
    input: &Padded<T>,
    written: usize,
) -> Result<Run> {
    let output = bench.zeroed::<T>(written)?;
    // SAFETY: these are the arguments of each such peer.
    unsafe {
        bench.cuda_peer(
            name,
            &output,
            [input.address(), output.address(), input.view().len() as u64],
        )
    }
}

pub fn sum<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let input = bench.generate_random::<T>(0, len)?;
    let ours = bench.measure(bench.zeroed(1)?, |output| reduce_into(&input, output, Sum))?;
    Ok(Measured::new(
        ours,
        measure_cub(bench, "sum", &input, 1)?,
        bench.compute_read_floor(len * size_of::<T>()),
        10.0 * T::TOLERANCE,
    ))
}

pub fn scan<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let input = bench.generate_random::<T>(0, len)?;
    let ours =
        bench.measure(bench.zeroed(len)?, |output| exclusive_scan_into(&input, output, Sum))?;
    Ok(Measured::new(
        ours,
        measure_cub(bench, "scan", &input, len)?,
        bench.compute_copy_floor(2 * len * size_of::<T>()),
        100.0 * T::TOLERANCE,
    ))
}

/// Ours sorts in place, so each run starts from a fresh copy. The floor is a histogram and one
/// read and write for each digit.
pub fn sort<T: Item + Key>(bench: &Bench, len: usize) -> Result<Measured> {
    let (input, mut keys) = (bench.generate_random::<T>(0, len)?, bench.zeroed(len)?);
    let time =
        bench.time(&mut keys, |keys| keys.copy_from(&input), |keys| gpu_algorithms::sort(keys))?;
    let floor = bench.compute_copy_floor((2 * T::BITS as usize / 8 + 1) * len * size_of::<T>());
    Ok(Measured::new(
        (time, Digest::of(keys)?),
        measure_cub(bench, "sort", &input, len)?,
        floor,
        0.0,
    ))
}

/// Like [`sort`], for values with 32-bit keys.
pub fn sort_pairs<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let (keys, values) =
        (bench.generate_random::<u32>(0, len)?, bench.generate_random::<T>(1, len)?);
    let mut sorted = (bench.zeroed(len)?, bench.zeroed(len)?);
    let digest = |(keys, values): &(Padded<u32>, Padded<T>)| {
        Digest::join([Digest::of(keys), Digest::of(values)])
    };
    let time = bench.time(
        &mut sorted,
        |sorted| sorted.0.copy_from(&keys).and_then(|()| sorted.1.copy_from(&values)),
        |(keys, values)| gpu_algorithms::sort_pairs(keys, values),
    )?;
    let ours = (time, digest(&sorted)?);

    sorted = (bench.zeroed(len)?, bench.zeroed(len)?);
    bench.device.trim()?;
    let arguments =
        [keys.address(), sorted.0.address(), values.address(), sorted.1.address(), len as u64];
    // SAFETY: these are the peer's arguments.
    let (time, _) = unsafe { bench.cuda_peer("sort_pairs", &sorted.1, arguments) }?;
    let floor = bench.compute_copy_floor(len * (4 + 8 * (4 + size_of::<T>())));
    Ok(Measured::new(ours, (time, digest(&sorted)?), floor, 0.0))
}
