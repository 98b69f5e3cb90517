//! A thread's position in its launch. On the host, the caller is the only thread of a 1×1 grid.

use crate::cpu;
use crate::device;
use std::fmt;

/// A position or an extent in three dimensions.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dim3 {
    /// The dimension along which consecutive threads share a warp.
    pub x: u32,
    /// The second dimension.
    pub y: u32,
    /// The third dimension.
    pub z: u32,
}

impl Dim3 {
    pub(crate) fn volume(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(self.z.into())
    }

    /// Converts the linear index `rank` to a position within this extent.
    pub(crate) fn delinearize(self, rank: u64) -> Self {
        let (width, height) = (u64::from(self.x), u64::from(self.y));
        match rank < width {
            true => Self { x: rank as u32, y: 0, z: 0 },
            false => Self {
                x: (rank % width) as u32,
                y: (rank / width % height) as u32,
                z: (rank / width / height) as u32,
            },
        }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

/// This thread's position in its block.
#[device]
#[unsafe(cuda(
    "return {rs::position<rs::THREADS_X>(threadIdx.x), rs::position<rs::THREADS_Y>(threadIdx.y), rs::position<rs::THREADS_Z>(threadIdx.z)};"
))]
#[unsafe(intrinsic(pure, result = ThreadIndex))]
pub fn thread_idx() -> Dim3 {
    cpu::get_position().thread
}

/// This block's position in the grid.
#[device]
#[unsafe(cuda("return {blockIdx.x, blockIdx.y, blockIdx.z};"))]
#[unsafe(intrinsic(pure, result = BlockIndex))]
pub fn block_idx() -> Dim3 {
    cpu::get_position().block
}

/// The number of threads in a block, in each dimension.
#[device]
#[unsafe(cuda(
    "return {rs::extent<rs::THREADS_X>(blockDim.x), rs::extent<rs::THREADS_Y>(blockDim.y), rs::extent<rs::THREADS_Z>(blockDim.z)};"
))]
#[unsafe(intrinsic(pure, result = BlockShape))]
pub fn block_dim() -> Dim3 {
    cpu::get_position().block_dim
}

/// The number of blocks in the grid, in each dimension.
#[device]
#[unsafe(cuda("return {gridDim.x, gridDim.y, gridDim.z};"))]
#[unsafe(intrinsic(pure, result = GridShape))]
pub fn grid_dim() -> Dim3 {
    cpu::get_position().grid_dim
}

/// The approximate multiprocessor count of the GPU, for tuning. The CPU device has one.
#[device]
#[unsafe(cuda(r#"u32 count; asm("mov.u32 %0, %%nsmid;" : "=r"(count)); return count;"#))]
#[unsafe(intrinsic(pure))]
pub fn multiprocessors() -> u32 {
    1
}

/// Returns this thread's linear index in its block.
#[device]
#[unsafe(intrinsic(result = BlockRank))]
pub(super) fn get_rank() -> u32 {
    let (thread, size) = (thread_idx(), block_dim());
    let row = thread.z.wrapping_mul(size.y).wrapping_add(thread.y);
    row.wrapping_mul(size.x).wrapping_add(thread.x)
}

#[device]
#[unsafe(intrinsic(result = BlockSize))]
pub(super) fn get_block_size() -> u32 {
    let size = block_dim();
    size.x.wrapping_mul(size.y).wrapping_mul(size.z)
}

/// This thread's indices in a grid-stride loop over `0..n`, for a grid of any shape. Consecutive
/// threads get consecutive indices.
// Nearly every kernel calls this, and NVRTC compiles this text 10% faster than the translated body.
// The fast path for one-dimensional launches avoids reading four slow special registers.
#[device]
#[unsafe(cuda(
    "u32 x = rs::extent<rs::THREADS_X>(blockDim.x), y = rs::extent<rs::THREADS_Y>(blockDim.y), z = rs::extent<rs::THREADS_Z>(blockDim.z);
    u32 rank = rs::position<rs::THREADS_X>(threadIdx.x);
    if ((y | z | gridDim.y | gridDim.z) == 1) return {usize(blockIdx.x) * x + rank, $n, usize(gridDim.x) * x};
    rank += (threadIdx.z * y + threadIdx.y) * x;
    usize block = usize(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, threads = x * y * z;
    return {block * threads + rank, $n, usize(gridDim.z * gridDim.y) * gridDim.x * threads};"
))]
#[unsafe(intrinsic(pure, result = GridStride))]
pub fn grid_stride(n: usize) -> GridStride {
    let (rank, threads, block, grid) = (get_rank(), get_block_size(), block_idx(), grid_dim());
    let row = (block.z * grid.y + block.y) as usize;
    let start = (row * grid.x as usize + block.x as usize) * threads as usize + rank as usize;
    GridStride { start, end: n, step: (grid.volume() as usize).saturating_mul(threads as usize) }
}

/// The iterator of [`grid_stride()`].
#[device]
#[derive(Clone, Debug)]
#[repr(C)]
pub struct GridStride {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) step: usize,
}

impl Iterator for GridStride {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let index = self.start;
        self.start = index.saturating_add(self.step);
        (index < self.end).then_some(index)
    }
}
