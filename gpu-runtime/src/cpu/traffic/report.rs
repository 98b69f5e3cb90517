//! The memory report as the host reads it.

use std::fmt;

/// The two kinds of memory that threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemorySpace {
    /// Buffers. A request moves whole sectors of 32 bytes.
    Global,
    /// A block's shared memory. A request takes a wavefront for each word in its busiest bank.
    Shared,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessKind {
    /// A read.
    Load,
    /// A write.
    Store,
    /// Any atomic operation.
    Atomic,
}

/// The accesses of one kind that one line of a kernel made to one kind of memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineTraffic {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The Rust file.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
    /// The kind of memory.
    pub space: MemorySpace,
    /// The kind of access.
    pub kind: AccessKind,
    /// The number of warp-level requests.
    pub requests: u64,
    /// The sectors of global memory, or the wavefronts of shared memory, that those took.
    pub transfers: u64,
    /// The minimum number of transfers for the same bytes.
    pub fewest_transfers: u64,
}

impl LineTraffic {
    /// The wavefronts that bank conflicts add; 0 for global memory.
    pub fn bank_conflicts(&self) -> u64 {
        match self.space {
            MemorySpace::Global => 0,
            MemorySpace::Shared => self.transfers - self.fewest_transfers,
        }
    }

    /// Whether it has bank conflicts, or more sectors than a start in mid-sector explains.
    pub fn is_wasteful(&self) -> bool {
        match self.space {
            MemorySpace::Global => self.transfers > self.fewest_transfers + self.requests,
            MemorySpace::Shared => self.bank_conflicts() > 0,
        }
    }

    fn sort_key(&self) -> impl Ord + use<> {
        (self.kernel, self.file, self.line, self.space, self.kind)
    }
}

/// How well the accesses of each source line suit a GPU's memory. It prints as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryReport(Vec<LineTraffic>);

impl MemoryReport {
    /// Its rows, by kernel, file and line.
    pub fn lines(&self) -> &[LineTraffic] {
        &self.0
    }

    pub(in crate::cpu) fn extend(&mut self, lines: Vec<LineTraffic>) {
        for line in lines {
            match self.0.binary_search_by_key(&line.sort_key(), LineTraffic::sort_key) {
                Ok(found) => {
                    let existing = &mut self.0[found];
                    existing.requests += line.requests;
                    existing.transfers += line.transfers;
                    existing.fewest_transfers += line.fewest_transfers;
                }
                Err(position) => self.0.insert(position, line),
            }
        }
    }
}

impl fmt::Display for MemoryReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_location = |line: &LineTraffic| format!("{}:{}", line.file, line.line);
        let width = self.0.iter().map(|line| format_location(line).len()).max().unwrap_or(0);
        for lines in self.0.chunk_by(|a, b| a.kernel == b.kernel) {
            writeln!(f, "kernel `{}`", lines[0].kernel)?;
            writeln!(f, "  {:width$}  access          requests  a request takes   fewest", "line")?;
            for line in lines {
                let (unit, warning) = match line.space {
                    MemorySpace::Global => ("sectors", "  uncoalesced"),
                    MemorySpace::Shared => ("wavefronts", "  bank conflicts"),
                };
                let access = format!("{:?} {:?}", line.space, line.kind).to_lowercase();
                let per_request = |total: u64| total as f64 / line.requests as f64;
                writeln!(
                    f,
                    "  {:width$}  {access:13} {:10}  {:4.1} {unit:10} {:8.1}{}",
                    format_location(line),
                    line.requests,
                    per_request(line.transfers),
                    per_request(line.fewest_transfers),
                    if line.is_wasteful() { warning } else { "" }
                )?;
            }
        }
        Ok(())
    }
}
