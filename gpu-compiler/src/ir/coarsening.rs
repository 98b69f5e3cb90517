//! How the coarsened entry of a kernel maps logical threads to hardware threads.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    X,
    Y,
    Z,
}

/// A `u32` that the coarsened entry reads from its launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Register {
    ThreadIndex(Axis),
    BlockIndex(Axis),
    BlockShape(Axis),
    GridShape(Axis),
    /// The base-2 logarithm of the block's size along `y`.
    RowShift,
    /// The size along the coarsened axis of the grid that the user launched.
    LogicalBlockCount,
}

/// Along `x`, a hardware thread runs the same thread of `factor` consecutive blocks. Along `y`, it
/// runs `factor` consecutive rows of one block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coarsening {
    pub axis: Axis,
    pub factor: u32,
    /// Whether the user asked for it, and so even a small grid uses it.
    pub is_forced: bool,
    /// Whether the grid and its blocks must have the size 1 along `y` and `z`.
    pub needs_one_dimension: bool,
}

impl Coarsening {
    /// The hardware grid for a launch of `blocks` of `threads`; `None` if the entry cannot run it.
    #[inline]
    pub fn map_grid(&self, mut blocks: [u32; 3], threads: [u32; 3]) -> Option<[u32; 3]> {
        let fits_rows = threads[1].is_power_of_two() && threads[1] >= self.factor;
        let has_one_dimension = blocks[1..] == [1, 1] && threads[1..] == [1, 1];
        blocks[self.axis as usize] = blocks[self.axis as usize].div_ceil(self.factor);
        let is_valid =
            (self.axis == Axis::X || fits_rows) && (has_one_dimension || !self.needs_one_dimension);
        is_valid.then_some(blocks)
    }
}
