//! Compiles the CUDA C++ references with nvcc, and launches them on the device's stream.

use crate::Result;
use crate::harness::{BLOCK_SIZE, Shape, TILE_SIZE};
use gpu_runtime::cudarc::driver::{CudaStream, result as driver, sys::CUmodule};
use gpu_runtime::prelude::*;
use std::ffi::CString;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

/// A kernel argument as a little-endian word, of which the driver reads the parameter's size.
pub trait Argument {
    fn to_word(self) -> u64;
}

impl Argument for usize {
    fn to_word(self) -> u64 {
        i32::try_from(self).expect("a `usize` argument must fit the reference's `int`") as u64
    }
}

impl Argument for u32 {
    fn to_word(self) -> u64 {
        self.into()
    }
}

impl Argument for u8 {
    fn to_word(self) -> u64 {
        self.into()
    }
}

impl Argument for f32 {
    fn to_word(self) -> u64 {
        self.to_bits().into()
    }
}

impl<T: Element> Argument for &Buffer<T> {
    fn to_word(self) -> u64 {
        self.view().address()
    }
}

/// Two builds of the same source.
pub struct References {
    /// Built with nvcc's defaults, for timing.
    pub default: Module,
    /// Built without FMA contraction, for comparing results. It rounds as Rust does, so integers
    /// that derive from floats, such as iteration counts, match exactly.
    pub unfused: Module,
}

impl References {
    pub fn compile(device: &Device, source: &str) -> Result<Self> {
        let (stream, (major, minor)) =
            device
                .cuda_stream()
                .zip(device.info().compute_capability)
                .ok_or("the references need a GPU, and this is the CPU device")?;
        let architecture = format!("-arch=sm_{major}{minor}");
        let constants =
            format!("constexpr int BLOCK_SIZE = {BLOCK_SIZE}, TILE_SIZE = {TILE_SIZE};\n");
        let directory = std::env::temp_dir().join(format!("textbook-{}", std::process::id()));
        std::fs::create_dir(&directory)
            .map_err(|error| format!("cannot create {}: {error}", directory.display()))?;
        let source_path = directory.join("references.cu");
        std::fs::write(&source_path, constants + source)?;
        let default = Module::compile(stream, &source_path, &[&architecture]);
        let unfused = Module::compile(stream, &source_path, &[&architecture, "-fmad=false"]);
        std::fs::remove_dir_all(directory)?;
        Ok(Self { default: default?, unfused: unfused? })
    }
}

/// A module that stays loaded until the process exits.
pub struct Module {
    handle: CUmodule,
    stream: Arc<CudaStream>,
}

impl Module {
    fn compile(stream: &Arc<CudaStream>, source_path: &Path, options: &[&str]) -> Result<Self> {
        let cubin_path = source_path.with_extension("cubin");
        let status = Command::new("nvcc")
            .args(options)
            .args(["-cubin", "-o"])
            .args([&cubin_path, source_path])
            .status()
            .map_err(|error| format!("the references need nvcc on the PATH: {error}"))?;
        if !status.success() {
            return Err(format!("nvcc could not compile the references: {status}").into());
        }
        let cubin = std::fs::read(cubin_path)?;
        stream.context().bind_to_thread()?;
        // SAFETY: `cubin` is nvcc's output. It is leaked, so it outlives lazy kernel loading.
        let handle = unsafe { driver::module::load_data(cubin.leak().as_ptr().cast()) }?;
        Ok(Self { handle, stream: stream.clone() })
    }

    /// Returns a closure that launches the kernel `name`.
    ///
    /// # Safety
    ///
    /// `arguments` must match the kernel's parameters, and their buffers must cover all of its
    /// accesses and outlive the closure.
    pub unsafe fn bind_kernel(
        &self,
        name: &str,
        Shape { blocks, threads }: Shape,
        mut arguments: Vec<u64>,
    ) -> Result<impl FnMut() -> Result<()>> {
        self.stream.context().bind_to_thread()?;
        // SAFETY: the module is never unloaded.
        let function = unsafe { driver::module::get_function(self.handle, CString::new(name)?) }
            .map_err(|error| format!("cannot load the reference `{name}`: {error}"))?;
        let (stream, mut pointers) = (self.stream.cu_stream(), Vec::new());
        Ok(move || {
            pointers.clear();
            pointers.extend(arguments.iter_mut().map(|word| std::ptr::from_mut(word).cast()));
            // SAFETY: the caller guarantees that `arguments` are valid for this kernel.
            unsafe { driver::launch_kernel(function, blocks, threads, 0, stream, &mut pointers) }?;
            Ok(())
        })
    }
}
