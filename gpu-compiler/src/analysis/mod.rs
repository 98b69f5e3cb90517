//! Questions about the IR. No analysis changes it.

pub mod captures;
pub mod effects;
pub mod local_memory;
pub mod uniformity;
