//! Describes which operators accumulate 16-bit floats in `f32`.

/// The format of a 16-bit float.
#[derive(Clone, Copy)]
pub enum HalfFormat {
    F16,
    Bf16,
}

/// How an operator on 16-bit floats accumulates in `f32`.
#[derive(Clone, Copy)]
pub struct Widening {
    format: HalfFormat,
    is_product: bool,
}

impl Widening {
    /// Returns `None` for a number type with no `format`.
    pub(crate) const fn new(format: Option<HalfFormat>, is_product: bool) -> Option<Self> {
        match format {
            Some(format) => Some(Self { format, is_product }),
            None => None,
        }
    }
}

pub const fn is_bf16(widening: Option<Widening>) -> bool {
    matches!(widening, Some(Widening { format: HalfFormat::Bf16, .. }))
}

pub const fn is_product(widening: Option<Widening>) -> bool {
    matches!(widening, Some(Widening { is_product: true, .. }))
}
