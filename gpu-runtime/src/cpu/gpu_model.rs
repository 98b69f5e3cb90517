//! The per-block limits of each GPU model that the CPU device can enforce.
//!
//! From compute capability 7.5 to 12.1, the opt-in shared memory is the only such limit that varies.
//! Block and grid dimensions, registers, static shared memory and local memory are the same.

/// A compute capability and its limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GpuModel {
    name: &'static str,
    pub max_shared_bytes: usize,
}

/// The values are `max_shared_memory_per_block_optin` of libcu++'s `cuda::arch_traits`.
const MODELS: [GpuModel; 12] = [
    GpuModel::new("sm_75", 64),
    GpuModel::new("sm_80", 163),
    GpuModel::new("sm_86", 99),
    GpuModel::new("sm_87", 163),
    GpuModel::new("sm_88", 99),
    GpuModel::new("sm_89", 99),
    GpuModel::DEFAULT,
    GpuModel::new("sm_100", 227),
    GpuModel::new("sm_103", 227),
    GpuModel::new("sm_110", 227),
    GpuModel::new("sm_120", 99),
    GpuModel::new("sm_121", 99),
];

impl GpuModel {
    /// No model has larger limits, so a launch that fits any GPU fits the default CPU device.
    pub(super) const DEFAULT: Self = Self::new("sm_90", 227);

    const fn new(name: &'static str, max_shared_kib: usize) -> Self {
        Self { name, max_shared_bytes: max_shared_kib << 10 }
    }

    pub(super) fn from_name(name: &str) -> Option<Self> {
        MODELS.into_iter().find(|model| model.name == name)
    }

    /// Formats the valid names for an error message.
    pub(super) fn format_choices() -> String {
        format!("one of {}", MODELS.map(|model| model.name).join(", "))
    }
}
