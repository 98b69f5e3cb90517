//! The parameters of a test launch.

use gpu_runtime::{Extent, Grid};

/// The shape and resources of a launch, for both a device and the emulator.
#[derive(Clone, Copy, Debug)]
pub struct LaunchConfig {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) shared_bytes: usize,
    /// The number of semaphores, and the permits of each.
    pub semaphores: Option<(usize, u32)>,
}

impl LaunchConfig {
    /// As [`Grid::new`].
    pub fn new(blocks: impl Extent, threads: impl Extent) -> Self {
        let [blocks, threads] = [blocks.extent(), threads.extent()]
            .map(|extent| extent.map(|size| u32::try_from(size).expect("an extent fits in u32")));
        Self { blocks, threads, shared_bytes: 0, semaphores: None }
    }

    /// Gives each block `shared_bytes` of dynamic shared memory.
    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Passes `count` semaphores of `permits` permits as the kernel's last argument.
    pub fn with_semaphores(self, count: usize, permits: u32) -> Self {
        Self { semaphores: Some((count, permits)), ..self }
    }

    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.iter().product::<u32>() as usize
    }

    /// The number of threads in a block.
    pub fn block_size(&self) -> usize {
        self.threads.iter().product::<u32>() as usize
    }

    /// The number of threads in all blocks.
    pub fn thread_count(&self) -> usize {
        self.block_count() * self.block_size()
    }

    /// The grid for a device.
    pub fn to_grid(&self) -> Grid {
        let [blocks, threads] = [self.blocks, self.threads].map(<(u32, u32, u32)>::from);
        Grid::new(blocks, threads).shared_bytes(self.shared_bytes)
    }
}
