//! Grid-level collectives of a cooperative launch.

use crate::{Value, cpu, device};

/// All threads of the launch. A kernel gets it as a parameter that the host does not pass.
///
/// Taking it makes the launch cooperative: all blocks run at once, so there can be at most
/// [`Device::resident_blocks`](crate::Device::resident_blocks) of them, and they may wait for
/// each other in any order.
#[device]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct WholeGrid;

#[device]
impl WholeGrid {
    /// Waits for all threads of the launch. Afterwards each sees what the others wrote before.
    // The increments of all blocks sum to 2^31, so the last arrival flips the counter's top bit and
    // restores its other bits.
    #[track_caller]
    #[unsafe(cuda(
        "$polls __syncthreads();
        if (threadIdx.x + threadIdx.y + threadIdx.z == 0) {
        u32* arrivals = &rs::get_outcome($site).arrivals;
        u32 other_blocks = gridDim.x * gridDim.y * gridDim.z - 1, previous, current, rounds = 0;
        u32 increment = blockIdx.x + blockIdx.y + blockIdx.z ? 1 : 0x80000000u - other_blocks;
        asm volatile(\"atom.release.gpu.add.u32 %0, [%1], %2;\" : \"=r\"(previous) : \"l\"(arrivals), \"r\"(increment) : \"memory\");
        do {
        rs::watch($site, rounds);
        asm volatile(\"ld.acquire.gpu.u32 %0, [%1];\" : \"=r\"(current) : \"l\"(arrivals) : \"memory\");
        } while (i32(previous ^ current) >= 0);
        }
        __syncthreads();"
    ))]
    #[unsafe(intrinsic(collective))]
    pub fn sync(self) {
        cpu::sync_grid();
    }

    /// Like [`Block::uniform`](crate::Block::uniform), for all threads of the launch.
    #[track_caller]
    #[unsafe(cuda("$value"))]
    #[unsafe(intrinsic(collective, result = Agreed(Grid)))]
    pub fn uniform<T: Value>(self, value: T) -> T {
        cpu::assert_uniform(cpu::Group::Grid, value)
    }
}
