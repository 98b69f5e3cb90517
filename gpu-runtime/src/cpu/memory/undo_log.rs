//! A copy-on-write snapshot of a launch's writable buffer, so that the launch can be rerun.

use super::Region;
use std::ops::Range;
use std::sync::Arc;

const PAGE_BYTES: usize = 1024;

struct SavedPage {
    address: usize,
    len: usize,
    /// `None` stands for zeros, and for an uninitialized page, so that outputs cost little.
    bytes: Option<Box<[u8]>>,
    /// The page's part of the region's initialization bitmap; `None` if all was initialized.
    initialization: Option<Box<[u64]>>,
}

impl SavedPage {
    fn get_bytes_mut(&mut self) -> &mut [u8] {
        self.bytes.get_or_insert_with(|| vec![0; self.len].into())
    }
}

/// The contents that the written pages of a buffer had when the launch started.
pub(in crate::cpu) struct UndoLog {
    region: Arc<Region>,
    addresses: Range<usize>,
    is_page_saved: Vec<bool>,
    pages: Vec<SavedPage>,
}

impl UndoLog {
    /// An empty log for `addresses`, which must lie in `region`.
    pub(super) fn new(region: Arc<Region>, addresses: Range<usize>) -> Self {
        let is_page_saved = vec![false; addresses.len().div_ceil(PAGE_BYTES)];
        Self { region, addresses, is_page_saved, pages: Vec::new() }
    }

    pub(super) fn saved_bytes(&self) -> usize {
        self.pages.len() * PAGE_BYTES
    }

    /// Saves the pages that a write of `bytes` bytes at `address` is about to change.
    #[inline]
    pub fn save(&mut self, address: usize, bytes: usize) {
        let offset = address - self.addresses.start;
        let mut page_index = offset / PAGE_BYTES;
        while page_index * PAGE_BYTES < offset + bytes {
            if !self.is_page_saved[page_index] {
                self.save_page(page_index);
            }
            page_index += 1;
        }
    }

    /// Like `save`, after the write has already replaced the bytes `previous`.
    #[inline]
    pub fn save_overwritten(&mut self, address: usize, previous: &[u8]) {
        let page_count = self.pages.len();
        self.save(address, previous.len());
        for page in &mut self.pages[page_count..] {
            let page_address = page.address;
            let bytes = page.get_bytes_mut();
            for (byte_address, &byte) in (address..).zip(previous) {
                if let Some(saved) = bytes.get_mut(byte_address.wrapping_sub(page_address)) {
                    *saved = byte;
                }
            }
        }
    }

    #[cold]
    fn save_page(&mut self, page_index: usize) {
        let address = self.addresses.start + page_index * PAGE_BYTES;
        let len = PAGE_BYTES.min(self.addresses.end - address);
        // SAFETY: the page lies in the region, whose bytes are initialized. A checked launch runs
        // on one OS thread, and holds the device's lock.
        let bytes =
            unsafe { std::slice::from_raw_parts(self.region.data().with_addr(address), len) };
        let initialization =
            self.region.initialization.as_ref().and_then(|bitmap| bitmap.save(address, len));
        let is_uninitialized =
            initialization.as_ref().is_some_and(|words| words.iter().all(|&word| word == 0));
        let bytes = (!is_uninitialized && *bytes != [0; PAGE_BYTES][..len]).then(|| bytes.into());
        self.pages.push(SavedPage { address, len, bytes, initialization });
        self.is_page_saved[page_index] = true;
    }

    /// Exchanges the saved pages with the buffer's. The first call undoes the launch, and the
    /// second redoes it.
    ///
    /// # Safety
    ///
    /// Nothing else may access the buffer during the call.
    pub unsafe fn swap_pages(&mut self) {
        for page in &mut self.pages {
            let SavedPage { address, len, .. } = *page;
            let data = self.region.data().with_addr(address);
            // SAFETY: the page lies in the region, and the caller guarantees exclusive access.
            unsafe { std::slice::from_raw_parts_mut(data, len) }
                .swap_with_slice(page.get_bytes_mut());
            if let Some(bitmap) = &self.region.initialization {
                let saved = std::mem::replace(&mut page.initialization, bitmap.save(address, len));
                bitmap.restore(address, len, saved.as_deref());
            }
        }
    }
}
