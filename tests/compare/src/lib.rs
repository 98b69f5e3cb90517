//! Checks that device code means what rustc says.
//!
//! A [`Subject`] runs as plain Rust, which is the oracle, and on the device that `GPU_DEVICE`
//! names. The CPU device does not run the CUDA text, so there an emulator does, with the host's
//! C++ compiler. A [`KernelTest`] does the same for a kernel of several threads.

mod digest;
mod emulator;
mod kernel_test;
mod launch_config;
mod subject;

pub use digest::{Digest, mix};
pub use emulator::{ARCHITECTURES, EmulatedFault, EmulatedKernel, Schedule, UNDEFINED_BEHAVIOUR};
pub use kernel_test::KernelTest;
pub use launch_config::LaunchConfig;
pub use subject::Subject;

use gpu_runtime::{Device, Error};
use std::fmt::Debug;

/// A function's result, or the message of its panic.
pub type Outcome<O> = Result<O, String>;

/// Equality that distinguishes `-0.0` from `0.0`, and treats all NaNs as equal.
pub fn is_same<O: Debug>(a: &Outcome<O>, b: &Outcome<O>) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

/// Returns the Cartesian product of `values` with itself.
pub fn pairs<T: Copy>(values: &[T]) -> impl Iterator<Item = (T, T)> {
    values.iter().flat_map(move |&a| values.iter().map(move |&b| (a, b)))
}

fn get_backend_name(device: &Device) -> &'static str {
    if device.is_gpu() { "on the GPU" } else { "on the CPU device" }
}

/// Panics if `error` is not a fault.
fn get_fault_message(error: Error) -> String {
    error.fault().unwrap_or_else(|| panic!("{error}")).message.clone()
}
