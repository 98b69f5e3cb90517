//! The global and shared memory of one emulated launch.

use super::abi::{Operation, Region};

/// The initial value of each byte of shared memory. It is neither zero nor a valid `bool`.
const UNINITIALIZED_BYTE: u8 = 0xcd;

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Chunk(#[expect(dead_code, reason = "kernels read it through pointers")] [u8; 256]);

/// Memory with the alignment of a device buffer.
pub struct Allocation {
    _chunks: Vec<Chunk>,
    pub region: Region,
}

impl Allocation {
    pub fn filled(size: usize, byte: u8) -> Self {
        let mut chunks = vec![Chunk([byte; 256]); size.div_ceil(size_of::<Chunk>())];
        let region = Region { start: chunks.as_mut_ptr() as u64, size: size as u64 };
        Self { _chunks: chunks, region }
    }

    /// The size is rounded up to 4 bytes, since a narrow atomic accesses its whole word.
    pub fn from_slice<T: Copy>(values: &[T]) -> Self {
        let allocation = Self::filled(size_of_val(values).next_multiple_of(4), 0);
        // SAFETY: the allocation is large enough.
        unsafe {
            copy_bytes(allocation.region.start, values.as_ptr() as u64, size_of_val(values) as u64)
        };
        allocation
    }

    /// # Safety
    ///
    /// The allocation must start with `len` valid values of `T`.
    pub unsafe fn to_vec<T: Copy>(&self, len: usize) -> Vec<T> {
        // SAFETY: the caller guarantees this.
        unsafe { std::slice::from_raw_parts(self.region.start as *const T, len) }.to_vec()
    }
}

/// # Safety
///
/// `size` bytes must be writable at the address `target`, and readable at `source`.
pub unsafe fn copy_bytes(target: u64, source: u64, size: u64) {
    // SAFETY: the caller guarantees this.
    unsafe { std::ptr::copy(source as *const u8, target as *mut u8, size as usize) }
}

struct BlockMemory {
    /// The static shared memory, while another block is running.
    saved_static: Allocation,
    dynamic: Allocation,
}

/// All blocks have their static shared memory at one address, so it is swapped between them.
pub struct Memory {
    global: Vec<Region>,
    static_shared: Region,
    blocks: Vec<BlockMemory>,
    running_block: Option<usize>,
}

impl Memory {
    pub fn new(
        global: Vec<Region>,
        static_shared: Region,
        dynamic_bytes: usize,
        block_count: usize,
    ) -> Self {
        let allocate_block = |_| BlockMemory {
            saved_static: Allocation::filled(static_shared.size as usize, UNINITIALIZED_BYTE),
            dynamic: Allocation::filled(dynamic_bytes, UNINITIALIZED_BYTE),
        };
        let blocks = (0..block_count).map(allocate_block).collect();
        Self { global, static_shared, blocks, running_block: None }
    }

    pub fn get_dynamic_shared(&self, block: usize) -> Region {
        self.blocks[block].dynamic.region
    }

    pub fn switch_to_block(&mut self, block: usize) {
        let previous = self.running_block.replace(block);
        if previous == Some(block) {
            return;
        }
        let Region { start, size } = self.static_shared;
        // SAFETY: each `saved_static` has the size of `static_shared`.
        unsafe {
            if let Some(previous) = previous {
                copy_bytes(self.blocks[previous].saved_static.region.start, start, size);
            }
            copy_bytes(start, self.blocks[block].saved_static.region.start, size);
        }
    }

    /// Returns the host address of `size` bytes at `address` in the state space `space` of the
    /// running block. It is an error if they are misaligned or out of bounds.
    pub fn resolve(&self, space: Operation, address: u64, size: u64) -> Result<u64, String> {
        let block = self.running_block.expect("a block is running");
        let shared = [self.static_shared, self.get_dynamic_shared(block)];
        let is_in = |regions: &[Region]| regions.iter().any(|r| r.contains(address, size));
        let resolved = match space {
            Operation::AccessShared => shared.into_iter().find_map(|region| {
                let offset = (address as u32).wrapping_sub(region.start as u32);
                Some(region.start + u64::from(offset)).filter(|&host| region.contains(host, size))
            }),
            Operation::AccessGlobal => is_in(&self.global).then_some(address),
            _ => (is_in(&self.global) || is_in(&shared)).then_some(address),
        };
        resolved.filter(|address| address.is_multiple_of(size)).ok_or_else(|| {
            format!("{space:?} of {size} bytes at {address:#x} is misaligned or out of bounds")
        })
    }
}
