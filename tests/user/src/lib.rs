//! A helper in a crate of its own. `scripts/check-packages` adds the manifest, and edits the number.

use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
pub struct Offset(pub u32);

#[device]
pub fn shifted(value: u32, offset: Offset) -> u32 {
    value + offset.0 + 1000
}
