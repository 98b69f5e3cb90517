//! Prints what this machine has for running kernels, and what it lacks.
//!
//! It fails if a program that calls `Device::open` could not run a kernel.

use gpu_runtime::prelude::*;
use gpu_runtime::{Result, Setup};
use std::path::PathBuf;
use std::process::ExitCode;

#[kernel]
fn write_indices(output: &mut Cells<usize>) {
    for i in grid_stride(output.len()) {
        output[i] = i;
    }
}

/// Runs a kernel on `device`, and returns the device's description.
fn check_device(device: &Device) -> Result<String> {
    let mut output = device.unwritten(3)?;
    write_indices::launch(device, Grid::covering(3), &mut output)?;
    assert_eq!(output.to_vec()?, [0, 1, 2], "the kernel gave a wrong result");
    let info = device.info();
    let gpu_details = info.compute_capability.map(|(major, minor)| {
        format!(", sm_{major}{minor}, {:.0} GiB", info.memory_bytes as f64 / f64::from(1 << 30))
    });
    Ok(format!("{}{}; it runs a kernel", info.name, gpu_details.unwrap_or_default()))
}

fn describe_cache((directory, max_bytes): (PathBuf, u64)) -> String {
    format!("{}, up to {} MiB", directory.display(), max_bytes >> 20)
}

/// Prints the `result` for `component`, and returns whether it is `Ok`.
fn print_status(component: &str, result: Result<String>) -> bool {
    match &result {
        Ok(text) => println!("{component:13} ok       {text}"),
        Err(error) => println!("{component:13} problem  {error}"),
    }
    result.is_ok()
}

fn main() -> ExitCode {
    let Setup { driver, gpus, nvrtc, cache, .. } = Setup::find();
    let has_driver = print_status("Driver", driver.map(|version| format!("for CUDA {version}")));
    print_status("NVRTC", nvrtc.map(|(version, path)| format!("{version}, {}", path.display())));
    print_status("Cache", cache.map(|cache| cache.map_or("off".into(), describe_cache)));
    if has_driver {
        // If there is no GPU, the error from opening ordinal 0 gives the cause.
        for ordinal in 0..gpus.unwrap_or(0).max(1) {
            print_status(
                &format!("GPU {ordinal}"),
                Device::cuda(ordinal).and_then(|gpu| check_device(&gpu)),
            );
        }
    }
    let works =
        print_status("Device::open", Device::open().and_then(|device| check_device(&device)));
    if works { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
