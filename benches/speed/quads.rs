//! The workloads of the 2x2 update. The peer is four atomic adds per point, except for the ordered
//! update.

use crate::Result;
use crate::harness::{Bench, Measured, Padded, Run};
use crate::items::Item;
use gpu_algorithms::{Quads, Size};
use gpu_runtime::prelude::*;
use gpu_workspace::random_below;

const GRID: Size = Size::new(2000, 1200);
/// Scales the tolerance, since the peer adds up to a million values to one cell sequentially.
const TOLERANCE_FACTOR: f64 = 1e3;

/// Each run of 4096 points lies inside one `window`, at a random position if `moves`.
#[device]
#[derive(Clone, Copy)]
pub struct Distribution {
    window: Size,
    moves: bool,
}

impl Distribution {
    pub const UNIFORM: Self =
        Self { window: Size::new(GRID.width - 1, GRID.height - 1), moves: false };
    pub const WINDOWS: Self = Self { window: Size::new(336, 32), moves: true };
    pub const HOT: Self = Self { window: Size::new(16, 16), moves: false };
}

#[device]
impl Distribution {
    fn point(self, seed: u64, i: usize) -> [i32; 2] {
        let (run, window) = (if self.moves { i / 4096 } else { 0 }, self.window);
        let x = random_below(seed, run, GRID.width - window.width)
            + random_below(seed + 1, i, window.width);
        let y = random_below(seed + 2, run, GRID.height - window.height)
            + random_below(seed + 3, i, window.height);
        [x as i32, y as i32]
    }
}

fn generate_points(
    bench: &Bench,
    count: usize,
    distribution: Distribution,
) -> Result<Padded<[i32; 2]>> {
    let seed = bench.seed;
    bench.generate(count, device_fn!(move |i: usize| distribution.point(seed, i)))
}

#[device]
fn generate_quad_values<T: Item>(seed: u64, i: usize) -> [T; 4] {
    [0, 1, 2, 3].map(|corner| T::random(seed + 4, 4 * i + corner))
}

fn generate_values<T: Item>(bench: &Bench, count: usize) -> Result<Padded<[T; 4]>> {
    let seed = bench.seed;
    bench.generate(count, device_fn!(move |i: usize| generate_quad_values::<T>(seed, i)))
}

/// # Safety
///
/// `points` and the values at `values` must be what the peer takes, and all inside the grid.
unsafe fn peer<T: Item, P: Element>(
    bench: &Bench,
    name: &str,
    points: &Padded<P>,
    values: u64,
    channels: usize,
) -> Result<Run> {
    let grid = bench.zeroed::<T>(channels * GRID.area())?;
    let [count, width, channels] = [points.view().len(), GRID.width, channels].map(|n| n as u64);
    // SAFETY: the caller guarantees that the inputs are valid.
    unsafe {
        bench.cuda_peer(
            name,
            &grid,
            [points.address(), values, grid.address(), count, width, channels],
        )
    }
}

pub fn listed<T: Item>(
    bench: &Bench,
    count: usize,
    distribution: Distribution,
) -> Result<Measured> {
    let (points, values) =
        (generate_points(bench, count, distribution)?, generate_values::<T>(bench, count)?);
    let quads = Quads::new(&points, &values)?;
    let ours = bench.measure(bench.zeroed(GRID.area())?, |grid| quads.add_to(grid, GRID))?;
    // SAFETY: there are four values for each point.
    let peer = unsafe { peer::<T, _>(bench, "quads", &points, values.address(), 1) }?;
    let floor = bench.compute_copy_floor(count * (8 + 4 * size_of::<T>()));
    Ok(Measured::new(ours, peer, floor, TOLERANCE_FACTOR * T::TOLERANCE))
}

/// Even and odd points have different sets of values.
pub fn computed<T: Item>(bench: &Bench, count: usize) -> Result<Measured> {
    let points = generate_points(bench, count, Distribution::UNIFORM)?;
    let both @ [even, odd] = [0, 1].map(|i| generate_quad_values::<T>(bench.seed, i));
    let function =
        device_fn!(move |i: usize, _point: [i32; 2]| if i & 1 == 0 { even } else { odd });
    let quads = Quads::computed(&points, function);
    let ours = bench.measure(bench.zeroed(GRID.area())?, |grid| quads.add_to(grid, GRID))?;
    // SAFETY: this peer takes the two sets on the host.
    let peer =
        unsafe { peer::<T, _>(bench, "computed_quads", &points, &raw const both as u64, 1) }?;
    Ok(Measured::new(
        ours,
        peer,
        bench.compute_copy_floor(8 * count),
        TOLERANCE_FACTOR * T::TOLERANCE,
    ))
}

pub fn bilinear(bench: &Bench, count: usize, channels: usize) -> Result<Measured> {
    let (seed, distribution) = (bench.seed, Distribution::UNIFORM);
    // Eight bits of fraction never round up to the next cell.
    let point = device_fn!(move |i: usize| {
        let ([x, y], parts) = (distribution.point(seed, i), generate_quad_values::<u8>(seed, i));
        [x as f32 + f32::from(parts[0]) / 256.0, y as f32 + f32::from(parts[1]) / 256.0]
    });
    let (points, values) =
        (bench.generate(count, point)?, bench.generate_random(5, channels * count)?);
    let quads = Quads::bilinear(&points, &values, channels as u32)?;
    let ours =
        bench.measure(bench.zeroed(channels * GRID.area())?, |grid| quads.add_to(grid, GRID))?;
    // SAFETY: there is a value for each channel of each point.
    let peer = unsafe { peer::<f32, _>(bench, "splat", &points, values.address(), channels) }?;
    let floor = bench.compute_copy_floor(count * (8 + 4 * channels));
    Ok(Measured::new(ours, peer, floor, TOLERANCE_FACTOR * f32::TOLERANCE))
}

/// The peer is PyTorch's deterministic scatter, whose indices are made before the timing.
pub fn ordered<T: Item>(bench: &Bench, count: usize) -> Result<Measured> {
    let ours = {
        let (points, values) = (
            generate_points(bench, count, Distribution::UNIFORM)?,
            generate_values::<T>(bench, count)?,
        );
        let quads = Quads::new(&points, &values)?;
        bench.measure(bench.zeroed(GRID.area())?, |grid| quads.add_in_order_to(grid, GRID))?
    };
    let peer = bench.torch_peer::<T>("ordered_quads", &[count, GRID.width, GRID.height])?;
    let floor = bench.compute_copy_floor(count * (8 + 4 * size_of::<T>()));
    Ok(Measured::new(ours, peer, floor, TOLERANCE_FACTOR * T::TOLERANCE))
}
