//! Types, interned so that equal types have equal handles, and their layout on the device.

use super::{Arena, FunctionId, Handle, Scope};
use std::alloc::Layout;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Index;

pub type Ty = Handle<Type>;

/// The index of an enum's tag among its fields.
pub const TAG_FIELD: usize = 0;

/// The field names of unknown types that the analysis knows. Their indices follow [`TAG_FIELD`].
pub const KNOWN_FIELDS: [&str; 3] = ["start", "end", "x"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    /// Any type, in the macro.
    Unknown,
    Unit,
    Scalar(Scalar),
    Reference {
        target: Ty,
        is_mutable: bool,
    },
    Array(Ty, usize),
    Slice(Ty),
    /// A slice of memory that other threads write.
    Cells(Ty),
    Record(Handle<Record>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub name: &'static str,
    pub size: usize,
    pub class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// `f16` or `bf16`.
    Half,
}

impl Scalar {
    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }
}

/// A struct, tuple, enum or closure. An enum has its tag, and then the fields of all its variants.
#[derive(Default)]
pub struct Record {
    pub name: String,
    pub rust_name: &'static str,
    pub arguments: Vec<Ty>,
    pub fields: Vec<Field>,
    /// The name and the tag of each variant.
    pub variants: Vec<(&'static str, i64)>,
    pub host_layout: Option<Layout>,
    /// Whether `clone` may do more than clone each field.
    pub has_custom_clone: bool,
    pub is_move_only: bool,
    pub group: Option<Scope>,
    /// The body of a closure.
    pub function: Option<FunctionId>,
    /// Caches of [`Types::get_field_offsets`] and [`Types::contains_reference`].
    pub layout: OnceCell<(Layout, Vec<usize>)>,
    pub contains_reference: OnceCell<bool>,
}

pub struct Field {
    pub name: String,
    pub variant: Option<usize>,
    pub ty: Ty,
    pub host_offset: usize,
}

impl Record {
    pub fn is_enum(&self) -> bool {
        !self.variants.is_empty()
    }

    /// The indices of the fields in memory order, which is rustc's.
    pub fn get_memory_order(&self) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..self.fields.len());
        indices.sort_by_key(|&index| self.fields[index].host_offset);
        indices
    }
}

pub struct Types {
    types: Arena<Type>,
    handles: HashMap<Type, Ty>,
    pub records: Arena<Record>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types =
            Self { types: Arena::default(), handles: HashMap::new(), records: Arena::default() };
        let bool = Scalar { name: "bool", size: 1, class: Class::Bool };
        let usize = Scalar { name: "usize", size: 8, class: Class::Unsigned };
        let u32 = Scalar { name: "u32", size: 4, class: Class::Unsigned };
        let i32 = Scalar { name: "i32", size: 4, class: Class::Signed };
        let i64 = Scalar { name: "i64", size: 8, class: Class::Signed };
        for ty in [Type::Unknown, Type::Unit]
            .into_iter()
            .chain([bool, usize, u32, i64, i32].map(Type::Scalar))
        {
            types.intern(ty);
        }
        types
    }
}

impl Index<Ty> for Types {
    type Output = Type;

    fn index(&self, ty: Ty) -> &Type {
        &self.types[ty]
    }
}

impl Types {
    pub const UNKNOWN: Ty = Handle::new(0);
    pub const UNIT: Ty = Handle::new(1);
    pub const BOOL: Ty = Handle::new(2);
    pub const USIZE: Ty = Handle::new(3);
    pub const U32: Ty = Handle::new(4);
    pub const I64: Ty = Handle::new(5);
    pub const I32: Ty = Handle::new(6);

    pub fn intern(&mut self, ty: Type) -> Ty {
        *self.handles.entry(ty).or_insert_with(|| self.types.push(ty))
    }

    pub fn intern_reference(&mut self, target: Ty, is_mutable: bool) -> Ty {
        self.intern(Type::Reference { target, is_mutable })
    }

    pub fn handles(&self) -> impl Iterator<Item = Ty> {
        self.types.iter().map(|(ty, _)| ty)
    }

    pub fn get_scalar(&self, ty: Ty) -> Option<Scalar> {
        if let Type::Scalar(scalar) = self[ty] { Some(scalar) } else { None }
    }

    pub fn get_record(&self, ty: Ty) -> Option<&Record> {
        if let Type::Record(record) = self[ty] { Some(&self.records[record]) } else { None }
    }

    /// The type that a reference points to.
    pub fn get_target(&self, ty: Ty) -> Option<Ty> {
        if let Type::Reference { target, .. } = self[ty] { Some(target) } else { None }
    }

    /// The element type of an array, a slice or `Cells`.
    pub fn get_element(&self, ty: Ty) -> Option<Ty> {
        match self[ty] {
            Type::Array(element, _) | Type::Slice(element) | Type::Cells(element) => Some(element),
            _ => None,
        }
    }

    /// The type behind all references.
    pub fn get_referent(&self, ty: Ty) -> Ty {
        self.get_target(ty).map_or(ty, |target| self.get_referent(target))
    }

    pub fn is_mutable_reference(&self, ty: Ty) -> bool {
        matches!(self[ty], Type::Reference { is_mutable: true, .. })
    }

    pub fn is_unsized(&self, ty: Ty) -> bool {
        matches!(self[ty], Type::Slice(_) | Type::Cells(_))
    }

    /// The first of `ty` and its parts by value that passes `test`.
    pub fn find_part(&self, ty: Ty, test: &dyn Fn(Ty) -> bool) -> Option<Ty> {
        match self[ty] {
            _ if test(ty) => Some(ty),
            Type::Array(element, _) | Type::Slice(element) => self.find_part(element, test),
            Type::Record(record) => {
                self.records[record].fields.iter().find_map(|field| self.find_part(field.ty, test))
            }
            _ => None,
        }
    }

    pub fn contains_reference(&self, ty: Ty) -> bool {
        match self[ty] {
            Type::Unknown | Type::Reference { .. } => true,
            Type::Array(element, _) | Type::Slice(element) => self.contains_reference(element),
            Type::Record(record) => {
                let record = &self.records[record];
                let compute = || record.fields.iter().any(|f| self.contains_reference(f.ty));
                *record.contains_reference.get_or_init(compute)
            }
            Type::Unit | Type::Scalar(_) | Type::Cells(_) => false,
        }
    }

    /// Whether a value of this type can be read from memory with an invalid `bool` in it.
    pub fn contains_bool(&self, ty: Ty) -> bool {
        self.find_part(ty, &|part| part == Self::BOOL).is_some()
    }

    /// The layout on the device, where no type is empty. Sizes saturate.
    pub fn get_layout(&self, ty: Ty) -> Layout {
        match self[ty] {
            Type::Scalar(scalar) => create_layout(scalar.size, scalar.size),
            Type::Reference { target, .. } => {
                create_layout(if self.is_unsized(target) { 16 } else { 8 }, 8)
            }
            Type::Array(element, length) => {
                let element = self.get_layout(element);
                create_layout(element.size().saturating_mul(length.max(1)), element.align())
            }
            Type::Record(record) => self.lay_out(&self.records[record]).0,
            Type::Unknown | Type::Unit | Type::Slice(_) | Type::Cells(_) => create_layout(1, 1),
        }
    }

    pub fn get_size(&self, ty: Ty) -> usize {
        self.get_layout(ty).size()
    }

    /// The offset of each field on the device.
    pub fn get_field_offsets<'a>(&self, record: &'a Record) -> &'a [usize] {
        &self.lay_out(record).1
    }

    fn lay_out<'a>(&self, record: &'a Record) -> &'a (Layout, Vec<usize>) {
        record.layout.get_or_init(|| {
            let mut offsets = vec![0; record.fields.len()];
            let (mut size, mut alignment) = (0usize, record.host_layout.map_or(1, |l| l.align()));
            for index in record.get_memory_order() {
                let field = self.get_layout(record.fields[index].ty);
                offsets[index] = size.next_multiple_of(field.align());
                size = offsets[index] + field.size();
                alignment = alignment.max(field.align());
            }
            (create_layout(size.max(1), alignment), offsets)
        })
    }
}

fn create_layout(size: usize, alignment: usize) -> Layout {
    const MAX_SIZE: usize = 1 << 48;
    let layout = Layout::from_size_align(size.min(MAX_SIZE), alignment);
    layout.expect("an alignment is a small power of two").pad_to_align()
}
