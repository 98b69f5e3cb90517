//! Warp-level collectives.

use super::thread::{get_block_size, get_rank};
use crate::{Value, cpu, device};

/// The 32 consecutive threads of a block that run together. A kernel gets it as a parameter that
/// the host does not pass.
///
/// If the block size is not a multiple of 32, the last warp has fewer lanes. Missing lanes do not
/// vote, and a shuffle from one returns the caller's value. Every existing lane must call each
/// collective, which is every method except `lane`, `lanes`, `index` and `lanes_below`.
#[device]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Warp;

/// An integer of 32 or 64 bits, which the lanes of a warp can compare in one instruction.
#[diagnostic::on_unimplemented(note = "cast a narrower key to `u32`; for a float, use `to_bits`")]
pub trait MatchKey: Value + Eq {}

impl MatchKey for i32 {}
impl MatchKey for u32 {}
impl MatchKey for i64 {}
impl MatchKey for u64 {}
impl MatchKey for isize {}
impl MatchKey for usize {}

// PTX counts a lane that does not exist as one that has exited, so a full mask is always right.
#[device]
impl Warp {
    /// This thread's index in the warp.
    pub fn lane(self) -> u32 {
        get_rank() % 32
    }

    /// The number of lanes that this warp has.
    pub fn lanes(self) -> u32 {
        let (rank, block_size) = (get_rank(), get_block_size());
        if block_size % 32 == 0 || rank / 32 < block_size / 32 { 32 } else { block_size % 32 }
    }

    /// This warp's index in the block.
    pub fn index(self) -> u32 {
        get_rank() / 32
    }

    /// A mask with a bit for each lane before this one.
    pub fn lanes_below(self) -> u32 {
        !u32::MAX.wrapping_shl(self.lane())
    }

    /// Waits for all lanes. Afterwards each sees what the others wrote before.
    #[track_caller]
    #[unsafe(cuda("$polls __syncwarp()"))]
    #[unsafe(intrinsic(collective))]
    pub fn sync(self) {
        cpu::sync_warp();
    }

    /// A mask with a bit for each lane whose `vote` is true.
    #[track_caller]
    #[unsafe(cuda("$polls __ballot_sync(~0u, $vote)"))]
    #[unsafe(intrinsic(collective, result = Fixed(Warp)))]
    pub fn ballot(self, vote: bool) -> u32 {
        cpu::exchange_in_warp(vote, |votes| build_lane_mask(votes, |&vote| vote))
    }

    /// Whether any lane's `vote` is true.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Fixed(Warp)))]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether every lane's `vote` is true.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Fixed(Warp)))]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// A mask with a bit for each lane whose `key` equals this lane's.
    #[track_caller]
    #[unsafe(cuda("$polls __match_any_sync(~0u, $key)"))]
    #[unsafe(intrinsic(collective, result = Computed(Warp)))]
    pub fn match_any<K: MatchKey>(self, key: K) -> u32 {
        cpu::exchange_in_warp(key, |keys| build_lane_mask(keys, |&other| other == key))
    }

    /// Whether all lanes have the same `key`.
    #[track_caller]
    #[unsafe(cuda(
        "$polls int all_equal;\n__match_all_sync(~0u, $key, &all_equal);\nreturn all_equal != 0;"
    ))]
    #[unsafe(intrinsic(collective, result = Fixed(Warp)))]
    pub fn match_all<K: MatchKey>(self, key: K) -> bool {
        cpu::exchange_in_warp(key, |keys| keys.iter().all(|&other| other == key))
    }

    /// Like [`Block::uniform`](crate::Block::uniform), for the lanes of this warp.
    #[track_caller]
    #[unsafe(cuda("$value"))]
    #[unsafe(intrinsic(collective, result = Agreed(Warp)))]
    pub fn uniform<T: Value>(self, value: T) -> T {
        cpu::assert_uniform(cpu::Group::Warp, value)
    }

    /// The wrapping sum of all lanes' values.
    #[track_caller]
    #[unsafe(cuda(
        "$polls
        #if __CUDA_ARCH__ >= 800
        return __reduce_add_sync(~0u, $value);
        #else
        u32 sum = 0;
        for (u32 bit = 0; bit < 32; ++bit) sum += u32(__popc(__ballot_sync(~0u, $value >> bit & 1))) << bit;
        return sum;
        #endif"
    ))]
    #[unsafe(intrinsic(collective, result = Fixed(Warp)))]
    pub fn sum(self, value: u32) -> u32 {
        cpu::exchange_in_warp(value, |values| {
            values.iter().fold(0, |sum, &value| value.wrapping_add(sum))
        })
    }

    /// The `value` of the lane `source % 32`.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Shuffled))]
    pub fn shuffle<T: Value>(self, value: T, source: u32) -> T {
        self.select_if_lane_exists(self.shuffle_by_index(value, source % 32), value, source % 32)
    }

    /// The `value` of the lane `distance % 32` below; the lowest lanes get their own `value`.
    #[track_caller]
    #[unsafe(cuda(
        "$polls return rs::shuffle($value, [&](u32 word) { return __shfl_up_sync(~0u, word, $distance % 32); });"
    ))]
    #[unsafe(intrinsic(collective))]
    pub fn shuffle_up<T: Value>(self, value: T, distance: u32) -> T {
        self.shuffle_by_index(value, self.lane().wrapping_sub(distance % 32))
    }

    /// The `value` of the lane `distance % 32` above; the highest lanes get their own `value`.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Computed(Grid)))]
    pub fn shuffle_down<T: Value>(self, value: T, distance: u32) -> T {
        self.select_if_lane_exists(
            self.shuffle_by_distance(value, distance % 32),
            value,
            self.lane() + distance % 32,
        )
    }

    /// The `value` of the lane `self.lane() ^ (mask % 32)`.
    #[track_caller]
    #[unsafe(intrinsic(collective, result = Computed(Grid)))]
    pub fn shuffle_xor<T: Value>(self, value: T, mask: u32) -> T {
        self.select_if_lane_exists(
            self.shuffle_by_mask(value, mask % 32),
            value,
            self.lane() ^ (mask % 32),
        )
    }

    /// Returns `received` if the lane `source` exists, and otherwise `fallback`.
    fn select_if_lane_exists<T: Value>(self, received: T, fallback: T, source: u32) -> T {
        if self.lanes() == 32 || source < self.lanes() { received } else { fallback }
    }

    #[track_caller]
    #[unsafe(cuda(
        "$polls return rs::shuffle($value, [&](u32 word) { return __shfl_sync(~0u, word, $source); });"
    ))]
    fn shuffle_by_index<T: Value>(self, value: T, source: u32) -> T {
        cpu::exchange_in_warp(value, |values| values.get(source as usize).copied().unwrap_or(value))
    }

    #[track_caller]
    #[unsafe(cuda(
        "$polls return rs::shuffle($value, [&](u32 word) { return __shfl_down_sync(~0u, word, $distance); });"
    ))]
    fn shuffle_by_distance<T: Value>(self, value: T, distance: u32) -> T {
        self.shuffle_by_index(value, self.lane() + distance)
    }

    #[track_caller]
    #[unsafe(cuda(
        "$polls return rs::shuffle($value, [&](u32 word) { return __shfl_xor_sync(~0u, word, $mask); });"
    ))]
    fn shuffle_by_mask<T: Value>(self, value: T, mask: u32) -> T {
        self.shuffle_by_index(value, self.lane() ^ mask)
    }
}

fn build_lane_mask<T>(lanes: &[T], is_set: impl Fn(&T) -> bool) -> u32 {
    lanes.iter().rev().fold(0, |mask, lane| mask << 1 | u32::from(is_set(lane)))
}
