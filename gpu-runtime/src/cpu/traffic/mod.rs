//! Counts what a GPU's memory system would do for a launch.
//!
//! A GPU runs one instruction for all lanes of a warp, as one *request*. Here the lanes run one
//! after another, so the `n`th time that each makes an access, since they last converged, counts as
//! one.

mod cost;
mod report;

pub use report::{AccessKind, LineTraffic, MemoryReport, MemorySpace};

use super::access::Access;
use super::executor::ThreadId;
use super::hash::WordMap;
use super::{Group, SourceLocation, WARP_SIZE};
use cost::Cost;

/// The maximum number of bytes that a lane moves with one instruction.
const MAX_WORD_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instruction {
    location: SourceLocation,
    space: MemorySpace,
    kind: AccessKind,
    word_size: usize,
}

/// The addresses of each lane for each instruction, since the warp last converged.
type Trace = WordMap<Instruction, [Vec<usize>; WARP_SIZE]>;

pub(super) struct Recorder {
    /// For each slot and warp.
    traces: Vec<Vec<Trace>>,
    /// The number of requests, and their cost.
    totals: WordMap<Instruction, (u64, Cost)>,
}

impl Recorder {
    pub fn new(slot_count: usize, threads: usize) -> Self {
        let traces = vec![vec![Trace::default(); threads.div_ceil(WARP_SIZE)]; slot_count];
        Self { traces, totals: WordMap::default() }
    }

    pub fn record(&mut self, thread: ThreadId, access: Access, is_shared: bool) {
        if access.bytes == 0 {
            return;
        }
        let space = if is_shared { MemorySpace::Shared } else { MemorySpace::Global };
        let word_size = access.word_size.clamp(1, MAX_WORD_BYTES);
        let instruction =
            Instruction { location: access.location, space, kind: access.kind(), word_size };
        let trace = &mut self.traces[usize::from(thread.slot)][thread.warp()];
        let words = (access.address..access.address + access.bytes).step_by(word_size);
        trace.entry(instruction).or_default()[thread.lane()].extend(words);
    }

    /// Records that the group of `thread` has converged at a collective.
    pub fn converge(&mut self, group: Group, thread: ThreadId) {
        match group {
            Group::Warp => self.converge_warp(thread.slot, thread.warp()),
            Group::Block => self.converge_block(thread.slot),
            Group::Grid => (0..self.traces.len() as u16).for_each(|slot| self.converge_block(slot)),
        }
    }

    pub fn converge_block(&mut self, slot: u16) {
        (0..self.traces[usize::from(slot)].len()).for_each(|warp| self.converge_warp(slot, warp));
    }

    fn converge_warp(&mut self, slot: u16, warp: usize) {
        for (instruction, lanes) in self.traces[usize::from(slot)][warp].drain() {
            let (requests, total) = self.totals.entry(instruction).or_default();
            for request_index in 0..lanes.iter().map(Vec::len).max().unwrap_or(0) {
                let request =
                    lanes.each_ref().map(|addresses| addresses.get(request_index).copied());
                *requests += 1;
                *total += match instruction.space {
                    MemorySpace::Global => cost::count_sectors(&request, instruction.word_size),
                    MemorySpace::Shared => cost::count_wavefronts(&request, instruction.word_size),
                };
            }
        }
    }

    pub fn into_lines(self, kernel: &'static str) -> Vec<LineTraffic> {
        let to_line = |(instruction, (requests, cost)): (Instruction, (u64, Cost))| LineTraffic {
            kernel,
            file: instruction.location.file(),
            line: instruction.location.line(),
            space: instruction.space,
            kind: instruction.kind,
            requests,
            transfers: cost.actual,
            fewest_transfers: cost.minimum,
        };
        self.totals.into_iter().map(to_line).collect()
    }
}
