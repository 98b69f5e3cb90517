//! Literals, and the constants that the host has evaluated.

use super::builder::Builder;
use super::describe_bug;
use crate::Result;
use crate::describe::{Placeholder, Words};
use crate::ir::{Class, Expr, ExprKind, Global, TAG_FIELD, Ty, Type, Types};
use crate::template::{LocationIndex, PlaceholderIndex};

/// How many words a value of `ty` packs into.
fn count_words(types: &Types, ty: Ty) -> usize {
    match types[ty] {
        Type::Scalar(_) => 1,
        Type::Array(element, length) => count_words(types, element) * length,
        Type::Record(record) => {
            types.records[record].fields.iter().map(|field| count_words(types, field.ty)).sum()
        }
        _ => 0,
    }
}

impl Builder<'_, '_> {
    /// A literal of the source, given as decimal digits, `true` or `false`.
    pub fn parse_literal(&self, ty: Ty, digits: &str) -> Result<Expr> {
        let integer = digits.parse::<i128>().ok().map(|value| value as u64);
        let bits = match self.types().get_scalar(ty).map(|scalar| (scalar.class, scalar.size)) {
            None => Some(integer.unwrap_or(0)),
            Some((Class::Bool, _)) => Some(u64::from(digits == "true")),
            Some((Class::Float, 4)) => digits.parse::<f32>().ok().map(|x| x.to_bits().into()),
            Some((Class::Float, _)) => digits.parse::<f64>().ok().map(f64::to_bits),
            // A literal that overflows its type wraps.
            Some((Class::Signed, size)) => integer.map(|bits| {
                ((bits << (64 - 8 * size)).cast_signed() >> (64 - 8 * size)).cast_unsigned()
            }),
            Some((_, size)) => integer.map(|bits| bits & u64::MAX >> (64 - 8 * size)),
        };
        let bits = bits.ok_or_else(|| describe_bug(format_args!("`{digits}` is no literal")))?;
        Ok(Expr::literal(bits, ty))
    }

    /// A constant, or a function as a value.
    pub fn lower_item(&mut self, item: PlaceholderIndex, location: LocationIndex) -> Result<Expr> {
        match self.get_placeholder(item)? {
            Placeholder::Constant(ty, words) => {
                let ty = self.context.intern(*ty)?;
                self.lower_constant(ty, words)
            }
            Placeholder::Function(function) => self.lower_function_value(*function, location),
            Placeholder::Unknown => Ok(Expr::zeroed(Types::UNKNOWN)),
            _ => Err(describe_bug("a placeholder holds no constant")),
        }
    }

    /// A constant with an array in it is a global, so that indexing it makes no copy.
    fn lower_constant(&mut self, ty: Ty, words: &[u64]) -> Result<Expr> {
        let types = self.types();
        let Some(target) = types.get_target(ty) else {
            return match types.find_part(ty, &|part| matches!(types[part], Type::Array(..))) {
                Some(_) => self.get_global(ty, words),
                None => self.unpack(ty, &mut Words(words)),
            };
        };
        let (target, words) = self.get_sized_constant(target, words);
        let global = self.get_global(target, words)?;
        let pointer = self.take_address(global, false);
        self.coerce(pointer, ty)
    }

    /// The type and the words of a constant behind a reference, with a slice as an array.
    pub fn get_sized_constant<'w>(&mut self, ty: Ty, words: &'w [u64]) -> (Ty, &'w [u64]) {
        match (self.types()[ty], words) {
            (Type::Slice(element), [length, elements @ ..]) => {
                (self.types_mut().intern(Type::Array(element, *length as usize)), elements)
            }
            _ => (ty, words),
        }
    }

    fn get_global(&mut self, ty: Ty, words: &[u64]) -> Result<Expr> {
        let key = (ty, words.to_vec());
        let global = match self.context.constants.get(&key) {
            Some(&global) => global,
            None => {
                let value = Some(self.unpack(ty, &mut Words(words))?);
                self.context.module.globals.push(Global { ty, value })
            }
        };
        self.context.constants.insert(key, global);
        Ok(self.create(ExprKind::Global(global), ty))
    }

    /// The value of type `ty` at the front of `words`, as literals.
    pub fn unpack(&self, ty: Ty, words: &mut Words<'_>) -> Result<Expr> {
        let types = self.types();
        match types[ty] {
            Type::Unit => Ok(Expr::unit()),
            Type::Scalar(_) => Ok(Expr::literal(words.read_word(), ty)),
            Type::Array(element, length) => {
                let elements = (0..length).map(|_| self.unpack(element, words));
                Ok(self.create(ExprKind::Array(elements.collect::<Result<_>>()?), ty))
            }
            Type::Record(record) => {
                let record = &types.records[record];
                let tag = words.0.first().map(|tag| tag.cast_signed());
                let variant = record.variants.iter().position(|(_, own)| Some(*own) == tag);
                let mut fields = Vec::new();
                for (index, field) in record.fields.iter().enumerate() {
                    let mut words = words.split_off(count_words(types, field.ty));
                    if field.variant == variant && !(record.is_enum() && index == TAG_FIELD) {
                        fields.push((index, self.unpack(field.ty, &mut words)?));
                    }
                }
                Ok(self.create_record(ty, variant.unwrap_or(0), fields))
            }
            _ => Err(format!(
                "a constant in device code cannot hold `{}` inside; use arrays and plain values",
                types.format(ty)
            )),
        }
    }
}
