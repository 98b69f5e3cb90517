//! Finds which variant of an enum a path names, whatever alias it uses.

use super::{Callee, DeviceType, Placeholder, Shape, Signature, Slot, Stateless, Type, Words};
use std::marker::PhantomData;

/// The variant of `T` with the index `INDEX`.
pub struct Constructor<T, const INDEX: usize>(PhantomData<T>);

impl<T: DeviceType, const INDEX: usize> Callee for Constructor<T, INDEX> {
    fn describe(_: &str) -> Placeholder {
        Placeholder::Variant(T::device_type(), INDEX)
    }
}

/// The variant of `T` for which the closure `F` returns `true`.
pub struct MatchedVariant<T, F>(PhantomData<(T, F)>);

impl<T: DeviceType, F: Fn(&T) -> bool + Copy> Callee for MatchedVariant<T, F> {
    fn describe(name: &str) -> Placeholder {
        find_variant(T::device_type(), name, |words| Stateless::<F>::VALUE(&T::unpack(words)))
    }
}

/// Runs `is_match` on a zeroed value of each variant. The host cannot make one that holds a
/// reference, so among several of those, `name` decides.
fn find_variant(ty: Type, name: &str, is_match: fn(&mut Words<'_>) -> bool) -> Placeholder {
    let record = match ty.shape() {
        Shape::Record(record) if record.variants.len() > 1 => record,
        _ => return Placeholder::Variant(ty, 0),
    };
    let mut can_unpack = vec![true; record.variants.len()];
    for field in record.fields.iter().filter(|field| !field.ty.can_unpack) {
        field.variant.into_iter().for_each(|index| can_unpack[index] = false);
    }
    let (testable, untestable): (Vec<_>, Vec<_>) =
        record.variants.iter().enumerate().partition(|&(index, _)| can_unpack[index]);
    let mut candidates =
        untestable.iter().filter(|(_, own)| untestable.len() == 1 || own.0 == name);
    let found = testable.iter().find(|(_, own)| is_match(&mut Words(&[own.1.cast_unsigned()])));
    match found.or(candidates.next()) {
        Some(&(index, _)) => Placeholder::Variant(ty, index),
        None => Placeholder::Error(format!(
            "`{0}` has no variant `{name}`; write the variant as `{0}::..`",
            record.name
        )),
    }
}

/// Ties a slot to the variant of `value`'s type that passes a test.
pub fn tie_variant<T, F: Fn(&T) -> bool>(value: T, _: Slot<MatchedVariant<T, F>>, _: F) -> T {
    value
}

/// The same for the result of a constructor.
pub fn link_constructor<P, T, F: Fn(&T) -> bool>(
    _: Slot<MatchedVariant<T, F>>,
    _: impl Signature<P, T>,
    _: F,
) {
}
