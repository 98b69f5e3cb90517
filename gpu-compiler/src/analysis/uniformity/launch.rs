//! The properties of a launch on which uniformity depends.

use super::facts::WARP_SIZE;
use crate::Result;

/// Below this many blocks along `x`, a thread's global index fits an `i32`.
const SMALL_GRID_BLOCKS: u32 = 1 << 21;

/// A set of properties.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct LaunchClass(u8);

impl LaunchClass {
    /// `block_dim().x` is a multiple of the warp size.
    pub const ALIGNED_ROWS: Self = Self(1);
    pub const SINGLE_ROW: Self = Self(2);
    /// The block size is a multiple of the warp size.
    pub const WHOLE_WARPS: Self = Self(4);
    pub const SMALL_GRID: Self = Self(8);
    pub const BEST: Self = Self(15);

    fn new([x, y, z]: [u32; 3], block_count_x: u32) -> Self {
        let properties = [
            x.is_multiple_of(WARP_SIZE),
            (y, z) == (1, 1),
            x.wrapping_mul(y).wrapping_mul(z).is_multiple_of(WARP_SIZE),
            block_count_x < SMALL_GRID_BLOCKS,
        ];
        Self(properties.iter().rfold(0, |bits, &holds| bits << 1 | u8::from(holds)))
    }

    pub fn has(self, property: Self) -> bool {
        self.0 & property.0 == property.0
    }
}

/// The classes of launches under which a collective is divergent, each with the reason.
#[derive(Default)]
pub struct LaunchErrors(Vec<(LaunchClass, String)>);

impl LaunchErrors {
    /// Runs `check` on each class that `threads` allows. It returns the reason why that is invalid.
    pub(super) fn collect(
        threads: Option<[u32; 3]>,
        mut check: impl FnMut(LaunchClass) -> Result<Option<String>>,
    ) -> Result<Self> {
        // One block shape of each class, from the fewest properties to the most.
        let shapes = [[3, 3, 1], [16, 2, 1], [3, 1, 1], [32, 2, 1], [32, 1, 1]];
        let shapes = threads.as_ref().map_or(&shapes[..], std::slice::from_ref);
        let classes =
            shapes.iter().flat_map(|&shape| [u32::MAX, 1].map(|x| LaunchClass::new(shape, x)));
        let (mut valid, mut errors) = (Vec::<LaunchClass>::new(), Vec::new());
        for class in classes {
            if !valid.iter().any(|&weaker| class.has(weaker)) {
                match check(class)? {
                    Some(reason) => errors.push((class, reason)),
                    None => valid.push(class),
                }
            }
        }
        match errors.pop_if(|_| valid.is_empty()) {
            Some((_, reason)) => Err(reason),
            None => Ok(Self(errors)),
        }
    }

    /// Checks a launch with blocks of `threads`, and `block_count_x` of them along `x`.
    #[inline]
    pub fn check(&self, threads: [u32; 3], block_count_x: u32) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { self.check_class(threads, block_count_x) }
    }

    fn check_class(&self, threads: [u32; 3], block_count_x: u32) -> Result<()> {
        let find = |class| self.0.iter().find(|(own, _)| *own == class).map(|(_, reason)| reason);
        let Some(reason) = find(LaunchClass::new(threads, block_count_x)) else { return Ok(()) };
        let [x, y, z] = threads;
        Err(match find(LaunchClass::new(threads, 1)) {
            Some(_) => format!(
                "it needs blocks whose size along x is a multiple of {WARP_SIZE}, not ({x}, {y}, {z}); with these, {reason}"
            ),
            None => format!(
                "it divides a signed thread index, so it needs fewer than {SMALL_GRID_BLOCKS} blocks along x, not {block_count_x}; with these, {reason}"
            ),
        })
    }
}
