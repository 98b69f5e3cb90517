//! The layout of a buffer's element type: its padding, and the path to one of its bytes.

use crate::Element;
use crate::describe::{Shape, Type};

#[derive(Clone, Copy)]
pub(crate) struct ElementType {
    pub(super) ty: Type,
    pub(super) size: usize,
}

impl ElementType {
    #[inline]
    pub fn of<T: Element>() -> Self {
        Self { ty: T::device_type(), size: size_of::<T>() }
    }

    /// Formats the array indices and fields that lead to the byte at `offset` in an element, such
    /// as `[5].x`. The path of a scalar is empty.
    pub(super) fn format_path(self, mut offset: usize) -> String {
        let mut path = String::new();
        let mut ty = self.ty;
        loop {
            match ty.shape() {
                Shape::Array(element, _) => {
                    let element_size = get_host_size(element).max(1);
                    path += &format!("[{}]", offset / element_size);
                    (ty, offset) = (element, offset % element_size);
                }
                Shape::Record(record) => {
                    let field = record.fields.iter().find(|field| {
                        offset.wrapping_sub(field.host_offset) < get_host_size(field.ty)
                    });
                    let Some(field) = field else { return path };
                    path += &format!(".{}", field.name);
                    (ty, offset) = (field.ty, offset - field.host_offset);
                }
                _ => return path,
            }
        }
    }
}

fn get_host_size(ty: Type) -> usize {
    match ty.shape() {
        Shape::Scalar(scalar) => scalar.size,
        Shape::Array(element, len) => get_host_size(element) * len,
        Shape::Record(record) => record.host_layout.size(),
        _ => 0,
    }
}
