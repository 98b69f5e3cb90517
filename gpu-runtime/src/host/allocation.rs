//! Untyped memory on either device.

use super::dependencies::StreamDependencies;
use super::faults::{Access, ByteRange, Usage, WorkKind};
use super::pool::{Block, Source};
use super::{lock, recording};
use crate::cpu::Region;
use crate::cuda::PageLocked;
use crate::{Device, Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The alignment of every allocation.
const ALIGNMENT: usize = 256;

/// One buffer's memory, which the graphs that use it share.
pub(super) struct Allocation {
    /// The stream that owns the memory.
    pub device: Device,
    pub address: u64,
    pub bytes: usize,
    /// Unlike an address, it is never reused.
    id: u64,
    /// Whether any work has written this, so that it may hold a failure.
    pub was_written: AtomicBool,
    /// `None` on the CPU device, where work has ended when its call returns.
    pub dependencies: Option<StreamDependencies>,
    /// The storage on the CPU device.
    pub region: Option<Arc<Region>>,
    pub backing: Backing,
}

/// How the memory is released when it is dropped.
pub(super) enum Backing {
    /// Not at all: it is empty, or `region` owns it.
    Nothing,
    Pool(Block),
    /// Through the driver, from which cudarc allocated it.
    Adopted,
    /// By cudarc, which still owns it.
    Borrowed,
    Pinned(PageLocked),
}

/// Returns the byte size of `len` elements, or `usize::MAX` if that overflows.
pub(super) fn compute_byte_size<T>(len: usize) -> Result<usize> {
    if align_of::<T>() > ALIGNMENT {
        return Err(Error::InvalidArgument(format!(
            "a buffer aligns to {ALIGNMENT} bytes, which is too little for `{}`",
            std::any::type_name::<T>()
        )));
    }
    Ok(len.saturating_mul(size_of::<T>()))
}

impl Allocation {
    /// Memory for a new buffer.
    pub fn new(device: &Device, bytes: usize) -> Result<Arc<Self>> {
        if recording::is_active() {
            return recording::allocate(device, bytes);
        }
        Self::from_pool(device, bytes)
    }

    pub fn from_pool(device: &Device, bytes: usize) -> Result<Arc<Self>> {
        if bytes == 0 && device.is_gpu() {
            return Ok(Arc::new(Self::from_raw_parts(device, 0, 0, Backing::Nothing)));
        }
        let block = device.acquire_block(bytes)?;
        let region = match &block.source {
            Source::Cpu(region) => Some(region.clone()),
            Source::Gpu(_) => None,
        };
        let mut allocation =
            Self::from_raw_parts(device, block.address, bytes, Backing::Pool(block));
        allocation.region = region;
        Ok(Arc::new(allocation))
    }

    /// Memory that `device`'s stream may use from now on.
    pub fn from_raw_parts(device: &Device, address: u64, bytes: usize, backing: Backing) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(ByteRange::FOREIGN + 1);
        Self {
            device: device.clone(),
            address,
            bytes,
            id: NEXT_ID.fetch_add(1, Relaxed),
            was_written: false.into(),
            dependencies: device.stream().map(StreamDependencies::new),
            region: None,
            backing,
        }
    }

    /// The `byte_count` bytes from `address` on, as the fault tracker identifies them.
    #[inline]
    pub fn get_range(&self, address: u64, byte_count: usize) -> ByteRange {
        // Each view of a foreign slice has an allocation of its own.
        let is_foreign = matches!(self.backing, Backing::Borrowed);
        let allocation = if is_foreign { ByteRange::FOREIGN } else { self.id };
        ByteRange { allocation, start: address, end: address + byte_count as u64 }
    }

    pub fn get_whole_range(&self) -> ByteRange {
        self.get_range(self.address, self.bytes)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let backing = std::mem::replace(&mut self.backing, Backing::Nothing);
        let synchronization =
            self.dependencies.as_ref().map_or(Ok(()), |dependencies| match backing {
                Backing::Pinned(_) => dependencies.wait(),
                _ => dependencies.join_into_owner(),
            });
        if *self.was_written.get_mut() && !matches!(backing, Backing::Borrowed) {
            let release = [Access { range: self.get_whole_range(), usage: Usage::Replace }];
            self.device.lock_faults().start_work(
                self.device.stream_index(),
                WorkKind::Copy,
                &release,
            );
        }
        match (backing, self.device.stream()) {
            // Work may still use it, so it must not be reused.
            (Backing::Pinned(memory), _) if synchronization.is_err() => std::mem::forget(memory),
            _ if synchronization.is_err() => {}
            (Backing::Pool(block), _) => lock(&self.device.context().pool).release(block),
            // SAFETY: it is the driver's, and the stream now follows all uses. No more can start.
            (Backing::Adopted, Some(stream)) => unsafe { stream.free(self.address) },
            _ => {}
        }
    }
}

pub(super) fn to_host_pointer<T>(address: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
