//! One access, packed into a word.

use crate::cpu::access::{AccessMode, Scope};

/// A logical time of one block. No two blocks share a time, and 0 precedes all.
pub(super) type Time = u64;

// From the lowest bit up: the location index, the rank, the mode, `IS_CURRENT`, the time,
// `IS_PENDING`.
pub(super) const LOCATION_BITS: u32 = 14;
const RANK_BITS: u32 = 10;
const MODE_SHIFT: u32 = LOCATION_BITS + RANK_BITS;
const IS_CURRENT: u64 = 1 << (MODE_SHIFT + 2);
const TIME_SHIFT: u32 = MODE_SHIFT + 3;
const IS_PENDING: u64 = 1 << 63;

pub(super) const MAX_TIME: Time = IS_PENDING >> TIME_SHIFT;

/// The thread, time, mode and source location of an access. The default means no access.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::cpu) struct AccessRecord(u64);

impl AccessRecord {
    /// A copy starts out pending, and an atomic access current.
    #[inline]
    pub(super) fn new(time: Time, rank: u16, mode: AccessMode, location_index: u16) -> Self {
        let mode = match mode {
            AccessMode::Plain => 0,
            AccessMode::Copy => 1 << MODE_SHIFT | IS_PENDING,
            AccessMode::Atomic(Scope::Block) => 2 << MODE_SHIFT | IS_CURRENT,
            AccessMode::Atomic(Scope::Device) => 3 << MODE_SHIFT | IS_CURRENT,
        };
        Self(
            time << TIME_SHIFT
                | mode
                | u64::from(rank) << LOCATION_BITS
                | u64::from(location_index),
        )
    }

    #[inline]
    pub(super) fn exists(self) -> bool {
        self.0 != 0
    }

    /// Whether the access was complete before `time`.
    #[inline]
    pub(super) fn is_before(self, time: Time) -> bool {
        self.0 >> TIME_SHIFT < time
    }

    /// Whether both are plain accesses of one thread at one time, as the two halves of `+=` are.
    #[inline]
    pub(super) fn is_plain_in_same_step(self, next: Self) -> bool {
        (self.0 ^ next.0) >> LOCATION_BITS == 0 && next.mode() == AccessMode::Plain
    }

    #[inline]
    pub(super) fn time(self) -> Time {
        (self.0 & !IS_PENDING) >> TIME_SHIFT
    }

    #[inline]
    pub(super) fn rank(self) -> u16 {
        (self.0 >> LOCATION_BITS) as u16 % (1 << RANK_BITS)
    }

    #[inline]
    pub(super) fn mode(self) -> AccessMode {
        match self.0 >> MODE_SHIFT & 3 {
            0 => AccessMode::Plain,
            1 => AccessMode::Copy,
            2 => AccessMode::Atomic(Scope::Block),
            _ => AccessMode::Atomic(Scope::Device),
        }
    }

    #[inline]
    pub(super) fn is_atomic(self) -> bool {
        matches!(self.mode(), AccessMode::Atomic(_))
    }

    pub(super) fn location_index(self) -> u16 {
        self.0 as u16 % (1 << LOCATION_BITS)
    }

    /// Whether it is a copy that its thread has not waited for.
    #[inline]
    pub(super) fn is_pending(self) -> bool {
        self.0 & IS_PENDING != 0
    }

    pub(super) fn to_completed(self, time: Time) -> Self {
        Self(time << TIME_SHIFT | (self.0 % (1 << TIME_SHIFT)))
    }

    /// For an atomic read, whether it observed the cell's latest atomic write. For an atomic write,
    /// whether all reads that observed it are still recorded.
    pub(super) fn is_current(self) -> bool {
        self.0 & IS_CURRENT != 0
    }

    pub(super) fn to_outdated(self) -> Self {
        Self(self.0 & !IS_CURRENT)
    }
}
