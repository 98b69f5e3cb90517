//! A caching allocator, which reuses the memory of dropped buffers.
//!
//! An idle block is reused for a buffer of the same size on the same stream, whose order makes that
//! safe without a wait. Above a limit the oldest blocks are evicted to the driver. If an evicted
//! size is requested again, the working set of a loop exceeds the limit, which therefore rises. If
//! a new size is requested, the working set has changed, and the limit falls again.

use super::lock;
use crate::cpu::Region;
use crate::cuda::Stream;
use crate::{Device, Error, Result};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

/// The initial limit on idle memory: a GPU's memory over this divisor, or these bytes on the CPU.
const IDLE_MEMORY_DIVISOR: usize = 16;
const CPU_IDLE_BYTES: usize = 64 << 20;
/// A GPU's sizes are rounded up, by an eighth at most, in steps between these.
const MIN_SIZE_STEP: usize = 512;
const MAX_SIZE_STEP: usize = 2 << 20;
/// The capacity of the list of recently freed sizes.
const MAX_FREED_SIZES: usize = 1024;

/// The result of [`Device::memory_use`]. It covers all streams of the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes that buffers and graphs hold.
    pub used_bytes: usize,
    /// The bytes that the pool holds for reuse.
    pub idle_bytes: usize,
    /// The number of allocations from the driver, or on the CPU from the system allocator.
    pub allocations: u64,
}

pub(super) struct Block {
    pub address: u64,
    bytes: usize,
    stream_index: usize,
    pub source: Source,
}

pub(super) enum Source {
    Gpu(Stream),
    Cpu(Arc<Region>),
}

impl Block {
    /// All uses must come before this point of the block's stream.
    fn free(self) {
        if let Source::Gpu(stream) = self.source {
            // SAFETY: the stream allocated it, and an idle block has no later use.
            unsafe { stream.free(self.address) }
        }
    }
}

#[derive(Default)]
pub(super) struct Pool {
    usage: MemoryUse,
    /// The idle blocks by the time of their return, and those times by stream and size.
    idle: BTreeMap<u64, Block>,
    index: BTreeSet<(usize, usize, u64)>,
    clock: u64,
    /// The limit on idle bytes is `base_limit + extra_limit`, and `extra_limit` is at most
    /// `peak_used_bytes`.
    base_limit: usize,
    extra_limit: usize,
    peak_used_bytes: usize,
    freed_sizes: VecDeque<usize>,
}

impl Pool {
    /// For a GPU with this much memory, or with 0 for the CPU.
    pub fn new(memory_bytes: usize) -> Self {
        let base_limit =
            if memory_bytes == 0 { CPU_IDLE_BYTES } else { memory_bytes / IDLE_MEMORY_DIVISOR };
        Self { base_limit, ..Self::default() }
    }

    fn remove(&mut self, time: u64) -> Option<Block> {
        let block = self.idle.remove(&time)?;
        self.index.remove(&(block.stream_index, block.bytes, time));
        self.usage.idle_bytes -= block.bytes;
        Some(block)
    }

    fn reuse(&mut self, stream_index: usize, bytes: usize) -> Option<Block> {
        let &(.., time) = self
            .index
            .range((stream_index, bytes, 0)..=(stream_index, bytes, u64::MAX))
            .next_back()?;
        self.remove(time).inspect(|_| self.add_used(bytes))
    }

    fn add_used(&mut self, bytes: usize) {
        self.usage.used_bytes += bytes;
        self.peak_used_bytes = self.peak_used_bytes.max(self.usage.used_bytes);
    }

    fn record_allocation(&mut self, bytes: usize) {
        self.usage.allocations += 1;
        self.add_used(bytes);
        if let Some(index) = self.freed_sizes.iter().position(|&size| size == bytes) {
            self.freed_sizes.remove(index);
            self.extra_limit = self.peak_used_bytes.min(self.extra_limit + bytes);
        } else {
            self.extra_limit = self.extra_limit.saturating_sub(bytes);
            self.evict();
        }
    }

    /// Removes `block` from the used bytes. The caller becomes responsible for freeing it.
    pub fn subtract_used(&mut self, block: &Block) {
        self.usage.used_bytes -= block.bytes;
    }

    /// All uses must come before this point of the block's stream.
    pub fn release(&mut self, block: Block) {
        self.subtract_used(&block);
        if block.bytes > self.base_limit + self.extra_limit {
            return self.free(block);
        }
        self.clock += 1;
        self.usage.idle_bytes += block.bytes;
        self.index.insert((block.stream_index, block.bytes, self.clock));
        self.idle.insert(self.clock, block);
        self.evict();
    }

    /// Frees the oldest idle blocks beyond the limit.
    fn evict(&mut self) {
        while self.usage.idle_bytes > self.base_limit + self.extra_limit
            && let Some(oldest) = self.idle.keys().next().copied()
            && let Some(block) = self.remove(oldest)
        {
            self.free(block);
        }
    }

    fn free(&mut self, block: Block) {
        self.freed_sizes.truncate(MAX_FREED_SIZES - 1);
        self.freed_sizes.push_front(block.bytes);
        block.free();
    }

    pub fn clear(&mut self) {
        let usage = MemoryUse { idle_bytes: 0, ..self.usage };
        std::mem::take(&mut self.idle).into_values().for_each(Block::free);
        *self = Self {
            usage,
            base_limit: self.base_limit,
            peak_used_bytes: usage.used_bytes,
            ..Self::default()
        };
    }
}

impl Device {
    /// How much memory the device holds.
    pub fn memory_use(&self) -> MemoryUse {
        lock(&self.context().pool).usage
    }

    /// Frees the pool's idle memory, so that other libraries and processes can use it. It waits for
    /// the work of all streams.
    pub fn trim(&self) -> Result<()> {
        lock(&self.context().pool).clear();
        // The driver releases freed memory at a wait.
        self.context().wait_all_streams()
    }

    /// At least `bytes`, which this stream may use from now on. A GPU's must not be 0.
    pub(super) fn acquire_block(&self, bytes: usize) -> Result<Block> {
        let out_of_memory = Error::OutOfMemory { bytes };
        let size = match self.stream() {
            None => bytes,
            Some(_) if bytes > self.info().memory_bytes => return Err(out_of_memory),
            // This also covers the word around a narrow element, which an atomic touches.
            Some(_) => bytes.next_multiple_of(
                (bytes.next_power_of_two() / 16).clamp(MIN_SIZE_STEP, MAX_SIZE_STEP),
            ),
        };
        let reused = lock(&self.context().pool).reuse(self.stream_index(), size);
        if let Some(block) = reused {
            if let Source::Cpu(region) = &block.source {
                region.mark_unwritten();
            }
            return Ok(block);
        }
        let mut block = self.allocate_block(size)?;
        if block.is_none() {
            self.trim()?;
            block = self.allocate_block(size)?;
        }
        block.inspect(|_| lock(&self.context().pool).record_allocation(size)).ok_or(out_of_memory)
    }

    fn allocate_block(&self, bytes: usize) -> Result<Option<Block>> {
        let memory = match self.stream() {
            Some(stream) => match stream.allocate(bytes) {
                Err(Error::OutOfMemory { .. }) => None,
                outcome => Some((outcome?, Source::Gpu(stream.clone()))),
            },
            None => Region::new(bytes, self.cpu_options().checks).map(|region| {
                (region.data().expose_provenance() as u64, Source::Cpu(Arc::new(region)))
            }),
        };
        Ok(memory.map(|(address, source)| Block {
            address,
            bytes,
            stream_index: self.stream_index(),
            source,
        }))
    }
}
