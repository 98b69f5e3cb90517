//! A GPU or the CPU, with the kernels that it has compiled.

use super::clear::ClearKernel;
use super::faults::{FaultTracker, Watchdog};
use super::lock;
use super::pool::Pool;
use super::streams::{Handle, StreamEntry};
use crate::compilation::compile_kernel;
use crate::cuda::{self, Cuda, GpuProperties, Module};
use crate::fault::Reports;
use crate::{CpuOptions, Error, Kernel, MemoryReport, Result};
use cudarc::driver::CudaStream;
use gpu_compiler::program::Program;
use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// Where kernels run and buffers live: one stream of a GPU, or of the CPU. A clone is the same
/// stream, and any thread may use it.
///
/// Work runs in the order in which it was started, and the host continues meanwhile. A *wait* is
/// [`sync`](Self::sync) or any call that reads a buffer. A read returns the failure of the work
/// that its data comes from, and `sync` the first failure that the stream has not reported.
#[derive(Clone)]
pub struct Device(pub(super) Arc<Handle>);

/// The state that the streams of one device share. `state` is always locked before any other lock.
pub(super) struct DeviceContext {
    state: Mutex<State>,
    pub streams: Mutex<Vec<StreamEntry>>,
    pub pool: Mutex<Pool>,
    /// No other lock is taken and no driver call is made while this one is held, so the watchdog
    /// can always get it.
    pub faults: Arc<Mutex<FaultTracker>>,
    /// Empty on the CPU.
    watchdog: OnceLock<Watchdog>,
    info: DeviceInfo,
    /// `None` on the CPU.
    pub cuda: Option<Cuda>,
    /// Loaded when a CUDA graph first clears memory.
    pub clear_kernel: OnceLock<ClearKernel>,
    /// The targets that the CPU device also compiles each kernel for.
    compile_for: Result<Vec<String>>,
    cpu_options: CpuOptions,
}

impl Drop for DeviceContext {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        // The modules and the status are dropped next, so no kernel may be in flight. An error here
        // means that the context is already lost.
        let _ = self.wait_all_streams().and_then(|()| self.collect_reports(&mut state));
        lock(&self.pool).clear();
        let _ = self.wait_all_streams();
        // Print the traffic that no `memory_report` call took; `GPU_MEMORY_REPORT` relies on this.
        if !state.traffic.lines().is_empty() {
            let _ = write!(std::io::stderr(), "{}", state.traffic);
        }
    }
}

#[derive(Default)]
pub(super) struct State {
    kernel_indices: BTreeMap<TypeId, usize>,
    pub kernels: Vec<(Program, Option<Module>)>,
    /// The outcome so far of the work that the CPU device is running.
    pub reports: Reports,
    /// Scratch buffers for a launch's arguments, reused so that a launch allocates nothing.
    pub words: Vec<u64>,
    pub parameters: Vec<u8>,
    pub traffic: MemoryReport,
}

/// The properties of a device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The GPU's name, or `CPU`.
    pub name: String,
    /// Such as `(9, 0)` for sm_90; none on the CPU.
    pub compute_capability: Option<(u32, u32)>,
    /// The GPU's memory; 0 on the CPU, which uses the host's.
    pub memory_bytes: usize,
    /// The number of multiprocessors.
    pub multiprocessors: usize,
    /// The maximum shared memory of one block.
    pub max_shared_bytes: usize,
}

impl Device {
    /// Opens the device that `GPU_DEVICE` names: `cpu`, `cuda` or `cuda:1`.
    ///
    /// If that is unset, opens the first GPU, or the CPU where the machine has none. A GPU that
    /// is there but unusable is an error that says what to install. The CPU device takes
    /// [`CpuOptions::from_env`].
    pub fn open() -> Result<Self> {
        let selection = std::env::var_os("GPU_DEVICE").unwrap_or_default();
        let selection = selection.to_string_lossy().trim().to_ascii_lowercase();
        let open_cpu = || cuda::targets_from_env().and(CpuOptions::from_env()).map(Self::cpu_with);
        match (selection.as_str(), selection.strip_prefix("cuda:").map(str::parse)) {
            ("", _) if !cuda::is_gpu_present() => open_cpu(),
            ("cpu", _) => open_cpu(),
            ("" | "cuda", _) => Self::cuda(0),
            (_, Some(Ok(ordinal))) => Self::cuda(ordinal),
            _ => Err(crate::SetupError::variable(
                "GPU_DEVICE",
                &selection,
                "`cpu`, `cuda` or `cuda:N`",
            )),
        }
    }

    /// Opens the GPU with this number. Each call returns a device of its own, which shares no
    /// buffers and no faults with the others.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Cuda::open(ordinal).and_then(Self::from_gpu)
    }

    /// The number of GPUs that the process may use.
    pub fn gpu_count() -> Result<usize> {
        if cuda::is_gpu_present() { cuda::count_gpus() } else { Ok(0) }
    }

    /// A device whose work goes to a stream that the application has, in that stream's context.
    pub fn from_cudarc(stream: Arc<CudaStream>) -> Result<Self> {
        if stream == stream.context().per_thread_stream() {
            return Err(Error::InvalidArgument(
                "the per-thread stream differs between threads; use `new_stream` or `default_stream`".into(),
            ));
        }
        Cuda::from_stream(stream).and_then(Self::from_gpu)
    }

    fn from_gpu((cuda, gpu): (Cuda, GpuProperties)) -> Result<Self> {
        let info = DeviceInfo {
            name: gpu.name,
            compute_capability: Some(gpu.capability),
            memory_bytes: gpu.memory_bytes,
            multiprocessors: gpu.multiprocessors,
            max_shared_bytes: gpu.max_shared_bytes,
        };
        let flags = cuda.status.flags.clone();
        let device = Self::new(info, Some(cuda), Ok(Vec::new()), CpuOptions::default());
        let watchdog = Watchdog::spawn(device.context().faults.clone(), flags)?;
        device.context().watchdog.get_or_init(|| watchdog);
        Ok(device)
    }

    fn new(
        info: DeviceInfo,
        cuda: Option<Cuda>,
        compile_for: Result<Vec<String>>,
        cpu_options: CpuOptions,
    ) -> Self {
        let stream = cuda.as_ref().map(|cuda| cuda.stream.clone());
        let context = Arc::new(DeviceContext {
            state: Mutex::default(),
            streams: Mutex::default(),
            pool: Mutex::new(Pool::new(info.memory_bytes)),
            faults: Arc::new(Mutex::new(FaultTracker::new(cuda.is_some()))),
            watchdog: OnceLock::new(),
            info,
            cuda,
            clear_kernel: OnceLock::new(),
            compile_for,
            cpu_options,
        });
        context.register_stream(0, stream)
    }

    /// Opens the CPU device, with all checks on.
    pub fn cpu() -> Self {
        Self::cpu_with(CpuOptions::default())
    }

    /// Opens the CPU device. With `GPU_COMPILE_FOR=sm_75,sm_90` set, it also compiles each kernel
    /// with NVRTC for those targets.
    pub fn cpu_with(cpu_options: CpuOptions) -> Self {
        let compile_for = cuda::targets_from_env();
        let info = DeviceInfo {
            name: "CPU".into(),
            compute_capability: None,
            memory_bytes: 0,
            multiprocessors: 2,
            max_shared_bytes: cpu_options.gpu_model.max_shared_bytes,
        };
        Self::new(info, None, compile_for, cpu_options)
    }

    /// The properties of this device.
    pub fn info(&self) -> &DeviceInfo {
        &self.context().info
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.gpu().is_some()
    }

    /// Compiles `kernels` now, in parallel, so that their first launches need not.
    pub fn prepare(&self, kernels: impl IntoIterator<Item = Kernel>) -> Result<()> {
        let mut uncompiled: BTreeMap<_, _> =
            kernels.into_iter().map(|kernel| (kernel.0.id, kernel)).collect();
        uncompiled.retain(|id, _| !self.lock_state().kernel_indices.contains_key(id));
        let workers =
            std::thread::available_parallelism().map_or(1, usize::from).min(uncompiled.len());
        let queue = Mutex::new(uncompiled.into_values());
        let next = || lock(&queue).next();
        let work = || {
            std::iter::from_fn(next).try_for_each(|kernel| self.lock_with_kernel(kernel).map(drop))
        };
        std::thread::scope(|scope| {
            // This thread compiles too, so a failure to spawn threads is harmless.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..workers).map_while(spawn).collect();
            work()?;
            others.into_iter().try_for_each(|worker| {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    /// Waits, and returns the memory traffic of the launches since the last report. It needs a CPU
    /// device with [`CpuOptions::memory_report`]. A call that fails takes no traffic, and what no
    /// call takes is printed to standard error when the device is dropped.
    pub fn memory_report(&self) -> Result<MemoryReport> {
        if !self.cpu_options().memory_report {
            return Err(Error::InvalidArgument(
                "this device counts no traffic; open one with `Device::cpu_with(CpuOptions::default().memory_report(true))`".into(),
            ));
        }
        self.sync()?;
        Ok(std::mem::take(&mut self.lock_state().traffic))
    }

    pub(super) fn cpu_options(&self) -> CpuOptions {
        self.context().cpu_options
    }

    #[inline]
    pub(super) fn gpu(&self) -> Option<&Cuda> {
        self.context().cuda.as_ref()
    }

    #[inline]
    pub(super) fn lock_state(&self) -> MutexGuard<'_, State> {
        lock(&self.context().state)
    }

    #[inline]
    pub(super) fn lock_faults(&self) -> MutexGuard<'_, FaultTracker> {
        lock(&self.context().faults)
    }

    /// Locks the state, and returns it with the index of `kernel`. A new kernel is compiled first,
    /// with the state unlocked.
    #[inline]
    pub(super) fn lock_with_kernel(
        &self,
        kernel: Kernel,
    ) -> Result<(MutexGuard<'_, State>, usize)> {
        let state = self.lock_state();
        if let Some(&number) = state.kernel_indices.get(&kernel.0.id) {
            return Ok((state, number));
        }
        drop(state);
        self.compile_and_lock(kernel)
    }

    #[cold]
    fn compile_and_lock(&self, kernel: Kernel) -> Result<(MutexGuard<'_, State>, usize)> {
        let program = compile_kernel(kernel.0)?;
        for target in self.context().compile_for.as_ref().map_err(Error::clone)? {
            compile_once(kernel, &program, target)?;
        }
        let load = |cuda: &Cuda| {
            cuda.load(
                &program,
                &cuda::compile(&program, &cuda.target)?,
                self.info().max_shared_bytes,
            )
        };
        let module = self.gpu().map(load).transpose()?;
        let mut state = self.lock_state();
        let State { kernel_indices, kernels, .. } = &mut *state;
        let number = *kernel_indices.entry(kernel.0.id).or_insert_with(|| {
            kernels.push((program, module));
            kernels.len() - 1
        });
        Ok((state, number))
    }
}

/// Compiles a kernel with NVRTC, unless any device of this process has done so.
fn compile_once(kernel: Kernel, program: &Program, target: &str) -> Result<()> {
    static COMPILED: Mutex<BTreeSet<(TypeId, String)>> = Mutex::new(BTreeSet::new());
    let compiled = || lock(&COMPILED);
    let key = (kernel.0.id, target.to_owned());
    if !compiled().contains(&key) {
        cuda::compile(program, target)?;
        compiled().insert(key);
    }
    Ok(())
}

/// Whether both are the same stream of the same device.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}
