//! The patch scatter-reduce workloads.

use crate::Result;
use crate::harness::{Bench, Measured, select_fastest};
use crate::items::Item;
use gpu_algorithms::{Method, Operator, Patches, Product, Size, Sum, generate};
use gpu_runtime::prelude::*;
use gpu_workspace::random_placement;

const TARGET: Size = Size::new(200, 300);
/// The maximum scratch memory of the reference workload, as a fraction of the patches' size.
const MAX_SCRATCH_FRACTION: f64 = 0.05;

#[derive(Clone, Copy)]
pub struct PatchWorkload {
    pub patch: Size,
    pub patches: usize,
    pub targets: usize,
    /// The number of targets that receive patches.
    pub used: usize,
}

impl PatchWorkload {
    pub const REFERENCE: Self =
        Self { patch: Size::new(32, 40), patches: 1_000_000, targets: 10_000, used: 10_000 };

    /// The default method's peer is one atomic add per cell, or locks if they are faster on narrow
    /// elements.
    pub fn sum<T: Item>(self, bench: &Bench, method: Method) -> Result<Measured> {
        let peers = ["patches_sum", "patches_locked_sum"];
        let peers = match method {
            Method::Binned if size_of::<T>() < 4 => &peers[..],
            Method::Locked => &peers[1..],
            _ => &peers[..1],
        };
        self.measure(bench, method, peers, Sum, T::ZERO)
    }

    /// The factors are close to one, so that the products stay in range.
    pub fn product(self, bench: &Bench) -> Result<Measured> {
        self.measure(bench, Method::Binned, &["patches_product"], Product, 0.5f32)
    }

    fn measure<T: Item>(
        self,
        bench: &Bench,
        method: Method,
        peers: &[&str],
        op: impl Operator<T>,
        min_value: T,
    ) -> Result<Measured> {
        let (Self { patch, patches: count, targets, used }, seed) = (self, bench.seed);
        let (len, cells) = (count * patch.area(), targets * TARGET.area());
        let values =
            bench.generate(len, device_fn!(move |i: usize| min_value.plus(T::random(seed, i))))?;
        let placements = generate(
            &bench.device,
            count,
            device_fn!(move |i: usize| random_placement(seed + 1, i, patch, TARGET, used)),
        )?;
        let (patches, mut output) =
            (Patches::new(&values, patch, &placements)?, bench.generate_random(2, cells)?);
        if count == Self::REFERENCE.patches {
            let scratch = patches.scratch_bytes(&output, TARGET, op)?;
            let fraction = scratch as f64 / (len * size_of::<T>()) as f64;
            eprintln!("(the scratch memory is {:.2}% of the patches)", 100.0 * fraction);
            (fraction < MAX_SCRATCH_FRACTION)
                .then_some(())
                .ok_or("the scratch memory is too large")?;
        }
        let ours = bench
            .measure(&mut output, |targets| patches.scatter_with(method, targets, TARGET, op))?;

        let locks = bench.device.zeroed::<i32>(targets)?;
        let (placements_address, locks_address) =
            (placements.view().address(), locks.view().address());
        let [count, a, b, c, d] =
            [count, patch.width, patch.height, TARGET.width, TARGET.height].map(|n| n as u64);
        let peer = select_fastest(peers.iter().map(|peer| {
            let output = bench.generate_random::<T>(2, cells)?;
            let arguments = [
                values.address(),
                placements_address,
                output.address(),
                count,
                a,
                b,
                c,
                d,
                locks_address,
            ];
            // SAFETY: these are the peer's arguments, and every placement is inside its target.
            unsafe { bench.cuda_peer(peer, &output, arguments) }
        }))?;
        let floor = bench.compute_read_floor(len * size_of::<T>())
            + bench.compute_copy_floor(2 * used * TARGET.area() * size_of::<T>());
        Ok(Measured::new(ours, peer, floor, 30.0 * T::TOLERANCE))
    }
}
