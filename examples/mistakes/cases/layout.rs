//! Kernels that are correct but slow. The memory report shows why.

use super::Version;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

pub fn sum_three(device: &Device, version: Version) -> Result<bool> {
    #[kernel]
    fn interleaved(a: &[f64], sums: &mut Cells<f64>) {
        for i in grid_stride(sums.len()) {
            sums[i] = a[3 * i] + a[3 * i + 1] + a[3 * i + 2];
        }
    }

    #[kernel]
    fn shifted(a: &[f64], sums: &mut Cells<f64>) {
        for i in grid_stride(sums.len()) {
            sums[i] = a[i] + a[i + 10] + a[i + 2 * sums.len()];
        }
    }

    const N: usize = 1024;
    let (a, mut sums) = (device.upload(&[0.5; 3 * N])?, device.unwritten(N)?);
    match version {
        Version::Mistaken => interleaved::launch(device, Grid::covering(N), a, &mut sums)?,
        Version::Fixed => shifted::launch(device, Grid::covering(N), a, &mut sums)?,
    }
    Ok(sums.to_vec()? == [1.5; N])
}

/// With rows of 32 words, a column of the tile lies in one bank. One word of padding avoids the
/// conflicts.
pub fn transpose_tile(device: &Device, version: Version) -> Result<bool> {
    #[kernel(threads = (32, 32))]
    fn transpose<const PITCH: usize>(block: Block, a: &mut Cells<u32>) {
        let tile = shared![[u32; PITCH]; 32];
        let (row, column) = (thread_idx().y as usize, thread_idx().x as usize);
        tile[row][column] = a[32 * row + column];
        block.sync();
        a[32 * row + column] = tile[column][row];
    }

    let mut a = device.upload(&(0..1024).collect::<Vec<_>>())?;
    match version {
        Version::Mistaken => transpose::launch::<32>(device, Grid::blocks(1), &mut a)?,
        Version::Fixed => transpose::launch::<33>(device, Grid::blocks(1), &mut a)?,
    }
    Ok(a.to_vec()?.into_iter().eq((0..1024).map(|i| i % 32 * 32 + i / 32)))
}
