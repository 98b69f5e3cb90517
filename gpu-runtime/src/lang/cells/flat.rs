//! Views of cells of arrays and structs as cells of their components.

use crate::{Cells, Element, device};

#[device]
impl<T: Element, const N: usize> Cells<[T; N]> {
    /// Flattens the arrays into one slice, for example for an atomic on one of their elements.
    pub fn as_flattened_mut(&mut self) -> &mut Cells<T> {
        self.as_fields_mut()
    }
}

#[device]
impl<T: Element> Cells<T> {
    /// Flattens the fields of all elements into one slice, for example for an atomic on one field.
    /// `T` must consist only of `F`, with no padding. `#[repr(C)]` preserves the field order.
    #[unsafe(cuda("return {($F*)$self.item, $self.len * ${count_fields::<T, F>()}};"))]
    #[unsafe(intrinsic(pure))]
    pub fn as_fields_mut<F: Element>(&mut self) -> &mut Cells<F> {
        let len = self.len().wrapping_mul(size_of::<T>().checked_div(size_of::<F>()).unwrap_or(0));
        // SAFETY: these are the same bytes, and the result borrows `self`. A kernel launches only
        // after `count_fields` has verified that `T` consists of `F`.
        unsafe { Cells::from_raw(self.data().cast(), len) }
    }
}

/// Returns the number of `F` in a `T`.
fn count_fields<T: Element, F: Element>() -> Result<usize, String> {
    let (element, field) = (T::device_type(), F::device_type());
    let count = element.count_parts(field).filter(|count| count * size_of::<F>() == size_of::<T>());
    count.filter(|_| size_of::<F>() > 0).ok_or_else(|| {
        format!(
            "`as_fields_mut` needs an element that is all `{}` with no padding, which `{}` is not",
            field.name, element.name
        )
    })
}
