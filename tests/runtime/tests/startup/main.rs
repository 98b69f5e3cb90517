//! Finding the driver and NVRTC, and the cache of kernels. A process loads each library once, so
//! each case runs in a process of its own, in an environment of a directory and mock libraries.

// The mocks are ELF libraries that `LD_LIBRARY_PATH` selects, and NVRTC comes from Linux wheels.
#![cfg(target_os = "linux")]

mod build;
mod cache;
mod compilers;
mod driver;
mod environment;
mod setup;

use gpu_runtime::prelude::*;

#[kernel]
fn scale<const FACTOR: u32>(values: &mut Cells<u32>) {
    for i in grid_stride(values.len()) {
        values[i] *= FACTOR;
    }
}
