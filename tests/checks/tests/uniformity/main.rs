//! Which collectives compile and launch. What must not compile is in `tests/compile-errors`.

mod accepted;
mod launch_shape;
mod mistakes;
mod rejected;
mod shared_handles;
mod size;
