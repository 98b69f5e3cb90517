//! Input sizes, input generation, launch shapes and timing, which all kernels share.

use crate::Result;
use crate::comparison::{Comparable, are_matching};
use crate::reference::References;
use gpu_algorithms::generate;
use gpu_runtime::Kernel;
use gpu_runtime::prelude::*;
use gpu_workspace::{generate_fractions, random_below, random_bits};

/// The number of threads in a one-dimensional block.
pub const BLOCK_SIZE: usize = 256;
/// The side of a two-dimensional block.
pub const TILE_SIZE: usize = 16;

/// The cases of one module, and the CUDA C++ source that has a kernel of the same name for each.
pub struct Family {
    pub reference_source: &'static str,
    pub cases: &'static [Case],
}

pub struct Case {
    pub name: &'static str,
    pub get_kernel: fn() -> Kernel,
    /// Generates the inputs, and calls [`measure!`].
    pub measure: fn(&Bench) -> Result<Option<Measurement>>,
}

impl Case {
    pub fn run(&self, bench: &Bench) -> Result<Option<Measurement>> {
        (self.measure)(bench).map_err(|error| format!("{}: {error}", self.name).into())
    }
}

/// Makes the [`Case`] of a kernel.
macro_rules! case {
    ($kernel:ident, $measure:expr) => {
        $crate::harness::Case {
            name: stringify!($kernel),
            get_kernel: $kernel::kernel,
            measure: $measure,
        }
    };
}

/// Calls [`Bench::measure`] for a kernel and its arguments. `$output` is the initial value of the
/// kernel's last parameter, which is the only buffer that it writes.
macro_rules! measure {
    ($bench:ident, $shape:expr, $kernel:ident($($argument:expr),*), $output:expr) => {{
        let arguments = [$($crate::reference::Argument::to_word($argument)),*];
        // SAFETY: each reference has the parameters of its Rust kernel, and accesses the same
        // elements, which the Rust kernel checks in an earlier launch.
        unsafe {
            $bench.measure(stringify!($kernel), $shape, &arguments, $output, &|grid, output| {
                $kernel::launch($bench.device, grid, $($argument,)* output)
            })
        }
    }};
}

pub(crate) use {case, measure};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Size {
    /// For the CPU device
    #[value(skip)]
    Tiny,
    /// Dominated by launch overhead and latency
    Small,
    /// Not a multiple of any block size
    Odd,
    /// Far larger than the L2 cache, or compute-bound
    Large,
}

/// The launch shape of both versions of a kernel.
#[derive(Clone, Copy)]
pub struct Shape {
    pub blocks: (u32, u32, u32),
    pub threads: (u32, u32, u32),
}

impl Shape {
    pub fn from_block_count(block_count: usize) -> Self {
        Self { blocks: (block_count as u32, 1, 1), threads: (BLOCK_SIZE as u32, 1, 1) }
    }

    /// One thread for each of `len` elements.
    pub fn cover_1d(len: usize) -> Self {
        Self::from_block_count(len.div_ceil(BLOCK_SIZE))
    }

    /// A bounded number of threads, for a grid-stride loop over `len` elements.
    pub fn for_grid_stride(len: usize) -> Self {
        Self::from_block_count(len.div_ceil(BLOCK_SIZE).min(4096))
    }

    pub fn cover_2d(width: usize, height: usize) -> Self {
        Self::cover_3d(width, height, 1)
    }

    pub fn cover_3d(width: usize, height: usize, depth: usize) -> Self {
        let [x, y] = [width, height].map(|extent| extent.div_ceil(TILE_SIZE) as u32);
        Self { blocks: (x, y, depth as u32), threads: (TILE_SIZE as u32, TILE_SIZE as u32, 1) }
    }
}

/// The microseconds per launch of both versions, and whether their results match.
pub struct Measurement {
    pub ours_us: f64,
    pub cuda_us: f64,
    pub is_match: bool,
}

pub struct Bench<'a> {
    pub device: &'a Device,
    /// `None` on the CPU device.
    pub references: Option<&'a References>,
    pub size: Size,
}

impl Bench<'_> {
    /// Selects among the values for the tiny, small, odd and large size.
    pub fn select_size<T: Copy>(&self, values: [T; 4]) -> T {
        values[self.size as usize]
    }

    /// Returns the element count for a memory-bound kernel.
    pub fn get_len(&self) -> usize {
        self.select_size([301, 1 << 16, 20_000_003, 1 << 27])
    }

    /// Returns the width and height for a memory-bound kernel.
    pub fn get_extent(&self) -> (usize, usize) {
        self.select_size([(21, 19), (256, 256), (5003, 3001), (16384, 8192)])
    }

    /// Returns `len` random values in `0.0..1.0`.
    pub fn generate_floats(&self, seed: u64, len: usize) -> Result<Buffer<f32>> {
        Ok(generate_fractions(self.device, seed, len)?)
    }

    pub fn generate_bytes(&self, seed: u64, len: usize) -> Result<Buffer<u8>> {
        Ok(generate(self.device, len, device_fn!(move |i: usize| random_bits(seed, i) as u8))?)
    }

    /// Returns `len` random values in `0..limit`.
    pub fn generate_indices(&self, seed: u64, len: usize, limit: usize) -> Result<Buffer<u32>> {
        Ok(generate(self.device, len, device_fn!(move |i: usize| random_below(seed, i, limit)))?)
    }

    /// Runs `launch` and the reference `name` on equal copies of `output`, compares the results,
    /// and times both. Without references, it only runs `launch`, and returns `None`.
    ///
    /// # Safety
    ///
    /// The reference must take `arguments` followed by the output's address, and access no memory
    /// that `launch` does not.
    pub unsafe fn measure<T: Comparable>(
        &self,
        name: &str,
        shape: Shape,
        arguments: &[u64],
        mut output: Buffer<T>,
        launch: &dyn Fn(Grid, &mut Buffer<T>) -> gpu_runtime::Result<()>,
    ) -> Result<Option<Measurement>> {
        let grid = Grid::new(shape.blocks, shape.threads);
        let mut expected = self.device.unwritten(output.len())?;
        expected.copy_from(&output)?;
        launch(grid, &mut output)?;
        self.device.sync()?;
        let Some(references) = self.references else { return Ok(None) };

        let bind_output = |output: &Buffer<T>| [arguments, &[output.view().address()]].concat();
        // SAFETY: the caller guarantees the signature, and the buffers outlive both closures.
        let (mut launch_unfused, mut launch_default) = unsafe {
            (
                references.unfused.bind_kernel(name, shape, bind_output(&expected))?,
                references.default.bind_kernel(name, shape, bind_output(&output))?,
            )
        };
        launch_unfused()?;
        let is_match = are_matching(&output, &expected)?;
        let ours_us = self.time_launches(&mut || Ok(launch(grid, &mut output)?))?;
        let cuda_us = self.time_launches(&mut launch_default)?;
        Ok(Some(Measurement { ours_us, cuda_us, is_match }))
    }

    /// Returns the median microseconds per launch over samples of back-to-back launches.
    fn time_launches(&self, launch: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        const SAMPLE_COUNT: usize = 5;
        const SAMPLE_DURATION_US: f64 = 3000.0;
        let mut time_sample = |launch_count: u32| -> Result<f64> {
            let mut outcome = Ok(());
            let duration = self.device.time(|| {
                outcome = (0..launch_count).try_for_each(|_| launch());
                Ok(())
            })?;
            outcome.map(|()| duration.as_secs_f64() * 1e6 / f64::from(launch_count))
        };
        time_sample(1)?; // Warm-up.
        let launch_count = ((SAMPLE_DURATION_US / time_sample(2)?) as u32).clamp(3, 200);
        let mut samples =
            (0..SAMPLE_COUNT).map(|_| time_sample(launch_count)).collect::<Result<Vec<_>>>()?;
        samples.sort_by(f64::total_cmp);
        Ok(samples[SAMPLE_COUNT / 2])
    }
}
