//! The memory that a launch can access, looked up by address.

pub(super) mod bytes;
mod element;
mod initialization;
mod region;
mod segment;
mod undo_log;

pub(crate) use bytes::freeze;
pub(crate) use element::ElementType;
pub(crate) use region::Region;
pub(crate) use segment::Binding;
pub(super) use segment::Segment;
pub(super) use undo_log::UndoLog;

use super::{CpuOptions, SourceLocation, current};
use segment::SegmentKind;
use std::any::TypeId;
use std::panic::Location;

/// One executor's map of the kernel's buffers, and the shared memory of its blocks.
pub(super) struct Memory {
    buffers: Vec<Segment>,
    /// For each slot of a resident block.
    shared: Vec<Vec<SharedAllocation>>,
    is_checked: bool,
    /// Whether the undo logs have every write of the launch.
    has_undo_logs: bool,
}

/// The memory of one use of `shared!`, or the dynamic memory under the key `None`.
struct SharedAllocation {
    key: Option<TypeId>,
    segment: Segment,
    region: Region,
}

impl Memory {
    pub fn new(bindings: &[Binding], slot_count: usize, options: &CpuOptions) -> Self {
        let has_undo_logs = options.allows_reruns();
        Self {
            buffers: bindings
                .iter()
                .map(|binding| Segment::from_binding(binding, has_undo_logs))
                .collect(),
            shared: (0..slot_count).map(|_| Vec::new()).collect(),
            is_checked: options.checks,
            has_undo_logs,
        }
    }

    /// The segment that holds `address`. There is none for a thread's own variables and constants.
    #[inline]
    pub fn find_segment(&mut self, slot: u16, address: usize) -> Option<&mut Segment> {
        let shared = self.shared[usize::from(slot)].iter_mut().map(|shared| &mut shared.segment);
        shared.chain(&mut self.buffers).find(|segment| segment.contains(address))
    }

    pub fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.shared.iter().flatten().map(|shared| &shared.segment).chain(&self.buffers)
    }

    pub fn has_unwritten_input(&self) -> bool {
        self.buffers.iter().any(|segment| !segment.is_writable && segment.initialization.is_some())
    }

    pub fn count_undo_bytes(&self) -> usize {
        self.buffers.iter().flat_map(|segment| &segment.undo_log).map(UndoLog::saved_bytes).sum()
    }

    /// Stops logging, and returns the undo logs unless they were taken before or never kept.
    pub fn take_undo_logs(&mut self) -> Option<Vec<UndoLog>> {
        let undo_logs = self.buffers.iter_mut().filter_map(|segment| segment.undo_log.take());
        std::mem::take(&mut self.has_undo_logs).then(|| undo_logs.collect())
    }

    /// Resets the shared memory of `slot` to uninitialized, for a new block.
    pub fn start_block(&mut self, slot: u16) {
        let segments = self.shared[usize::from(slot)].iter().map(|shared| &shared.segment);
        segments
            .flat_map(|segment| &segment.initialization)
            .for_each(|initialization| initialization.reset());
    }

    fn get_or_allocate_shared(
        &mut self,
        slot: u16,
        key: Option<TypeId>,
        bytes: usize,
        element: ElementType,
        location: SourceLocation,
    ) -> Option<*mut u8> {
        let allocations = &mut self.shared[usize::from(slot)];
        if let Some(shared) = allocations.iter_mut().find(|shared| shared.key == key) {
            shared.segment.add_view(element);
            return Some(shared.region.data());
        }
        let region = Region::new(bytes, self.is_checked)?;
        let kind = if key.is_some() { SegmentKind::Shared(location) } else { SegmentKind::Dynamic };
        let (data, segment) = (region.data(), Segment::from_region(kind, &region, bytes, element));
        allocations.push(SharedAllocation { key, segment, region });
        Some(data)
    }
}

/// Returns the address and byte size of the current block's shared memory. `static_allocation` has
/// the key and length of a `shared!`; `None` selects the dynamic memory.
#[track_caller]
pub(crate) fn get_shared_memory(
    static_allocation: Option<(TypeId, usize)>,
    element: ElementType,
) -> (*mut u8, usize) {
    let location = Location::caller();
    let allocation = current::with(|executor| {
        let dynamic_bytes = executor.shape.shared_bytes;
        let bytes =
            static_allocation.map_or(dynamic_bytes, |(_, len)| len.saturating_mul(element.size));
        let key = static_allocation.map(|(key, _)| key);
        Some((
            executor.memory.get_or_allocate_shared(
                executor.current.slot,
                key,
                bytes,
                element,
                location,
            )?,
            bytes,
        ))
    });
    allocation.expect("out of host memory for the block's shared memory")
}
