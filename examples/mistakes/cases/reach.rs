//! Bounds guards that admit the wrong threads.

use super::Version;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

pub fn double(device: &Device, version: Version) -> Result<bool> {
    #[kernel]
    fn double_all(values: &mut Cells<u32>) {
        let index = (block_idx().x * block_dim().x + thread_idx().x) as usize;
        if index > values.len() {
            return;
        }
        values[index] *= 2;
    }

    #[kernel]
    fn double_all_fixed(values: &mut Cells<u32>) {
        let index = (block_idx().x * block_dim().x + thread_idx().x) as usize;
        if index >= values.len() {
            return;
        }
        values[index] *= 2;
    }

    let (mut values, grid) = (device.upload(&[3; 1000])?, Grid::covering(1000));
    match version {
        Version::Mistaken => double_all::launch(device, grid, &mut values)?,
        Version::Fixed => double_all_fixed::launch(device, grid, &mut values)?,
    }
    Ok(values.to_vec()? == [6; 1000])
}

/// A plain `if` around the shuffle does not compile. `uniform` suppresses that error, but its claim
/// holds only if the length is a multiple of 32.
pub fn differences(device: &Device, version: Version) -> Result<bool> {
    #[kernel(threads = 32)]
    fn subtract_previous(warp: Warp, values: &mut Cells<u32>) {
        let lane = warp.lane() as usize;
        if warp.uniform(lane < values.len()) {
            let value = values[lane];
            values[lane] = value - warp.shuffle_up(value, 1);
        }
    }

    #[kernel(threads = 32)]
    fn subtract_previous_fixed(warp: Warp, values: &mut Cells<u32>) {
        let lane = warp.lane() as usize;
        let value = values.get(lane).unwrap_or(0);
        let previous = warp.shuffle_up(value, 1);
        if lane < values.len() {
            values[lane] = value - previous;
        }
    }

    let (mut values, grid) = (device.upload(&[1, 4, 9, 16, 25])?, Grid::blocks(1));
    match version {
        Version::Mistaken => subtract_previous::launch(device, grid, &mut values)?,
        Version::Fixed => subtract_previous_fixed::launch(device, grid, &mut values)?,
    }
    Ok(values.to_vec()? == [0, 3, 5, 7, 9])
}
