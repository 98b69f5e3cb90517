//! The error of a test that runs under several seeds.

use crate::Error;
use std::fmt;

/// The failure of [`CpuOptions::try_seeds`](crate::CpuOptions::try_seeds).
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct SeedError {
    /// The first seed that failed. [`CpuOptions::seed`](crate::CpuOptions::seed) or `GPU_SEED`
    /// reproduces its schedule.
    pub seed: u64,
    /// The error under that seed.
    pub error: Error,
}

impl fmt::Display for SeedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "with seed {}: {}", self.seed, self.error)
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl fmt::Debug for SeedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SeedError {}
