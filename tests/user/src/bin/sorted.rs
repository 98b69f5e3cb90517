//! Runs a kernel and two algorithms, and prints the kernel's CUBIN.

use gpu_runtime::prelude::*;
use user::{Offset, shifted};

#[kernel(threads = 32)]
fn shift(block: Block, offset: Offset, from: &[u32], to: &mut Cells<u32>) {
    let (staged, rank) = (shared![u32; 32], block.rank() as usize);
    staged[rank] = from.get(rank).copied().unwrap_or(0);
    block.sync();
    if rank < to.len() {
        to[rank] = shifted(staged[rank], offset);
    }
}

fn main() -> gpu_runtime::Result<()> {
    let device = Device::open()?;
    let mut values = device.unwritten(4)?;
    shift::launch(&device, Grid::blocks(1), Offset(5), device.upload(&[3, 0, 2, 1])?, &mut values)?;
    gpu_algorithms::sort(&mut values)?;
    let threshold = shifted(0, Offset(5));
    let rest = gpu_algorithms::compact(&values, device_fn!(move |value: u32| value > threshold))?;
    assert_eq!(rest.to_vec()?, [threshold + 1, threshold + 2, threshold + 3]);
    println!("{:?}", shift::kernel().cubin("sm_90")?);
    Ok(())
}
