//! The shape of a launch.

use crate::Dim3;
use crate::cuda::Shape;
use gpu_compiler::program::Program;

/// The size of a block when neither the grid nor the kernel names one.
const DEFAULT_THREADS: u32 = 256;
const MAX_BLOCKS: [u64; 3] = [i32::MAX as u64, 65535, 65535];
const MAX_THREADS: [u64; 3] = [1024, 1024, 64];

/// A number, a pair or a triple of integers: an extent along `x`, `y` and `z`.
pub trait Extent {
    /// The three extents. A negative one becomes `u64::MAX`, which no launch accepts.
    fn extent(self) -> [u64; 3];
}

macro_rules! extents {
    ($($ty:ty)*) => {$(
        impl Extent for $ty {
            #[inline]
            fn extent(self) -> [u64; 3] {
                (self, 1, 1).extent()
            }
        }
    )*};
}

extents!(i32 u32 u64 usize);

impl<X: TryInto<u64>, Y: TryInto<u64>> Extent for (X, Y) {
    fn extent(self) -> [u64; 3] {
        (self.0, self.1, 1).extent()
    }
}

impl<X: TryInto<u64>, Y: TryInto<u64>, Z: TryInto<u64>> Extent for (X, Y, Z) {
    fn extent(self) -> [u64; 3] {
        [self.0.try_into().ok(), self.1.try_into().ok(), self.2.try_into().ok()]
            .map(|n| n.unwrap_or(u64::MAX))
    }
}

/// How many blocks a launch has, of how many threads, with how much dynamic shared memory.
///
/// A grid with no blocks does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    size: Size,
    threads: Option<[u64; 3]>,
    shared_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
enum Size {
    Blocks([u64; 3]),
    Threads(usize),
}

impl Grid {
    /// `blocks` blocks of `threads` threads. Each is a number, a pair or a triple.
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        Self { threads: Some(threads.extent()), ..Self::blocks(blocks) }
    }

    /// `blocks` blocks of the size that the kernel declares, or else of 256 threads.
    pub fn blocks(blocks: impl Extent) -> Self {
        Self { size: Size::Blocks(blocks.extent()), threads: None, shared_bytes: 0 }
    }

    /// At least `n` threads, in a row of such blocks.
    pub fn covering(n: usize) -> Self {
        Self { size: Size::Threads(n), threads: None, shared_bytes: 0 }
    }

    /// Reserves `shared_bytes` in each block for [`dynamic_shared()`](crate::dynamic_shared()).
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Checks the grid. `max_threads` is what the kernel has registers for.
    #[inline(always)]
    pub(crate) fn fit(
        self,
        program: &Program,
        max_threads: u32,
        max_shared: usize,
    ) -> Result<Shape, String> {
        let max_threads = program.options.max_threads.unwrap_or(max_threads).min(max_threads);
        let declared = program.options.threads.map(|[x, y, z]| Dim3 { x, y, z });
        let named = self.threads.or(declared.map(|Dim3 { x, y, z }| [x, y, z].map(u64::from)));
        let threads = match named {
            Some(threads) => check_extent(threads, MAX_THREADS, "threads in a block")?,
            None => Dim3 { x: DEFAULT_THREADS.min(max_threads), y: 1, z: 1 },
        };
        if let Some(declared) = declared.filter(|&declared| declared != threads) {
            return Err(format!(
                "it is written for blocks of {declared} threads, not {threads}; use `Grid::blocks`"
            ));
        }
        if !(1..=max_threads.into()).contains(&threads.volume()) {
            return Err(format!(
                "its blocks take 1 to {max_threads} threads, not {threads}; use more blocks of a size that fits"
            ));
        }
        let blocks = match self.size {
            Size::Blocks(blocks) => blocks,
            Size::Threads(n) => [(n as u64).div_ceil(threads.volume()), 1, 1],
        };
        let shared = program.static_shared.saturating_add(self.shared_bytes);
        if shared > max_shared {
            return Err(format!(
                "it needs {shared} bytes of shared memory, and this device gives a block {max_shared}; use smaller tiles"
            ));
        }
        let blocks = check_extent(blocks, MAX_BLOCKS, "blocks")?;
        program.launch_errors.check([threads.x, threads.y, threads.z], blocks.x)?;
        Ok(Shape { blocks, threads, shared_bytes: self.shared_bytes })
    }
}

#[inline(always)]
fn check_extent(extent: [u64; 3], limits: [u64; 3], what: &str) -> Result<Dim3, String> {
    let check_axis = |axis: usize| match extent[axis] {
        n if n <= limits[axis] => Ok(n as u32),
        n => Err(format_extent_error(n, limits[axis], what, axis)),
    };
    Ok(Dim3 { x: check_axis(0)?, y: check_axis(1)?, z: check_axis(2)? })
}

#[cold]
fn format_extent_error(n: u64, limit: u64, what: &str, axis: usize) -> String {
    let actual = if n == u64::MAX { "a negative number".into() } else { n.to_string() };
    format!("there can be 0 to {limit} {what} along {}, not {actual}", ["x", "y", "z"][axis])
}
