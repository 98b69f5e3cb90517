//! Shadow memory: the latest accesses to each granule, which a new access must happen after.
//!
//! A page starts with granules as large as its first access allows, and splits them at a finer
//! access. So fields and bytes are distinguished, and only the kernels that access them pay for it.

use super::access_record::AccessRecord;
use super::atomic_history::{AtomicHistory, OverwrittenWrites};
use super::happens_before::CurrentAccess;
use crate::cpu::access::Access;
use crate::cpu::hash::WordMap;
use std::ops::Range;

const PAGE_BYTES: usize = 1024;
const MAX_GRANULE_BYTES: usize = 16;

/// Smaller granules get second reads and atomic histories only from the [`ShadowBudget`], so that
/// the shadow is never more than 16 times its memory.
const MIN_UNBUDGETED_GRANULE_BYTES: usize = 4;
const BUDGET_BYTES: usize = 128 << 20;
/// Estimated cost of a new [`OverwrittenWrites`], with its share of the hash table.
const OVERWRITTEN_LIST_BYTES: usize = 192;

/// The state of every granule: the latest plain write, and a plain read since then.
#[derive(Clone, Copy, Default)]
struct Granule {
    write: AccessRecord,
    read: AccessRecord,
}

#[derive(Clone)]
struct Page {
    /// The base-2 logarithm of the size of a granule.
    shift: u32,
    granules: Box<[Granule]>,
    /// One for each granule, once any has had two unordered plain reads.
    second_reads: Box<[AccessRecord]>,
    /// One for each granule, once any has had an atomic access.
    atomics: Box<[AtomicHistory]>,
    /// By granule index.
    overwritten: WordMap<usize, OverwrittenWrites>,
}

pub(in crate::cpu) struct Shadow {
    bytes: usize,
    pages: Vec<Option<Box<Page>>>,
}

/// The bytes that a launch has spent on records that the size of its memory does not bound.
#[derive(Default)]
pub(super) struct ShadowBudget(usize);

impl ShadowBudget {
    pub fn try_reserve(&mut self, bytes: usize) -> bool {
        self.0 = self.0.saturating_add(bytes);
        self.0 <= BUDGET_BYTES
    }

    /// Whether a page with granules of `1 << shift` bytes may have a `T` for each.
    fn try_reserve_table<T>(&mut self, shift: u32) -> bool {
        1 << shift >= MIN_UNBUDGETED_GRANULE_BYTES
            || self.try_reserve((PAGE_BYTES >> shift) * size_of::<T>())
    }
}

/// An earlier access that races with the current one.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Conflict {
    pub(super) earlier: AccessRecord,
    pub(super) wrote: bool,
}

impl Shadow {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, pages: Vec::new() }
    }

    /// Checks and records an access to the bytes `range`. Returns whether a plain write has
    /// replaced an atomic one. An error has the granule's offset.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        mut range: Range<usize>,
        current: &CurrentAccess<'_>,
        access: &Access,
        budget: &mut ShadowBudget,
    ) -> Result<bool, (usize, Conflict)> {
        let mut replaces_atomic = false;
        while !range.is_empty() {
            let len = range.len().min(PAGE_BYTES - range.start % PAGE_BYTES);
            let shift = (range.start | len | MAX_GRANULE_BYTES).trailing_zeros();
            let page = self.get_page(range.start / PAGE_BYTES, shift, budget);
            let end = range.start + len;
            while range.start < end {
                let index = (range.start % PAGE_BYTES) >> page.shift;
                page.check(index, current, access.writes)
                    .map_err(|conflict| (range.start, conflict))?;
                replaces_atomic |= page.record_access(index, current, access, budget);
                range.start += 1 << page.shift;
            }
        }
        Ok(replaces_atomic)
    }

    /// A page whose granules have at most `1 << shift` bytes.
    #[inline(always)]
    fn get_page(&mut self, page_index: usize, shift: u32, budget: &mut ShadowBudget) -> &mut Page {
        if self.pages.is_empty() {
            self.allocate_page_table();
        }
        match &mut self.pages[page_index] {
            Some(page) => {
                if shift < page.shift {
                    page.split(shift, budget);
                }
                page
            }
            vacant => vacant.insert(Page::new(shift)),
        }
    }

    #[cold]
    fn allocate_page_table(&mut self) {
        self.pages = vec![None; self.bytes.div_ceil(PAGE_BYTES)];
    }

    /// Replaces the record of a copy over the bytes `range`, wherever it is still present.
    pub(super) fn complete(
        &mut self,
        mut range: Range<usize>,
        pending: AccessRecord,
        completed: AccessRecord,
    ) {
        while !range.is_empty()
            && let Some(page) = &mut self.pages[range.start / PAGE_BYTES]
        {
            let index = (range.start % PAGE_BYTES) >> page.shift;
            let Granule { write, read } = &mut page.granules[index];
            let second = page.second_reads.get_mut(index);
            for record in
                [write, read].into_iter().chain(second).filter(|record| **record == pending)
            {
                *record = completed;
            }
            range.start += 1 << page.shift;
        }
    }

    /// The records of all pages, including empty ones.
    pub(super) fn records(&self) -> impl Iterator<Item = AccessRecord> {
        self.pages.iter().flatten().flat_map(|page| {
            let granules = page.granules.iter().flat_map(|granule| [granule.write, granule.read]);
            granules
                .chain(page.second_reads.iter().copied())
                .chain(page.atomics.iter().flat_map(AtomicHistory::records))
                .chain(page.overwritten.values().flat_map(OverwrittenWrites::records))
        })
    }

    /// Returns the page that holds the byte at `offset`, and the index of its granule.
    #[inline]
    fn find_granule(&self, offset: usize) -> Option<(&Page, usize)> {
        let page = self.pages.get(offset / PAGE_BYTES)?.as_ref()?;
        Some((page, (offset % PAGE_BYTES) >> page.shift))
    }

    #[inline]
    pub(super) fn latest_atomic_write(&self, offset: usize) -> Option<AccessRecord> {
        let (page, index) = self.find_granule(offset)?;
        Some(page.atomics.get(index)?.latest_write()).filter(|record| record.exists())
    }

    pub(super) fn latest_write(&self, offset: usize) -> Option<AccessRecord> {
        let (page, index) = self.find_granule(offset)?;
        let plain_write = Some(page.granules[index].write).filter(|record| record.exists());
        self.latest_atomic_write(offset).or(plain_write)
    }
}

fn repeat_each<T: Copy>(items: &[T], shift: u32) -> Box<[T]> {
    (0..items.len() << shift).map(|index| items[index >> shift]).collect()
}

/// Returns the entry `index` of a page's optional `table`, which is allocated on first use.
#[inline(always)]
fn get_or_allocate<'a, T: Copy + Default>(
    table: &'a mut Box<[T]>,
    index: usize,
    shift: u32,
    budget: &mut ShadowBudget,
) -> Option<&'a mut T> {
    if table.is_empty() && budget.try_reserve_table::<T>(shift) {
        *table = vec![T::default(); PAGE_BYTES >> shift].into();
    }
    table.get_mut(index)
}

impl Page {
    #[cold]
    fn new(shift: u32) -> Box<Self> {
        Box::new(Self {
            shift,
            granules: vec![Granule::default(); PAGE_BYTES >> shift].into(),
            second_reads: Box::default(),
            atomics: Box::default(),
            overwritten: WordMap::default(),
        })
    }

    #[cold]
    fn split(&mut self, shift: u32, budget: &mut ShadowBudget) {
        if !self.second_reads.is_empty() && !budget.try_reserve_table::<AccessRecord>(shift) {
            self.second_reads = Box::default();
        }
        if !self.atomics.is_empty() && !budget.try_reserve_table::<AtomicHistory>(shift) {
            self.atomics = Box::default();
            self.overwritten.clear();
        }
        let log2_factor = self.shift - shift;
        self.granules = repeat_each(&self.granules, log2_factor);
        self.second_reads = repeat_each(&self.second_reads, log2_factor);
        self.atomics = repeat_each(&self.atomics, log2_factor);
        for (index, writes) in std::mem::take(&mut self.overwritten) {
            let indices = index << log2_factor..(index + 1) << log2_factor;
            self.overwritten.extend(indices.map(|index| (index, writes.clone())));
        }
        self.shift = shift;
    }

    #[inline(always)]
    fn check(
        &self,
        index: usize,
        current: &CurrentAccess<'_>,
        writes: bool,
    ) -> Result<(), Conflict> {
        let check_order = |earlier, wrote| match current.follows(earlier) {
            true => Ok(()),
            false => Err(Conflict { earlier, wrote }),
        };
        let Granule { write, read } = self.granules[index];
        check_order(write, true)?;
        if writes {
            check_order(read, false)?;
            if let Some(&second_read) = self.second_reads.get(index) {
                check_order(second_read, false)?;
            }
        }
        let Some(history) = self.atomics.get(index) else { return Ok(()) };
        history.check(current, writes)?;
        if self.overwritten.is_empty() || current.is_before_horizon(history.latest_write()) {
            return Ok(());
        }
        self.overwritten.get(&index).map_or(Ok(()), |writes| writes.check(current))
    }

    /// Records an access, and returns whether it replaces an atomic write by a plain one.
    #[inline(always)]
    fn record_access(
        &mut self,
        index: usize,
        current: &CurrentAccess<'_>,
        access: &Access,
        budget: &mut ShadowBudget,
    ) -> bool {
        let granule = &mut self.granules[index];
        if current.record.is_atomic() {
            self.record_atomic(index, current, access, budget);
        } else if access.writes {
            *granule = Granule { write: current.record, read: AccessRecord::default() };
            self.second_reads.get_mut(index).map(std::mem::take);
            let Some(history) = self.atomics.get_mut(index) else { return false };
            if !self.overwritten.is_empty() {
                self.overwritten.remove(&index);
            }
            return std::mem::take(history).latest_write().exists();
        } else if current.follows(granule.read) {
            granule.read = current.record;
        } else if let Some(second) =
            get_or_allocate(&mut self.second_reads, index, self.shift, budget)
        {
            record_second_read(granule.read, second, current);
        }
        false
    }

    #[inline]
    fn record_atomic(
        &mut self,
        index: usize,
        current: &CurrentAccess<'_>,
        access: &Access,
        budget: &mut ShadowBudget,
    ) {
        let Some(history) = get_or_allocate(&mut self.atomics, index, self.shift, budget) else {
            return;
        };
        if !access.writes {
            history.record_read(current);
        } else if let Some(write) = history.record_write(current, access.reads) {
            if let Some(writes) = self.overwritten.get_mut(&index) {
                writes.push(write, current, budget);
            } else if budget.try_reserve(OVERWRITTEN_LIST_BYTES) {
                self.overwritten.entry(index).or_default().push(write, current, budget);
            }
        }
    }
}

/// Of three unordered reads, keeps the two that lie furthest apart, and returns the third. A
/// barrier that orders both before a write also orders the third.
#[inline]
pub(super) fn record_second_read(
    first: AccessRecord,
    second: &mut AccessRecord,
    current: &CurrentAccess<'_>,
) -> AccessRecord {
    if current.follows(*second)
        || current.distance(first, current.record) >= current.distance(first, *second)
    {
        return std::mem::replace(second, current.record);
    }
    current.record
}
