//! Helpers that the test packages share.

use gpu_runtime::{Device, Fault, Result};

/// Opens the device that `GPU_DEVICE` names. Each test opens its own, so tests share no state.
pub fn open_device() -> Device {
    Device::open().unwrap()
}

/// Returns the fault in `result`, and panics if `result` is a success or another error.
#[track_caller]
pub fn expect_fault<T>(result: Result<T>) -> Fault {
    match result {
        Ok(_) => panic!("the kernel should have failed"),
        Err(error) => error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone(),
    }
}
