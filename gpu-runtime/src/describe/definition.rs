//! Builds the definition of one instance of a function.

use super::{Placeholders, Slot, Source, get_type_id};
use gpu_compiler::describe::{self, KernelOptions};
use std::any::TypeId;

pub struct Definition(pub(super) describe::Definition);

impl Definition {
    pub fn new(source: &'static Source, Placeholders(placeholders): Placeholders) -> Self {
        let options = KernelOptions::default();
        Self(describe::Definition { source, placeholders, owner: None, options })
    }

    /// Records the free function that this definition belongs to.
    pub fn item<F>(self, slot: Slot<F>) -> Self {
        self.with_owner(get_type_id(&slot.0))
    }

    fn with_owner(mut self, id: TypeId) -> Self {
        self.0.owner = Some(id);
        self
    }

    pub fn threads(mut self, threads: impl crate::Extent) -> Self {
        let extent = threads.extent().map(|n| u32::try_from(n).unwrap_or(u32::MAX));
        self.0.options.threads = Some(extent);
        self
    }

    pub fn max_threads(mut self, count: impl TryInto<u32>) -> Self {
        self.0.options.max_threads = Some(count.try_into().unwrap_or(0));
        self
    }

    pub fn min_blocks(mut self, count: impl TryInto<u32>) -> Self {
        self.0.options.min_blocks = Some(count.try_into().unwrap_or(0));
        self
    }

    pub fn coarsen(mut self, factor: impl TryInto<u32>) -> Self {
        self.0.options.coarsen = Some(factor.try_into().unwrap_or(0));
        self
    }

    pub fn fast_math(mut self) -> Self {
        self.0.options.fast_math = true;
        self
    }
}
