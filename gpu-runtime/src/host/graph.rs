//! Work that is recorded once and replayed many times.

use super::allocation::Allocation;
use super::faults::{Access, Started, WorkKind};
use super::lock;
use super::recording::{self, Recording, Step, Steps};
use super::work::Work;
use crate::cuda::Executable;
use crate::{Device, Result};
use std::fmt;
use std::sync::{Arc, Mutex};

/// A sequence of launches and copies from [`Device::record`]. On a GPU it is a CUDA graph.
///
/// It keeps the memory of its buffers alive but does not borrow them: between replays the host can
/// read them, write them or drop them.
pub struct Graph {
    replay: Replay,
    device: Device,
    uses: Vec<(Arc<Allocation>, Access)>,
    previous_replay: Mutex<Option<Started>>,
}

enum Replay {
    /// With the variable from which the nodes read their slot.
    Gpu(Executable, Arc<Allocation>),
    Cpu(Vec<Step>),
}

impl Device {
    /// Records the launches, algorithms and copies that `start` starts, and runs none of them.
    /// Returns the graph, and what `start` returned.
    ///
    /// The graph captures this thread's work on any stream of the device, in order. Values that the
    /// host passes or uploads are fixed now; buffers are read at each replay. A buffer that `start`
    /// creates is recreated by each replay, and is uninitialized before the first. A wait inside
    /// `start` is an error.
    ///
    /// ```
    /// use gpu_runtime::prelude::*;
    ///
    /// #[kernel]
    /// fn add(amount: u32, total: &mut Cells<u32>) {
    ///     total[0] += amount;
    /// }
    ///
    /// let device = Device::open()?;
    /// let mut total = device.zeroed(1)?;
    /// let (graph, ()) = device.record(|| {
    ///     (1..=4).try_for_each(|amount| add::launch(&device, Grid::new(1, 1), amount, &mut total))
    /// })?;
    /// graph.replay()?;
    /// graph.replay()?;
    /// assert_eq!(total.to_vec()?, [20]);
    /// # Ok::<(), gpu_runtime::Error>(())
    /// ```
    pub fn record<R>(&self, start: impl FnOnce() -> Result<R>) -> Result<(Graph, R)> {
        let (Recording { steps, uses, .. }, value) = recording::run(self, start)?;
        let replay = match steps {
            Steps::Gpu(nodes, slot) => Replay::Gpu(nodes.finish()?, slot),
            Steps::Cpu(steps) => Replay::Cpu(steps),
        };
        Ok((Graph { replay, device: self.clone(), uses, previous_replay: Mutex::default() }, value))
    }
}

impl Graph {
    /// Starts the work on the stream that recorded it. This counts as one launch: it follows other
    /// streams' work on its buffers, and a fault in it poisons all that it could write.
    pub fn replay(&self) -> Result<()> {
        recording::reject_if_recording(
            "replay another graph",
            "record that graph's work in this one",
        )?;
        let mut state = self.device.lock_state();
        let mut previous = lock(&self.previous_replay);
        let mut work = Work::unrecorded(&self.device, WorkKind::Replay(*previous));
        for (memory, access) in &self.uses {
            work.add_range(memory, access.range, access.usage);
        }
        work.start(&mut state, |state, started| match &self.replay {
            Replay::Gpu(executable, slot) => {
                let has_slot_changed =
                    previous.is_none_or(|previous| previous.slot != started.slot);
                if let Some(stream) = self.device.stream().filter(|_| has_slot_changed) {
                    // SAFETY: the variable is freed in the order of this stream.
                    unsafe { stream.set_graph_slot(slot.address, started.slot) }?;
                }
                *previous = Some(started);
                // SAFETY: the device keeps its modules, `uses` has all memory, which is freed only
                // after the work on it, and the device's lock keeps other threads out.
                unsafe { executable.launch() }
            }
            Replay::Cpu(steps) => steps.iter().try_for_each(|step| step(state)),
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("device", &self.device)
            .field("buffers", &self.uses.len())
            .finish()
    }
}
