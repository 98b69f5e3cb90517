//! Reads what kernels recorded: each launch's first fault and first rejection, and printed values.

use super::{StatusFlags, Stream};
use crate::fault::Reports;
use crate::{Dim3, Fault, FaultKind, Result};
use gpu_compiler::program::{CHECKS, Program};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::mem::offset_of;
use std::sync::Arc;

/// The number of launches whose outcome can be unknown at one time. It exceeds the depth of a
/// stream's queue, so the host blocks no earlier than the driver would make it.
pub(crate) const SLOT_COUNT: usize = 4096;

/// The capacity for printed values between two waits.
const LOG_BYTES: usize = 4 << 20;
/// An entry of the log is the kernel's number and the message's code, then the values.
const LOG_HEADER: usize = 16;
/// The bits of `rs::Site::kernel` below the kernel's number.
pub(super) const PADDING_BITS: u32 = 2;

/// `rs::Report` of the CUDA prelude.
#[repr(C, align(16))]
struct Report {
    values: [u8; 256],
    taken: u32,
    code: u32,
    kernel: u32,
    source_location: u32,
    block: Dim3,
    thread: Dim3,
}

/// `rs::Outcome` of the CUDA prelude: the record in one slot.
#[repr(C)]
struct Outcome {
    fault: Report,
    rejection: Report,
    /// The counter of the barrier for a whole grid.
    arrivals: u32,
}

/// `rs::Status` of the CUDA prelude. The log follows it, and then the outcomes.
#[repr(C, align(16))]
struct Status {
    has_fault: u32,
    notified: u32,
    logged: u64,
    log_size: u64,
    flags: u64,
    outcomes: u64,
}

const OUTCOMES_OFFSET: usize = size_of::<Status>() + LOG_BYTES;
const OUTCOMES_BYTES: usize = SLOT_COUNT * size_of::<Outcome>();

impl Report {
    fn decode(&self, program: &Program, kind: fn(&str) -> FaultKind) -> Fault {
        let message = program.format_message(self.code, &self.values);
        let (file, line) = (
            program.files[(self.source_location >> 22) as usize].into(),
            self.source_location % (1 << 22),
        );
        Fault {
            kernel: program.name,
            file,
            line,
            block: self.block,
            thread: self.thread,
            kind: kind(&message),
            message,
        }
    }
}

/// One device's `Status`. Its owner waits for all streams before it drops this.
pub(crate) struct StatusMemory {
    pub(super) address: u64,
    pub flags: Arc<StatusFlags>,
    stream: Stream,
}

impl StatusMemory {
    pub(super) fn new(stream: &Stream) -> Result<Self> {
        // SAFETY: only kernels use it, and those end before the status is dropped.
        let flags = Arc::new(unsafe { StatusFlags::new(stream) }?);
        let address = stream.allocate(OUTCOMES_OFFSET + OUTCOMES_BYTES)?;
        let fields = [LOG_BYTES as u64, flags.address(), address + OUTCOMES_OFFSET as u64];
        let status = Self { address, flags, stream: stream.clone() };
        let (to, from) = (address + offset_of!(Status, log_size) as u64, fields.as_ptr());
        status.clear(OUTCOMES_OFFSET, OUTCOMES_BYTES)?;
        // SAFETY: these are the last three fields, and `fields` outlives the wait in `reset`.
        unsafe { stream.copy(to, from.expose_provenance() as u64, size_of_val(&fields)) }?;
        status.reset().map(|()| status)
    }

    fn clear(&self, offset: usize, byte_count: usize) -> Result<()> {
        // SAFETY: all callers stay inside the allocation.
        unsafe { self.stream.clear(self.address + offset as u64, byte_count) }
    }

    fn reset(&self) -> Result<()> {
        self.clear(0, offset_of!(Status, log_size))?;
        self.stream.wait()
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let to = bytes.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: all callers stay inside the allocation, and the wait follows immediately.
        unsafe { self.stream.copy(to, self.address + offset as u64, bytes.len()) }?;
        self.stream.wait()
    }

    /// Prints what kernels printed, and takes their reports, by slot. No kernel of the device may
    /// be running. `programs` maps a kernel number to its program. The caller clears the flags.
    pub fn collect<'a>(
        &self,
        programs: impl Fn(u32) -> &'a Program,
    ) -> Result<BTreeMap<usize, Reports>> {
        let programs = |kernel: u32| programs(kernel >> PADDING_BITS);
        let mut logged = [0; size_of::<u64>()];
        self.read(offset_of!(Status, logged), &mut logged)?;
        if let logged @ 1.. = u64::from_le_bytes(logged) {
            self.print_log(logged, programs)?;
        }
        let decode = |report: &Report, kind| {
            (report.taken != 0).then(|| report.decode(programs(report.kernel), kind))
        };
        let mut reports = BTreeMap::new();
        for slot in (0..SLOT_COUNT).filter(|&slot| self.flags.has_report(slot)) {
            let offset = OUTCOMES_OFFSET + slot * size_of::<Outcome>();
            let mut bytes = [0; size_of::<Outcome>()];
            self.read(offset, &mut bytes)?;
            self.clear(offset, bytes.len())?;
            // SAFETY: `Outcome` has only integer fields, so any bits are valid.
            let outcome: Outcome = unsafe { std::mem::transmute(bytes) };
            let fault = decode(&outcome.fault, FaultKind::of_panic);
            let rejection = decode(&outcome.rejection, |_| FaultKind::Rejected);
            reports.insert(slot, Reports { fault, rejection });
        }
        self.reset().map(|()| reports)
    }

    fn print_log<'a>(&self, logged: u64, programs: impl Fn(u32) -> &'a Program) -> Result<()> {
        let mut log = vec![0u8; LOG_BYTES.min(logged as usize)];
        self.read(size_of::<Status>(), &mut log)?;
        let (mut rest, mut text) = (&log[..], String::new());
        while let Some((header, after)) = rest.split_at_checked(LOG_HEADER) {
            let [kernel, code] =
                [0, 1].map(|index| u32::from_le_bytes(header.as_chunks().0[index]));
            let program = programs(kernel);
            let size = program.messages[code as usize - CHECKS.len()].size.next_multiple_of(16);
            let Some((values, after)) = after.split_at_checked(size) else { break };
            text += &program.format_message(code, values);
            rest = after;
        }
        // `print!` would panic on a closed pipe.
        let _ = io::stdout().write_all(text.as_bytes());
        if logged > LOG_BYTES as u64 {
            let _ = writeln!(
                io::stderr(),
                "kernels printed more than {LOG_BYTES} bytes of values between two waits; the rest was dropped"
            );
        }
        Ok(())
    }
}

impl Drop for StatusMemory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and all kernels have ended.
        unsafe { self.stream.free(self.address) }
        // The driver releases freed memory at a wait. An error means that the context is lost.
        let _ = self.stream.wait();
    }
}

impl Stream {
    /// Makes the later replays of a graph report in `slot`.
    ///
    /// # Safety
    ///
    /// `address` must be the graph's slot variable, and stay allocated until the stream has passed
    /// this point.
    pub unsafe fn set_graph_slot(&self, address: u64, slot: usize) -> Result<()> {
        // SAFETY: the caller guarantees the address.
        Ok(unsafe {
            cudarc::driver::sys::cuMemsetD32Async(address, slot as u32, 1, self.bind_context()?)
        }
        .result()?)
    }
}
