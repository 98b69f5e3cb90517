//! The values of all variables at one point.

use super::value::{Origin, Value};
use crate::ir::Scope;
use std::collections::BTreeSet;
use std::rc::Rc;

const CHUNK_SIZE: usize = 32;

/// One slot for each local, and then one for each object that the arguments reach. The states of
/// two branches share the chunks that neither changed.
#[derive(Clone, PartialEq)]
pub(super) struct State(Vec<Rc<[Value; CHUNK_SIZE]>>);

impl State {
    pub fn new(slot_count: usize) -> Self {
        Self(vec![Rc::default(); slot_count.div_ceil(CHUNK_SIZE)])
    }

    pub fn get(&self, slot: usize) -> &Value {
        &self.0[slot / CHUNK_SIZE][slot % CHUNK_SIZE]
    }

    pub fn set(&mut self, slot: usize, value: Value) {
        if *self.get(slot) != value {
            Rc::make_mut(&mut self.0[slot / CHUNK_SIZE])[slot % CHUNK_SIZE] = value;
        }
    }

    /// Widens this to cover `other`. If `collapses`, each value that changes loses its parts, so
    /// that it cannot grow without end.
    pub fn join(&mut self, other: &Self, collapses: bool) {
        for (index, chunk) in other.0.iter().enumerate() {
            if Rc::ptr_eq(chunk, &self.0[index]) {
                continue;
            }
            for (slot, value) in (index * CHUNK_SIZE..).zip(chunk.iter()) {
                let joined = self.get(slot).join(value);
                let is_changed = joined != *self.get(slot);
                self.set(slot, if collapses && is_changed { joined.collapse() } else { joined });
            }
        }
    }

    /// Marks every handle to one of the `shared!` `arrays` as stale.
    pub fn invalidate_handles(&mut self, arrays: &BTreeSet<usize>) {
        let mut rename = |origin| match origin {
            Origin::Shared { array, .. } if arrays.contains(&array) => {
                Some(Origin::Shared { array, is_stale: true })
            }
            _ => Some(origin),
        };
        for slot in (0..self.0.len() * CHUNK_SIZE).filter(|_| !arrays.is_empty()) {
            self.set(slot, self.get(slot).rename(&mut rename));
        }
    }

    /// The uniformity of `value` and of all that it points to, and the origins of all that.
    pub fn follow(&self, value: &Value) -> (Scope, BTreeSet<Origin>) {
        let (mut scope, mut all) = (Scope::Grid, BTreeSet::new());
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let mut origins = BTreeSet::new();
            value.collect_origins(&mut origins);
            scope = scope.max(value.get_scope());
            for origin in origins {
                if let (true, Origin::Slot(slot)) = (all.insert(origin), origin) {
                    pending.push(self.get(slot));
                }
            }
        }
        (scope, all)
    }
}

/// Widens `merged` to cover `state`.
pub(super) fn merge(merged: &mut Option<State>, state: &State) {
    match merged {
        Some(merged) => merged.join(state, false),
        None => *merged = Some(state.clone()),
    }
}
