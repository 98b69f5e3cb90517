//! Builds the shapes of structs, tuples and enums.

use super::{DeviceType, Shape, Type};
use gpu_compiler::describe::{Field, Record};
use std::marker::PhantomData;

pub fn create_field<T: DeviceType>(name: &'static str, host_offset: usize) -> Field {
    Field { variant: None, name, ty: T::device_type(), host_offset }
}

pub struct RecordBuilder(Record);

impl RecordBuilder {
    pub fn new<T>(name: &'static str, arguments: Vec<Type>) -> Self {
        Self(Record {
            name,
            arguments,
            host_layout: std::alloc::Layout::new::<T>(),
            fields: Vec::new(),
            variants: Vec::new(),
            derives_clone: true,
            is_move_only: false,
        })
    }

    pub fn with_traits(self, derives_clone: bool, is_move_only: bool) -> Self {
        Self(Record { derives_clone, is_move_only, ..self.0 })
    }

    pub fn with_fields(self, fields: Vec<Field>) -> Shape {
        Shape::Record(Record { fields, ..self.0 })
    }

    /// Each variant is its name, its tag and its fields.
    pub fn with_variants(self, variants: Vec<(&'static str, i64, Vec<Field>)>) -> Shape {
        let Self(mut record) = self;
        let is_narrow = variants.iter().all(|(_, tag, _)| i32::try_from(*tag).is_ok());
        let create_tag = if is_narrow { create_field::<i32> } else { create_field::<i64> };
        record.fields.push(create_tag("tag", 0));
        for (index, (name, tag, fields)) in variants.into_iter().enumerate() {
            record.variants.push((name, tag));
            let variant = Some(index);
            record.fields.extend(fields.into_iter().map(|field| Field { variant, ..field }));
        }
        Shape::Record(record)
    }
}

/// Writes an enum's tag, and zeros for the `skipped` words of the variants before this one.
pub fn pack_variant(words: &mut Vec<u64>, tag: i64, skipped: usize) {
    words.push(tag.cast_unsigned());
    words.resize(words.len() + skipped, 0);
}

/// `IS_COPY` is the inherent constant if `T` is `Copy`, and else that of [`IsNotCopy`].
pub struct CopyProbe<T>(PhantomData<T>);

impl<T: Copy> CopyProbe<T> {
    pub const IS_COPY: bool = true;
}

pub trait IsNotCopy {
    const IS_COPY: bool = false;
}

impl<T> IsNotCopy for CopyProbe<T> {}
