//! Abstract values: how far threads agree on each part of a value.
//!
//! A shared reference is the value behind it, which cannot change. `Cells` is opaque: threads that
//! load from one address get one value, or else they race, so stores leave no trace.

use super::facts::Facts;
use crate::ir::Scope;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The most parts and pointer steps that one value keeps apart.
const MAX_SIZE: usize = 4096;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) enum Value {
    #[default]
    Unset,
    /// A scalar, or a value whose parts are not told apart, with all that it may refer to.
    Opaque(Facts, Vec<Origin>),
    Record(Rc<Record>),
    /// All elements as one.
    Array(Rc<Value>),
    /// The uniformity of the length, and all elements as one.
    Slice(Scope, Rc<Value>),
    /// A `&mut` into variables.
    Pointer(Rc<Pointer>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Origin {
    /// Some part of this slot of the state.
    Slot(usize),
    /// A `shared!` array. The handle is stale once that `shared!` has run again.
    Shared { array: usize, is_stale: bool },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Record {
    fields: BTreeMap<usize, Value>,
    /// The value of each other field.
    rest: Value,
    size: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    /// The uniformity of the address, and of the length of a slice.
    pub scope: Scope,
    pub length: Option<Scope>,
    pub targets: BTreeSet<Target>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Target {
    pub slot: usize,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Step {
    Field(usize),
    Element,
}

impl Value {
    pub fn scalar(facts: Facts) -> Self {
        Self::Opaque(facts, Vec::new())
    }

    pub fn opaque(scope: Scope) -> Self {
        Self::scalar(Facts::new(scope))
    }

    pub fn literal(bits: u64) -> Self {
        Self::scalar(Facts::literal(bits))
    }

    pub fn record(fields: BTreeMap<usize, Self>, rest: Self) -> Self {
        let size = 1 + fields.values().chain([&rest]).map(Self::get_size).sum::<usize>();
        let record = Self::Record(Rc::new(Record { fields, rest, size }));
        if size > MAX_SIZE { record.collapse() } else { record }
    }

    fn get_size(&self) -> usize {
        match self {
            Self::Unset | Self::Opaque(..) => 1,
            Self::Record(record) => record.size,
            Self::Array(element) | Self::Slice(_, element) => 1 + element.get_size(),
            Self::Pointer(pointer) => pointer.targets.iter().map(|t| 1 + t.path.len()).sum(),
        }
    }

    /// The uniformity of the least uniform part, without what pointers point to.
    pub fn get_scope(&self) -> Scope {
        match self {
            Self::Unset => Scope::Grid,
            Self::Opaque(facts, _) => facts.scope,
            Self::Record(record) => {
                record.fields.values().map(Self::get_scope).fold(record.rest.get_scope(), Ord::max)
            }
            Self::Array(element) => element.get_scope(),
            Self::Slice(length, element) => element.get_scope().max(*length),
            Self::Pointer(pointer) => pointer.scope.max(pointer.length.unwrap_or_default()),
        }
    }

    /// The facts of a scalar. For anything else, which only the macro meets, they are optimistic.
    pub fn get_facts(&self) -> Facts {
        if let Self::Opaque(facts, _) = self { *facts } else { Facts::literal(0) }
    }

    pub fn collect_origins(&self, origins: &mut BTreeSet<Origin>) {
        match self {
            Self::Unset => {}
            Self::Opaque(_, own) => origins.extend(own),
            Self::Record(record) => {
                record
                    .fields
                    .values()
                    .chain([&record.rest])
                    .for_each(|v| v.collect_origins(origins));
            }
            Self::Array(element) | Self::Slice(_, element) => element.collect_origins(origins),
            Self::Pointer(pointer) => {
                origins.extend(pointer.targets.iter().map(|target| Origin::Slot(target.slot)));
            }
        }
    }

    /// The origins of an untracked reference.
    pub fn get_own_origins(&self) -> &[Origin] {
        match self {
            Self::Opaque(_, origins) => origins,
            Self::Slice(_, element) => element.get_own_origins(),
            _ => &[],
        }
    }

    /// This value with its parts no longer told apart.
    pub fn collapse(&self) -> Self {
        let mut origins = BTreeSet::new();
        self.collect_origins(&mut origins);
        Self::Opaque(Facts::new(self.get_scope()), origins.into_iter().collect())
    }

    pub fn get_part(&self, step: Step) -> Self {
        match (self, step) {
            (Self::Record(record), Step::Field(index)) => {
                record.fields.get(&index).unwrap_or(&record.rest).clone()
            }
            (Self::Array(element) | Self::Slice(_, element), Step::Element) => (**element).clone(),
            (Self::Opaque(..), _) => self.clone(),
            _ => Self::Unset,
        }
    }

    /// This value with `part` at `step`.
    pub fn with_part(&self, step: Step, part: Self) -> Self {
        match (self, step) {
            (Self::Record(record), Step::Field(index)) => {
                let mut fields = record.fields.clone();
                fields.insert(index, part);
                Self::record(fields, record.rest.clone())
            }
            (Self::Unset | Self::Opaque(..), Step::Field(index)) => {
                Self::record([(index, part)].into(), self.clone())
            }
            (Self::Slice(length, _), Step::Element) => Self::Slice(*length, Rc::new(part)),
            (_, Step::Element) => Self::Array(Rc::new(part)),
            _ => self.join(&part.collapse()),
        }
    }

    /// Applies `change` to each direct part. Scalars and pointers have none.
    fn map_parts(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Record(record) => {
                let fields = record.fields.iter().map(|(&index, field)| (index, change(field)));
                Self::record(fields.collect(), change(&record.rest))
            }
            Self::Array(element) => Self::Array(Rc::new(change(element))),
            Self::Slice(length, element) => Self::Slice(*length, Rc::new(change(element))),
            _ => self.clone(),
        }
    }

    /// This value, as selected by something that is uniform in `scope`.
    pub fn raise(&self, scope: Scope) -> Self {
        match self {
            _ if scope == Scope::Grid => self.clone(),
            Self::Opaque(facts, origins) => Self::Opaque(facts.raise(scope), origins.clone()),
            Self::Slice(length, element) => {
                Self::Slice(scope.max(*length), Rc::new(element.raise(scope)))
            }
            Self::Pointer(pointer) => Self::Pointer(Rc::new(Pointer {
                scope: pointer.scope.max(scope),
                length: pointer.length.map(|length| length.max(scope)),
                targets: pointer.targets.clone(),
            })),
            _ => self.map_parts(|part| part.raise(scope)),
        }
    }

    /// This value, once the threads of `scope` agree on all of it. It holds no reference.
    pub fn lower(&self, scope: Scope) -> Self {
        match self {
            Self::Opaque(facts, _) if facts.scope > scope => Self::opaque(scope),
            _ => self.map_parts(|part| part.lower(scope)),
        }
    }

    /// Replaces each origin, and the slot of each target, by what `rename` gives, or removes it.
    pub fn rename(&self, rename: &mut dyn FnMut(Origin) -> Option<Origin>) -> Self {
        match self {
            Self::Opaque(facts, origins) => {
                let origins: BTreeSet<_> = origins.iter().filter_map(|&own| rename(own)).collect();
                Self::Opaque(*facts, origins.into_iter().collect())
            }
            Self::Pointer(pointer) => {
                let targets = pointer.targets.iter().filter_map(|target| {
                    let Origin::Slot(slot) = rename(Origin::Slot(target.slot))? else {
                        return None;
                    };
                    Some(Target { slot, path: target.path.clone() })
                });
                Self::Pointer(Rc::new(Pointer { targets: targets.collect(), ..**pointer }))
            }
            _ => self.map_parts(|part| part.rename(rename)),
        }
    }

    /// A value that covers both.
    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Unset, value) | (value, Self::Unset) => value.clone(),
            _ if self == other => self.clone(),
            (Self::Opaque(a, first), Self::Opaque(b, second)) => {
                let origins: BTreeSet<_> = first.iter().chain(second).copied().collect();
                Self::Opaque(a.join(*b), origins.into_iter().collect())
            }
            (Self::Record(a), Self::Record(b)) => {
                let join_field = |&index| {
                    (
                        index,
                        self.get_part(Step::Field(index)).join(&other.get_part(Step::Field(index))),
                    )
                };
                let fields =
                    a.fields.keys().chain(b.fields.keys().filter(|k| !a.fields.contains_key(k)));
                Self::record(fields.map(join_field).collect(), a.rest.join(&b.rest))
            }
            (Self::Array(a), Self::Array(b)) => Self::Array(Rc::new(a.join(b))),
            (Self::Slice(first, a), Self::Slice(second, b)) => {
                Self::Slice(*first.max(second), Rc::new(a.join(b)))
            }
            (Self::Pointer(a), Self::Pointer(b)) => Self::Pointer(Rc::new(Pointer {
                scope: a.scope.max(b.scope),
                length: a.length.max(b.length),
                targets: a.targets.union(&b.targets).cloned().collect(),
            })),
            (Self::Slice(length, element), opaque @ Self::Opaque(facts, _))
            | (opaque @ Self::Opaque(facts, _), Self::Slice(length, element)) => {
                Self::Slice(facts.scope.max(*length), Rc::new(element.join(opaque)))
            }
            (value @ (Self::Record(_) | Self::Array(_)), opaque @ Self::Opaque(..))
            | (opaque @ Self::Opaque(..), value @ (Self::Record(_) | Self::Array(_))) => {
                value.map_parts(|part| part.join(opaque))
            }
            _ => self.collapse().join(&other.collapse()),
        }
    }
}
