//! Collects the work that a thread starts inside [`Device::record`].

use super::allocation::{Allocation, Backing};
use super::device::State;
use super::faults::{Access, ByteRange, Usage};
use super::work::Work;
use crate::cuda::GraphBuilder;
use crate::{Device, Error, Result};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

/// The number of recent allocations that are searched for a dropped one to reuse.
const MAX_REUSE_CANDIDATES: usize = 256;

/// A step on the CPU device.
pub(super) type Step = Box<dyn Fn(&mut State) -> Result<()> + Send + Sync>;

pub(super) enum Steps {
    /// With the variable from which the nodes read the slot of the current replay.
    Gpu(GraphBuilder, Arc<Allocation>),
    Cpu(Vec<Step>),
}

pub(super) struct Recording {
    device: Device,
    pub steps: Steps,
    /// Each allocation once, with the merged access of all steps.
    pub uses: Vec<(Arc<Allocation>, Access)>,
    use_indices: HashMap<*const Allocation, usize>,
    /// The indices in `uses` of the allocations made during the recording.
    allocated_indices: Vec<usize>,
}

thread_local! {
    /// Every launch reads this, and a thread-local without a destructor is faster to access.
    static IS_ACTIVE: Cell<bool> = const { Cell::new(false) };
    static CURRENT: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

#[inline]
pub(super) fn is_active() -> bool {
    IS_ACTIVE.get()
}

/// Fails while this thread records. `call` says what cannot be recorded, and `hint` what to do.
pub(super) fn reject_if_recording(call: &str, hint: &str) -> Result<()> {
    if is_active() { Err(create_unrecordable_error(call, hint)) } else { Ok(()) }
}

fn create_unrecordable_error(call: &str, hint: &str) -> Error {
    Error::Unrecordable(format!("a graph cannot {call}; {hint}"))
}

pub(super) fn create_two_devices_error() -> Error {
    create_unrecordable_error("hold the work of two devices", "record one graph for each")
}

/// Records the work that `start` starts on `device`.
pub(super) fn run<R>(device: &Device, start: impl FnOnce() -> Result<R>) -> Result<(Recording, R)> {
    /// Ends the recording, also if `start` fails or panics.
    struct RecordingGuard;
    impl Drop for RecordingGuard {
        fn drop(&mut self) {
            IS_ACTIVE.set(false);
            CURRENT.take();
        }
    }
    reject_if_recording("record another graph", "record them one after the other")?;
    let steps = match device.stream() {
        Some(stream) => {
            Steps::Gpu(GraphBuilder::new(stream)?, Allocation::from_pool(device, size_of::<u32>())?)
        }
        None => Steps::Cpu(Vec::new()),
    };
    CURRENT.set(Some(Recording {
        device: device.clone(),
        steps,
        uses: Vec::new(),
        use_indices: HashMap::new(),
        allocated_indices: Vec::new(),
    }));
    IS_ACTIVE.set(true);
    let _guard = RecordingGuard;
    let value = start()?;
    Ok((CURRENT.take().ok_or_else(create_two_devices_error)?, value))
}

fn with_current<R>(device: &Device, change: impl FnOnce(&mut Recording) -> Result<R>) -> Result<R> {
    CURRENT.with_borrow_mut(|current| {
        let recording =
            current.as_mut().filter(|current| current.device.shares_memory_with(device));
        change(recording.ok_or_else(create_two_devices_error)?)
    })
}

/// Records `work`, whose step `append` adds.
pub(super) fn add(work: &Work<'_>, append: impl FnOnce(&mut Steps) -> Result<()>) -> Result<()> {
    with_current(work.device, |recording| {
        if work.allocations.iter().any(|memory| matches!(memory.backing, Backing::Borrowed)) {
            return Err(create_unrecordable_error(
                "keep a borrowed slice of cudarc's",
                "`adopt` the slice",
            ));
        }
        for (memory, &access) in work.allocations.iter().zip(&work.accesses) {
            recording.merge_access(memory, access);
        }
        append(&mut recording.steps)
    })
}

/// Memory for a buffer that each replay recreates.
pub(super) fn allocate(device: &Device, bytes: usize) -> Result<Arc<Allocation>> {
    with_current(device, |recording| {
        let latest = recording.allocated_indices.iter().rev().take(MAX_REUSE_CANDIDATES);
        let dropped = latest.map(|&index| &recording.uses[index].0).find(|memory| {
            Arc::strong_count(memory) == 1 && memory.bytes == bytes && memory.device == *device
        });
        let memory = match dropped {
            Some(memory) => memory.clone(),
            None => {
                let memory = Allocation::from_pool(device, bytes)?;
                let index = recording.merge_access(
                    &memory,
                    Access { range: memory.get_whole_range(), usage: Usage::Replace },
                );
                recording.allocated_indices.push(index);
                memory
            }
        };
        if let (Steps::Cpu(steps), Some(region)) = (&mut recording.steps, memory.region.clone()) {
            steps.push(Box::new(move |_| {
                region.mark_unwritten();
                Ok(())
            }));
        }
        Ok(memory)
    })
}

impl Recording {
    /// Merges `access` into the graph's use of `memory`, which covers the ranges of all its steps.
    /// A replay needs the old contents unless the first step replaces that whole range.
    fn merge_access(&mut self, memory: &Arc<Allocation>, access: Access) -> usize {
        let index = *self.use_indices.entry(Arc::as_ptr(memory)).or_insert_with(|| {
            self.uses.push((memory.clone(), access));
            self.uses.len() - 1
        });
        let Access { range, usage } = &mut self.uses[index].1;
        if access.range.is_empty() {
            // Only the order matters, and a write is ordered more strictly.
            if *usage == Usage::Read && access.usage != Usage::Read {
                *usage = Usage::Write;
            }
            return index;
        }
        if range.is_empty() {
            // An earlier step has not replaced any of the new range.
            *range = access.range;
            *usage = if *usage == Usage::Read { access.usage } else { Usage::Write };
        }
        let is_covered = range.start <= access.range.start && access.range.end <= range.end;
        *usage = match (*usage, access.usage) {
            (Usage::Read, Usage::Read) => Usage::Read,
            (Usage::Replace, _) if is_covered => Usage::Replace,
            _ => Usage::Write,
        };
        let (start, end) = (range.start.min(access.range.start), range.end.max(access.range.end));
        *range = ByteRange { start, end, ..*range };
        index
    }
}
