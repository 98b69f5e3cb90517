//! Interns the source locations of a launch, so that an index fits in an access record.

use super::access_record::{AccessRecord, LOCATION_BITS};
use crate::cpu::SourceLocation;
use crate::cpu::hash::WordMap;

#[derive(Default)]
pub(super) struct LocationTable {
    indices: WordMap<usize, u16>,
    /// A direct-mapped cache of `indices`, keyed by the address of the location.
    cache: [(usize, u16); 32],
    locations: Vec<SourceLocation>,
}

impl LocationTable {
    #[inline]
    pub fn get_index(&mut self, location: SourceLocation) -> u16 {
        let address = std::ptr::from_ref(location).addr();
        let cache_index = address / size_of_val(location) % self.cache.len();
        if self.cache[cache_index].0 != address {
            self.cache[cache_index] = (address, self.look_up(address, location));
        }
        self.cache[cache_index].1
    }

    /// Once the table is full, all new locations share the last index, which means unknown.
    #[inline(never)]
    fn look_up(&mut self, address: usize, location: SourceLocation) -> u16 {
        *self.indices.entry(address).or_insert_with(|| {
            let index = self.locations.len() as u16;
            if index < (1 << LOCATION_BITS) - 1 {
                self.locations.push(location);
            }
            index
        })
    }

    pub fn get_location(&self, record: AccessRecord) -> Option<SourceLocation> {
        self.locations.get(usize::from(record.location_index())).copied()
    }
}
