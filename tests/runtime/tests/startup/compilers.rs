//! NVIDIA's own NVRTC, in each supported version and for each kind of target.

use crate::environment::{Environment, run_if_child};
use crate::scale;
use gpu_algorithms::{Max, Sum, compact_indices, kernels};
use gpu_runtime::Setup;
use gpu_runtime::prelude::*;
use std::path::{Path, PathBuf};

pub const OLDEST_WHEEL: &str = "nvrtc12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12";
const LATEST_WHEEL: &str = "nvrtc-latest/nvidia/cu13/lib/libnvrtc.so.13";

/// The absolute path of `library`, which scripts/test installs under `target`.
pub fn find_wheel(library: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target").join(library);
    assert!(path.exists(), "{} is missing; scripts/test fetches it", path.display());
    path
}

#[kernel]
fn select_limit(index: usize, out: &mut Cells<f32>) {
    const LIMITS: [f32; 2] = [f32::INFINITY, f32::NAN];
    out[0] = LIMITS[index].min(f32::INFINITY);
}

/// NVRTC 13.5 crashes on this loop for sm_120, unless it is told not to unroll it.
#[kernel]
fn sum_prefix(last: usize, input: &[u32], out: &mut Cells<u32>) {
    let count = last + 1;
    let prefix = &input[..count];
    out[0] = input.iter().zip(0..prefix.len()).fold(0, |sum, (value, _)| sum + value);
}

/// Compiles representative kernels for `GPU_COMPILE_FOR`, and returns NVRTC's major version.
fn compile_kernels() -> String {
    let device = Device::open().unwrap();
    let sets = [kernels::scan::<f32>(Sum), kernels::sort::<u32>(), kernels::shift_rows::<u8>()];
    device.prepare(sets.concat()).unwrap();
    // These have vector atomics and NaN constants, which need recent features.
    let sets =
        [kernels::add_quads::<f32>(), kernels::reduce::<f32>(Max), vec![select_limit::kernel()]];
    device.prepare(sets.concat()).unwrap();
    device.prepare([sum_prefix::kernel()]).unwrap();
    // This one crashes the versions that are rejected.
    let wide = device.zeroed(1).unwrap();
    compact_indices(wide, device_fn!(|x: [u64; 9]| x[8] & 1 == 0)).unwrap();
    assert!(scale::kernel::<2>().cubin("sm_90").unwrap().starts_with(b"\x7fELF"));
    Setup::find().nvrtc.unwrap().0.major.to_string()
}

fn compile_with(library: &str, targets: &str) -> String {
    run_if_child(compile_kernels);
    let environment = Environment::new()
        .with_variable("GPU_NVRTC", find_wheel(library))
        .with_variable("GPU_DEVICE", "cpu");
    environment.with_variable("GPU_COMPILE_FOR", targets).run_child()
}

#[test]
fn the_oldest_nvrtc_compiles_the_algorithms() {
    assert_eq!(compile_with(OLDEST_WHEEL, "sm_90"), "12");
}

/// From sm_100 on, NVRTC uses another version of LLVM.
#[test]
fn the_latest_nvrtc_compiles_the_algorithms_for_sm_120() {
    assert_eq!(compile_with(LATEST_WHEEL, "sm_120"), "13");
}
