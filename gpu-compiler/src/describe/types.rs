//! Rust types as data.

use crate::ir::{Scalar, Scope};
use std::alloc::Layout;
use std::any::TypeId;

/// A Rust type. Its shape is lazy, since a type may refer to itself.
#[derive(Clone, Copy)]
pub struct Type {
    pub id: TypeId,
    pub name: &'static str,
    /// Whether this is `bool`, or an array, tuple or struct that contains one.
    pub has_bool: bool,
    /// Whether the host can make a value of it from packed words.
    pub can_unpack: bool,
    pub get_shape: fn() -> Shape,
}

/// A type that stands for the threads of one scope.
pub struct GroupType {
    pub id: TypeId,
    pub scope: Scope,
}

pub enum Shape {
    Unit,
    Scalar(Scalar),
    Reference {
        target: Type,
        is_mutable: bool,
    },
    Array(Type, usize),
    Slice(Type),
    /// A slice of memory that other threads write.
    Cells(Type),
    Record(Record),
    /// A closure, a function item, or a reference to one. It is known by its `id` alone.
    Callable,
}

/// A struct, tuple or enum. The fields of an enum are its tag, and then those of all its variants.
pub struct Record {
    pub name: &'static str,
    pub arguments: Vec<Type>,
    pub host_layout: Layout,
    pub fields: Vec<Field>,
    /// The name and the tag of each variant.
    pub variants: Vec<(&'static str, i64)>,
    /// Whether `clone`, if it exists, is known to do no more than clone each field.
    pub derives_clone: bool,
    /// Whether it is known not to be `Copy`.
    pub is_move_only: bool,
}

#[derive(Clone)]
pub struct Field {
    /// An index into [`Record::variants`].
    pub variant: Option<usize>,
    pub name: &'static str,
    pub ty: Type,
    pub host_offset: usize,
}

impl Type {
    pub fn shape(self) -> Shape {
        (self.get_shape)()
    }

    /// For each byte of an element type on the host, whether it is padding.
    pub fn find_padding(self) -> Vec<bool> {
        match self.shape() {
            Shape::Scalar(scalar) => vec![false; scalar.size],
            Shape::Array(element, length) => element.find_padding().repeat(length),
            Shape::Record(record) => {
                let mut padding = vec![true; record.host_layout.size()];
                for field in &record.fields {
                    let inner = field.ty.find_padding();
                    padding[field.host_offset..][..inner.len()].copy_from_slice(&inner);
                }
                padding
            }
            _ => Vec::new(),
        }
    }

    /// How many values of the type `part` this consists of; `None` if it contains anything else.
    pub fn count_parts(self, part: Self) -> Option<usize> {
        match self.shape() {
            _ if self.id == part.id => Some(1),
            Shape::Unit => Some(0),
            Shape::Array(element, length) => element.count_parts(part)?.checked_mul(length),
            Shape::Record(record) => record.fields.iter().map(|f| f.ty.count_parts(part)).sum(),
            _ => None,
        }
    }

    /// Whether any part is zero-sized on the host. On the device no type is.
    pub fn has_empty_part(self) -> bool {
        match self.shape() {
            Shape::Unit => true,
            Shape::Array(element, length) => length == 0 || element.has_empty_part(),
            Shape::Record(Record { fields, .. }) => {
                fields.is_empty() || fields.iter().any(|field| field.ty.has_empty_part())
            }
            _ => false,
        }
    }
}
