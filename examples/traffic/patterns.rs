//! Access patterns whose cost is known. Each launch has one access of the kind under test.

use gpu_runtime::prelude::*;
use gpu_runtime::{AccessKind, Error, LineTraffic, MemorySpace, Result};

const BLOCKS: usize = 4;
const THREADS: usize = 64;
pub const WARPS: u64 = (BLOCKS * THREADS / 32) as u64;

/// The number of elements in the memory under test.
const LEN: usize = 2048;

/// The element that each lane of every warp uses. A lane whose index is too large skips a global
/// load.
type Indices = [u32; 32];

pub struct Pattern {
    pub name: &'static str,
    pub space: MemorySpace,
    pub kind: AccessKind,
    /// The sectors or wavefronts of one request.
    pub transfers: u64,
    launch: fn(&Device, Indices) -> Result<()>,
    index: fn(u32) -> u32,
}

/// Returns this lane's element of `indices`, which is a kernel argument so that reading it counts
/// as no load.
#[device]
fn get_lane_index(warp: Warp, indices: Indices) -> usize {
    let mut index = 0;
    #[unroll]
    for lane in 0..32 {
        if lane == warp.lane() {
            index = indices[lane as usize];
        }
    }
    index as usize
}

#[kernel(threads = THREADS)]
fn gather<T: Element, const N: usize>(warp: Warp, indices: Indices, from: &[T], to: &mut Cells<T>) {
    let index = get_lane_index(warp, indices);
    for i in grid_stride(to.len() / N) {
        if index < LEN {
            to.store(N * i, from.as_cells().load::<N>(N * index));
        }
    }
}

#[kernel(threads = THREADS)]
fn scatter<T: Element>(warp: Warp, indices: Indices, value: T, to: &mut Cells<T>) {
    let region = block_idx().x as usize * THREADS / 32 + warp.index() as usize;
    to[region * LEN + get_lane_index(warp, indices)] = value;
}

#[kernel(threads = THREADS)]
fn gather_shared<const N: usize>(block: Block, warp: Warp, indices: Indices, to: &mut Cells<u32>) {
    let (table, index) = (shared![u32; 4 * LEN], get_lane_index(warp, indices));
    for i in (block.rank()..table.len() as u32).step_by(THREADS) {
        table[i as usize] = i;
    }
    block.sync();
    for i in grid_stride(to.len() / N) {
        to.store(N * i, table.load::<N>(N * index));
    }
}

fn load<T: Element, const N: usize>(device: &Device, indices: Indices) -> Result<()> {
    let (from, to) = (device.zeroed(N * LEN)?, device.zeroed(N * BLOCKS * THREADS)?);
    gather::launch::<T, N>(device, Grid::blocks(BLOCKS), indices, from, to)
}

fn store<T: Element + Default>(device: &Device, indices: Indices) -> Result<()> {
    let to = device.zeroed(WARPS as usize * LEN)?;
    scatter::launch(device, Grid::blocks(BLOCKS), indices, T::default(), to)
}

fn load_shared<const N: usize>(device: &Device, indices: Indices) -> Result<()> {
    let to = device.zeroed(N * BLOCKS * THREADS)?;
    gather_shared::launch::<N>(device, Grid::blocks(BLOCKS), indices, to)
}

macro_rules! patterns {
    ($($name:literal: $space:ident $kind:ident, $launch:expr, $index:expr => $transfers:literal;)*) => {
        &[$(Pattern {
            name: $name,
            space: MemorySpace::$space,
            kind: AccessKind::$kind,
            transfers: $transfers,
            launch: $launch,
            index: $index,
        }),*]
    };
}

pub const PATTERNS: &[Pattern] = patterns! {
    "f32 a[i]": Global Load, load::<f32, 1>, |i| i => 4;
    "f32 a[i + 1]": Global Load, load::<f32, 1>, |i| i + 1 => 5;
    "f32 a[0]": Global Load, load::<f32, 1>, |_| 0 => 1;
    "f32 a[32 * i]": Global Load, load::<f32, 1>, |i| 32 * i => 32;
    "f32 a[i], 10 lanes": Global Load, load::<f32, 1>, |i| if i < 10 { i } else { u32::MAX } => 2;
    "f64 a[3 * i]": Global Load, load::<f64, 1>, |i| 3 * i => 24;
    "f64 a[i + 10]": Global Load, load::<f64, 1>, |i| i + 10 => 9;
    "u8 a[i]": Global Load, load::<u8, 1>, |i| i => 1;
    "4 x f32 a[i]": Global Load, load::<f32, 4>, |i| i => 16;
    "f32 a[i] = v": Global Store, store::<f32>, |i| i => 4;
    "f32 a[2 * i] = v": Global Store, store::<f32>, |i| 2 * i => 8;
    "u32 s[i]": Shared Load, load_shared::<1>, |i| i => 1;
    "u32 s[0]": Shared Load, load_shared::<1>, |_| 0 => 1;
    "u32 s[2 * i]": Shared Load, load_shared::<1>, |i| 2 * i => 2;
    "u32 s[32 * i]": Shared Load, load_shared::<1>, |i| 32 * i => 32;
    "u32 s[33 * i]": Shared Load, load_shared::<1>, |i| 33 * i => 1;
    "2 x u32 s[i]": Shared Load, load_shared::<2>, |i| i => 2;
    "2 x u32 s[i / 2]": Shared Load, load_shared::<2>, |i| i / 2 => 1;
    "2 x u32 s[4 * i]": Shared Load, load_shared::<2>, |i| 4 * i => 8;
    "4 x u32 s[i]": Shared Load, load_shared::<4>, |i| i => 4;
    "4 x u32 s[0]": Shared Load, load_shared::<4>, |_| 0 => 2;
    "4 x u32 s[2 * i]": Shared Load, load_shared::<4>, |i| 2 * i => 8;
};

impl Pattern {
    pub fn launch(&self, device: &Device) -> Result<()> {
        (self.launch)(device, std::array::from_fn(|lane| (self.index)(lane as u32)))
    }

    /// Returns the report's row for the access under test. `device` must have memory reports
    /// enabled.
    pub fn traffic(&self, device: &Device) -> Result<LineTraffic> {
        self.launch(device)?;
        let report = device.memory_report()?;
        let row =
            report.lines().iter().find(|row| (row.space, row.kind) == (self.space, self.kind));
        row.cloned().ok_or_else(|| Error::InvalidArgument(format!("`{}` has no row", self.name)))
    }
}
