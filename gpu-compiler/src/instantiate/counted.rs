//! Recognizes the iterators that are arithmetic progressions, so that `for` becomes a counted loop.

use super::builder::Builder;
use crate::ir::{
    BinaryOperator, Block, Branch, Class, Counted, Expr, ExprKind, LocalId, Location, ResultRule,
    StatementKind, Ty, Types,
};

impl Builder<'_, '_> {
    /// Whether `items` is a range that is written in place, and whether that is inclusive.
    fn match_range(&self, items: &Expr) -> Option<bool> {
        let ExprKind::Record(fields) = &items.kind else { return None };
        let is_exhausted = fields.get(2).map(|(_, value)| value.as_literal());
        match (self.types().get_record(items.ty)?.rust_name.split('<').next()?, is_exhausted) {
            ("core::ops::range::Range", _) => Some(false),
            ("gpu_runtime::standard::iterators::ranges::InclusiveRange", Some(Some(0))) => {
                Some(true)
            }
            _ => None,
        }
        .filter(|_| fields.iter().map(|(index, _)| *index).take(2).eq([0, 1]))
    }

    /// The loop over `items`, if it is a reversed range, and the item of each iteration.
    pub fn create_reversed_loop(
        &mut self,
        items: &Expr,
        location: Location,
    ) -> Option<(Counted, Expr)> {
        let ExprKind::Call { function, arguments, .. } = &items.kind else { return None };
        let callee = &self.context.module.functions[*function];
        if !callee.is_standard || callee.name != "rev" || self.match_range(&arguments[0]).is_none()
        {
            return None;
        }
        let counted = self.create_counted_loop(&arguments[0], location, |this, ty| {
            this.add_temporary("counter", ty)
        })?;
        let subtract = |left, right| self.create_binary(BinaryOperator::Sub, left, right, None);
        let last = subtract(
            counted.end.clone(),
            Expr::literal((!counted.is_inclusive).into(), counted.end.ty),
        );
        let item =
            subtract(last, subtract(self.read_local(counted.counter), counted.start.clone()));
        Some((counted, item))
    }

    /// The loop over `items`, if it is `grid_stride(n)`, a range, or a range with a `step_by`. It
    /// emits the evaluation of the bounds, and `declare` gives the counter of a type.
    pub fn create_counted_loop(
        &mut self,
        items: &Expr,
        location: Location,
        declare: impl FnOnce(&mut Self, Ty) -> LocalId,
    ) -> Option<Counted> {
        let (mut range, mut step) = (items, None);
        if let ExprKind::Call { function, arguments, .. } = &items.kind {
            let callee = &self.context.module.functions[*function];
            if callee.intrinsic.and_then(|own| own.result) == Some(ResultRule::GridStride) {
                let items = self.spill(items.clone());
                let [start, end, step] = [0, 1, 2].map(|index| {
                    self.create(ExprKind::Field(Box::new(items.clone()), index), Types::USIZE)
                });
                let counted = Counted::new(declare(self, Types::USIZE), start, end, location);
                return Some(Counted { step, is_grid_stride: true, ..counted });
            }
            if callee.is_standard && callee.name == "step_by" {
                (range, step) = (&arguments[0], Some(arguments[1].clone()));
            }
        }
        let (is_inclusive, ExprKind::Record(fields)) = (self.match_range(range)?, &range.kind)
        else {
            return None;
        };
        let [mut start, mut end] = [0, 1].map(|index| fields[index].1.clone());
        self.stabilize(&mut start);
        self.stabilize(&mut end);
        let mut counted = Counted::new(declare(self, start.ty), start, end, location);
        if let Some(mut step) = step {
            self.stabilize(&mut step);
            self.check_step(items, range.ty, &step);
            counted.step = step;
        }
        let scalar = self.types().get_scalar(counted.start.ty)?;
        let (is_signed, bit_count) = (scalar.class == Class::Signed, 8 * scalar.size as u32);
        let end = counted
            .end
            .as_literal()
            .map(|bits| if is_signed { bits.cast_signed().into() } else { i128::from(bits) });
        let limit = 1i128 << (bit_count - u32::from(is_signed));
        let fits = |(end, step): (i128, u64)| end.max(0) + i128::from(step) < limit;
        let is_plain = !is_inclusive && counted.step.as_literal() == Some(1);
        let may_wrap = !is_plain && !end.zip(counted.step.as_literal()).is_some_and(fits);
        Some(Counted { is_inclusive, may_wrap, ..counted })
    }

    /// Repeats the call of `step_by` in `items` if `step` is zero, so that it panics.
    fn check_step(&mut self, items: &Expr, range_type: Ty, step: &Expr) {
        let (ExprKind::Call { function, location, .. }, None | Some(0)) =
            (&items.kind, step.as_literal())
        else {
            return;
        };
        let arguments = vec![Expr::zeroed(range_type), Expr::usize(0)];
        let call = self.call_function(*function, arguments, *location);
        let condition = self.create_binary(BinaryOperator::Eq, step.clone(), Expr::usize(0), None);
        let mut body = self.create_block(StatementKind::Evaluate(call));
        body.extend(self.create_block(StatementKind::Unreachable));
        let branches =
            vec![Branch { condition, body, location: *location, is_loop_condition: false }];
        self.emit(StatementKind::If { branches, otherwise: Block::new() });
    }
}
