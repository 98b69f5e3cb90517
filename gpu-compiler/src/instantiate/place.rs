//! Place expressions, borrows, and the adjustments that Rust makes implicitly.

use super::builder::{Builder, Deferred, Lowered};
use super::describe_bug;
use crate::Result;
use crate::analysis::effects::get_address_effects;
use crate::ir::{Effects, Expr, ExprKind, Global, Location, StatementKind, Ty, Type, Types};
use crate::template;

/// What happens to a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// It is read, assigned, or borrowed for no longer than one call.
    Local,
    /// It is borrowed as shared, so a constant expression may be promoted to a static.
    Shared,
    Mutable,
}

/// Whether `expr` needs no computation.
fn is_data(expr: &Expr) -> bool {
    use ExprKind::*;
    match &expr.kind {
        Literal(_) | Tag(..) => true,
        Record(fields) => fields.iter().all(|(_, value)| is_data(value)),
        Array(elements) => elements.iter().all(is_data),
        _ => false,
    }
}

impl Builder<'_, '_> {
    /// `expr` as a place, or as a value that is no place.
    pub fn lower_place(&mut self, expr: &template::Expr, access: Access) -> Lowered {
        use template::Expr::*;
        match expr {
            Variable { variable } => Ok(self.read_variable(*variable)?),
            Item { .. } | Name { .. } => self.lower_value(expr),
            Dereference { pointer } => {
                let pointer = self.lower_value(pointer)?;
                Ok(self.dereference(pointer)?)
            }
            Field { base, name } => {
                let base = self.lower_place(base, access)?;
                let base = self.dereference_all(base);
                Ok(self.get_field(base, 0, name)?)
            }
            Index { base, index, location } => {
                let mut base = self.lower_collection(base, access)?;
                let index = self.lower_after_place(&mut base, |this| this.lower_value(index))?;
                Ok(self.get_element(base, index, Some(self.get_location(*location)))?)
            }
            Slice { base, start, end, is_inclusive, location } => {
                let base = self.lower_collection(base, access)?;
                let mut base = self.as_slice(base, access == Access::Mutable);
                let mut lower = |bound: &Option<Box<template::Expr>>, start: &mut [Expr]| {
                    let Some(bound) = bound else { return Ok(None) };
                    let lower = |this: &mut Self| this.lower_after(start, |b| b.lower_value(bound));
                    self.lower_after_place(&mut base, lower).map(Some)
                };
                let mut start = [lower(start, &mut [])?.unwrap_or(Expr::usize(0))];
                let end = lower(end, &mut start)?;
                let ([start], check) = (start, Some(self.get_location(*location)));
                Ok(self.get_slice(base, start, end, *is_inclusive, check))
            }
            _ => {
                // Simplification may have turned a value such as `{ x }` into the place `x`.
                let value = self.lower_value(expr)?;
                Ok(if value.is_place() { self.copy_to_memory(value, access) } else { value })
            }
        }
    }

    /// An array, a slice or `Cells` behind any references, as a place.
    fn lower_collection(&mut self, expr: &template::Expr, access: Access) -> Lowered {
        let base = self.lower_place(expr, access)?;
        let base = self.dereference_all(base);
        Ok(self.give_address(base, access))
    }

    /// Lowers an operand that follows the evaluation of `place`.
    pub fn lower_after_place(
        &mut self,
        place: &mut Expr,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let operand = self.defer(lower)?;
        if get_address_effects(place).conflicts_with(operand.effects) {
            self.pin(place);
        }
        self.resume(operand)
    }

    /// Evaluates here which place `place` is, without reading it. Afterwards its address has no
    /// effects. A value that is no place goes into a temporary.
    pub fn pin(&mut self, place: &mut Expr) {
        if !place.is_place() {
            return self.spill_in_place(place);
        }
        let Expr { mut kind, ty, .. } = std::mem::replace(place, Expr::unit());
        match &mut kind {
            ExprKind::Dereference(pointer) => self.stabilize(pointer),
            ExprKind::Field(base, _) | ExprKind::Subarray(base, _) => self.pin(base),
            ExprKind::Index { base, index, .. } => {
                self.pin(base);
                self.stabilize(index);
            }
            ExprKind::Slice { .. } => {
                let slice = self.take_address(self.create(kind, ty), true);
                kind = ExprKind::Dereference(Box::new(self.spill(slice)));
            }
            _ => {}
        }
        if let ExprKind::Index { check: Some(_), .. } = kind {
            let address = self.take_address(self.create(kind.clone(), ty), false);
            self.emit(StatementKind::Evaluate(address));
        }
        if let ExprKind::Index { check, .. } = &mut kind {
            *check = None;
        }
        *place = self.create(kind, ty);
    }

    pub fn dereference(&self, pointer: Expr) -> Result<Expr> {
        let target = match self.types()[pointer.ty] {
            Type::Reference { target, .. } => target,
            Type::Unknown => Types::UNKNOWN,
            _ => {
                let ty = self.types().format(pointer.ty);
                return Err(format!("device code applies `*` only to references, not to `{ty}`"));
            }
        };
        Ok(self.dereference_as(pointer, target))
    }

    fn dereference_as(&self, pointer: Expr, target: Ty) -> Expr {
        self.create(ExprKind::Dereference(Box::new(pointer)), target)
    }

    pub fn dereference_all(&self, mut value: Expr) -> Expr {
        while let Some(target) = self.types().get_target(value.ty) {
            value = self.dereference_as(value, target);
        }
        value
    }

    pub fn get_field(&mut self, base: Expr, variant: usize, name: &str) -> Result<Expr> {
        let (index, ty) = self.find_field(base.ty, variant, name)?;
        Ok(self.create(ExprKind::Field(Box::new(base), index), ty))
    }

    pub fn get_element(&self, base: Expr, index: Expr, check: Option<Location>) -> Result<Expr> {
        let (element, check) = match (self.types()[base.ty], index.as_literal()) {
            (Type::Array(element, length), Some(index)) if index < length as u64 => (element, None),
            (Type::Array(element, _) | Type::Slice(element) | Type::Cells(element), _) => {
                (element, check)
            }
            (Type::Unknown, _) => (Types::UNKNOWN, check),
            _ => {
                let ty = self.types().format(base.ty);
                return Err(format!(
                    "device code indexes only arrays, slices and `Cells`, not `{ty}`"
                ));
            }
        };
        let (base, index) = (Box::new(base), Box::new(index));
        Ok(self.create(ExprKind::Index { base, index, check }, element))
    }

    pub fn get_slice(
        &self,
        base: Expr,
        start: Expr,
        end: Option<Expr>,
        is_inclusive: bool,
        check: Option<Location>,
    ) -> Expr {
        let (ty, base, start, end) = (base.ty, Box::new(base), Box::new(start), end.map(Box::new));
        self.create(ExprKind::Slice { base, start, end, is_inclusive, check }, ty)
    }

    pub fn get_length(&self, place: Expr) -> Expr {
        match self.types()[place.ty] {
            Type::Array(_, length) => Expr::usize(length),
            _ => self.create(ExprKind::Length(Box::new(place)), Types::USIZE),
        }
    }

    /// `place` as a slice, if it is an array.
    fn as_slice(&mut self, place: Expr, is_mutable: bool) -> Expr {
        let Type::Array(element, _) = self.types()[place.ty] else { return place };
        let slice = self.types_mut().intern(Type::Slice(element));
        let array = self.borrow(place, if is_mutable { Access::Mutable } else { Access::Local });
        let ty = self.types_mut().intern_reference(slice, is_mutable);
        self.dereference_as(self.create(ExprKind::Unsize(Box::new(array)), ty), slice)
    }

    /// Whether rustc could evaluate `expr` at compile time.
    pub fn is_constant(&self, expr: &Expr) -> bool {
        let mut is_constant = match &expr.kind {
            ExprKind::Local(local) => self.frame().constants.contains(local),
            ExprKind::Call { .. } | ExprKind::Shared(_) => false,
            _ => true,
        };
        expr.kind.for_each_operand(&mut |operand| {
            is_constant = is_constant && self.is_constant(operand);
        });
        is_constant
    }

    /// Stores `value` where it outlives any reference that Rust allows to it.
    fn copy_to_memory(&mut self, value: Expr, access: Access) -> Expr {
        let ty = value.ty;
        let is_promotable = access == Access::Shared && ty != Types::UNKNOWN;
        let is_static = is_promotable && self.frame().may_leak_reference;
        let is_array = matches!(self.types()[ty], Type::Array(..));
        if (is_static || is_promotable && is_array) && is_data(&value) {
            let global = self.context.module.globals.push(Global { ty, value: Some(value) });
            return self.create(ExprKind::Global(global), ty);
        }
        if is_static && self.is_constant(&value) {
            let global = self.context.module.globals.push(Global { ty, value: None });
            let place = self.create(ExprKind::Global(global), ty);
            self.emit(StatementKind::Assign { place: place.clone(), value });
            return place;
        }
        let temporary = self.add_temporary("temporary", ty);
        self.declare_in_prologue(temporary, Some(value));
        self.read_local(temporary)
    }

    /// `value` as a place that allows `access`.
    fn give_address(&mut self, value: Expr, access: Access) -> Expr {
        let is_constant = matches!(value.get_root().kind, ExprKind::Global(_));
        match !value.is_place() || is_constant && access == Access::Mutable {
            true => self.copy_to_memory(value, access),
            false => value,
        }
    }

    /// A reference to `value`. As on the CPU device, that of a cell points to a copy.
    pub fn borrow(&mut self, value: Expr, access: Access) -> Expr {
        let place = match value.is_in_cells(self.types()) {
            true => self.copy_to_memory(value, Access::Local),
            false => self.give_address(value, access),
        };
        self.take_address(place, access == Access::Mutable)
    }

    pub fn take_address(&mut self, place: Expr, is_mutable: bool) -> Expr {
        let ty = self.types_mut().intern_reference(place.ty, is_mutable);
        match place.kind {
            ExprKind::Dereference(pointer) if pointer.ty == ty => *pointer,
            _ => self.create(ExprKind::Borrow(Box::new(place)), ty),
        }
    }

    /// `value` as an `expected`, by Rust's coercions.
    pub fn coerce(&mut self, value: Expr, expected: Ty) -> Result<Expr> {
        if value.ty == expected || value.ty == Types::UNKNOWN || expected == Types::UNKNOWN {
            return Ok(value);
        }
        match self.types().get_target(value.ty) {
            Some(target) => {
                self.adjust(self.dereference_as(value, target), expected, Access::Local)
            }
            None => Err(self.describe_mismatch(value.ty, expected)),
        }
    }

    /// Dereferences, borrows and unsizes `place` until it is an `expected`, as Rust does to a
    /// receiver. `shared_access` is the access of a shared borrow.
    pub fn adjust(&mut self, mut place: Expr, expected: Ty, shared_access: Access) -> Result<Expr> {
        let found = place.ty;
        loop {
            if place.ty == expected {
                return Ok(place);
            }
            if let Type::Reference { target, is_mutable } = self.types()[expected] {
                let access = if is_mutable { Access::Mutable } else { shared_access };
                if place.ty == target {
                    return Ok(self.borrow(place, access));
                }
                if let (Type::Array(from, _), Type::Slice(to)) =
                    (self.types()[place.ty], self.types()[target])
                    && from == to
                {
                    let array = Box::new(self.borrow(place, access));
                    return Ok(self.create(ExprKind::Unsize(array), expected));
                }
            }
            let target = self.types().get_target(place.ty);
            let target = target.ok_or_else(|| self.describe_mismatch(found, expected))?;
            place = self.dereference_as(place, target);
        }
    }

    fn describe_mismatch(&self, found: Ty, expected: Ty) -> String {
        let [found, expected] = [found, expected].map(|ty| self.types().format(ty));
        let location = self.context.module.format_location(self.location);
        describe_bug(format_args!("at {location}, `{found}` does not coerce to `{expected}`"))
    }

    /// Emits `place = value`, where `lower_place` runs after `value` has been evaluated.
    pub fn lower_assignment(&mut self, place: &template::Expr, value: &template::Expr) -> Lowered {
        let (mut value, place) = (self.lower_value(value)?, self.defer_place(place)?);
        if let Some(expected) = place.value.as_ref().map(|place| place.ty) {
            value = self.coerce(value, expected)?;
        }
        let place = self.resume_place_after(&mut value, place)?;
        self.emit(StatementKind::Assign { place, value });
        Ok(Expr::unit())
    }

    /// Lowers the left side of an assignment. Its effects are those of its address.
    pub fn defer_place(&mut self, place: &template::Expr) -> Result<Deferred> {
        self.defer(|this| {
            let place = this.lower_place(place, Access::Mutable)?;
            let place = this.give_address(place, Access::Mutable);
            Ok(Expr { effects: get_address_effects(&place), ..place })
        })
    }

    /// Emits the statements of such a place after `value`.
    pub fn resume_place_after(&mut self, value: &mut Expr, place: Deferred) -> Lowered {
        // An assignment itself orders two faults.
        let is_ordered = place.is_single_expression()
            && !(value.effects | place.effects).contains(Effects::WRITES);
        if !is_ordered && value.effects.conflicts_with(place.effects) {
            self.spill_in_place(value);
        }
        let Expr { kind, ty, .. } = self.resume(place)?;
        Ok(self.create(kind, ty))
    }
}
