//! Fast GPU algorithms, written in Rust on the public API of `gpu-runtime`.
//!
//! A call validates its shapes, launches its kernels and returns without waiting for the device. An
//! error in the data is reported by a read of the output, or by `sync`. Elements take at most 128
//! bytes.
//!
//! The modules [`warp`] and [`block`] have building blocks for your own kernels.

// Kernels take each buffer as a parameter, and only indexed loops unroll into registers.
#![allow(clippy::too_many_arguments, clippy::needless_range_loop)]

mod access;
mod accumulator;
mod alignment;
mod bins;
pub mod block;
mod compact;
mod elementwise;
mod indexing;
pub mod kernels;
mod key;
mod lengths;
mod lookback;
mod matrix;
mod number;
mod operator;
mod patches;
mod quads;
mod random;
mod reduce;
mod scan;
mod scatter;
mod shape;
mod shift;
mod sizing;
mod sort;
mod tile;
mod verify;
pub mod warp;
mod widening;

pub use compact::*;
pub use elementwise::*;
pub use indexing::{Binning, Position};
pub use key::Key;
pub use matrix::{Matrix, transpose_in_place};
pub use number::Number;
pub use operator::*;
pub use patches::{Method, Patches, Placement};
pub use quads::{QuadFunction, Quads, add_quad};
pub use random::{Random, philox};
pub use reduce::{Axis, Map, reduce, reduce_into};
pub use scan::*;
pub use scatter::{histogram, histogram_into, scatter_reduce, scatter_reduce_ordered};
pub use shape::Size;
pub use shift::{shift_each_row, shift_rows};
pub use sort::{sort, sort_pairs};

use shape::ensure;
