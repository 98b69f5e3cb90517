//! The work decomposition of the binned method.
//!
//! A target is divided into *regions*, each with a bin of the patches that overlap it. A region is
//! divided into *tiles*, each owned by one warp, which scans the whole bin. With an associative
//! operator, a long bin is split into *runs*, whose partial results are regions in scratch memory.

use super::{Shapes, Sides, tiles};
use crate::bins::{Bins, ENTRY_LIMIT};
use crate::sizing;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// The height of a tile, and the maximum size of one of its rows in bytes.
pub const TILE_ROWS: usize = 8;
const TILE_ROW_BYTES: usize = 1024;
/// A small scatter uses narrower tiles, until it has this many per multiprocessor.
const WARPS_PER_MULTIPROCESSOR: usize = 16;
/// The size of a region, in patches or tiles. With larger regions, fewer patches go into several
/// bins; with smaller ones, a warp scans fewer patches that miss its tile.
const REGION_SPAN: Sides = Sides { width: 2, height: 8 };
/// The ratio of the patch cells in a run to the cells of a region, which bounds the scratch memory.
const RUN_COVERAGE: usize = 64;
/// Runs are shortened as long as the scratch memory per multiprocessor stays below this size.
const SCRATCH_BUDGET_BYTES: usize = 128 << 10;
const MIN_RUN_LEN: usize = 256;

#[device]
#[derive(Clone, Copy)]
pub struct Plan {
    pub shapes: Shapes,
    pub region: Sides,
    pub tile_width: u32,
    /// The row stride of a tile in shared memory.
    pub pitch: u32,
    /// The number of regions per target, the number that a patch can overlap, and the number of
    /// tiles per region.
    pub regions: Sides,
    pub overlapped: Sides,
    pub tiles: Sides,
    /// `bins.count` is also the key of an entry that belongs to no bin.
    pub bins: Bins,
}

impl Plan {
    pub fn new<T: Element>(
        device: &Device,
        shapes: Shapes,
        patches: usize,
        may_split: bool,
    ) -> Result<Self> {
        let Shapes { patch, target, targets } = shapes;
        let (width, height) = (target.width.max(1), target.height.max(1));
        let run_cells =
            if may_split { patches.saturating_mul(patch.area()) / RUN_COVERAGE } else { 0 };
        let warps = WARPS_PER_MULTIPROCESSOR * device.info().multiprocessors;
        let columns_per_warp = (targets * target.area()).max(run_cells) / (TILE_ROWS * warps);
        let max_tile_width =
            sizing::count_items_fitting::<T>(TILE_ROW_BYTES, columns_per_warp.clamp(32, 512));
        let tile_width = width.div_ceil(width.div_ceil(max_tile_width as u32));
        let pitch = tiles::select_pitch::<T>(device, tile_width, width);
        let side = |target: u32, patch: u32, tile: u32, span: u32| {
            let preferred = patch.max(1).next_multiple_of(tile).saturating_mul(span);
            if target / 2 <= preferred { target } else { preferred }
        };
        let region = Sides {
            width: side(width, patch.width, tile_width, REGION_SPAN.width),
            height: side(height, patch.height, TILE_ROWS as u32, REGION_SPAN.height),
        };
        let regions =
            Sides { width: width.div_ceil(region.width), height: height.div_ceil(region.height) };
        let overlapped = Sides { width: regions.width.min(2), height: regions.height.min(2) };
        let tiles = Sides {
            width: region.width.div_ceil(tile_width),
            height: region.height.div_ceil(TILE_ROWS as u32),
        };
        let (bins, entries) = (targets * regions.area(), patches * overlapped.area());
        crate::ensure((bins * tiles.area()).max(entries) < ENTRY_LIMIT, || {
            format!(
                "{patches} patches on {targets} targets are too many for one call; scatter them in parts"
            )
        })?;
        let run_len = if may_split && region.area() < 1 << 28 {
            let coverage_run_len = RUN_COVERAGE * region.area() / patch.area().max(1);
            let scratch_budget = SCRATCH_BUDGET_BYTES * device.info().multiprocessors;
            coverage_run_len
                .min(
                    (entries * region.area())
                        .div_ceil(sizing::count_items_fitting::<T>(scratch_budget, usize::MAX)),
                )
                .max(MIN_RUN_LEN)
        } else {
            usize::MAX
        };
        let bins = Bins::new(bins as u32, (0, bins as u32), entries, run_len);
        Ok(Self { shapes, region, tile_width, pitch, regions, overlapped, tiles, bins })
    }
}

/// A patch in a bin.
#[device]
#[derive(Clone, Copy)]
pub struct Entry {
    pub patch: u32,
    pub x: u32,
    pub y: u32,
}

/// A rectangle of one target.
#[device]
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub target: usize,
    pub x: u32,
    pub y: u32,
    pub size: Sides,
}

#[device]
impl Plan {
    pub fn get_region(self, bin: u32) -> Rectangle {
        let (Sides { width, height }, row) = (self.shapes.target, bin / self.regions.width);
        let (x, y) = (
            bin % self.regions.width * self.region.width,
            row % self.regions.height * self.region.height,
        );
        let size = Sides {
            width: self.region.width.min(width - x),
            height: self.region.height.min(height - y),
        };
        Rectangle { target: (row / self.regions.height) as usize, x, y, size }
    }

    /// Returns the tile `index` of the region of `bin`, or `None` if it lies outside the target.
    pub fn get_tile(self, bin: u32, index: u32) -> Option<Rectangle> {
        let region = self.get_region(bin);
        let (x, y) = (
            index % self.tiles.width * self.tile_width,
            index / self.tiles.width * TILE_ROWS as u32,
        );
        if x >= region.size.width || y >= region.size.height {
            return None;
        }
        let size = Sides {
            width: self.tile_width.min(region.size.width - x),
            height: (region.size.height - y).min(TILE_ROWS as u32),
        };
        Some(Rectangle { x: region.x + x, y: region.y + y, size, ..region })
    }
}
