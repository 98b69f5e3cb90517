//! Loads from and stores to abstract places.

use super::execute::Interpreter;
use super::facts::Facts;
use super::value::{Origin, Pointer, Step, Target, Value};
use crate::ir::{Expr, ExprKind, Scope, Types};
use std::collections::BTreeSet;
use std::rc::Rc;

pub(super) struct Place {
    storage: Storage,
    /// The uniformity of the address, and of the length of a slice.
    scope: Scope,
    length: Option<Scope>,
}

enum Storage {
    Variables(BTreeSet<Target>),
    /// A temporary, memory, or what lies behind a shared or untracked reference.
    Untracked(Value),
}

impl Place {
    pub fn slot(slot: usize) -> Self {
        Self::new(Storage::Variables([Target { slot, path: Vec::new() }].into()))
    }

    fn new(storage: Storage) -> Self {
        Self { storage, scope: Scope::Grid, length: None }
    }

    fn project(self, step: Step, scope: Scope) -> Self {
        let storage = match self.storage {
            Storage::Variables(targets) => {
                let extend = |mut target: Target| {
                    target.path.push(step);
                    target
                };
                Storage::Variables(targets.into_iter().map(extend).collect())
            }
            Storage::Untracked(value) => Storage::Untracked(value.get_part(step)),
        };
        Self { storage, scope: self.scope.max(scope), length: None }
    }
}

impl Interpreter<'_, '_> {
    pub fn evaluate_place(&mut self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::Local(local) => Place::slot(local.index()),
            ExprKind::Dereference(pointer) => {
                let pointer = self.evaluate(pointer);
                self.dereference(pointer)
            }
            ExprKind::Field(base, index) => {
                self.evaluate_base(base).project(Step::Field(*index), Scope::Grid)
            }
            ExprKind::Index { base, index, .. } => {
                let base = self.evaluate_base(base);
                base.project(Step::Element, self.evaluate(index).get_scope())
            }
            ExprKind::Slice { base, start, end, .. } => {
                let (base, start) = (self.evaluate_base(base), self.evaluate(start).get_scope());
                let end = match end {
                    Some(end) => self.evaluate(end).get_scope(),
                    None => self.get_length(&base),
                };
                Place { scope: base.scope.max(start), length: Some(start.max(end)), ..base }
            }
            ExprKind::Subarray(base, _) => {
                // A store to it replaces only some of the elements.
                let base = self.evaluate_base(base);
                match self.take_address(base) {
                    pointer @ Value::Pointer(_) => self.dereference(pointer.collapse()),
                    value => Place::new(Storage::Untracked(value)),
                }
            }
            _ => Place::new(Storage::Untracked(self.evaluate(expr))),
        }
    }

    /// The place that has a field or an element. Without types, dereferences are implicit.
    pub fn evaluate_base(&mut self, base: &Expr) -> Place {
        let place = self.evaluate_place(base);
        if base.ty == Types::UNKNOWN { self.dereference_all(place) } else { place }
    }

    pub fn dereference_all(&mut self, mut place: Place) -> Place {
        // In a program that rustc will reject, a pointer can point to itself.
        for _ in 0..4 {
            let pointer @ Value::Pointer(_) = self.load(&place) else { break };
            place = self.dereference(pointer);
        }
        place
    }

    pub fn dereference(&mut self, pointer: Value) -> Place {
        if let Value::Pointer(pointer) = pointer {
            let Pointer { scope, length, targets } = Rc::unwrap_or_clone(pointer);
            return Place { storage: Storage::Variables(targets), scope, length };
        }
        self.check_handles(pointer.get_own_origins());
        if !pointer.get_own_origins().iter().any(|origin| matches!(origin, Origin::Slot(_))) {
            return Place::new(Storage::Untracked(pointer));
        }
        let (scope, origins) = self.state.follow(&pointer);
        let contents = Value::Opaque(Facts::new(scope), origins.into_iter().collect());
        Place::new(Storage::Untracked(contents))
    }

    /// Notes the use of a handle to `shared!` memory that has been handed out again.
    pub fn check_handles<'o>(&mut self, origins: impl IntoIterator<Item = &'o Origin>) {
        for origin in origins {
            if let Origin::Shared { array, is_stale: true } = *origin {
                self.analyzer.stale_use.get_or_insert((array, self.location));
            }
        }
    }

    pub fn load(&self, place: &Place) -> Value {
        let value = match &place.storage {
            Storage::Variables(targets) => targets.iter().fold(Value::Unset, |all, target| {
                let whole = self.state.get(target.slot).clone();
                all.join(&target.path.iter().fold(whole, |value, &step| value.get_part(step)))
            }),
            Storage::Untracked(value) => value.clone(),
        };
        match place.length {
            Some(length) => {
                Value::Slice(length, Rc::new(value.get_part(Step::Element).raise(place.scope)))
            }
            None => value.raise(place.scope),
        }
    }

    pub fn get_length(&self, place: &Place) -> Scope {
        match self.load(place) {
            Value::Slice(length, _) => length,
            Value::Opaque(facts, _) if !self.analyzer.is_optimistic => facts.scope,
            _ => Scope::Grid,
        }
    }

    /// A `&mut` to `place`.
    pub fn take_address(&self, place: Place) -> Value {
        match place {
            Place { storage: Storage::Variables(targets), scope, length } => {
                Value::Pointer(Rc::new(Pointer { scope, length, targets }))
            }
            _ => self.load(&place),
        }
    }

    /// Stores `value`, as the threads that get here have it. Unless `replaces`, it only may.
    pub fn store(&mut self, place: &Place, value: &Value, replaces: bool) {
        self.overwrite(place, &value.raise(self.control.scope.max(place.scope)), replaces);
    }

    /// The same, whichever threads get here.
    pub fn overwrite(&mut self, place: &Place, value: &Value, replaces: bool) {
        match &place.storage {
            Storage::Variables(targets) => {
                let replaces = replaces && targets.len() == 1 && place.length.is_none();
                for Target { slot, path } in targets {
                    self.state
                        .set(*slot, self.update(self.state.get(*slot), path, value, replaces));
                }
            }
            Storage::Untracked(contents) => {
                for origin in contents.get_own_origins() {
                    if let &Origin::Slot(slot) = origin {
                        self.state.set(slot, self.state.get(slot).join(&value.collapse()));
                    }
                }
            }
        }
    }

    fn update(&self, whole: &Value, path: &[Step], value: &Value, replaces: bool) -> Value {
        match (path.split_first(), whole) {
            (None, _) if replaces => value.clone(),
            (None, _) => whole.join(value),
            // To the macro, this may be `Cells`.
            (Some((Step::Element, _)), Value::Opaque(..)) if self.analyzer.is_optimistic => {
                whole.clone()
            }
            (Some((&step, rest)), _) => {
                let replaces = replaces && step != Step::Element;
                whole.with_part(step, self.update(&whole.get_part(step), rest, value, replaces))
            }
        }
    }
}
