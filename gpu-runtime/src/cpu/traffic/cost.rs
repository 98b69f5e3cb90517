//! The cost of one memory request of a warp.

use crate::cpu::WARP_SIZE;
use std::ops::AddAssign;

const SECTOR_BYTES: usize = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// The address of each lane that takes part.
type Request = [Option<usize>; WARP_SIZE];

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub actual: u64,
    pub minimum: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.actual += other.actual;
        self.minimum += other.minimum;
    }
}

/// Returns the distinct indices of the `unit`-byte units in which the lanes' words start.
fn list_distinct_units(lanes: &[Option<usize>], unit: usize) -> Vec<usize> {
    let mut units: Vec<_> = lanes.iter().flatten().map(|address| address / unit).collect();
    units.sort_unstable();
    units.dedup();
    units
}

/// Counts the global memory sectors that `request` touches, and the minimum for the same bytes.
pub(super) fn count_sectors(request: &Request, word_size: usize) -> Cost {
    let bytes = list_distinct_units(request, word_size).len() * word_size;
    let (actual, minimum) =
        (list_distinct_units(request, SECTOR_BYTES).len(), bytes.div_ceil(SECTOR_BYTES));
    Cost { actual: actual as u64, minimum: minimum as u64 }
}

/// Counts the shared memory wavefronts of `request`. In each, a bank serves one word.
///
/// Wide words are served half or a quarter of a warp at a time, or twice as many lanes where
/// those go in pairs with one address.
pub(super) fn count_wavefronts(request: &Request, word_size: usize) -> Cost {
    let word_size = word_size.max(BANK_BYTES);
    let is_paired = |distance: usize| {
        (0..WARP_SIZE)
            .all(|lane| request[lane].zip(request[lane ^ distance]).is_none_or(|(a, b)| a == b))
    };
    let words_per_pass = BANKS * BANK_BYTES / word_size;
    let lanes_per_pass = words_per_pass << u32::from(is_paired(1) || is_paired(2));
    let mut cost = Cost::default();
    for lanes in request.chunks(lanes_per_pass) {
        let mut bank_loads = [0; BANKS];
        list_distinct_units(lanes, word_size)
            .iter()
            .for_each(|word| bank_loads[word % words_per_pass] += 1);
        let actual = bank_loads.into_iter().max().unwrap_or(0);
        cost += Cost { actual, minimum: actual.min(1) };
    }
    cost
}
