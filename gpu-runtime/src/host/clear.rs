//! Zeroes GPU memory: with a memset on a stream, and with a kernel in a graph.
//!
//! The CUDA Programming Guide ("Stream Ordered Memory Allocator", "Addendums") says that memset
//! nodes do not work with stream-ordered memory. It has no such restriction for memcpy nodes.

use super::device::DeviceContext;
use crate::compilation::compile_kernel;
use crate::cuda::{Cuda, Module, Queue, compile};
use crate::{Cells, Error, Grid, Result, grid_stride, kernel};
use gpu_compiler::program::Program;

/// The size of the widest store, in bytes.
const VECTOR_BYTES: usize = 16;
const VECTORS_PER_THREAD: usize = 2;

#[kernel(threads = 256)]
fn clear_bytes(bytes: &mut Cells<u8>) {
    let head_len = (VECTOR_BYTES - bytes.misalignment(VECTOR_BYTES)) % VECTOR_BYTES;
    let head_len = head_len.min(bytes.len());
    let vector_count = (bytes.len() - head_len) / VECTOR_BYTES;
    for index in grid_stride(vector_count) {
        // SAFETY: `vector_count` aligned vectors follow the head.
        unsafe { bytes.store_aligned(head_len + index * VECTOR_BYTES, [0; VECTOR_BYTES]) }
    }
    let body_len = vector_count * VECTOR_BYTES;
    for index in grid_stride(bytes.len() - body_len) {
        bytes[if index < head_len { index } else { index + body_len }] = 0;
    }
}

fn compute_grid(byte_count: usize) -> Grid {
    Grid::covering(byte_count.div_ceil(VECTOR_BYTES * VECTORS_PER_THREAD))
}

pub(super) struct ClearKernel {
    program: Program,
    module: Module,
}

impl DeviceContext {
    fn load_clear_kernel(&self, cuda: &Cuda) -> Result<&ClearKernel> {
        if let Some(kernel) = self.clear_kernel.get() {
            return Ok(kernel);
        }
        let program = compile_kernel(clear_bytes::kernel().0)?;
        let module = cuda.load(&program, &compile(&program, &cuda.target)?, 0)?;
        Ok(self.clear_kernel.get_or_init(|| ClearKernel { program, module }))
    }

    /// Adds work to `queue` that zeroes `byte_count` bytes at `address`.
    ///
    /// # Safety
    ///
    /// The range must stay allocated until the work has run for the last time.
    pub(super) unsafe fn enqueue_clear(
        &self,
        cuda: &Cuda,
        queue: Queue<'_>,
        address: u64,
        byte_count: usize,
    ) -> Result<()> {
        if byte_count == 0 {
            return Ok(());
        }
        if let Queue::Stream(stream) = queue {
            // SAFETY: the caller upholds the same contract.
            return unsafe { stream.clear(address, byte_count) };
        }
        let ClearKernel { program, module } = self.load_clear_kernel(cuda)?;
        let shape = compute_grid(byte_count)
            .fit(program, module.max_threads, 0)
            .map_err(|reason| Error::BadGrid { kernel: program.name, reason })?;
        // The kernel cannot fault, so nothing reads the slot or the kernel number in its site.
        let site = cuda.site(program, 0, 0, shape);
        let words = [&site[..], &[address, byte_count as u64, 0]].concat();
        let mut scratch = Vec::new();
        let arguments = program.parameters.lay_out(&words, &mut scratch);
        // SAFETY: the device keeps the module, and the caller keeps the range allocated.
        unsafe { queue.launch(cuda.call(program, module, shape, false, arguments)?) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Device, Input, Output};

    #[test]
    fn the_kernel_zeroes_exactly_its_range_at_any_alignment() {
        let device = Device::cpu();
        for range in [0..1, 3..9, 15..17, 16..48, 1..47, 5..9000] {
            let mut expected = vec![0xff; range.end + VECTOR_BYTES];
            let mut buffer = device.upload(&expected).unwrap();
            let target = buffer.slice_mut(range.clone()).unwrap();
            clear_bytes::launch(&device, compute_grid(range.len()), target).unwrap();
            expected[range].fill(0);
            assert_eq!(buffer.to_vec().unwrap(), expected);
        }
    }
}
