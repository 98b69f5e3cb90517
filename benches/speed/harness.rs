//! Timing, inputs and floors, which all workloads share.

use crate::Result;
use crate::digest::Digest;
use crate::items::Item;
use crate::peers::Peers;
use gpu_algorithms::generate_into;
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, View, ViewMut};
use std::path::Path;

pub struct Bench {
    pub device: Device,
    pub peers: Peers,
    pub seed: u64,
    /// The number of elements before each input and output, which makes them unaligned.
    pub offset: usize,
    /// Milliseconds per byte, for a copy and for a read.
    copy_cost: f64,
    read_cost: f64,
    /// The milliseconds of an empty launch between two events, which is the minimum floor.
    launch_cost: f64,
}

/// The times in milliseconds, and whether our result matches the peer's.
#[derive(Clone, Copy)]
pub struct Measured {
    pub ours: f64,
    pub peer: f64,
    pub floor: f64,
    pub agrees: bool,
}

/// Milliseconds, and the digest of the first run's result.
pub type Run = (f64, Digest);

impl Measured {
    pub fn new(ours: Run, peer: Run, floor: f64, tolerance: f64) -> Self {
        Self { ours: ours.0, peer: peer.0, floor, agrees: ours.1.matches(&peer.1, tolerance) }
    }
}

/// Returns the run with the shortest time.
pub fn select_fastest(runs: impl IntoIterator<Item = Result<Run>>) -> Result<Run> {
    let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(runs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("there is no peer")?)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[kernel]
fn empty_kernel() {}

impl Bench {
    pub fn new(peers: &Path, seed: u64) -> Result<Self> {
        const BYTES: usize = 1 << 30;
        let device = Device::open()?;
        let mut bench = Self {
            peers: Peers::new(&device, peers)?,
            device,
            seed: 16 * seed,
            offset: 0,
            copy_cost: 0.0,
            read_cost: 0.0,
            launch_cost: 0.0,
        };
        let (from, mut to) =
            (bench.generate_random::<f32>(0, BYTES / 4)?, bench.zeroed(BYTES / 4)?);
        bench.copy_cost =
            bench.time(&mut to, |_| Ok(()), |to| to.copy_from(&from))? / (2 * BYTES) as f64;
        // SAFETY: the peer reads `BYTES` from the first, and may write one word of the second.
        let read = unsafe {
            bench.peers.cuda("read_bytes", [from.address(), to.address(), BYTES as u64])
        }?;
        let read_cost = bench.time(&mut (), |()| Ok(()), |()| read())? / BYTES as f64;
        drop(read);
        let launch_cost = bench.time(
            &mut (),
            |()| Ok(()),
            |()| empty_kernel::launch(&bench.device, Grid::new(1, 32)),
        )?;
        Ok(Self { read_cost, launch_cost, ..bench })
    }

    /// Returns the floor of work that must read and write `bytes` in total.
    pub fn compute_copy_floor(&self, bytes: usize) -> f64 {
        self.launch_cost.max(bytes as f64 * self.copy_cost)
    }

    /// Returns the floor of work that must read `bytes`, and writes almost nothing.
    pub fn compute_read_floor(&self, bytes: usize) -> f64 {
        self.launch_cost.max(bytes as f64 * self.read_cost)
    }

    /// Returns the median milliseconds of `run` between two events, after a warm-up. `reset` is not
    /// timed.
    pub fn time<S, E: Into<Box<dyn std::error::Error>>>(
        &self,
        state: &mut S,
        reset: impl Fn(&mut S) -> gpu_runtime::Result<()>,
        run: impl Fn(&mut S) -> Result<(), E>,
    ) -> Result<f64> {
        let mut time_once = || -> Result<f64> {
            reset(state)?;
            self.device.sync()?;
            let mut outcome = Ok(());
            let time = self.device.time(|| {
                outcome = run(state);
                Ok(())
            })?;
            outcome.map_err(Into::into).map(|()| time.as_secs_f64() * 1e3)
        };
        time_once()?;
        let repeats = match time_once()? {
            ..0.02 => 501,
            ..0.2 => 101,
            ..10.0 => 11,
            _ => 3,
        };
        Ok(median((0..repeats).map(|_| time_once()).collect::<Result<_>>()?))
    }

    /// Times `run`, and digests what its first run leaves in `output`.
    pub fn measure<T: Item, O: Input<T>, E: Into<Box<dyn std::error::Error>>>(
        &self,
        mut output: O,
        run: impl Fn(&mut O) -> Result<(), E>,
    ) -> Result<Run> {
        run(&mut output).map_err(Into::into)?;
        let digest = Digest::of(&output)?;
        Ok((self.time(&mut output, |_| Ok(()), run)?, digest))
    }

    /// Times a peer in CUDA, for the elements of `output`, and digests what its first run leaves
    /// there.
    ///
    /// # Safety
    ///
    /// As for [`Peers::cuda`].
    pub unsafe fn cuda_peer<T: Item, const N: usize>(
        &self,
        name: &str,
        output: impl Input<T>,
        arguments: [u64; N],
    ) -> Result<Run> {
        // SAFETY: the caller upholds the same contract.
        let peer = unsafe { self.peers.cuda_for::<T, N>(name, arguments) }?;
        self.measure(output, |_| peer())
    }

    /// Times a peer of torch_peers.py, which generates the same inputs.
    pub fn torch_peer<T: Item>(&self, name: &str, sizes: &[usize]) -> Result<Run> {
        self.device.trim()?;
        let sizes: String = sizes.iter().map(|size| format!(" {size}")).collect();
        self.peers.torch(&format!("{name} {} {} {}{sizes}", T::NAME, self.seed, self.offset))
    }

    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Padded<T>> {
        Ok(Padded { buffer: self.device.zeroed(self.offset + len)?, offset: self.offset })
    }

    pub fn generate<T: Element>(
        &self,
        len: usize,
        element: DeviceFn<(usize,), T, impl Closure<(usize,), T>>,
    ) -> Result<Padded<T>> {
        let mut values = self.zeroed(len)?;
        generate_into(&mut values, element)?;
        Ok(values)
    }

    /// Returns `len` random elements. Each `stream` gives a different sequence.
    pub fn generate_random<T: Item>(&self, stream: u64, len: usize) -> Result<Padded<T>> {
        let seed = self.seed + stream;
        self.generate(len, device_fn!(move |i: usize| T::random(seed, i)))
    }
}

/// The part of a buffer from `offset` to its end.
pub struct Padded<T> {
    buffer: Buffer<T>,
    offset: usize,
}

impl<T: Element> Padded<T> {
    pub fn address(&self) -> u64 {
        self.view().address()
    }
}

impl<T: Element> Input<T> for Padded<T> {
    type Owned<U: Element> = Buffer<U>;

    fn view(&self) -> View<'_, T> {
        self.buffer.slice(self.offset..).expect("the offset is within the buffer")
    }
}

impl<T: Element> Output<T> for Padded<T> {
    fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.slice_mut(self.offset..).expect("the offset is within the buffer")
    }
}
