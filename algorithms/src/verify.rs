//! Checks an operator's declared identity and commutativity on the CPU device.
//!
//! The checks take only operands that the algorithm combines anyway, so they cause no overflow
//! that it would not. Their CUDA text is empty, so they cost nothing on a GPU.

use crate::Operator;
use gpu_runtime::prelude::*;
use gpu_runtime::{ScalarValue, are_bitwise_equal, bf16, f16, to_scalars};

/// Checks `op` on the operands `earlier` and `later`, for which it returned `result`.
#[device]
#[unsafe(cuda("return;"))]
pub fn check_result<T: Element, O: Operator<T>>(
    op: O,
    must_commute: bool,
    earlier: T,
    later: T,
    result: T,
) {
    if const { !O::SKIPS_CHECKS } {
        check_operand(op, earlier);
        check_operand(op, later);
        if must_commute {
            let swapped = op.apply(later, earlier);
            if !are_bitwise_equal(result, swapped) {
                check_swapped_result([earlier, later, result, swapped].map(to_scalars));
            }
        }
    }
}

/// Checks `op` before it applies `value` to `cells[index]` atomically. If no single atomic can read
/// the cell, only `value` is checked.
#[device]
#[unsafe(cuda("return;"))]
pub fn check_atomic_update<T: Element, O: Operator<T>>(
    op: O,
    must_commute: bool,
    cells: &mut Cells<T>,
    index: usize,
    value: T,
) {
    if const { !O::SKIPS_CHECKS } {
        if const { size_of::<T>() <= 8 && size_of::<T>() == align_of::<T>() } && index < cells.len()
        {
            let cell = cells.atomic(index).load(Relaxed);
            check_result(op, must_commute, cell, value, op.apply(cell, value));
        } else {
            check_operand(op, value);
        }
    }
}

/// Checks the identity of `op`, if it declares one, against `value`.
#[device]
#[unsafe(cuda("return;"))]
pub fn check_operand<T: Element, O: Operator<T>>(op: O, value: T) {
    if const { !O::SKIPS_CHECKS }
        && let Some(identity) = op.identity()
    {
        check_identity(|a, b| op.apply(a, b), identity, value);
    }
}

/// Checks that `identity` leaves `value` unchanged on both sides of `op`.
#[device]
#[unsafe(cuda("return;"))]
pub fn check_identity<T: Element>(op: impl Fn(T, T) -> T, identity: T, value: T) {
    let (left, right) = (op(identity, value), op(value, identity));
    if !are_bitwise_equal(left, value) {
        check_identity_result([identity, value, identity, value, left].map(to_scalars));
    }
    if !are_bitwise_equal(right, value) {
        check_identity_result([identity, value, value, identity, right].map(to_scalars));
    }
}

fn check_identity_result(elements: [Vec<ScalarValue>; 5]) {
    let [_, value, _, _, result] = &elements;
    if !are_equivalent(value, result, value) {
        let [identity, value, earlier, later, result] = elements.map(format_element);
        panic!(
            "the operator's declared identity {identity} is not an identity: op({earlier}, {later}) is {result}, expected {value}"
        );
    }
}

fn check_swapped_result(elements: [Vec<ScalarValue>; 4]) {
    let [a, b, result, swapped] = &elements;
    if !are_equivalent(result, swapped, &[&a[..], b].concat()) {
        let [a, b, result, swapped] = elements.map(format_element);
        panic!(
            "the operator must be commutative here, but op({a}, {b}) is {result} and op({b}, {a}) is {swapped}"
        );
    }
}

/// Whether two results agree. Float fields may differ in the lower half of their digits, relative
/// to the largest float in `operands` or the field itself. Nothing is concluded from non-finite
/// `operands`: `f32::max` ignores a NaN, and a complex product with one makes NaN of an infinity.
fn are_equivalent(a: &[ScalarValue], b: &[ScalarValue], operands: &[ScalarValue]) -> bool {
    let magnitudes = || operands.iter().filter_map(|&x| to_float(x)).map(|(value, _)| value.abs());
    if !magnitudes().all(f64::is_finite) {
        return true;
    }
    let max_operand = magnitudes().fold(0.0, f64::max);
    a.iter().zip(b).all(|(&a, &b)| match to_float(a).zip(to_float(b)) {
        Some(((a, epsilon), (b, _))) => {
            let scale = max_operand.max(a.abs().min(b.abs()));
            let tolerance = epsilon.max(epsilon.sqrt() * scale);
            a == b
                || (a.is_nan() && b.is_nan())
                || ((a - b).is_finite() && (a - b).abs() <= tolerance)
        }
        None => a == b,
    })
}

/// Returns the value of a float and the machine epsilon of its type.
fn to_float(scalar: ScalarValue) -> Option<(f64, f64)> {
    match scalar {
        ScalarValue::F16(value) => Some((value.into(), f16::EPSILON.into())),
        ScalarValue::Bf16(value) => Some((value.into(), bf16::EPSILON.into())),
        ScalarValue::F32(value) => Some((value.into(), f32::EPSILON.into())),
        ScalarValue::F64(value) => Some((value, f64::EPSILON)),
        ScalarValue::Bool(_) | ScalarValue::Signed(_) | ScalarValue::Unsigned(_) => None,
    }
}

/// Formats an element as its scalar, or as a tuple of its scalars.
fn format_element(scalars: Vec<ScalarValue>) -> String {
    let format_scalar = |scalar| match scalar {
        ScalarValue::Bool(value) => format!("{value}"),
        ScalarValue::Signed(value) => format!("{value}"),
        ScalarValue::Unsigned(value) => format!("{value}"),
        ScalarValue::F16(value) => format!("{value:?}"),
        ScalarValue::Bf16(value) => format!("{value:?}"),
        ScalarValue::F32(value) => format!("{value:?}"),
        ScalarValue::F64(value) => format!("{value:?}"),
    };
    let fields: Vec<_> = scalars.into_iter().map(format_scalar).collect();
    if fields.len() == 1 { fields.concat() } else { format!("({})", fields.join(", ")) }
}
