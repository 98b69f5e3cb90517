//! Shards a scatter-add over all GPUs, and adds their partial results with NCCL.
//!
//! It needs a GPU, and `libnccl.so` on the library path.

use cudarc::nccl::result::NcclError;
use cudarc::nccl::{self, Comm, ReduceOp};
use gpu_algorithms::{Sum, generate, scatter_reduce};
use gpu_runtime::prelude::*;
use gpu_workspace::random_below;
use std::error::Error;

const VALUE_COUNT: usize = 1 << 24;
const OUTPUT_LEN: usize = 1 << 16;

/// Returns the scatter-add of the values `first..first + len`, which `device` generates.
fn scatter_shard(device: &Device, first: usize, len: usize) -> gpu_runtime::Result<Buffer<u32>> {
    let indices = generate(device, len, device_fn!(move |i: usize| get_output_index(first + i)))?;
    let values = generate(device, len, device_fn!(move |i: usize| get_value(first + i)))?;
    let mut sums = device.zeroed(OUTPUT_LEN)?;
    scatter_reduce(&mut sums, indices, values, Sum).map(|()| sums)
}

#[device]
fn get_output_index(index: usize) -> u32 {
    random_below(1, index, OUTPUT_LEN)
}

#[device]
fn get_value(index: usize) -> u32 {
    random_below(2, index, 1000)
}

fn format_nccl_error(error: NcclError) -> String {
    format!("NCCL failed: {:?}", error.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let devices = (0..Device::gpu_count()?).map(Device::cuda).collect::<Result<Vec<_>, _>>()?;
    // SAFETY: loading NCCL runs no code with requirements of its own.
    if devices.is_empty() || !unsafe { nccl::sys::is_culib_present() } {
        return Err("this example needs a GPU, and libnccl.so on the library path".into());
    }
    // NCCL works on the devices' own streams, so nothing waits until the results are read.
    let streams = devices.iter().flat_map(Device::cuda_stream).cloned().collect();
    let ranks = Comm::from_devices(streams).map_err(format_nccl_error)?;

    let mut sums = Vec::new();
    for (rank, device) in devices.iter().enumerate() {
        let [first, end] = [rank, rank + 1].map(|rank| VALUE_COUNT * rank / devices.len());
        sums.push(scatter_shard(device, first, end - first)?);
    }

    // The borrows last until the group ends, since only then does NCCL start its work.
    let mut borrows = sums.iter_mut().map(Output::lend_mut).collect::<Result<Vec<_>, _>>()?;
    nccl::group_start().map_err(format_nccl_error)?;
    for (rank, borrow) in ranks.iter().zip(&mut borrows) {
        rank.all_reduce_in_place(borrow, &ReduceOp::Sum).map_err(format_nccl_error)?;
    }
    nccl::group_end().map_err(format_nccl_error)?;

    let mut expected = vec![0; OUTPUT_LEN];
    (0..VALUE_COUNT)
        .for_each(|index| expected[get_output_index(index) as usize] += get_value(index));
    // A fault stays on its device, so every device is read before any result is trusted.
    for (rank, merged) in sums.iter().enumerate() {
        if merged.to_vec()? != expected {
            return Err(format!("the sums on GPU {rank} differ from the host's").into());
        }
    }
    println!(
        "{VALUE_COUNT} values were summed into {OUTPUT_LEN} elements on {} GPU(s), as on the host",
        devices.len()
    );
    Ok(())
}
