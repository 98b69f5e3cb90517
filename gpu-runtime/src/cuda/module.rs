//! Loads compiled kernels, and launches them.

use super::status::PADDING_BITS;
use super::{Cuda, Shape, Stream, compile};
use crate::{Dim3, Error, Result};
use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::{result, sys};
use gpu_compiler::analysis::local_memory::{MAX_LOCAL_BYTES, describe_excess};
use gpu_compiler::ir::Axis;
use gpu_compiler::program::{Parameters, Program};
use std::ffi::{CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::OnceLock;

/// The fewest hardware threads for each multiprocessor with which a launch is coarsened.
const MIN_COARSENED_THREADS: u64 = 1536;

/// A kernel that the driver has loaded.
pub(crate) struct Module {
    stream: Stream,
    module: sys::CUmodule,
    function: sys::CUfunction,
    /// The coarsened entry, and the maximum block size that its register use allows.
    coarsened: Option<(sys::CUfunction, u32)>,
    /// The maximum block size that the kernel's register use allows.
    pub max_threads: u32,
    max_shared_bytes: usize,
    /// The build for lengths that live on the device, once a launch has had one.
    with_counts: OnceLock<Box<Module>>,
}

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl Send for Module {}
// SAFETY: the driver locks what it must, and no call through `&self` changes the module.
unsafe impl Sync for Module {}

/// A launch with its parameters laid out.
pub(crate) struct Call<'a> {
    pub(super) function: sys::CUfunction,
    pub(super) shape: Shape,
    pub(super) parameters: &'a Parameters,
    bytes: &'a [u8],
}

impl Call<'_> {
    pub(super) fn addresses(&self) -> Vec<*mut c_void> {
        let address = |&offset| self.bytes.as_ptr().wrapping_add(offset).cast_mut().cast();
        self.parameters.offsets.iter().map(address).collect()
    }

    /// # Safety
    ///
    /// The module, and the memory that the parameters name, must outlast the kernel.
    #[inline]
    pub(super) unsafe fn launch(self, stream: &Stream) -> Result<()> {
        let (Shape { blocks: b, threads: t, .. }, stream) = (self.shape, stream.bind_context()?);
        let (function, shared) = (self.function, self.shape.reserved_bytes());
        if self.parameters.is_cooperative {
            let (blocks, threads, arguments) =
                ((b.x, b.y, b.z), (t.x, t.y, t.z), &mut self.addresses());
            // SAFETY: each address is that of a parameter, and the driver copies them all.
            return Ok(unsafe {
                result::launch_cooperative_kernel(
                    function, blocks, threads, shared, stream, arguments,
                )
            }?);
        }
        // The list is `CU_LAUNCH_PARAM_BUFFER_POINTER`, `.._BUFFER_SIZE` and `.._END`.
        let mut size = self.bytes.len();
        let mut extra_list: [*mut c_void; 5] = [
            without_provenance_mut(1),
            self.bytes.as_ptr().cast_mut().cast(),
            without_provenance_mut(2),
            (&raw mut size).cast(),
            null_mut(),
        ];
        let (kernel_params, extra) = (null_mut(), extra_list.as_mut_ptr());
        // SAFETY: the bytes have the layout of the kernel's parameters, and the driver copies them.
        let code = unsafe {
            sys::cuLaunchKernel(
                function,
                b.x,
                b.y,
                b.z,
                t.x,
                t.y,
                t.z,
                shared,
                stream,
                kernel_params,
                extra,
            )
        };
        Ok(code.result()?)
    }
}

impl Cuda {
    pub fn load(&self, program: &Program, cubin: &[u8], max_shared_bytes: usize) -> Result<Module> {
        self.bind_context()?;
        let name = CString::new(&*program.entry).unwrap_or_default();
        // SAFETY: `cubin` is NVRTC's output for this GPU, and each handle is used while it lives.
        unsafe {
            let mut loaded = Module {
                stream: self.stream.clone(),
                module: result::module::load_data(cubin.as_ptr().cast())?,
                function: null_mut(),
                coarsened: None,
                max_threads: 0,
                max_shared_bytes,
                with_counts: OnceLock::new(),
            };
            let function = result::module::get_function(loaded.module, name)?;
            let get = |attribute| result::function::get_function_attribute(function, attribute);
            // NVRTC may keep more copies of an array than the compiler counted.
            let local_bytes = get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize;
            if local_bytes > MAX_LOCAL_BYTES {
                return Err(Error::Unsupported {
                    kernel: program.name,
                    reason: describe_excess(local_bytes),
                });
            }
            let dynamic = max_shared_bytes as i32 - get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            result::function::set_function_attribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                dynamic,
            )?;
            loaded.function = function;
            loaded.max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32;
            if let Some((name, _)) = &program.coarsened {
                let name = CString::new(&**name).unwrap_or_default();
                let function = result::module::get_function(loaded.module, name)?;
                let attribute = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
                let max_threads = result::function::get_function_attribute(function, attribute)?;
                loaded.coarsened = Some((function, max_threads as u32));
            }
            Ok(loaded)
        }
    }

    /// Returns the number of blocks of `shape` that are resident on one multiprocessor.
    pub fn compute_occupancy(&self, module: &Module, shape: Shape) -> Result<usize> {
        self.bind_context()?;
        let (threads, shared) = (shape.threads.volume() as i32, shape.reserved_bytes() as usize);
        // SAFETY: the module is loaded.
        let blocks = unsafe {
            result::occupancy::max_active_block_per_multiprocessor(module.function, threads, shared)
        }?;
        Ok(blocks as usize)
    }

    /// The first words of every launch's arguments, which make its `rs::Site`. In a graph, `slot`
    /// is the address of the variable that holds the slot.
    #[inline]
    pub fn site(&self, program: &Program, slot: u64, kernel: usize, shape: Shape) -> [u64; 3] {
        let is_along_y = program.coarsened.as_ref().is_some_and(|(_, own)| own.axis == Axis::Y);
        let block_count = if is_along_y { shape.blocks.y } else { shape.blocks.x };
        let padding_bytes = shape.reserved_bytes() as usize - shape.shared_bytes;
        [
            self.status.address,
            slot,
            (kernel << PADDING_BITS | padding_bytes) as u64 | u64::from(block_count) << 32,
        ]
    }

    /// `bytes` are the site and the arguments of `program`. With `has_counts`, the length of one
    /// lives on the device.
    #[inline]
    pub fn call<'a>(
        &self,
        program: &'a Program,
        module: &Module,
        shape: Shape,
        has_counts: bool,
        bytes: &'a [u8],
    ) -> Result<Call<'a>> {
        let parameters = &program.parameters;
        let module = if has_counts && !parameters.is_cooperative {
            self.load_counted_build(program, module, shape)?
        } else {
            module
        };
        let (function, shape) =
            self.choose_coarsened(program, module, shape).unwrap_or((module.function, shape));
        Ok(Call { function, shape, parameters, bytes })
    }

    /// The coarsened entry and its shape, if it can run the launch and still fill the GPU.
    #[inline]
    fn choose_coarsened(
        &self,
        program: &Program,
        module: &Module,
        shape: Shape,
    ) -> Option<(sys::CUfunction, Shape)> {
        let ((function, max_threads), (_, coarsening)) =
            (module.coarsened?, program.coarsened.as_ref()?);
        let [blocks, threads] = [shape.blocks, shape.threads].map(|Dim3 { x, y, z }| [x, y, z]);
        let [x, y, z] = coarsening.map_grid(blocks, threads)?;
        let (blocks, block_size) = (Dim3 { x, y, z }, shape.threads.volume());
        let fills_gpu = blocks.volume().saturating_mul(block_size)
            >= self.multiprocessors as u64 * MIN_COARSENED_THREADS;
        let fits = block_size <= max_threads.into() && shape.shared_bytes == 0;
        (fits && (fills_gpu || coarsening.is_forced))
            .then_some((function, Shape { blocks, ..shape }))
    }

    fn load_counted_build<'a>(
        &self,
        program: &Program,
        module: &'a Module,
        shape: Shape,
    ) -> Result<&'a Module> {
        let build = match module.with_counts.get() {
            Some(build) => build,
            None => {
                let build = self.load(
                    program,
                    &compile::compile_build(program, &self.target, true)?,
                    module.max_shared_bytes,
                )?;
                module.with_counts.get_or_init(|| Box::new(build))
            }
        };
        if shape.threads.volume() > build.max_threads.into() {
            let (name, max_threads) = (program.name, build.max_threads);
            let reason = format!(
                "with lengths on the device it has registers for {max_threads} threads; declare `max_threads`"
            );
            return Err(Error::BadGrid { kernel: name, reason });
        }
        Ok(build)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.stream.wait().is_ok() {
            // SAFETY: its launches have ended, as a device waits for all streams before this.
            let _ = unsafe { result::module::unload(self.module) };
        }
    }
}
