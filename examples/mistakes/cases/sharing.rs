//! Mistakes with a block's shared memory.

use super::Version;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

const THREADS: usize = 64;

pub fn unpack_pixels(device: &Device, version: Version) -> Result<bool> {
    #[kernel(threads = THREADS)]
    fn unpack(block: Block, pixels: &[[u8; 3]], bytes: &mut Cells<u8>) {
        let (staged, t) = (shared![u8; 3 * THREADS], block.rank() as usize);
        staged[t] = pixels[t][0];
        staged[t + 1] = pixels[t][1];
        staged[t + 2] = pixels[t][2];
        block.sync();
        for i in grid_stride(bytes.len()) {
            bytes[i] = staged[i];
        }
    }

    #[kernel(threads = THREADS)]
    fn unpack_fixed(block: Block, pixels: &[[u8; 3]], bytes: &mut Cells<u8>) {
        let (staged, t) = (shared![u8; 3 * THREADS], block.rank() as usize);
        staged.store(3 * t, pixels[t]);
        block.sync();
        for i in grid_stride(bytes.len()) {
            bytes[i] = staged[i];
        }
    }

    let expected: Vec<u8> = (0..3 * THREADS as u8).collect();
    let pixels = device.upload(expected.as_chunks().0)?;
    let (mut bytes, grid) = (device.unwritten(expected.len())?, Grid::blocks(1));
    match version {
        Version::Mistaken => unpack::launch(device, grid, pixels, &mut bytes)?,
        Version::Fixed => unpack_fixed::launch(device, grid, pixels, &mut bytes)?,
    }
    Ok(bytes.to_vec()? == expected)
}

pub fn warp_sum(device: &Device, version: Version) -> Result<bool> {
    #[kernel(threads = 32)]
    fn in_lockstep(warp: Warp, values: &[u32], total: &mut Cells<u32>) {
        let (partial, lane) = (shared![u32; 32], warp.lane() as usize);
        partial[lane] = values[lane];
        warp.sync();
        for width in [16, 8, 4, 2, 1] {
            if lane < width {
                partial[lane] += partial[lane + width];
            }
        }
        if lane == 0 {
            total[0] = partial[0];
        }
    }

    #[kernel(threads = 32)]
    fn with_barriers(warp: Warp, values: &[u32], total: &mut Cells<u32>) {
        let (partial, lane) = (shared![u32; 32], warp.lane() as usize);
        partial[lane] = values[lane];
        for width in [16, 8, 4, 2, 1] {
            warp.sync();
            if lane < width {
                partial[lane] += partial[lane + width];
            }
        }
        if lane == 0 {
            total[0] = partial[0];
        }
    }

    let (values, mut total) = (device.upload(&[3; 32])?, device.unwritten(1)?);
    match version {
        Version::Mistaken => in_lockstep::launch(device, Grid::blocks(1), values, &mut total)?,
        Version::Fixed => with_barriers::launch(device, Grid::blocks(1), values, &mut total)?,
    }
    Ok(total.to_vec()? == [96])
}

/// The input is shorter than the block.
pub fn short_sum(device: &Device, version: Version) -> Result<bool> {
    #[device]
    fn add_staged(block: Block, staged: &Cells<u32>, total: &mut Cells<u32>) {
        block.sync();
        total.atomic(0).fetch_add(staged[THREADS - 1 - block.rank() as usize], Relaxed);
    }

    #[kernel(threads = THREADS)]
    fn sum(block: Block, values: &[u32], total: &mut Cells<u32>) {
        let (staged, t) = (shared![u32; THREADS], block.rank() as usize);
        if t < values.len() {
            staged[t] = values[t];
        }
        add_staged(block, staged, total);
    }

    #[kernel(threads = THREADS)]
    fn sum_fixed(block: Block, values: &[u32], total: &mut Cells<u32>) {
        let (staged, t) = (shared![u32; THREADS], block.rank() as usize);
        staged[t] = if t < values.len() { values[t] } else { 0 };
        add_staged(block, staged, total);
    }

    let (values, mut total) = (device.upload(&[2; 50])?, device.zeroed(1)?);
    match version {
        Version::Mistaken => sum::launch(device, Grid::blocks(1), values, &mut total)?,
        Version::Fixed => sum_fixed::launch(device, Grid::blocks(1), values, &mut total)?,
    }
    Ok(total.to_vec()? == [100])
}

pub fn reverse_tiles(device: &Device, version: Version) -> Result<bool> {
    #[kernel(threads = THREADS)]
    fn reverse(block: Block, from: &[u32], to: &mut Cells<u32>) {
        let (tile, t) = (shared![u32; THREADS], block.rank() as usize);
        for start in (0..from.len()).step_by(THREADS) {
            tile[t] = from[start + t];
            block.sync();
            to[start + t] = tile[THREADS - 1 - t];
        }
    }

    #[kernel(threads = THREADS)]
    fn reverse_fixed(block: Block, from: &[u32], to: &mut Cells<u32>) {
        let (tile, t) = (shared![u32; THREADS], block.rank() as usize);
        for start in (0..from.len()).step_by(THREADS) {
            tile[t] = from[start + t];
            block.sync();
            to[start + t] = tile[THREADS - 1 - t];
            block.sync();
        }
    }

    let values: Vec<u32> = (0..3 * THREADS as u32).collect();
    let (from, mut to) = (device.upload(&values)?, device.unwritten(values.len())?);
    match version {
        Version::Mistaken => reverse::launch(device, Grid::blocks(1), from, &mut to)?,
        Version::Fixed => reverse_fixed::launch(device, Grid::blocks(1), from, &mut to)?,
    }
    Ok(to.to_vec()?.iter().eq(values.chunks(THREADS).flat_map(|tile| tile.iter().rev())))
}
