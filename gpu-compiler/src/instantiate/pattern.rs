//! Turns a pattern into tests and bindings on the parts of a place.

use super::branch::Test;
use super::builder::{Builder, Lowered};
use super::place::Access;
use crate::Result;
use crate::describe::{Placeholder, Words};
use crate::ir::{
    BinaryOperator, Branch, Expr, ExprKind, LocalId, Location, Loop, LoopKind, StatementKind, Type,
    Types, Unroll,
};
use crate::template::{self, BindingMode, Condition, Pattern, PlaceholderIndex, VariableIndex};

/// One way for a pattern to match.
#[derive(Clone, Default)]
struct Alternative {
    tests: Vec<Expr>,
    bindings: Vec<(VariableIndex, Expr)>,
}

type Alternatives = Vec<Alternative>;

fn require(tests: impl IntoIterator<Item = Expr>) -> Alternatives {
    vec![Alternative { tests: tests.into_iter().collect(), bindings: Vec::new() }]
}

/// Each of `left` together with each of `right`.
fn combine(left: Alternatives, right: &[Alternative]) -> Alternatives {
    let extend = |mut first: Alternative, second: &Alternative| {
        first.tests.extend_from_slice(&second.tests);
        first.bindings.extend_from_slice(&second.bindings);
        first
    };
    match right {
        [only] => left.into_iter().map(|first| extend(first, only)).collect(),
        _ => left.iter().flat_map(|a| right.iter().map(|b| extend(a.clone(), b))).collect(),
    }
}

impl Builder<'_, '_> {
    /// Evaluates `expr` once, as a place that patterns can read many times.
    pub fn lower_scrutinee(&mut self, expr: &template::Expr) -> Lowered {
        use template::Expr::{Dereference, Field, Index, Item, Slice, Variable};
        let mut place = match expr {
            Variable { .. } | Dereference { .. } | Field { .. } | Index { .. } | Slice { .. } => {
                self.lower_place(expr, Access::Mutable)?
            }
            Item { .. } => self.lower_value(expr)?,
            _ => return self.lower_value(expr).map(|value| self.spill(value)),
        };
        match place.is_in_cells(self.types()) {
            true => self.spill_in_place(&mut place),
            false => self.pin(&mut place),
        }
        Ok(place)
    }

    pub fn bind_irrefutable(&mut self, pattern: &Pattern, place: Expr) -> Lowered<()> {
        self.match_pattern(pattern, place, &[], self.location, &mut Vec::new(), true)
    }

    /// Adds the tests of `pattern` and of `guard` to `tests`, and declares the pattern's variables.
    /// If `cannot_fail`, there are no tests.
    pub fn match_pattern(
        &mut self,
        pattern: &Pattern,
        place: Expr,
        guard: &[Condition],
        location: Location,
        tests: &mut Vec<Test>,
        cannot_fail: bool,
    ) -> Lowered<()> {
        let mut alternatives = self.destructure(pattern, place, BindingMode::Move)?;
        if alternatives.len() > 1 {
            let is_matched = self.try_alternatives(alternatives, guard, location)?;
            return if cannot_fail { Ok(()) } else { self.push_test(tests, is_matched, location) };
        }
        let only = alternatives.pop().unwrap_or_default();
        if !cannot_fail {
            self.push_test(tests, self.join_tests(only.tests, false), location)?;
        }
        for (variable, value) in only.bindings {
            let local = self.add_variable(variable, value.ty);
            self.declare(local, Some(value));
        }
        self.lower_conditions(guard, tests)
    }

    /// Binds the first of `alternatives` that matches and passes `guard`, and returns whether one
    /// does. Rust runs the guard once for each alternative that matches.
    fn try_alternatives(
        &mut self,
        alternatives: Alternatives,
        guard: &[Condition],
        location: Location,
    ) -> Lowered {
        let mut locals: Vec<(VariableIndex, LocalId)> = Vec::new();
        for (variable, value) in alternatives.iter().flat_map(|alternative| &alternative.bindings) {
            if locals.iter().all(|(known, _)| known != variable) {
                let local = self.add_variable(*variable, value.ty);
                self.declare(local, None);
                locals.push((*variable, local));
            }
        }
        let flag = self.add_temporary("is_matched", Types::BOOL);
        self.declare(flag, Some(Expr::bool(false)));
        let (is_matched, label) = (self.read_local(flag), self.create_label());
        let counter = (!guard.is_empty()).then(|| self.add_temporary("alternative", Types::USIZE));
        let (count, mut branches) = (alternatives.len(), Vec::new());
        for (index, Alternative { mut tests, bindings }) in alternatives.into_iter().enumerate() {
            if let Some(counter) = counter {
                let (counter, index) = (self.read_local(counter), Expr::usize(index));
                tests.insert(0, self.create_binary(BinaryOperator::Eq, counter, index, None));
            }
            let (body, _) = self.collect(|this| {
                for (variable, value) in bindings {
                    let local = locals.iter().find(|(known, _)| *known == variable);
                    let place = this.read_local(local.expect("it was declared above").1);
                    this.emit(StatementKind::Assign { place, value });
                }
                Ok(())
            })?;
            let condition = self.join_tests(tests, false);
            branches.push(Branch { condition, body, location, is_loop_condition: false });
        }
        let (body, _) = self.collect(|this| {
            let skip =
                if counter.is_some() { StatementKind::Continue } else { StatementKind::Break };
            let otherwise = this.create_block(skip(label));
            this.emit(StatementKind::If { branches, otherwise });
            // The arm uses the variables of an `if let` guard after this loop.
            let outer = std::mem::replace(&mut this.frame_mut().hoists_declarations, true);
            let lowered = this.lower_arms(2, |this, index, tests| {
                if index == 0 {
                    this.lower_conditions(guard, tests)?;
                    let (place, value) = (is_matched.clone(), Expr::bool(true));
                    this.emit(StatementKind::Assign { place, value });
                    this.emit(StatementKind::Break(label));
                }
                Ok(())
            });
            this.frame_mut().hoists_declarations = outer;
            lowered
        })?;
        self.emit(match counter {
            Some(counter) => {
                let (start, end) = (Expr::usize(0), Expr::usize(count));
                let kind =
                    LoopKind::Counted(crate::ir::Counted::new(counter, start, end, location));
                StatementKind::Loop(Loop { label, kind, unroll: Unroll::Full, body })
            }
            None => StatementKind::Block(label, body),
        });
        Ok(is_matched)
    }

    /// `mode` is the default binding mode: how a plain variable binds `place`.
    fn destructure(
        &mut self,
        pattern: &Pattern,
        place: Expr,
        mode: BindingMode,
    ) -> Result<Alternatives> {
        match pattern {
            Pattern::Wildcard => Ok(require([])),
            Pattern::Binding { variable, mode: own_mode, inner } => {
                let alternatives = self.destructure(inner, place.clone(), mode)?;
                let mode = if *own_mode == BindingMode::Inferred { mode } else { *own_mode };
                Ok(combine(alternatives, &self.bind(*variable, place, mode)))
            }
            Pattern::Name { item, variable } => match self.get_placeholder(*item)? {
                Placeholder::Variable => Ok(self.bind(*variable, place, mode)),
                _ => self.test_constant(*item, place).map(require),
            },
            Pattern::Constant { item } => self.test_constant(*item, place).map(require),
            Pattern::Literal { .. } => {
                self.compare(BinaryOperator::Eq, pattern, &place).map(require)
            }
            Pattern::Range { start, end, is_inclusive } => {
                let below = if *is_inclusive { BinaryOperator::Le } else { BinaryOperator::Lt };
                let lower = self.compare(BinaryOperator::Ge, start, &place)?;
                Ok(require(lower.into_iter().chain(self.compare(below, end, &place)?)))
            }
            Pattern::Dereference { inner } => {
                self.destructure(inner, self.dereference(place)?, BindingMode::Move)
            }
            Pattern::Or { alternatives } => {
                let mut all = Vec::new();
                for alternative in alternatives {
                    all.extend(self.destructure(alternative, place.clone(), mode)?);
                }
                if all.iter().any(|alternative| !alternative.bindings.is_empty()) {
                    return Ok(all);
                }
                let tests = all.into_iter().map(|one| self.join_tests(one.tests, false)).collect();
                Ok(require([self.join_tests(tests, true)]))
            }
            Pattern::Record { variant, fields, back } => {
                let (place, mode) = self.peel_references(place, mode);
                let variant = self.find_variant(place.ty, variant)?;
                // The macro cannot tell which fields follow a `..`, and takes any that no one has.
                let count = self.count_fields(place.ty, variant).unwrap_or(usize::MAX);
                let last = (count.saturating_sub(back.len())..count).map(|index| index.to_string());
                let named = fields.iter().map(|field| (field.name.clone(), &field.pattern));
                let mut alternatives = require(self.test_variant(place.clone(), variant));
                for (name, pattern) in named.chain(last.zip(back)) {
                    let field = self.get_field(place.clone(), variant, &name)?;
                    alternatives = combine(alternatives, &self.destructure(pattern, field, mode)?);
                }
                Ok(alternatives)
            }
            Pattern::Slice { front, rest, back } => {
                let (place, mode) = self.peel_references(place, mode);
                self.destructure_slice(front, rest.as_deref(), back, place, mode)
            }
        }
    }

    fn peel_references(&self, mut place: Expr, mut mode: BindingMode) -> (Expr, BindingMode) {
        while let Type::Reference { target, is_mutable } = self.types()[place.ty] {
            let stays_mutable = is_mutable && mode != BindingMode::Shared;
            mode = if stays_mutable { BindingMode::Mutable } else { BindingMode::Shared };
            place = self.create(ExprKind::Dereference(Box::new(place)), target);
        }
        (place, mode)
    }

    fn bind(&mut self, variable: VariableIndex, place: Expr, mode: BindingMode) -> Alternatives {
        let value = match mode {
            BindingMode::Inferred | BindingMode::Move => place,
            _ => self.take_address(place, mode == BindingMode::Mutable),
        };
        vec![Alternative { tests: Vec::new(), bindings: vec![(variable, value)] }]
    }

    fn destructure_slice(
        &mut self,
        front: &[Pattern],
        rest: Option<&Pattern>,
        back: &[Pattern],
        place: Expr,
        mode: BindingMode,
    ) -> Result<Alternatives> {
        let length = self.get_length(place.clone());
        let from_end = |this: &Self, count: usize| match length.as_literal() {
            Some(length) => Expr::usize((length as usize).saturating_sub(count)),
            None => {
                this.create_binary(BinaryOperator::Sub, length.clone(), Expr::usize(count), None)
            }
        };
        let operator = if rest.is_some() { BinaryOperator::Ge } else { BinaryOperator::Eq };
        let named_count = front.len() + back.len();
        let fits = self.create_binary(operator, length.clone(), Expr::usize(named_count), None);
        let mut alternatives = require(length.as_literal().is_none().then_some(fits));
        for (position, pattern) in front.iter().chain(back).enumerate() {
            let index = match position < front.len() {
                true => Expr::usize(position),
                false => from_end(self, named_count - position),
            };
            let element = self.get_element(place.clone(), index, None)?;
            alternatives = combine(alternatives, &self.destructure(pattern, element, mode)?);
        }
        let Some(rest) = rest.filter(|rest| **rest != Pattern::Wildcard) else {
            return Ok(alternatives);
        };
        let middle = match self.types()[place.ty] {
            Type::Array(element, length) => {
                let ty = self
                    .types_mut()
                    .intern(Type::Array(element, length.saturating_sub(named_count)));
                // An empty array has one element on the device, which must lie inside its source.
                let start = if length == named_count { 0 } else { front.len() };
                self.create(ExprKind::Subarray(Box::new(place), start), ty)
            }
            _ => {
                let end = Some(from_end(self, back.len()));
                self.get_slice(place, Expr::usize(front.len()), end, false, None)
            }
        };
        Ok(combine(alternatives, &self.destructure(rest, middle, mode)?))
    }

    /// Whether `place` holds `variant`; `None` if it is no enum.
    pub fn test_variant(&self, place: Expr, variant: usize) -> Option<Expr> {
        let tag = self.get_tag(place.ty, variant)?;
        Some(self.create_binary(BinaryOperator::Eq, self.read_tag(place), tag, None))
    }

    /// Compares `place` with a literal or a constant; `None` for a wildcard.
    fn compare(
        &mut self,
        operator: BinaryOperator,
        other: &Pattern,
        place: &Expr,
    ) -> Result<Option<Expr>> {
        let place = self.dereference_all(place.clone());
        let other = match other {
            Pattern::Literal { digits } => self.parse_literal(place.ty, digits)?,
            Pattern::Constant { item } => self.lower_item(*item, 0)?,
            _ => return Ok(None),
        };
        Ok(Some(self.create_binary(operator, place, other, None)))
    }

    /// The tests for `place` being equal to a constant, part by part.
    fn test_constant(&mut self, item: PlaceholderIndex, place: Expr) -> Result<Vec<Expr>> {
        let place = self.dereference_all(place);
        let Placeholder::Constant(ty, words) = self.get_placeholder(item)? else {
            return Ok(Vec::from_iter(self.test_variant(place, 0)));
        };
        let ty = self.context.intern(*ty)?;
        let (ty, words) = self.get_sized_constant(self.types().get_referent(ty), words);
        let mut tests = Vec::new();
        self.push_equalities(place, self.unpack(ty, &mut Words(words))?, &mut tests)?;
        Ok(tests)
    }

    fn push_equalities(&self, place: Expr, constant: Expr, tests: &mut Vec<Expr>) -> Result<()> {
        match constant.kind {
            ExprKind::Zeroed => {}
            ExprKind::Record(fields) => {
                for (index, value) in fields {
                    let field =
                        self.create(ExprKind::Field(Box::new(place.clone()), index), value.ty);
                    self.push_equalities(field, value, tests)?;
                }
            }
            ExprKind::Array(elements) => {
                if self.types().is_unsized(place.ty) {
                    let (length, count) =
                        (self.get_length(place.clone()), Expr::usize(elements.len()));
                    tests.push(self.create_binary(BinaryOperator::Eq, length, count, None));
                }
                for (index, value) in elements.into_iter().enumerate() {
                    let element = self.get_element(place.clone(), Expr::usize(index), None)?;
                    self.push_equalities(element, value, tests)?;
                }
            }
            _ => tests.push(self.create_binary(BinaryOperator::Eq, place, constant, None)),
        }
        Ok(())
    }
}
