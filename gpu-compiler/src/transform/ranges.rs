//! The ranges of integer expressions in a region, and the removal of the checks that they prove.

use super::guard::{Assumptions, Guard, Range, get_limits};
use super::regions::Mutations;
use crate::ir::{
    BinaryOperator, Body, Class, Effects, Expr, ExprKind, FunctionId, LocalId, Module, Scalar, Ty,
    Type, Types, UnaryOperator,
};
use BinaryOperator::{Add, BitAnd, Div, Mul, Rem, Shl, Shr, Sub};
use std::collections::{HashMap, HashSet};

/// What is known of a value in a region.
#[derive(Clone, Default)]
pub(super) struct Symbol {
    /// If it is invariant, an expression for it that is valid before the region and cannot fault.
    pub value: Option<Expr>,
    pub range: Option<Range>,
    /// What it grows by from one logical thread to the next, if its range holds.
    pub stride: Option<i128>,
    pub fields: Vec<(usize, Symbol)>,
}

/// Rewrites one region under a guard that it builds.
pub(super) struct Specializer<'a> {
    pub module: &'a Module,
    pub guard: Guard<'a>,
    pub symbols: HashMap<LocalId, Symbol>,
    /// The variables that the region declares or may change.
    pub variant_locals: HashSet<LocalId>,
    pub mutations: &'a Mutations,
    /// How many checks it has removed that NVRTC would keep.
    pub removed_count: usize,
    /// Whether it assumes the outcome of the conditions that differ between logical threads.
    pub speculates: bool,
}

impl Specializer<'_> {
    pub fn get_integer(&self, ty: Ty) -> Option<Scalar> {
        self.module.types.get_scalar(ty).filter(|scalar| scalar.is_integer())
    }

    pub fn get_range(&mut self, symbol: &Symbol, ty: Ty) -> Option<Range> {
        let scalar = self.get_integer(ty)?;
        let (min, max) = get_limits(scalar);
        match (&symbol.range, &symbol.value) {
            (Some(range), _) => Some(range.clone()),
            (_, Some(value)) => {
                self.guard.create_bound(value, scalar).map(|own| Range::new(own.clone(), own))
            }
            _ => (scalar.size == 1).then(|| self.create_range(min, max)),
        }
    }

    pub fn create_range(&self, min: i128, max: i128) -> Range {
        Range::new(self.guard.create_constant(min), self.guard.create_constant(max))
    }

    /// Relies on `assumptions` for the removal of one check.
    pub fn commit(&mut self, assumptions: Assumptions) {
        self.removed_count += usize::from(!assumptions.is_empty());
        self.guard.committed.extend(assumptions);
    }

    /// `range`, assumed to fit `ty`, so that no operation has wrapped.
    fn fit(&mut self, range: Range, ty: Ty) -> Option<Range> {
        let (min, max) = get_limits(self.get_integer(ty)?);
        self.guard.limit_range(range, min, max)
    }

    /// Removes the checks in `expr` that ranges prove, and returns what is known of its value.
    pub fn visit(&mut self, expr: &mut Expr) -> Symbol {
        use ExprKind::*;
        let ty = expr.ty;
        match &mut expr.kind {
            Local(local) if self.variant_locals.contains(local) => {
                return self.symbols.get(local).cloned().unwrap_or_default();
            }
            Conditional(_) if self.speculates => self.speculate_on_operand(expr),
            _ => {}
        }
        let mut operands = Vec::new();
        expr.kind.for_each_operand_mut(&mut |operand| operands.push(self.visit(operand)));
        let mut symbol = Symbol::default();
        match &mut expr.kind {
            Field(_, index) => {
                if let Some((_, field)) = operands[0].fields.iter().find(|own| own.0 == *index) {
                    return field.clone();
                }
            }
            Record(fields) => {
                symbol.fields = fields.iter().map(|own| own.0).zip(operands.clone()).collect();
            }
            Index { base, check: check @ Some(_), .. } => {
                if let Some(assumptions) = self.prove_index(base.ty, &operands) {
                    self.commit(assumptions);
                    *check = None;
                }
            }
            Binary { operator, left, right, check } => {
                let types = [left.ty, right.ty];
                symbol.range = self.apply(*operator, &operands, types);
                symbol.stride = get_stride(*operator, &operands);
                // The remainder of an unknown dividend has a range only if it is unsigned.
                if let Some(range) = symbol.range.as_ref().filter(|_| check.is_some()) {
                    self.commit(range.assumptions.clone());
                    *check = None;
                }
            }
            Unary { operator: UnaryOperator::Neg, check: None, .. } => {
                let zero = Symbol { range: Some(self.create_range(0, 0)), ..Symbol::default() };
                symbol.range = self.apply(Sub, &[zero, operands[0].clone()], [ty; 2]);
            }
            Cast(operand) => {
                let range = self.get_range(&operands[0], operand.ty);
                symbol.range = range.and_then(|range| self.fit(range, ty));
                symbol.stride = operands[0].stride;
            }
            Call { function, .. } => symbol.range = self.apply_function(*function, &operands, ty),
            _ => {}
        }
        if operands.iter().all(|operand| operand.stride == Some(0)) && symbol.range.is_some() {
            symbol.stride = Some(0);
        }
        if let Some(value) = self.hoist(expr, &operands) {
            // The value itself is exact, and needs none of the operands' assumptions.
            (symbol.value, symbol.range, symbol.stride) = (Some(value), None, Some(0));
        }
        symbol
    }

    /// `expr` as it can be evaluated before the region, whether or not the region reaches it.
    fn hoist(&mut self, expr: &Expr, operands: &[Symbol]) -> Option<Expr> {
        use ExprKind::*;
        let is_unsized = self.module.types.is_unsized(expr.ty);
        let can_hoist = match &expr.kind {
            Literal(_) | Local(_) | Register(_) | Field(..) | Length(_) | Cast(_) => true,
            // Only the length of this place is ever read.
            Dereference(_) => is_unsized,
            Unary { check, .. } => check.is_none(),
            Binary { operator: Div | Rem, right, check, .. } => {
                check.is_none() && right.as_literal().is_some()
            }
            Binary { check, .. } => check.is_none(),
            Call { function, .. } => {
                let callee = &self.module.functions[*function];
                matches!(callee.body, Body::Cuda { .. }) && callee.effects == Effects::NONE
            }
            _ => false,
        };
        if !can_hoist || operands.iter().any(|operand| operand.value.is_none()) {
            return None;
        }
        let mut values = operands.iter().filter_map(|operand| operand.value.clone());
        let mut kind = expr.kind.clone();
        kind.for_each_operand_mut(&mut |operand| {
            *operand = values.next().unwrap_or(Expr::unit());
        });
        let value = Expr { kind, ty: expr.ty, effects: Effects::NONE };
        Some(if is_unsized || matches!(value.kind, Local(_)) {
            value
        } else {
            self.guard.define(value)
        })
    }

    fn prove_index(&mut self, base_type: Ty, operands: &[Symbol]) -> Option<Assumptions> {
        let index = self.get_range(&operands[1], Types::USIZE)?;
        let length = match self.module.types[base_type] {
            Type::Array(_, length) => self.guard.create_constant(length as i128),
            _ => {
                let place = Box::new(operands[0].value.clone()?);
                self.guard.create_length(Expr::pure(ExprKind::Length(place), Types::USIZE))
            }
        };
        Some(&self.guard.assume(&index.high, 1, &length)? | &index.assumptions)
    }

    /// The range of an operation that neither wraps nor faults.
    fn apply(
        &mut self,
        operator: BinaryOperator,
        operands: &[Symbol],
        types: [Ty; 2],
    ) -> Option<Range> {
        let scalar = self.get_integer(types[0])?;
        let right = self.get_range(&operands[1], types[1])?;
        let zero = self.guard.create_constant(0);
        let result = match (operator, self.get_range(&operands[0], types[0])) {
            (BitAnd, _) => {
                let mask = self.guard.limit_range(right, 0, i128::MAX)?;
                Range::new(zero, mask.high).with(&mask.assumptions)
            }
            (Rem, left) => {
                let divisor = self.guard.limit_range(right, 1, i128::MAX)?;
                let range = Range::new(zero, self.guard.offset(&divisor.high, -1)?);
                let range = range.with(&divisor.assumptions);
                match scalar.class {
                    Class::Unsigned => range,
                    _ => range.with(&self.guard.limit_range(left?, 0, i128::MAX)?.assumptions),
                }
            }
            (Shl | Shr, Some(left)) => {
                let is_valid = |bits: &i128| (0..32.min(8 * scalar.size as i128)).contains(bits);
                let bits =
                    Some(right.low.min).filter(|bits| *bits == right.high.max).filter(is_valid)?;
                let factor = self.create_range(1 << bits, 1 << bits).with(&right.assumptions);
                self.combine(if operator == Shl { Mul } else { Div }, left, factor)?
            }
            (_, left) => self.combine(operator, left?, right)?,
        };
        self.fit(result, types[0])
    }

    fn combine(&mut self, operator: BinaryOperator, a: Range, b: Range) -> Option<Range> {
        let guard = &mut self.guard;
        let mut assumptions = &a.assumptions | &b.assumptions;
        let (low, high) = match operator {
            Add => (guard.compute(Add, &a.low, &b.low)?, guard.compute(Add, &a.high, &b.high)?),
            Sub => (guard.compute(Sub, &a.low, &b.high)?, guard.compute(Sub, &a.high, &b.low)?),
            Mul if a.low.min >= 0 && b.low.min >= 0 => {
                (guard.compute(Mul, &a.low, &b.low)?, guard.compute(Mul, &a.high, &b.high)?)
            }
            Mul => {
                let first = guard.compute(Mul, &a.low, &b.low)?;
                let (mut low, mut high) = (first.clone(), first);
                for (x, y) in [(&a.low, &b.high), (&a.high, &b.low), (&a.high, &b.high)] {
                    let product = guard.compute(Mul, x, y)?;
                    low = guard.select(true, &low, &product);
                    high = guard.select(false, &high, &product);
                }
                (low, high)
            }
            Div => {
                let (a, b) =
                    (guard.limit_range(a, 0, i128::MAX)?, guard.limit_range(b, 1, i128::MAX)?);
                assumptions.extend(a.assumptions.iter().chain(&b.assumptions));
                (guard.divide(&a.low, &b.high)?, guard.divide(&a.high, &b.low)?)
            }
            _ => return None,
        };
        Some(Range::new(low, high).with(&assumptions))
    }

    /// The range of `min`, `max` or `clamp` of integers.
    fn apply_function(&mut self, id: FunctionId, operands: &[Symbol], ty: Ty) -> Option<Range> {
        let function = &self.module.functions[id];
        let name = function.name.as_str();
        if !function.is_standard
            || !matches!((name, operands.len()), ("min" | "max", 2) | ("clamp", 3))
        {
            return None;
        }
        let ranges: Vec<_> = operands.iter().map(|own| self.get_range(own, ty)).collect();
        let (a, b) = (ranges[ranges.len() - 2].clone(), ranges[ranges.len() - 1].clone()?);
        let range = match (name, a) {
            ("clamp", a) => {
                let a = a?;
                Range::new(a.low, b.high).with(&a.assumptions)
            }
            (_, Some(a)) => {
                let low = self.guard.select(name == "min", &a.low, &b.low);
                let high = self.guard.select(name == "min", &a.high, &b.high);
                Range::new(low, high).with(&a.assumptions)
            }
            ("min", None) if self.get_integer(ty)?.class == Class::Unsigned => {
                Range::new(self.guard.create_constant(0), b.high)
            }
            _ => return None,
        };
        Some(range.with(&b.assumptions))
    }
}

fn get_stride(operator: BinaryOperator, operands: &[Symbol]) -> Option<i128> {
    let (left, right) = (operands[0].stride?, operands[1].stride?);
    let get_factor = |index: usize| {
        let bits = operands[index].value.as_ref()?.as_literal()?;
        i32::try_from(bits).ok().map(i128::from)
    };
    let stride = match operator {
        Add => left + right,
        Sub => left - right,
        Mul if right == 0 => left * get_factor(1)?,
        Mul if left == 0 => right * get_factor(0)?,
        _ => return None,
    };
    i32::try_from(stride).ok().map(i128::from)
}
