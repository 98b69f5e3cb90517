//! The scalar fields of an element, for host code that compares or prints elements of any type.

use super::{Element, Shape, Type, Words};
use crate::cpu;
use gpu_compiler::ir::Class;
use half::{bf16, f16};

/// One number or `bool` inside an [`Element`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarValue {
    /// A `bool`.
    Bool(bool),
    /// A signed integer of any width.
    Signed(i64),
    /// An unsigned integer of any width.
    Unsigned(u64),
    /// An `f16`.
    F16(f16),
    /// A `bf16`.
    Bf16(bf16),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
}

/// Returns the scalars of `value` in declaration order, without its padding. Host code only.
///
/// ```
/// use gpu_runtime::ScalarValue::{F32, Signed};
///
/// assert_eq!(gpu_runtime::to_scalars((-1i8, [0.5f32; 2])), [Signed(-1), F32(0.5), F32(0.5)]);
/// ```
pub fn to_scalars<T: Element>(value: T) -> Vec<ScalarValue> {
    let mut words = Vec::with_capacity(T::WORDS);
    value.pack(&mut words);
    let mut scalars = Vec::with_capacity(T::WORDS);
    append_scalars(T::device_type(), &mut Words(&words), &mut scalars);
    scalars
}

/// Returns whether each scalar of `a` has the bits of the same scalar of `b`. Host code only.
///
/// ```
/// assert!(gpu_runtime::are_bitwise_equal((1u8, f32::NAN), (1, f32::NAN)));
/// assert!(!gpu_runtime::are_bitwise_equal(0.0, -0.0));
/// ```
pub fn are_bitwise_equal<T: Element>(mut a: T, mut b: T) -> bool {
    // SAFETY: both point to a `T` that this function owns.
    let have_same_bytes =
        unsafe { compare_bytes((&raw mut a).cast(), (&raw mut b).cast(), size_of::<T>()) };
    have_same_bytes || cpu::have_same_bits(a, b)
}

/// The fast path, which also compares padding. It is not generic, so a debug build has it optimized.
///
/// # Safety
///
/// `a` and `b` must be valid for reads and writes of `len` bytes.
unsafe fn compare_bytes(a: *mut u8, b: *mut u8, len: usize) -> bool {
    cpu::freeze(a);
    cpu::freeze(b);
    // SAFETY: the caller lends the bytes, and `freeze` has initialized any padding.
    unsafe { std::slice::from_raw_parts(a, len) == std::slice::from_raw_parts(b, len) }
}

fn append_scalars(ty: Type, words: &mut Words<'_>, scalars: &mut Vec<ScalarValue>) {
    match ty.shape() {
        Shape::Scalar(scalar) => {
            let word = words.read_word();
            scalars.push(match (scalar.class, scalar.name) {
                (Class::Bool, _) => ScalarValue::Bool(word != 0),
                (Class::Signed, _) => ScalarValue::Signed(word.cast_signed()),
                (Class::Unsigned, _) => ScalarValue::Unsigned(word),
                (Class::Half, "f16") => ScalarValue::F16(f16::from_bits(word as u16)),
                (Class::Half, _) => ScalarValue::Bf16(bf16::from_bits(word as u16)),
                (Class::Float, "f32") => ScalarValue::F32(f32::from_bits(word as u32)),
                (Class::Float, _) => ScalarValue::F64(f64::from_bits(word)),
            });
        }
        Shape::Array(element, len) => {
            (0..len).for_each(|_| append_scalars(element, words, scalars));
        }
        Shape::Record(record) => {
            record.fields.iter().for_each(|field| append_scalars(field.ty, words, scalars));
        }
        Shape::Unit => {}
        _ => {
            unreachable!("an element consists of scalars, arrays and records")
        }
    }
}
