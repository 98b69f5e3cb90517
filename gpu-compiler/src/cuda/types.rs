//! The C++ names of types, and the definitions of structs.

use super::names::NameScope;
use super::source::Lines;
use crate::ir::{Class, Handle, Record, Ty, Type, Types};

/// The most words that the name of a generic struct takes from its arguments.
const MAX_NAME_WORDS: usize = 8;

pub(super) struct TypeNames<'a> {
    types: &'a Types,
    /// The name of each record, and those of its fields.
    records: Vec<(String, Vec<String>)>,
}

/// Appends the words that name `ty` in the name of a struct.
fn collect_words(types: &Types, ty: Ty, words: &mut Vec<String>) {
    let (word, parts) = match types[ty] {
        _ if words.len() == MAX_NAME_WORDS => return,
        Type::Unknown | Type::Unit => ("Unit", &[][..]),
        Type::Scalar(scalar) => (scalar.name, &[][..]),
        Type::Reference { target, .. } => return collect_words(types, target, words),
        Type::Array(ref element, _) => ("Array", std::slice::from_ref(element)),
        Type::Slice(ref element) | Type::Cells(ref element) => {
            ("Slice", std::slice::from_ref(element))
        }
        Type::Record(record) => {
            (&*types.records[record].name, &types.records[record].arguments[..])
        }
    };
    words.push(word.into());
    parts.iter().for_each(|&part| collect_words(types, part, words));
}

impl<'a> TypeNames<'a> {
    pub fn new(types: &'a Types, names: &mut NameScope) -> Self {
        let name_record = |record: &Record| {
            let mut words = vec![record.name.clone()];
            record
                .arguments
                .iter()
                .for_each(|&argument| collect_words(types, argument, &mut words));
            let mut scope = NameScope::default();
            let fields = record.fields.iter().map(|field| match field.variant {
                Some(variant) => {
                    scope.claim(&format!("{}_{}", record.variants[variant].0, field.name), None)
                }
                None => scope.claim(&field.name, None),
            });
            (names.claim(&words.join("_"), None), fields.collect())
        };
        Self { types, records: types.records.values().map(name_record).collect() }
    }

    pub fn get_name(&self, ty: Ty) -> String {
        self.format(ty, "")
    }

    /// The name where a field, or a variable of hand-written CUDA, may shadow that of a struct.
    pub fn get_qualified_name(&self, ty: Ty) -> String {
        self.format(ty, "program::")
    }

    fn format(&self, ty: Ty, namespace: &str) -> String {
        match self.types[ty] {
            Type::Unknown | Type::Unit => "rs::Unit".into(),
            Type::Scalar(scalar) if scalar.class == Class::Half => {
                format!("rs::half::{}", scalar.name)
            }
            Type::Scalar(scalar) => scalar.name.into(),
            // A place of an unsized type has the same text as the reference to it.
            Type::Reference { target, .. } if self.types.is_unsized(target) => {
                self.format(target, namespace)
            }
            Type::Reference { target, .. } => self.format(target, namespace) + "*",
            Type::Array(element, length) => {
                format!("rs::Array<{}, {length}>", self.format(element, namespace))
            }
            Type::Slice(element) | Type::Cells(element) => {
                format!("rs::Slice<{}>", self.format(element, namespace))
            }
            Type::Record(record) => format!("{namespace}{}", self.records[record.index()].0),
        }
    }

    pub fn get_field_name(&self, ty: Ty, index: usize) -> &str {
        let Type::Record(record) = self.types[ty] else { unreachable!("the IR is valid") };
        &self.records[record.index()].1[index]
    }

    /// Defines each struct after those that it contains.
    pub fn write_definitions(&self, lines: &mut Lines) {
        let mut is_defined = vec![false; self.records.len()];
        for ty in self.types.handles() {
            self.define(ty, &mut is_defined, lines);
        }
    }

    fn define(&self, ty: Ty, is_defined: &mut [bool], lines: &mut Lines) {
        let handle: Handle<Record> = match self.types[ty] {
            Type::Array(element, _) => return self.define(element, is_defined, lines),
            Type::Record(record) if !is_defined[record.index()] => record,
            _ => return,
        };
        let (record, (name, field_names)) =
            (&self.types.records[handle], &self.records[handle.index()]);
        record.fields.iter().for_each(|field| self.define(field.ty, is_defined, lines));
        record.fields.iter().for_each(|field| self.declare(field.ty, is_defined, lines));
        is_defined[handle.index()] = true;

        let may_shadow =
            field_names.iter().any(|field| self.records.iter().any(|(own, _)| own == field));
        let mut body = Lines::default();
        for index in record.get_memory_order() {
            let ty =
                self.format(record.fields[index].ty, if may_shadow { "program::" } else { "" });
            body.push(format!("{ty} {};", field_names[index]));
        }
        // `rs::repair` calls this. No field's name starts with an underscore and a letter.
        let with_bool = record
            .fields
            .iter()
            .zip(field_names)
            .filter(|(field, _)| self.types.contains_bool(field.ty));
        let repairs: String = with_bool.map(|(_, name)| format!("rs::repair({name}); ")).collect();
        if !repairs.is_empty() && !record.is_enum() && !self.types.contains_reference(ty) {
            body.push(format!("RS_FN void _repair() {{ {repairs}}}"));
        }
        let layout = self.types.get_layout(ty);
        lines.push_nested(format!("struct alignas({}) {name} {{", layout.align()), body);
        lines.push("};");
        lines.push(format!("static_assert(sizeof({name}) == {});", layout.size()));
        lines.push_blank();
    }

    /// Declares the struct that `ty` refers to, unless it is defined.
    fn declare(&self, ty: Ty, is_defined: &[bool], lines: &mut Lines) {
        match self.types[ty] {
            Type::Record(record) if !is_defined[record.index()] => {
                lines.push(format!("struct {};", self.records[record.index()].0));
            }
            _ => {
                if let Some(inner) = self.types.get_target(ty).or(self.types.get_element(ty)) {
                    self.declare(inner, is_defined, lines);
                }
            }
        }
    }
}
