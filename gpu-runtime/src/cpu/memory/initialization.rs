//! Tracks which bytes of a region are initialized.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const WORD_BITS: usize = u64::BITS as usize;

/// One bit per byte. The device's lock orders all accesses; the atomics only let views share the
/// bitmap.
pub(in crate::cpu) struct InitializationBitmap {
    start: usize,
    bytes: usize,
    /// The number of unwritten bytes. While it is 0, `bits` is not maintained.
    uninitialized_count: AtomicUsize,
    bits: Box<[AtomicU64]>,
}

impl InitializationBitmap {
    pub fn new(start: usize, bytes: usize) -> Self {
        // SAFETY: zero bytes are a valid `AtomicU64`.
        let bits = unsafe { Box::new_zeroed_slice(bytes.div_ceil(WORD_BITS)).assume_init() };
        Self { start, bytes, uninitialized_count: AtomicUsize::new(bytes), bits }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.uninitialized_count.load(Relaxed) == 0
    }

    pub fn reset(&self) {
        self.bits.iter().for_each(|word| word.store(0, Relaxed));
        self.uninitialized_count.store(self.bytes, Relaxed);
    }

    /// The words that cover a range, each with the mask of the range's bits.
    #[inline]
    fn iter_words(&self, address: usize, bytes: usize) -> impl Iterator<Item = (&AtomicU64, u64)> {
        let (mut next, end) = (address - self.start, address - self.start + bytes);
        std::iter::from_fn(move || {
            let (word, first) = (next / WORD_BITS, next % WORD_BITS);
            let count = (WORD_BITS - first).min(end - next);
            next += count;
            (count > 0).then(|| (&self.bits[word], u64::MAX >> (WORD_BITS - count) << first))
        })
    }

    #[inline]
    pub fn mark(&self, address: usize, bytes: usize) {
        let mut uninitialized_count =
            if bytes == self.bytes { 0 } else { self.uninitialized_count.load(Relaxed) };
        if uninitialized_count > 0 {
            for (word, mask) in self.iter_words(address, bytes) {
                let previous = word.load(Relaxed);
                uninitialized_count -= (mask & !previous).count_ones() as usize;
                word.store(previous | mask, Relaxed);
            }
        }
        self.uninitialized_count.store(uninitialized_count, Relaxed);
    }

    /// Marks the byte at `address` as uninitialized.
    pub fn unmark(&self, address: usize) {
        self.restore(address, 1, Some(&[0]));
    }

    /// Returns the bits of a range for `restore`, or `None` if all are set.
    pub fn save(&self, address: usize, bytes: usize) -> Option<Box<[u64]>> {
        let words = self.iter_words(address, bytes).map(|(word, _)| word.load(Relaxed));
        (!self.is_initialized(address, bytes)).then(|| words.collect())
    }

    /// Sets the bits of a range to those that `save` returned for it.
    pub fn restore(&self, address: usize, bytes: usize, saved: Option<&[u64]>) {
        let Some(saved) = saved else { return self.mark(address, bytes) };
        let mut uninitialized_count = self.uninitialized_count.load(Relaxed);
        if uninitialized_count == 0 {
            self.bits.iter().for_each(|word| word.store(u64::MAX, Relaxed));
        }
        for ((word, mask), saved) in self.iter_words(address, bytes).zip(saved) {
            let previous = word.load(Relaxed);
            uninitialized_count += (mask & !saved).count_ones() as usize;
            uninitialized_count -= (mask & !previous).count_ones() as usize;
            word.store(previous & !mask | saved & mask, Relaxed);
        }
        self.uninitialized_count.store(uninitialized_count, Relaxed);
    }

    #[inline]
    pub fn is_initialized(&self, address: usize, bytes: usize) -> bool {
        self.is_complete()
            || self.iter_words(address, bytes).all(|(word, mask)| word.load(Relaxed) & mask == mask)
    }

    /// The addresses of the unwritten bytes in a range.
    pub fn iter_uninitialized(&self, address: usize, bytes: usize) -> impl Iterator<Item = usize> {
        let scan_len = if self.is_initialized(address, bytes) { 0 } else { bytes };
        (address..address + scan_len).filter(|&byte| !self.is_initialized(byte, 1))
    }
}
