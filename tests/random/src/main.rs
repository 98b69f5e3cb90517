//! Compares random well-typed functions and kernels between Rust and the generated CUDA.
//!
//! `generator/` writes them when this crate is built. `scripts/random` runs thousands.

mod functions;
mod inputs;
mod kernels;
mod planted_mistranslations;
mod support;
