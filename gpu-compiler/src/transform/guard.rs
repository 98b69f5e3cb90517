//! Interval arithmetic that runs on the device, before the region that it describes.
//!
//! A *bound* is an `i64` expression. An *assumption* is a comparison of two bounds. A range holds
//! if its assumptions do, and the *guard* is the conjunction of those that some rewrite relies on.
//! The assumptions also keep the arithmetic on bounds from overflowing.

use super::splicing::Names;
use crate::ir::{
    BinaryOperator, Block, Class, Expr, ExprKind, LocalId, Location, Scalar, Statement,
    StatementKind, Ty,
};
use BinaryOperator::{Add, Div, Le, Lt, Mul, Sub};
use std::collections::{BTreeSet, HashSet};

/// The limit on the magnitude of a 64-bit variable. It exceeds the length of any buffer.
const MAX_BOUND: i128 = 1 << 48;

/// The limit on the magnitude of a factor that is not known to be small.
const MAX_FACTOR: i128 = i32::MAX as i128;

pub(super) type Assumptions = BTreeSet<usize>;

/// A value that lies in `min..=max` if `assumptions` hold.
#[derive(Clone)]
pub(super) struct Bound {
    expr: Expr,
    pub min: i128,
    pub max: i128,
    assumptions: Assumptions,
}

/// All values of an integer expression in a region.
#[derive(Clone)]
pub(super) struct Range {
    pub low: Bound,
    pub high: Bound,
    /// These include the assumptions of the bounds.
    pub assumptions: Assumptions,
}

impl Range {
    pub fn new(low: Bound, high: Bound) -> Self {
        Self { assumptions: &low.assumptions | &high.assumptions, low, high }
    }

    /// Whether `committed` implies this range.
    pub fn holds_under(&self, committed: &Assumptions) -> bool {
        self.assumptions.is_subset(committed)
    }

    pub fn with(mut self, assumptions: &Assumptions) -> Self {
        self.assumptions.extend(assumptions);
        self
    }
}

pub(super) struct Guard<'a> {
    pub names: &'a mut Names,
    /// `i64`.
    ty: Ty,
    definitions: Vec<(LocalId, Expr)>,
    conditions: Vec<Expr>,
    pub committed: Assumptions,
}

/// The smallest and the largest value of an integer type.
pub(super) fn get_limits(scalar: Scalar) -> (i128, i128) {
    let count = 1i128 << (8 * scalar.size);
    if scalar.class == Class::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl<'a> Guard<'a> {
    pub fn new(names: &'a mut Names, ty: Ty) -> Self {
        let (definitions, conditions, committed) = Default::default();
        Self { names, ty, definitions, conditions, committed }
    }

    /// A variable that holds `value` from the start of the region.
    pub fn define(&mut self, value: Expr) -> Expr {
        if matches!(value.kind, ExprKind::Local(_) | ExprKind::Literal(_)) {
            return value;
        }
        let known = self.definitions.iter().find(|(_, own)| *own == value).map(|(id, _)| *id);
        let ty = value.ty;
        let local = known.unwrap_or_else(|| {
            let local = self.names.add_temporary("bound", ty);
            self.definitions.push((local, value));
            local
        });
        Expr::local(local, ty)
    }

    pub fn create_constant(&self, value: i128) -> Bound {
        let expr = Expr::literal(value as u64, self.ty);
        Bound { expr, min: value, max: value, assumptions: Assumptions::new() }
    }

    /// The bound that equals `value`, which is valid before the region.
    pub fn create_bound(&mut self, value: &Expr, scalar: Scalar) -> Option<Bound> {
        let (min, max) = get_limits(scalar);
        if let Some(bits) = value.as_literal() {
            let value = if min < 0 { i128::from(bits.cast_signed()) } else { bits.into() };
            return (value.abs() <= MAX_BOUND).then(|| self.create_constant(value));
        }
        let value = self.define(value.clone());
        let mut assumptions = Assumptions::new();
        if max > MAX_BOUND {
            let high = Expr::literal(MAX_BOUND as u64, value.ty);
            assumptions.insert(self.add_condition(Expr::binary(Le, value.clone(), high)));
            if min < 0 {
                let low = Expr::literal(-MAX_BOUND as u64, value.ty);
                assumptions.insert(self.add_condition(Expr::binary(Le, low, value.clone())));
            }
        }
        let expr = self.define(value.cast(self.ty));
        Some(Bound { expr, min: min.max(-MAX_BOUND), max: max.min(MAX_BOUND), assumptions })
    }

    /// The bound that equals the `length` of a slice.
    pub fn create_length(&mut self, length: Expr) -> Bound {
        let (expr, assumptions) = (self.define(length.cast(self.ty)), Assumptions::new());
        Bound { expr, min: 0, max: MAX_BOUND, assumptions }
    }

    pub fn add_condition(&mut self, condition: Expr) -> usize {
        self.conditions.iter().position(|known| *known == condition).unwrap_or_else(|| {
            self.conditions.push(condition);
            self.conditions.len() - 1
        })
    }

    /// What makes `left + gap <= right` hold, for a `gap` of 0 or 1. `None` if nothing can.
    pub fn assume(&mut self, left: &Bound, gap: i128, right: &Bound) -> Option<Assumptions> {
        let mut assumptions = &left.assumptions | &right.assumptions;
        if left.max + gap > right.min {
            let operator = if gap == 0 { Le } else { Lt };
            let condition = Expr::binary(operator, left.expr.clone(), right.expr.clone());
            assumptions.insert(self.add_condition(condition));
        }
        (left.min + gap <= right.max).then_some(assumptions)
    }

    /// `bound`, assumed to lie in `min..=max`.
    pub fn limit(&mut self, bound: &Bound, min: i128, max: i128) -> Option<Bound> {
        let (min, max) = (min.max(bound.min), max.min(bound.max));
        let above = self.assume(&self.create_constant(min), 0, bound)?;
        let below = self.assume(bound, 0, &self.create_constant(max))?;
        Some(Bound { expr: bound.expr.clone(), min, max, assumptions: &above | &below })
    }

    /// `range`, assumed to lie in `min..=max`.
    pub fn limit_range(&mut self, range: Range, min: i128, max: i128) -> Option<Range> {
        let low = self.limit(&range.low, min, i128::MAX)?;
        let high = self.limit(&range.high, i128::MIN, max)?;
        let assumptions = &(&low.assumptions | &high.assumptions) | &range.assumptions;
        Some(Range { low, high, assumptions })
    }

    /// `+`, `-` or `*`.
    pub fn compute(&mut self, operator: BinaryOperator, a: &Bound, b: &Bound) -> Option<Bound> {
        let get_magnitude = |bound: &Bound| bound.min.abs().max(bound.max.abs());
        let (mut a, mut b) = (a.clone(), b.clone());
        if operator == Mul && get_magnitude(&a) * get_magnitude(&b) > 1 << 62 {
            a = self.limit(&a, -MAX_FACTOR, MAX_FACTOR)?;
            b = self.limit(&b, -MAX_FACTOR, MAX_FACTOR)?;
        }
        if operator != Mul && get_magnitude(&a) + get_magnitude(&b) > i64::MAX.into() {
            a = self.limit(&a, -MAX_BOUND, MAX_BOUND)?;
            b = self.limit(&b, -MAX_BOUND, MAX_BOUND)?;
        }
        let apply = |x: i128, y: i128| match operator {
            Add => x + y,
            Sub => x - y,
            _ => x * y,
        };
        let corners = [a.min, a.max].into_iter().flat_map(|x| [b.min, b.max].map(|y| apply(x, y)));
        let (min, max) = (corners.clone().min()?, corners.max()?);
        let expr = match (operator, b.expr.as_literal()) {
            _ if min == max => self.create_constant(min).expr,
            (Add | Sub, Some(0)) | (Mul, Some(1)) => a.expr,
            _ => self.define(Expr::binary(operator, a.expr, b.expr)),
        };
        Some(Bound { expr, min, max, assumptions: &a.assumptions | &b.assumptions })
    }

    pub fn offset(&mut self, bound: &Bound, distance: i128) -> Option<Bound> {
        self.compute(Add, bound, &self.create_constant(distance))
    }

    /// The smaller of two bounds, or else the larger.
    pub fn select(&mut self, is_minimum: bool, a: &Bound, b: &Bound) -> Bound {
        let pick = if is_minimum { i128::min } else { i128::max };
        let (min, max) = (pick(a.min, b.min), pick(a.max, b.max));
        let (first, second) = if is_minimum { (a, b) } else { (b, a) };
        let expr = match () {
            () if a.max <= b.min => first.expr.clone(),
            () if b.max <= a.min => second.expr.clone(),
            () => {
                let condition = Expr::binary(Lt, a.expr.clone(), b.expr.clone());
                self.define(Expr::select(condition, first.expr.clone(), second.expr.clone()))
            }
        };
        Bound { expr, min, max, assumptions: &a.assumptions | &b.assumptions }
    }

    /// The quotient of a nonnegative `a` and a positive `b`. It is defined for any values.
    pub fn divide(&mut self, a: &Bound, b: &Bound) -> Option<Bound> {
        let (a, b) = (self.limit(a, 0, i128::MAX)?, self.limit(b, 1, i128::MAX)?);
        let one = self.create_constant(1).expr;
        let is_positive = Expr::binary(Le, one.clone(), b.expr.clone());
        let divisor = if b.expr.as_literal().is_some() {
            b.expr.clone()
        } else {
            Expr::select(is_positive, b.expr.clone(), one)
        };
        let expr = self.define(Expr::binary(Div, a.expr, divisor));
        let assumptions = &a.assumptions | &b.assumptions;
        Some(Bound { expr, min: a.min / b.max, max: a.max / b.min, assumptions })
    }

    /// The statements that compute the guard, and the guard. `None` if it is always true.
    pub fn finish(self, location: Location) -> Option<(Block, Expr)> {
        let conditions = self.committed.iter().map(|&index| self.conditions[index].clone());
        let mut conditions: Vec<_> = conditions.collect();
        // A balanced tree keeps the recursion over it shallow.
        while conditions.len() > 1 {
            let join = |pair: &[Expr]| {
                let and = |a, b| Expr::binary(BinaryOperator::BitAnd, a, b);
                pair.iter().cloned().reduce(and).unwrap_or(Expr::bool(true))
            };
            conditions = conditions.chunks(2).map(join).collect();
        }
        let guard = conditions.pop()?;
        let mut used = HashSet::new();
        let mark = |expr: &Expr, used: &mut HashSet<LocalId>| {
            expr.walk(&mut |part| {
                if let ExprKind::Local(local) = part.kind {
                    used.insert(local);
                }
            });
        };
        mark(&guard, &mut used);
        let mut block = Block::new();
        for (local, value) in self.definitions.into_iter().rev() {
            if used.contains(&local) {
                mark(&value, &mut used);
                block.push(Statement { kind: StatementKind::Let(local, Some(value)), location });
            }
        }
        block.reverse();
        Some((block, guard))
    }
}
