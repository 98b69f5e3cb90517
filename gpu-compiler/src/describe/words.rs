//! Packed values: one 64-bit word for each scalar, in declaration order.

/// The words of packed values, read from the front.
pub struct Words<'a>(pub &'a [u64]);

impl Words<'_> {
    /// Removes one word. Past the end it returns 0.
    pub fn read_word(&mut self) -> u64 {
        self.split_off(1).0.first().copied().unwrap_or(0)
    }

    /// Removes and returns the first `count` words.
    pub fn split_off(&mut self, count: usize) -> Self {
        let (front, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        Self(front)
    }
}
