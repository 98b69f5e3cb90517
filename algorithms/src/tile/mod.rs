//! Cooperative transfers of a tile, at any alignment.

mod fill;
mod load;
mod visit;

pub use fill::fill_with;
pub use load::{load_block_tile, start_load, wait_for_copies};
pub use visit::{BYTES_IN_FLIGHT, for_each};
