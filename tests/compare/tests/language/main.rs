//! Device code means what rustc says. `gpu_compare` runs each subject as plain Rust, on the
//! device, and as CUDA text under the host's C++ compiler.

// These tests write on purpose what lints warn of.
#![allow(clippy::all, unused_assignments, unused_braces, unused_parens)]

mod abstraction;
mod arithmetic;
mod control;
mod debugging;
mod evaluation;
mod everyday;
mod floats;
mod hardware;
mod hazards;
mod names;
mod optimizer;
mod resolution;
mod size;
mod snapshots;
mod threads;

use gpu_runtime::{Device, Fault};

/// The fault that `outcome` must be.
#[track_caller]
fn fault_of<T: std::fmt::Debug>(outcome: gpu_runtime::Result<T>) -> Fault {
    outcome.unwrap_err().fault().expect("the error is a fault").clone()
}

fn device() -> Device {
    Device::open().unwrap()
}
