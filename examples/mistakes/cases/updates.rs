//! Several threads update one cell of a buffer.

use super::Version;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

const SIDE: usize = 8;

fn matrix() -> Vec<u32> {
    (0..(SIDE * SIDE) as u32).collect()
}

/// A block for each cell of the product, and a thread for each term of its sum.
pub fn matrix_product(device: &Device, version: Version) -> Result<bool> {
    #[device]
    fn term(a: &[u32], cell: usize) -> u32 {
        let k = thread_idx().x as usize;
        a[cell / SIDE * SIDE + k] * a[k * SIDE + cell % SIDE]
    }

    #[kernel]
    fn square(block: Block, a: &[u32], product: &mut Cells<u32>) {
        let cell = block_idx().x as usize;
        let before = product[cell];
        block.sync();
        let after = before + term(a, cell);
        block.sync();
        product[cell] = after;
    }

    #[kernel]
    fn square_fixed(a: &[u32], product: &mut Cells<u32>) {
        let cell = block_idx().x as usize;
        product.atomic(cell).fetch_add(term(a, cell), Relaxed);
    }

    let (a, grid) = (matrix(), Grid::new(SIDE * SIDE, SIDE));
    let mut product = device.zeroed(a.len())?;
    match version {
        Version::Mistaken => square::launch(device, grid, device.upload(&a)?, &mut product)?,
        Version::Fixed => square_fixed::launch(device, grid, device.upload(&a)?, &mut product)?,
    }
    let cell = |i: usize| (0..SIDE).map(|k| a[i / SIDE * SIDE + k] * a[k * SIDE + i % SIDE]).sum();
    Ok(product.to_vec()?.into_iter().eq((0..a.len()).map::<u32, _>(cell)))
}

/// A block for each column, and a thread for each row.
pub fn matrix_vector(device: &Device, version: Version) -> Result<bool> {
    #[kernel]
    fn by_columns(a: &[u32], x: &[u32], y: &mut Cells<u32>) {
        let (row, column) = (thread_idx().x as usize, block_idx().x as usize);
        y[row] += a[row * SIDE + column] * x[column];
    }

    #[kernel]
    fn by_columns_fixed(a: &[u32], x: &[u32], y: &mut Cells<u32>) {
        let (row, column) = (thread_idx().x as usize, block_idx().x as usize);
        y.atomic(row).fetch_add(a[row * SIDE + column] * x[column], Relaxed);
    }

    let (a, x) = (device.upload(&matrix())?, device.upload(&[2; SIDE])?);
    let (mut y, grid) = (device.zeroed(SIDE)?, Grid::new(SIDE, SIDE));
    match version {
        Version::Mistaken => by_columns::launch(device, grid, a, x, &mut y)?,
        Version::Fixed => by_columns_fixed::launch(device, grid, a, x, &mut y)?,
    }
    Ok(y.to_vec()?.into_iter().eq(matrix().chunks(SIDE).map(|row| 2 * row.iter().sum::<u32>())))
}

pub fn transpose_in_place(device: &Device, version: Version) -> Result<bool> {
    #[kernel]
    fn transpose(a: &mut Cells<u32>) {
        let (i, j) = (thread_idx().y as usize, thread_idx().x as usize);
        (a[i * SIDE + j], a[j * SIDE + i]) = (a[j * SIDE + i], a[i * SIDE + j]);
    }

    #[kernel]
    fn transpose_fixed(a: &mut Cells<u32>) {
        let (i, j) = (thread_idx().y as usize, thread_idx().x as usize);
        if i < j {
            (a[i * SIDE + j], a[j * SIDE + i]) = (a[j * SIDE + i], a[i * SIDE + j]);
        }
    }

    let (mut a, grid) = (device.upload(&matrix())?, Grid::new(1, (SIDE, SIDE)));
    match version {
        Version::Mistaken => transpose::launch(device, grid, &mut a)?,
        Version::Fixed => transpose_fixed::launch(device, grid, &mut a)?,
    }
    let transposed = (0..SIDE * SIDE).map(|i| (i % SIDE * SIDE + i / SIDE) as u32);
    Ok(a.to_vec()?.into_iter().eq(transposed))
}
