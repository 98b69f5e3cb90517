//! Mistakes that compile, each beside its fix.
//!
//! A case launches one version of its kernel, and returns whether the result is correct.

pub mod layout;
pub mod reach;
pub mod sharing;
pub mod updates;
pub mod waits;

use gpu_runtime::{Device, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Mistaken,
    Fixed,
}

pub struct Case {
    pub title: &'static str,
    pub fix: &'static str,
    pub run: fn(&Device, Version) -> Result<bool>,
}

pub const CASES: &[Case] = &[
    Case {
        title: "All threads read a cell, add to it and write it back, with barriers between",
        fix: "add atomically",
        run: updates::matrix_product,
    },
    Case {
        title: "Several blocks `+=` into one output",
        fix: "add atomically",
        run: updates::matrix_vector,
    },
    Case {
        title: "Thread t writes the shared cells t, t + 1 and t + 2",
        fix: "each thread writes 3t, 3t + 1 and 3t + 2",
        run: sharing::unpack_pixels,
    },
    Case {
        title: "Threads (i, j) and (j, i) swap the same pair",
        fix: "only the threads above the diagonal swap",
        run: updates::transpose_in_place,
    },
    Case {
        title: "A warp reduces through shared memory with no barrier",
        fix: "`warp.sync()` before each step",
        run: sharing::warp_sum,
    },
    Case {
        title: "A read of shared memory that nothing wrote",
        fix: "threads past the input write a zero",
        run: sharing::short_sum,
    },
    Case {
        title: "A loop reuses shared memory with no barrier at its end",
        fix: "a barrier ends each round",
        run: sharing::reverse_tiles,
    },
    Case {
        title: "`index > len` where `>=` was meant",
        fix: "compare with `>=`",
        run: reach::double,
    },
    Case {
        title: "A lock taken with relaxed ordering",
        fix: "take it with `Acquire`",
        run: waits::relaxed_take,
    },
    Case {
        title: "A lock released with relaxed ordering",
        fix: "release it with `Release`",
        run: waits::relaxed_release,
    },
    Case {
        title: "A lock that one path never releases",
        fix: "`Semaphores::with` releases on every path",
        run: waits::forgotten_release,
    },
    Case {
        title: "A block waits for one that cannot be resident",
        fix: "blocks take their part index from an atomic counter, in start order",
        run: waits::suffix_sums,
    },
    Case {
        title: "A shuffle that some lanes never reach",
        fix: "all lanes shuffle, and only the store is guarded",
        run: reach::differences,
    },
];
