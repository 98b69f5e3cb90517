//! What is known of an integer beyond its uniformity, by which `index / 32` is uniform in a warp.

use crate::ir::{BinaryOperator, Scope};

pub(super) const WARP_SIZE: u32 = 32;
const MAX_BLOCK_SIZE: u64 = 1024;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Alignment {
    #[default]
    Unknown,
    /// A multiple of 32.
    Multiple,
    /// The lanes of a warp agree on all but its lowest five bits.
    LaneOffset,
}

/// All but `Unknown` lie in `0..=i32::MAX`, where a signed division rounds down.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Bound {
    #[default]
    Unknown,
    /// At most the largest block size.
    BlockSize,
    /// A block index in a small grid.
    BlockIndex,
    /// The product of those two.
    BlockOffset,
    /// That product plus at most a block size.
    GlobalIndex,
}

/// The uniformity of a scalar, and what else is known of it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Facts {
    pub scope: Scope,
    pub alignment: Alignment,
    pub bound: Bound,
}

impl Facts {
    pub fn new(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }

    pub fn literal(bits: u64) -> Self {
        let is_multiple = bits.is_multiple_of(WARP_SIZE.into());
        Self {
            scope: Scope::Grid,
            alignment: if is_multiple { Alignment::Multiple } else { Alignment::Unknown },
            bound: if bits <= MAX_BLOCK_SIZE { Bound::BlockSize } else { Bound::Unknown },
        }
    }

    /// These facts, for a value that was selected by something uniform in `scope`.
    pub fn raise(mut self, scope: Scope) -> Self {
        if scope == Scope::Thread && self.alignment == Alignment::LaneOffset {
            self.alignment = Alignment::Unknown;
        }
        Self { scope: self.scope.max(scope), ..self }
    }

    pub fn join(self, other: Self) -> Self {
        let is_lane_offset = |x: Self| x.alignment == Alignment::LaneOffset;
        let fits_lanes = |x: Self| is_lane_offset(x) || x.scope <= Scope::Warp;
        let alignment = match self.alignment == other.alignment {
            true => self.alignment,
            false if is_lane_offset(self) && fits_lanes(other) => Alignment::LaneOffset,
            false if is_lane_offset(other) && fits_lanes(self) => Alignment::LaneOffset,
            false => Alignment::Unknown,
        };
        let bound = if self.bound == other.bound { self.bound } else { Bound::Unknown };
        Self { scope: self.scope.max(other.scope), alignment, bound }
    }

    /// The facts of `self operator right`. `shift` is `right` if that is a literal below the bit width.
    pub fn apply(
        self,
        operator: BinaryOperator,
        right: Self,
        shift: Option<u64>,
        is_signed: bool,
    ) -> Self {
        use BinaryOperator::*;
        let is_multiple = |x: Self| x.alignment == Alignment::Multiple;
        // Whether the first counts lanes, and the second is a multiple of 32 for the whole warp.
        let are_aligned = |a: Self, b: Self| {
            a.alignment == Alignment::LaneOffset && is_multiple(b) && b.scope <= Scope::Warp
        };
        let (forward, backward) = (are_aligned(self, right), are_aligned(right, self));
        let rounds_down = !is_signed || self.bound != Bound::Unknown;
        let drops_lanes = shift.is_some_and(|bits| bits >= WARP_SIZE.ilog2().into());
        let is_warp_uniform = match operator {
            Div => forward && rounds_down,
            Lt | Ge => forward,
            Gt | Le => backward,
            BitAnd => forward || backward,
            Shr => self.alignment == Alignment::LaneOffset && drops_lanes,
            _ => false,
        };
        let alignment = match operator {
            Mul | BitAnd if is_multiple(self) || is_multiple(right) => Alignment::Multiple,
            Add | Sub | BitOr if is_multiple(self) && is_multiple(right) => Alignment::Multiple,
            Shl if is_multiple(self) || drops_lanes => Alignment::Multiple,
            Add | BitOr if forward || backward => Alignment::LaneOffset,
            Sub if forward => Alignment::LaneOffset,
            Rem if forward && rounds_down => Alignment::LaneOffset,
            _ => Alignment::Unknown,
        };
        let has_bounds =
            |a, b| (self.bound, right.bound) == (a, b) || (self.bound, right.bound) == (b, a);
        let bound = match operator {
            Mul if has_bounds(Bound::BlockIndex, Bound::BlockSize) => Bound::BlockOffset,
            Add if has_bounds(Bound::BlockOffset, Bound::BlockSize) => Bound::GlobalIndex,
            _ => Bound::Unknown,
        };
        let scope = if is_warp_uniform { Scope::Warp } else { self.scope.max(right.scope) };
        Self { scope, alignment, bound }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BinaryOperator::*;

    const RANK: Facts =
        Facts { scope: Scope::Thread, alignment: Alignment::LaneOffset, bound: Bound::BlockSize };

    fn apply(left: Facts, operator: BinaryOperator, literal: u64, is_signed: bool) -> Facts {
        left.apply(operator, Facts::literal(literal), Some(literal), is_signed)
    }

    #[test]
    fn an_operator_is_warp_uniform_only_if_it_drops_the_lane() {
        for (operator, uniform, divergent) in [(Div, 64, 48), (Shr, 5, 4), (Lt, 32, 33)] {
            assert_eq!(apply(RANK, operator, uniform, false).scope, Scope::Warp);
            assert_eq!(apply(RANK, operator, divergent, false).scope, Scope::Thread);
        }
        assert_eq!(apply(RANK, Le, 32, false).scope, Scope::Thread);
    }

    #[test]
    fn a_signed_division_needs_a_nonnegative_dividend() {
        assert_eq!(apply(RANK, Div, 32, true).scope, Scope::Warp);
        assert_eq!(apply(apply(RANK, Sub, 64, true), Div, 32, true).scope, Scope::Thread);
    }
}
