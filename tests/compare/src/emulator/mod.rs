//! Runs a kernel's CUDA text on the host, compiled by the host's C++ compiler, with one fiber for
//! each thread.

mod abi;
mod collectives;
mod fiber;
mod library;
mod memory;
mod ptx;
mod scheduler;
mod status;

pub use scheduler::Schedule;

use crate::{LaunchConfig, Outcome};
use abi::{Context, Region, ThreadYielder, suspend_thread};
use fiber::Fiber;
use gpu_runtime::{Element, Kernel};
use library::KernelLibrary;
use memory::{Allocation, Memory};
use scheduler::Scheduler;
use status::Status;

/// The message of a launch that did something which C++ leaves undefined.
pub const UNDEFINED_BEHAVIOUR: &str = "undefined behaviour in C++";

/// The values of `__CUDA_ARCH__` that select the oldest and the newest code paths.
pub const ARCHITECTURES: [u32; 2] = [750, 900];

type FormatMessage = dyn Fn(u32, &[u8]) -> String;

/// Why a launch failed. Only a fault that the kernel reports has an origin.
#[derive(Debug, Default, PartialEq)]
pub struct EmulatedFault {
    /// The panic's message.
    pub message: String,
    /// The Rust line.
    pub line: u32,
    /// The block's index.
    pub block: [u32; 3],
    /// The thread's index in its block.
    pub thread: [u32; 3],
}

/// A kernel that is loaded into this process. Its parameters in memory are an input slice, output
/// cells and, optionally, semaphores.
pub struct EmulatedKernel {
    library: KernelLibrary,
    /// A region of thread-local storage, so this type must not be `Send`.
    static_shared: Region,
    format_message: Box<FormatMessage>,
    coarsening: Option<gpu_compiler::ir::Coarsening>,
}

impl EmulatedKernel {
    /// Compiles `source`, which is that of `kernel` or a mutated copy, for `architecture`.
    pub fn compile(kernel: Kernel, source: &str, architecture: u32) -> Self {
        let library = KernelLibrary::compile(source, architecture);
        let static_shared = library.find_static_shared();
        Self {
            library,
            static_shared,
            format_message: Box::new(kernel.messages().unwrap()),
            coarsening: kernel.coarsening().unwrap(),
        }
    }

    /// Whether the kernel has a coarsened entry that can run `config`.
    pub fn can_coarsen(&self, config: &LaunchConfig) -> bool {
        self.coarsening.is_some_and(|own| own.map_grid(config.blocks, config.threads).is_some())
    }

    /// Returns the final values of `outputs`. `I` and `O` are the kernel's element types.
    pub fn launch<I: Element, O: Element>(
        &self,
        config: &LaunchConfig,
        schedule: Schedule,
        inputs: &[I],
        outputs: &[O],
    ) -> Outcome<Vec<O>> {
        self.launch_entry(config, schedule, false, inputs, outputs).map_err(|fault| fault.message)
    }

    /// The same for either entry, with the origin of a fault.
    pub fn launch_entry<I: Element, O: Element>(
        &self,
        config: &LaunchConfig,
        schedule: Schedule,
        is_coarsened: bool,
        inputs: &[I],
        outputs: &[O],
    ) -> Result<Vec<O>, EmulatedFault> {
        let coarsening = self.coarsening.filter(|_| is_coarsened);
        let block_count = coarsening.map_or(0, |own| config.blocks[own.axis as usize]);
        let blocks = coarsening.and_then(|own| own.map_grid(config.blocks, config.threads));
        let config = &LaunchConfig { blocks: blocks.unwrap_or(config.blocks), ..*config };
        let mut buffers = vec![
            (Allocation::from_slice(inputs), inputs.len()),
            (Allocation::from_slice(outputs), outputs.len()),
        ];
        if let Some((count, permits)) = config.semaphores {
            // The next ticket, and the last admitted ticket.
            buffers.push((Allocation::from_slice(&vec![[0, permits - 1]; count]), count));
        }
        let status = Status::new();
        let dynamic_bytes = config.shared_bytes.next_multiple_of(4);
        let site = status.encode_site(dynamic_bytes - config.shared_bytes, block_count);
        // A slice is three parameters: its address, its length, and a null pointer to a count.
        let slice_words: Vec<_> = buffers
            .iter()
            .flat_map(|(buffer, len)| [buffer.region.start, *len as u64, 0])
            .collect();
        assert_eq!(
            size_of_val(&site) + size_of_val(&slice_words[..]),
            self.library.get_parameter_bytes(),
            "the size of the arguments differs from that of the kernel's parameters"
        );
        let mut arguments = vec![site.as_ptr()];
        arguments.extend(slice_words.iter().map(std::ptr::from_ref));

        let mut global = vec![status.get_region()];
        global.extend(buffers.iter().map(|(buffer, _)| buffer.region));
        let memory = Memory::new(global, self.static_shared, dynamic_bytes, config.block_count());
        // SAFETY: the size of `arguments` was checked, and the scheduler drops the fibers first.
        let fibers = unsafe { self.create_fibers(config, blocks.is_some(), &memory, &arguments) };
        Scheduler::new(fibers, config.block_size(), memory, schedule)
            .run()
            .map_err(|message| EmulatedFault { message, ..EmulatedFault::default() })?;
        match status.into_report() {
            Some(report) => Err(EmulatedFault {
                message: (self.format_message)(report.code, &report.values),
                line: report.source_location % (1 << 22),
                block: report.block,
                thread: report.thread,
            }),
            // SAFETY: the kernel writes valid values of `O`, which has one layout on both sides.
            None => Ok(unsafe { buffers[1].0.to_vec(outputs.len()) }),
        }
    }

    /// # Safety
    ///
    /// `arguments` must match the kernel's parameters, and outlive the fibers, as must `self`.
    unsafe fn create_fibers(
        &self,
        config: &LaunchConfig,
        is_coarsened: bool,
        memory: &Memory,
        arguments: &[*const u64],
    ) -> Vec<Fiber> {
        let (entry, static_shared) = (self.library.get_entry(is_coarsened), self.static_shared);
        let (grid_size, block_size) = (config.blocks, config.threads);
        let create_fiber = |index: usize| {
            let (block, rank) = (index / config.block_size(), index % config.block_size());
            let dynamic_shared = memory.get_dynamic_shared(block);
            let create_context = move |yielder: &ThreadYielder, stack| Context {
                thread_index: compute_coordinates(rank as u32, block_size),
                block_index: compute_coordinates(block as u32, grid_size),
                block_size,
                grid_size,
                static_shared,
                dynamic_shared,
                stack,
                yielder,
                suspend: suspend_thread,
            };
            // SAFETY: the caller guarantees this.
            unsafe { Fiber::new(entry, arguments.as_ptr(), create_context) }
        };
        (0..config.thread_count()).map(create_fiber).collect()
    }
}

fn compute_coordinates(rank: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [rank % width, rank / width % height, rank / width / height]
}
