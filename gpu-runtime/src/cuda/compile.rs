//! Obtains a kernel's CUBIN, from the cache or from NVRTC.

use super::cache::Cache;
use super::{CudaVersion, SetupError, nvrtc};
use crate::{Error, Result};
use gpu_compiler::program::Program;

/// From this version on, NVRTC has a cache of its own, which would only duplicate ours.
const FIRST_NVRTC_WITH_CACHE: CudaVersion = CudaVersion { major: 12, minor: 9 };

fn options(program: &Program, target: &str, has_counts: bool, nvrtc: CudaVersion) -> Vec<String> {
    // NVRTC contracts to FMA by default; rustc never does.
    let math = if program.options.fast_math { "--use_fast_math" } else { "--fmad=false" };
    let counts = if has_counts { "-URS_NO_COUNTS" } else { "-DRS_NO_COUNTS" };
    let options = [
        &format!("--gpu-architecture={target}"),
        math,
        counts,
        "--std=c++17",
        "-default-device",
        "--disable-warnings",
        "--generate-line-info",
        // This leaves out textures and the device's runtime, which saves time.
        "--minimal",
        // With this analysis, NVRTC up to 13.5 miscompiles a loop to one iteration if it can exit
        // when its counter falls below its start, as in the checks of `i - start` and
        // `x[start..i]`.
        "-Xnvvm=-Xopt",
        "-Xnvvm=-track-trip-count-more=false",
    ];
    let no_cache = (nvrtc >= FIRST_NVRTC_WITH_CACHE).then_some("--no-cache");
    // From sm_100 on, NVRTC 13.5 crashes when it unrolls some loops with several exits.
    let is_blackwell_or_later = target.bytes().filter(u8::is_ascii_digit).count() > 2;
    let unrolling = ["-Xnvvm=-Xopt", "-Xnvvm=-unroll-runtime-multi-exit=false"];
    let unrolling = unrolling.into_iter().filter(|_| is_blackwell_or_later);
    options.into_iter().chain(no_cache).chain(unrolling).map(String::from).collect()
}

/// Compiles for a `target` such as `sm_90`.
pub(crate) fn compile(program: &Program, target: &str) -> Result<Vec<u8>> {
    // The occupancy of a cooperative launch must not depend on its arguments.
    compile_build(program, target, program.parameters.is_cooperative)
}

/// Like `compile`. `has_counts` selects the build that supports device-side lengths.
pub(super) fn compile_build(program: &Program, target: &str, has_counts: bool) -> Result<Vec<u8>> {
    let (nvrtc, cache) = (nvrtc::load_library()?, Cache::from_env()?);
    nvrtc.check_target(target, |choices| {
        Error::InvalidArgument(format!("there is no target `{target}`; choose {choices}"))
    })?;
    let options = options(program, target, has_counts, nvrtc.version);
    let key = format!(
        "{}\0{}\0{}\0",
        nvrtc.format_identity(),
        options.join("\0"),
        program.source.annotated
    );
    if let Some(cubin) = cache.as_ref().and_then(|cache| cache.get(key.as_bytes())) {
        return Ok(cubin);
    }
    let cubin = nvrtc.compile(program.name, &program.source.annotated, &options)?;
    // A cache that cannot be written only makes the next start slower.
    let _ = cache.map(|cache| cache.put(key.as_bytes(), &cubin));
    Ok(cubin)
}

/// The targets that `GPU_COMPILE_FOR` names.
pub(crate) fn targets_from_env() -> Result<Vec<String>> {
    const NAME: &str = "GPU_COMPILE_FOR";
    let value = std::env::var_os(NAME).unwrap_or_default();
    let value = value.to_string_lossy();
    let check = |target: &str| {
        let create_error =
            |choices| SetupError::variable(NAME, &value, &format!("{choices}, or a list of them"));
        nvrtc::load_library()?.check_target(target, create_error).map(|()| target.to_owned())
    };
    value.split([',', ' ']).filter(|target| !target.is_empty()).map(check).collect()
}
