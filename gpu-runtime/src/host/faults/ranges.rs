//! A map from byte ranges of allocations to values.

use std::collections::BTreeMap;

/// The addresses `start..end` in the allocation with the ID `allocation`.
#[derive(Clone, Copy)]
pub(in crate::host) struct ByteRange {
    pub allocation: u64,
    pub start: u64,
    pub end: u64,
}

impl ByteRange {
    /// The ID under which all memory of other libraries is tracked.
    pub const FOREIGN: u64 = 0;

    /// Stands for the data inside another library, between its inputs and its outputs.
    pub const LIBRARY: Self = Self { allocation: Self::FOREIGN, start: 0, end: 1 };

    /// For memory that carries no data between launches.
    pub const EMPTY: Self = Self { allocation: Self::FOREIGN, start: 0, end: 0 };

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// Its ranges are disjoint and not empty.
pub(super) struct RangeMap<V> {
    /// The key is the allocation and the end, and the value starts with the start.
    entries: BTreeMap<(u64, u64), (u64, V)>,
}

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new() }
    }
}

impl<V: Clone> RangeMap<V> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The entries that overlap `range`, each cut to it.
    pub fn find_overlaps(&self, range: ByteRange) -> impl Iterator<Item = (ByteRange, &V)> {
        let ByteRange { allocation, start, end } = range;
        let candidates = self.entries.range((allocation, start + 1)..=(allocation, u64::MAX));
        candidates.map_while(move |(&(_, entry_end), (entry_start, value))| {
            let (start, end) = (start.max(*entry_start), end.min(entry_end));
            (start < end).then_some((ByteRange { allocation, start, end }, value))
        })
    }

    /// Maps `range` to `value`, or to nothing, and returns the values that it had.
    pub fn assign(&mut self, range: ByteRange, value: Option<&V>) -> Vec<V> {
        let ByteRange { allocation, start, end } = range;
        let overlaps: Vec<_> = self.find_overlaps(range).map(|(overlap, _)| overlap).collect();
        let mut removed = Vec::new();
        for overlap in overlaps {
            let entries = self.entries.extract_if((allocation, overlap.end).., |_, _| true);
            let Some(((_, old_end), (old_start, old))) = { entries }.next() else { break };
            if old_start < start {
                self.entries.insert((allocation, start), (old_start, old.clone()));
            }
            if end < old_end {
                self.entries.insert((allocation, old_end), (end, old.clone()));
            }
            removed.push(old);
        }
        if let Some(value) = value.filter(|_| !range.is_empty()) {
            self.entries.insert((allocation, end), (start, value.clone()));
        }
        removed
    }

    pub fn into_entries(self) -> impl Iterator<Item = (ByteRange, V)> {
        let entries = self.entries.into_iter();
        entries.map(|((allocation, end), (start, value))| {
            (ByteRange { allocation, start, end }, value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sequence_of_three_assignments_matches_an_array() {
        let ranges: Vec<_> =
            (0..=4).flat_map(|end| (0..=end).map(move |start| (start, end))).collect();
        let to_range = |allocation, (start, end)| ByteRange { allocation, start, end };
        for case in 0..ranges.len().pow(3) * 2 {
            let (mut map, mut expected) = (RangeMap::default(), [None; 4]);
            map.assign(to_range(2, (0, 4)), Some(&9));
            for step in 0..3 {
                let (start, end) = ranges[case / 2 / ranges.len().pow(step) % ranges.len()];
                let value = (step < 2 || case % 2 == 0).then_some(step);
                map.assign(to_range(1, (start, end)), value.as_ref());
                expected[start as usize..end as usize].fill(value);
            }
            let find = |allocation, byte| {
                let mut overlaps = map.find_overlaps(to_range(allocation, (byte, byte + 1)));
                overlaps.next().map(|(_, &value)| value)
            };
            assert_eq!([0, 1, 2, 3].map(|byte| find(1, byte)), expected, "case {case}");
            assert_eq!(find(2, 0), Some(9));
        }
    }
}
