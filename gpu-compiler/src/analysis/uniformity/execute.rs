//! Runs statements, and tracks how far threads agree on reaching each one.
//!
//! Whatever is stored is selected by that agreement, so where paths meet, a variable simply has
//! any of their values.

use super::place::Place;
use super::state::{State, merge};
use super::value::Value;
use super::violation::{Cause, Divergence};
use super::{Analyzer, Violation};
use crate::ir::{
    Branch, Counted, Effects, Function, Label, Location, Loop, LoopKind, Module, ReportKind, Scope,
    Statement, StatementKind,
};
use std::collections::{BTreeSet, HashMap};

/// After this many passes over one loop, the values that still change lose their parts.
pub(super) const MAX_PRECISE_PASSES: usize = 32;

/// How many statements before a panic still count as a part of it.
const MAX_PANIC_STATEMENTS: usize = 32;

/// The widest group whose threads get here together, and what split the wider ones.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Control {
    pub scope: Scope,
    /// `None` if a caller did.
    pub divergence: Option<Divergence>,
}

impl Control {
    fn join(self, other: Self) -> Self {
        if other.scope > self.scope { other } else { self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Jump {
    Break(Label),
    Continue(Label),
    Return,
}

/// One call of one function.
pub(super) struct Interpreter<'a, 'm> {
    pub analyzer: &'a mut Analyzer<'m>,
    pub module: &'m Module,
    pub function: &'m Function,
    pub state: State,
    pub is_reachable: bool,
    pub control: Control,
    pub location: Location,
    /// The state at the target of each jump.
    pub arrivals: HashMap<Jump, Option<State>>,
    /// The jumps whose targets are still ahead, with the control under which each was taken.
    pub jumps: Vec<(Jump, Control)>,
    /// What is known at the top of each loop. Keeping it makes nested loops take polynomial time.
    pub loop_heads: HashMap<Label, (State, Control)>,
    pub result: Value,
    pub violations: Vec<Violation>,
    /// The `shared!` arrays that it has handed out.
    pub shared_arrays: BTreeSet<usize>,
}

/// Whether `block` does nothing but end the launch. `rest_panics` is that of what follows it.
fn only_panics(block: &[Statement], rest_panics: bool) -> bool {
    for statement in block.iter().take(MAX_PANIC_STATEMENTS) {
        match &statement.kind {
            StatementKind::Report { kind: ReportKind::Panic, .. } | StatementKind::Unreachable => {
                return true;
            }
            StatementKind::Report { .. } => {}
            StatementKind::Evaluate(value) if !value.effects.contains(Effects::WRITES) => {}
            StatementKind::Let(_, Some(value)) if !value.effects.contains(Effects::WRITES) => {}
            _ => return false,
        }
    }
    rest_panics && block.len() <= MAX_PANIC_STATEMENTS
}

impl Interpreter<'_, '_> {
    pub fn execute_block(&mut self, block: &[Statement], rest_panics: bool) {
        for (index, statement) in block.iter().enumerate() {
            if !self.is_reachable {
                return;
            }
            self.location = statement.location;
            match &statement.kind {
                StatementKind::Let(local, value) => {
                    let value = value.as_ref().map_or(Value::Unset, |value| self.evaluate(value));
                    self.store(&Place::slot(local.index()), &value, true);
                }
                StatementKind::Assign { place, value } => {
                    let (value, place) = (self.evaluate(value), self.evaluate_place(place));
                    self.store(&place, &value, true);
                }
                StatementKind::Update { place: target, operator, value, .. } => {
                    let place = self.evaluate_place(target);
                    let value =
                        self.apply_operator(*operator, &self.load(&place), target.ty, value);
                    self.store(&place, &value, true);
                }
                StatementKind::Evaluate(value) | StatementKind::SelectThread(value) => {
                    _ = self.evaluate(value)
                }
                StatementKind::If { branches, otherwise } => {
                    self.execute_if(
                        branches,
                        otherwise,
                        only_panics(&block[index + 1..], rest_panics),
                    );
                }
                StatementKind::Loop(repeat) => self.execute_loop(repeat),
                StatementKind::Block(label, body) => {
                    let (outer, first_jump) = (self.control, self.jumps.len());
                    self.execute_block(body, false);
                    self.arrive(Jump::Break(*label));
                    self.reconverge(outer, first_jump);
                }
                StatementKind::Break(label) => self.jump(Jump::Break(*label)),
                StatementKind::Continue(label) => self.jump(Jump::Continue(*label)),
                StatementKind::Return(value) => {
                    let value = self.evaluate(value).raise(self.control.scope);
                    self.result = self.result.join(&value);
                    self.jump(Jump::Return);
                }
                StatementKind::Report { kind, values, .. } => {
                    self.evaluate(values);
                    self.is_reachable &= *kind != ReportKind::Panic;
                }
                StatementKind::Unreachable => self.is_reachable = false,
            }
        }
    }

    /// Goes on with the threads that agree on a condition which is uniform in `scope`.
    pub fn narrow(&mut self, scope: Scope, cause: Cause, location: Location) {
        let divergence =
            Some(Divergence { cause, location, is_in_library: self.function.is_standard });
        self.control = self.control.join(Control { scope, divergence });
    }

    fn jump(&mut self, jump: Jump) {
        if !std::mem::take(&mut self.is_reachable) {
            return;
        }
        let mut control = self.control;
        if let Some(Divergence { cause: cause @ Cause::Branch, .. }) = &mut control.divergence {
            *cause = Cause::Exit;
        }
        self.jumps.push((jump, control));
        merge(self.arrivals.entry(jump).or_default(), &self.state);
    }

    /// Merges the threads that took `jump` with those that get here.
    pub fn arrive(&mut self, jump: Jump) {
        self.jumps.retain(|(pending, _)| *pending != jump);
        let mut merged = self.arrivals.remove(&jump).flatten();
        self.leave_path(&mut merged);
        self.enter_path(merged);
    }

    fn leave_path(&self, merged: &mut Option<State>) {
        if self.is_reachable {
            merge(merged, &self.state);
        }
    }

    fn enter_path(&mut self, state: Option<State>) {
        self.is_reachable = state.is_some();
        if let Some(state) = state {
            self.state = state;
        }
    }

    /// Ends a construct that started under `outer`. The threads that jumped out of it stay away.
    fn reconverge(&mut self, outer: Control, first_jump: usize) {
        self.control = outer;
        for (jump, control) in self.jumps.split_off(first_jump) {
            self.control = self.control.join(control);
            match self.jumps[first_jump..].iter_mut().find(|(known, _)| *known == jump) {
                Some((_, known)) => *known = known.join(control),
                None => self.jumps.push((jump, control)),
            }
        }
    }

    fn execute_if(&mut self, branches: &[Branch], otherwise: &[Statement], rest_panics: bool) {
        // A panic ends the launch, so it separates no threads.
        let bodies = branches.iter().map(|branch| &branch.body[..]).chain([otherwise]);
        let separates = bodies.filter(|body| !only_panics(body, rest_panics)).count() > 1;
        let (outer, first_jump, mut merged) = (self.control, self.jumps.len(), None);
        for Branch { condition, body, location, is_loop_condition } in branches {
            let scope = self.evaluate(condition).get_scope();
            if separates {
                self.narrow(
                    scope,
                    if *is_loop_condition { Cause::Loop } else { Cause::Branch },
                    *location,
                );
            }
            let before = (self.state.clone(), self.is_reachable, self.control);
            self.execute_block(body, rest_panics);
            self.leave_path(&mut merged);
            (self.state, self.is_reachable, self.control) = before;
        }
        self.execute_block(otherwise, rest_panics);
        self.leave_path(&mut merged);
        self.enter_path(merged);
        self.reconverge(outer, first_jump);
    }

    fn execute_loop(&mut self, Loop { label, kind, body, .. }: &Loop) {
        let (outer, first_jump) = (self.control, self.jumps.len());
        if let LoopKind::Counted(Counted { start, end, step, location, .. }) = kind {
            let scopes = [start, end, step].map(|bound| self.evaluate(bound).get_scope());
            let scope = scopes.into_iter().fold(Scope::Grid, Ord::max);
            self.narrow(scope, Cause::Loop, *location);
        }
        let (mut head, mut control) = (self.state.clone(), self.control);
        if let Some((known_head, known_control)) = self.loop_heads.remove(label) {
            head.join(&known_head, false);
            control = control.join(known_control);
        }
        for pass in 0.. {
            (self.state, self.control, self.is_reachable) = (head.clone(), control, true);
            if let LoopKind::Counted(Counted { counter, .. }) = kind {
                merge(self.arrivals.entry(Jump::Break(*label)).or_default(), &head);
                self.store(&Place::slot(counter.index()), &Value::opaque(Scope::Grid), true);
            }
            self.execute_block(body, false);
            self.arrive(Jump::Continue(*label));
            // A thread that leaves the loop misses its later iterations.
            self.reconverge(control, first_jump);
            let before = (head.clone(), std::mem::replace(&mut control, self.control));
            if self.is_reachable {
                head.join(&self.state, pass >= MAX_PRECISE_PASSES);
            }
            if before.0 == head && before.1 == control {
                break;
            }
        }
        self.loop_heads.insert(*label, (head, control));
        self.is_reachable = false;
        self.arrive(Jump::Break(*label));
        self.reconverge(outer, first_jump);
    }
}
