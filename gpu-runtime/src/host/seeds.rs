//! Runs one test under several schedules of the CPU device.

use crate::{CpuOptions, Device, Result, SeedError};

/// Prints its seed if it is dropped by a panic, such as a failed assertion.
struct PanicContext {
    seed: u64,
}

impl Drop for PanicContext {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("note: the test panicked with seed {}", self.seed);
        }
    }
}

impl CpuOptions {
    /// Calls `test` once for each of `seeds`, with a new CPU device that has these options and that
    /// [`seed`](Self::seed), and returns the results in order.
    ///
    /// Stops at the first error, which includes a fault that `test` did not wait for. If `test`
    /// panics, the seed is printed to standard error.
    ///
    /// ```
    /// use gpu_runtime::{CpuOptions, prelude::*};
    ///
    /// #[kernel]
    /// fn count_threads(locks: &Semaphores, total: &mut Cells<u32>) {
    ///     locks.with(0, || total[0] += 1);
    /// }
    ///
    /// let totals = CpuOptions::default().try_seeds(0..8, |device| {
    ///     let mut total = device.zeroed(1)?;
    ///     count_threads::launch(device, Grid::new(2, 32), &device.locks(1)?, &mut total)?;
    ///     Ok(total.to_vec()?[0])
    /// })?;
    /// assert_eq!(totals, [64; 8]);
    /// # Ok::<(), gpu_runtime::SeedError>(())
    /// ```
    #[doc(alias = "schedules")]
    pub fn try_seeds<T>(
        self,
        seeds: impl IntoIterator<Item = u64>,
        mut test: impl FnMut(&Device) -> Result<T>,
    ) -> Result<Vec<T>, SeedError> {
        let try_seed = |seed| {
            let _context = PanicContext { seed };
            let device = Device::cpu_with(self.seed(seed));
            let result = test(&device).and_then(|value| device.sync().map(|()| value));
            result.map_err(|error| SeedError { seed, error })
        };
        seeds.into_iter().map(try_seed).collect()
    }
}
