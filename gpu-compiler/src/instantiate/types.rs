//! Interns described types, and looks up their fields and variants.

use super::builder::Builder;
use super::{Instantiator, describe_bug};
use crate::Result;
use crate::describe::{self, Placeholder, Shape};
use crate::ir::{Expr, ExprKind, Field, Record, TAG_FIELD, Ty, Type, Types};
use crate::template::{PlaceholderIndex, Variant};

impl Instantiator<'_> {
    pub fn intern(&mut self, ty: describe::Type) -> Result<Ty> {
        if let Some(&known) = self.types.get(&ty.id) {
            return Ok(known);
        }
        let interned = match ty.shape() {
            Shape::Unit => Type::Unit,
            Shape::Scalar(scalar) => Type::Scalar(scalar),
            Shape::Reference { target, is_mutable } => {
                Type::Reference { target: self.intern(target)?, is_mutable }
            }
            Shape::Array(element, length) => Type::Array(self.intern(element)?, length),
            Shape::Slice(element) => Type::Slice(self.intern(element)?),
            Shape::Cells(element) => Type::Cells(self.intern(element)?),
            Shape::Record(record) => return self.intern_record(ty, record),
            Shape::Callable => {
                return Err(format!(
                    "the type `{}` is needed before its closure is passed; bind the iterator with a `let` first",
                    ty.name
                ));
            }
        };
        let interned = self.module.types.intern(interned);
        self.types.insert(ty.id, interned);
        Ok(interned)
    }

    fn intern_record(&mut self, ty: describe::Type, record: describe::Record) -> Result<Ty> {
        // The handle comes first, since a field may refer to the record.
        let handle = self.module.types.records.push(Record::default());
        let interned = self.module.types.intern(Type::Record(handle));
        self.types.insert(ty.id, interned);
        let mut fields = Vec::new();
        for &describe::Field { variant, name, ty, host_offset } in &record.fields {
            fields.push(Field { name: name.into(), variant, ty: self.intern(ty)?, host_offset });
        }
        let arguments = record.arguments.iter().map(|&argument| self.intern(argument));
        self.module.types.records[handle] = Record {
            name: record.name.into(),
            rust_name: ty.name,
            arguments: arguments.collect::<Result<_>>()?,
            fields,
            variants: record.variants,
            host_layout: Some(record.host_layout),
            has_custom_clone: !record.derives_clone,
            is_move_only: record.is_move_only,
            group: self.groups.iter().find(|group| group.id == ty.id).map(|group| group.scope),
            ..Record::default()
        };
        Ok(interned)
    }
}

impl Builder<'_, '_> {
    pub fn get_type(&mut self, index: PlaceholderIndex) -> Result<Ty> {
        match self.get_placeholder(index)? {
            Placeholder::Type(ty) => self.context.intern(*ty),
            Placeholder::Unknown => Ok(Types::UNKNOWN),
            Placeholder::UnknownReference => {
                Ok(self.types_mut().intern_reference(Types::UNKNOWN, true))
            }
            _ => Err(describe_bug("a placeholder holds no type")),
        }
    }

    /// The index of `variant` in `ty`; 0 unless `ty` is an enum.
    pub fn find_variant(&self, ty: Ty, variant: &Variant) -> Result<usize> {
        let Some(record) = self.types().get_record(ty).filter(|record| record.is_enum()) else {
            return Ok(0);
        };
        let named = record.variants.iter().position(|(name, _)| *name == variant.name);
        let found = match variant.resolved.map(|index| self.get_placeholder(index)).transpose()? {
            Some(&Placeholder::Variant(_, index)) => Some(index),
            _ if record.variants.len() == 1 => Some(0),
            _ => named,
        };
        found.ok_or_else(|| {
            let (name, variant) = (&record.name, &variant.name);
            format!("`{name}` has no variant `{variant}`; write the variant as `{name}::..`")
        })
    }

    /// The index and the type of the field `name`, in `variant` if `ty` is an enum.
    pub fn find_field(&mut self, ty: Ty, variant: usize, name: &str) -> Result<(usize, Ty)> {
        if ty == Types::UNKNOWN {
            let indices = &mut self.context.field_indices;
            let next = TAG_FIELD + 1 + indices.len();
            return Ok((*indices.entry(name.into()).or_insert(next), Types::UNKNOWN));
        }
        let record = self.types().get_record(ty);
        let variant = record.is_some_and(Record::is_enum).then_some(variant);
        let mut fields = record.iter().flat_map(|record| &record.fields).enumerate();
        let found = fields.find(|(_, field)| field.name == name && field.variant == variant);
        found.map(|(index, field)| (index, field.ty)).ok_or_else(|| {
            let ty = self.types().format(ty);
            format!("`{ty}` has no field `{name}`; device code does not follow `Deref`")
        })
    }

    /// The number of fields of a struct, or of `variant`.
    pub fn count_fields(&self, ty: Ty, variant: usize) -> Option<usize> {
        let record = self.types().get_record(ty)?;
        let variant = record.is_enum().then_some(variant);
        Some(record.fields.iter().filter(|field| field.variant == variant).count())
    }

    /// The tag of `variant`; `None` if `ty` is known to be no enum.
    pub fn get_tag(&self, ty: Ty, variant: usize) -> Option<Expr> {
        let tag_type = match self.types().get_record(ty) {
            Some(record) if record.is_enum() => record.fields[TAG_FIELD].ty,
            _ if ty == Types::UNKNOWN => Types::UNKNOWN,
            _ => return None,
        };
        Some(self.create(ExprKind::Tag(ty, variant), tag_type))
    }
}
