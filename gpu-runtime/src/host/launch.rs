//! One launch, as the code that `#[kernel]` generates builds it, argument by argument.

use super::allocation::Allocation;
use super::allocation::on_cpu;
use super::device::State;
use super::faults::{ByteRange, Usage, WorkKind};
use super::grid::Shape;
use super::work::Work;
use crate::describe::{Callee, Signature, function_of};
use crate::{
    Block, Buffer, Cells, Device, Element, Error, Grid, Input, Kernel, Output, Result,
    SemaphoreArray, Semaphores, Value, View, Warp, WholeGrid, cpu,
};
use std::marker::PhantomData;
use std::sync::{Arc, MutexGuard};

pub fn kernel<P, R, C: Callee>(companion: impl Signature<P, (R, C)>) -> Kernel {
    Kernel(function_of(companion))
}

/// It holds the device's lock, so launches reach their streams in the order of their numbers.
pub struct Launch<'a> {
    work: Work<'a>,
    state: MutexGuard<'a, State>,
    kernel: usize,
    shape: Shape,
    has_counts: bool,
    /// The buffers, on the CPU device.
    bindings: Vec<cpu::Binding>,
}

/// What each CPU thread runs: a call of the kernel with the arguments that it holds.
pub trait Body {
    fn boxed<'a>(&self) -> Box<dyn Fn() + Send + Sync + 'a>
    where
        Self: 'a;
}

impl<F: Fn() + Copy + Send + Sync> Body for F {
    fn boxed<'a>(&self) -> Box<dyn Fn() + Send + Sync + 'a>
    where
        Self: 'a,
    {
        Box::new(*self)
    }
}

/// An argument as each CPU thread gets it.
#[derive(Clone, Copy)]
pub struct Passed<T>(T);

impl<T: Copy> Passed<T> {
    pub fn get(&self) -> T {
        self.0
    }
}

/// The address, the length and the address of the count, for a parameter that refers to a `T`.
pub struct Memory<T: ?Sized>([u64; 3], PhantomData<fn(&T)>);

impl<T: ?Sized> Copy for Memory<T> {}

impl<T: ?Sized> Clone for Memory<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Memory<T> {
    fn new(words: [u64; 3]) -> Self {
        Self(words, PhantomData)
    }

    /// # Safety
    ///
    /// Only the body of the launch that made this may call it, and `E` must be its element type.
    unsafe fn cells<'a, E>(&self) -> &'a mut Cells<E> {
        let [address, len, count] = self.0;
        // SAFETY: the launch or its graph holds the buffers, which are in the host's memory on the
        // CPU device.
        unsafe {
            Cells::from_raw(
                on_cpu(address),
                on_cpu::<u64>(count).as_ref().map_or(len, |count| len.min(*count)) as usize,
            )
        }
    }
}

impl<T: Element> Memory<[T]> {
    /// # Safety
    ///
    /// Only the body of the launch that made this may call it.
    pub unsafe fn get<'a>(&self) -> &'a [T] {
        // SAFETY: no other argument writes these elements, the device's lock keeps other work off
        // them, and the bytes of a region are initialised.
        unsafe {
            let cells = self.cells::<T>();
            std::slice::from_raw_parts(cells.data(), cells.len())
        }
    }
}

impl<T: Element> Memory<Cells<T>> {
    /// # Safety
    ///
    /// As for a slice.
    pub unsafe fn get<'a>(&self) -> &'a mut Cells<T> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.cells() }
    }
}

impl Memory<Semaphores> {
    /// # Safety
    ///
    /// As for a slice.
    pub unsafe fn get<'a>(&self) -> &'a Semaphores {
        // SAFETY: the caller's promise is the same.
        Semaphores::new(unsafe { self.cells() })
    }
}

/// A buffer argument without its element type, so that binding it is not generic code.
struct Argument<'a> {
    name: &'static str,
    allocation: &'a Arc<Allocation>,
    range: ByteRange,
    usage: Usage,
    address: u64,
    len: usize,
    count: Option<&'a Buffer<usize>>,
    get_element_type: fn() -> cpu::ElementType,
}

impl<'a> Argument<'a> {
    #[inline]
    fn new<T: Element>(view: View<'a, T>, name: &'static str, usage: Usage) -> Self {
        Self {
            name,
            allocation: view.allocation,
            range: view.get_range(),
            usage,
            address: view.address(),
            len: view.len(),
            count: view.count,
            get_element_type: cpu::ElementType::of::<T>,
        }
    }
}

/// A parameter that the host does not pass.
pub trait Group {
    const THIS: Self;
}

impl Group for Block {
    const THIS: Self = Self;
}

impl Group for Warp {
    const THIS: Self = Self;
}

impl Group for WholeGrid {
    const THIS: Self = Self;
}

impl Device {
    /// How many blocks of `kernel` run at once, with the threads and shared memory of `grid`.
    #[doc(alias = "occupancy")]
    pub fn resident_blocks(&self, kernel: Kernel, grid: Grid) -> Result<usize> {
        Launch::new(self, kernel, grid)?.resident_blocks()
    }
}

impl<'a> Launch<'a> {
    /// It is built in place, since moving it shows in the time of a launch.
    #[inline(always)]
    pub fn new(device: &'a Device, kernel: Kernel, grid: Grid) -> Result<Self> {
        let (mut state, kernel) = device.lock_with(kernel)?;
        let shape = Self::begin(device, &mut state, kernel, grid)?;
        let (work, bindings) = (Work::new(device, WorkKind::Launch), Vec::new());
        Ok(Self { work, state, kernel, shape, has_counts: false, bindings })
    }

    fn begin(device: &Device, state: &mut State, kernel: usize, grid: Grid) -> Result<Shape> {
        let (program, module) = &state.kernels[kernel];
        let max_threads = module.as_ref().map_or(1024, |module| module.max_threads);
        let shape = grid
            .fit(program, max_threads, device.info().max_shared_bytes)
            .map_err(|reason| Error::BadGrid { kernel: program.name, reason })?;
        state.words.clear();
        // The site, which `run` fills in.
        state.words.extend_from_slice(&[0; 3]);
        Ok(shape)
    }

    fn resident_blocks(&self) -> Result<usize> {
        let device = self.work.device;
        match device.gpu().zip(self.state.kernels[self.kernel].1.as_ref()) {
            Some((cuda, module)) => {
                Ok(cuda.occupancy(module, self.shape)? * device.info().multiprocessors)
            }
            None => Ok(cpu::resident_blocks(self.shape)),
        }
    }

    pub fn value<T: Value>(&mut self, value: T) -> Result<Passed<T>> {
        value.pack(&mut self.state.words);
        Ok(Passed(value))
    }

    pub fn group<G: Group>(&mut self) -> Result<Passed<G>> {
        Ok(Passed(G::THIS))
    }

    #[inline]
    pub fn input<T: Element>(
        &mut self,
        input: &'a impl Input<T>,
        name: &'static str,
    ) -> Result<Memory<[T]>> {
        self.bind(Argument::new(input.view(), name, Usage::Read)).map(Memory::new)
    }

    #[inline]
    pub fn output<T: Element>(
        &mut self,
        output: &'a mut impl Output<T>,
        name: &'static str,
    ) -> Result<Memory<Cells<T>>> {
        self.bind(Argument::new(output.view_mut().0, name, Usage::Write)).map(Memory::new)
    }

    pub fn semaphores(
        &mut self,
        semaphores: &'a SemaphoreArray,
        name: &'static str,
    ) -> Result<Memory<Semaphores>> {
        self.work.device.expect_own(semaphores.counters.device(), name)?;
        semaphores.reset(self.work.device, &mut self.state)?;
        let counters = semaphores.counters.view();
        self.bind(Argument {
            range: ByteRange::EMPTY,
            ..Argument::new(counters, name, Usage::Write)
        })
        .map(Memory::new)
    }

    /// Returns the words of a [`Memory`]. Inlined, the lengths of the lists are constants.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bind(&mut self, argument: Argument<'a>) -> Result<[u64; 3]> {
        let Argument { name, allocation, range, usage, address, len, count, .. } = argument;
        self.work.device.expect_own(&allocation.device, name)?;
        self.work.add_range(allocation, range, usage);
        if let Some(count) = count {
            self.work.add(count.view(), Usage::Read, name)?;
            self.has_counts = true;
        }
        let words = [address, len as u64, count.map_or(0, |count| count.allocation.address)];
        self.state.words.extend_from_slice(&words);
        if let Some(region) = &allocation.region {
            self.bindings.push(cpu::Binding {
                name,
                region: region.clone(),
                start: address as usize,
                len,
                element: (argument.get_element_type)(),
                is_writable: usage == Usage::Write,
            });
        }
        Ok(words)
    }

    /// # Safety
    ///
    /// The arguments must have been those of the kernel. `body` must call it with them, and hold
    /// nothing else.
    pub unsafe fn run(&mut self, body: &dyn Body) -> Result<()> {
        if self.shape.blocks.volume() == 0 {
            return Ok(());
        }
        if self.state.kernels[self.kernel].0.parameters.is_cooperative {
            self.expect_resident()?;
        }
        let (device, kernel, shape) = (self.work.device, self.kernel, self.shape);
        let Some((cuda, stream)) = device.gpu().zip(device.stream()) else {
            // SAFETY: only the lifetime changes. The body holds `Passed` values, which are
            // `'static`, and the addresses in `Memory`, which whoever runs it keeps alive.
            return self.run_on_cpu(unsafe {
                std::mem::transmute::<Box<dyn Fn() + Send + Sync + '_>, CpuBody>(body.boxed())
            });
        };
        let has_counts = self.has_counts;
        self.work.on_gpu(&mut self.state, stream, |state, queue, slot| {
            let State { kernels, words, parameters, .. } = state;
            let (program, Some(module)) = &kernels[kernel] else {
                unreachable!("a GPU loads each kernel that it numbers")
            };
            words[..3].copy_from_slice(&cuda.site(slot, kernel, shape));
            let bytes = program.parameters.lay_out(words, parameters);
            // SAFETY: the words are the kernel's arguments. The device keeps its modules, and a
            // buffer is freed only after the work on it, and after the graphs that use it.
            unsafe { queue.launch(cuda.call(program, module, shape, has_counts, bytes)?) }
        })
    }

    fn expect_resident(&self) -> Result<()> {
        let (blocks, resident) = (self.shape.blocks.volume(), self.resident_blocks()?);
        if blocks > resident as u64 {
            let reason = format!(
                "it takes `WholeGrid`, so its {blocks} blocks must all run at once, and this device holds {resident}; ask `resident_blocks` for the number"
            );
            return Err(Error::BadGrid { kernel: self.state.kernels[self.kernel].0.name, reason });
        }
        Ok(())
    }

    fn run_on_cpu(&mut self, body: CpuBody) -> Result<()> {
        let (program, shape) = (&self.state.kernels[self.kernel].0, self.shape);
        let (kernel, value_bytes) = (program.name, program.local_memory.get_largest_size());
        let (options, bindings) =
            (self.work.device.cpu_options(), std::mem::take(&mut self.bindings));
        self.work.on_cpu(&mut self.state, move |state| {
            // After a fault in a replay, the graph's outputs are poisoned whether this runs or not.
            if state.reports.fault.is_none() {
                let job = cpu::Job {
                    kernel,
                    shape,
                    options,
                    bindings: &bindings,
                    value_bytes,
                    body: &*body,
                };
                let reports = cpu::run(&job, &mut state.traffic)?;
                state.reports.fault = reports.fault;
                state.reports.rejection = state.reports.rejection.take().or(reports.rejection);
            }
            Ok(())
        })
    }
}

type CpuBody = Box<dyn Fn() + Send + Sync>;
