//! The compaction workloads. The peer is CUB, except for the append.

use crate::Result;
use crate::digest::Digest;
use crate::harness::{Bench, Measured, Padded};
use crate::items::{Below, Item};
use gpu_algorithms::{
    compact_by_mask_into, compact_columns_into, compact_in_place, compact_indices_into,
    compact_into, partition_into, warp,
};
use gpu_runtime::prelude::*;

/// An input, and the `limit` below which its elements are selected.
struct Workload<'a, T> {
    bench: &'a Bench,
    input: Padded<T>,
    len: usize,
    limit: T,
}

impl<'a, T: Item> Workload<'a, T> {
    fn new(bench: &'a Bench, len: usize, selectivity: f64) -> Result<Self> {
        Ok(Self {
            bench,
            input: bench.generate_random(0, len)?,
            len,
            limit: T::quantile(selectivity),
        })
    }

    fn allocate_output<U: Element>(&self) -> Result<Counted<U>> {
        Ok(self.bench.device.counted(self.len)?)
    }

    /// Returns a peer that compares the input with `limit`, or reads `mask` if there is one.
    ///
    /// # Safety
    ///
    /// It must write elements of the type `U`, and `output` and `mask` must outlive its calls.
    unsafe fn peer<U: Element>(
        &self,
        name: &str,
        output: &mut Counted<U>,
        mask: Option<&Padded<bool>>,
    ) -> Result<impl Fn() -> Result<()> + use<'_, 'a, T, U>> {
        let (items, count) = output.parts_mut();
        let (items, count) = (items.view().address(), count.view().address());
        let test = mask.map_or(&raw const self.limit as u64, Padded::address);
        let arguments = [self.input.address(), items, count, self.len as u64, test];
        // SAFETY: these are the arguments of each such peer.
        unsafe { self.bench.peers.cuda_for::<T, 5>(name, arguments) }
    }

    /// Times `run` and `peer`, which both write elements of the type `U`.
    fn compare<U: Item>(
        &self,
        peer: &str,
        mask: Option<&Padded<bool>>,
        run: impl Fn(&mut Counted<U>) -> gpu_runtime::Result<()>,
    ) -> Result<Measured> {
        let ours = self.bench.measure(self.allocate_output()?, run)?;
        let mut output = self.allocate_output::<U>()?;
        // SAFETY: the callers name a peer that writes what `run` does, and both buffers outlive it.
        let peer = unsafe { self.peer(peer, &mut output, mask) }?;
        let peer = self.bench.measure(&output, |_| peer())?;
        let read = self.len * (size_of::<T>() + usize::from(mask.is_some()));
        let floor = self.bench.compute_copy_floor(read + output.count()? * size_of::<U>());
        Ok(Measured::new(ours, peer, floor, T::TOLERANCE))
    }
}

pub fn compact<T: Item>(bench: &Bench, len: usize, selectivity: f64) -> Result<Measured> {
    let workload = Workload::<T>::new(bench, len, selectivity)?;
    workload.compare("select", None, |output| {
        compact_into(&workload.input, output, Below(workload.limit))
    })
}

pub fn by_mask<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let (workload, seed) = (Workload::<T>::new(bench, len, 0.5)?, bench.seed);
    let mask = bench.generate(len, device_fn!(move |i: usize| f32::random(seed + 1, i) < 0.5))?;
    workload.compare("select_by_mask", Some(&mask), |output| {
        compact_by_mask_into(&workload.input, &mask, output)
    })
}

pub fn indices<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let workload = Workload::<T>::new(bench, len, 0.5)?;
    workload.compare("select_indices", None, |output| {
        compact_indices_into(&workload.input, output, Below(workload.limit))
    })
}

/// Each run starts from a fresh copy. A `Counted` is a whole buffer, so it is never unaligned.
pub fn in_place<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let workload = Workload::<T>::new(bench, len, 0.5)?;
    let refill = |list: &mut Counted<T>| {
        let (mut items, mut count) = list.parts_mut();
        items.copy_from(&workload.input).and_then(|()| count.copy_from_slice(&[len]))
    };
    let mut list = workload.allocate_output()?;
    let time =
        bench.time(&mut list, refill, |list| compact_in_place(list, Below(workload.limit)))?;
    let ours = (time, Digest::of(&list)?);
    // SAFETY: the peer accesses only the list, which outlives it.
    let peer = unsafe { workload.peer("select_in_place", &mut list, None) }?;
    let peer = (bench.time(&mut list, refill, |_| peer())?, Digest::of(&list)?);
    let floor = bench.compute_copy_floor((len + list.count()?) * size_of::<T>());
    Ok(Measured::new(ours, peer, floor, T::TOLERANCE))
}

pub fn partition<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let workload = Workload::<T>::new(bench, len, 0.5)?;
    let mut outputs = (workload.allocate_output()?, workload.allocate_output()?);
    let run = |(passed, failed): &mut _| {
        partition_into(&workload.input, passed, failed, Below(workload.limit))
    };
    let time = bench.time(&mut outputs, |_| Ok(()), run)?;
    let ours = (time, Digest::join([outputs.0, outputs.1].map(Digest::of))?);

    let mut output = workload.allocate_output::<T>()?;
    // SAFETY: the peer writes the input's elements, and the output outlives it.
    let peer = unsafe { workload.peer("partition", &mut output, None) }?;
    let time = bench.time(&mut (), |()| Ok(()), |()| peer())?;
    let (passed, (all, _)) = (output.count()?, output.into_parts());
    let failed = Digest::in_direction(all.slice(passed..)?, true);
    let peer = (time, Digest::join([Digest::of(all.slice(..passed)?), failed])?);
    Ok(Measured::new(ours, peer, bench.compute_copy_floor(2 * len * size_of::<T>()), T::TOLERANCE))
}

#[kernel]
fn append_below<T: Item>(
    warp: Warp,
    input: &[T],
    limit: T,
    list: &mut Cells<T>,
    count: &mut Cells<usize>,
) {
    let i = block_idx().x as usize * block_dim().x as usize + thread_idx().x as usize;
    warp::append(warp, list, count, input.as_cells().get(i).filter(|&value| value < limit));
}

/// The peer is the same kernel in CUDA.
pub fn append<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let workload = Workload::<T>::new(bench, len, 0.5)?;
    let (mut list, clear) =
        (workload.allocate_output()?, |list: &mut Counted<T>| list.parts_mut().1.fill_zero());
    let time = bench.time(&mut list, clear, |list| {
        let (grid, (items, count)) = (Grid::covering(len), list.parts_mut());
        append_below::launch(&bench.device, grid, &workload.input, workload.limit, items, count)
    })?;
    let ours = (time, Digest::of(&list)?.unordered());
    // SAFETY: the peer writes the input's elements to an empty list, which outlives it.
    let peer = unsafe { workload.peer("append", &mut list, None) }?;
    let peer = (bench.time(&mut list, clear, |_| peer())?, Digest::of(&list)?.unordered());
    let floor = bench.compute_copy_floor((len + list.count()?) * size_of::<T>());
    Ok(Measured::new(ours, peer, floor, T::TOLERANCE))
}

/// Four columns of `len` each.
pub fn columns<T: Item>(bench: &Bench, len: usize) -> Result<Measured> {
    let (workload, device) = (Workload::<T>::new(bench, len, 0.5)?, &bench.device);
    let others = [
        bench.generate_random::<T>(1, len)?,
        bench.generate_random(2, len)?,
        bench.generate_random(3, len)?,
    ];
    let inputs = [&workload.input, &others[0], &others[1], &others[2]];
    let mut kept = (
        workload.allocate_output()?,
        workload.allocate_output()?,
        workload.allocate_output()?,
        workload.allocate_output()?,
    );
    let run = |kept: &mut _| {
        compact_columns_into(<(_, _, _, _)>::from(inputs), kept, Below(workload.limit))
    };
    let time = bench.time(&mut kept, |_| Ok(()), run)?;
    let ours = (time, Digest::join(<[_; 4]>::from(kept).map(Digest::of))?);

    let [e, f, g, h] = [(); 4].map(|()| device.zeroed::<T>(len));
    let outputs = [e?, f?, g?, h?];
    let (flags, count) = (device.zeroed::<bool>(len)?, device.zeroed::<usize>(1)?);
    let [a, b, c, d] = inputs.map(Padded::address);
    let [e, f, g, h] = outputs.each_ref().map(|output| output.view().address());
    let (flags_address, count_address) = (flags.view().address(), count.view().address());
    let limit_address = &raw const workload.limit as u64;
    let arguments =
        [a, b, c, d, e, f, g, h, flags_address, count_address, len as u64, limit_address];
    // SAFETY: these are the peer's arguments.
    let (time, _) = unsafe { bench.cuda_peer("select_columns", &outputs[0], arguments) }?;
    let count = count.to_vec()?[0];
    let peer = (time, Digest::join(outputs.map(|output| Digest::of(output.slice(..count)?)))?);
    Ok(Measured::new(
        ours,
        peer,
        bench.compute_copy_floor(4 * (len + count) * size_of::<T>()),
        T::TOLERANCE,
    ))
}
