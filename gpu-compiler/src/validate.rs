//! Type-checks the IR, and checks that variables and labels are in scope.

use crate::Result;
use crate::ir::{
    Expr, ExprKind, Function, Label, LocalId, LoopKind, Module, Statement, StatementKind, Ty, Type,
    Types,
};

pub fn validate_module(module: &Module) -> Result<()> {
    for (id, function) in module.functions.iter() {
        let mut is_declared = vec![false; function.locals.len()];
        is_declared[..function.parameter_count].fill(true);
        let (index, labels) = (id.index(), Vec::new());
        let mut validator = Validator { module, function, index, is_declared, labels };
        validator.check_block(function.statements())?;
    }
    Ok(())
}

struct Validator<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The index of `function`, which may call only those before it.
    index: usize,
    is_declared: Vec<bool>,
    /// The labels in scope, and whether each is a loop's.
    labels: Vec<(Label, bool)>,
}

impl Validator<'_> {
    fn check_block(&mut self, block: &[Statement]) -> Result<()> {
        for statement in block {
            self.check_statement(statement).map_err(|problem| match problem.contains('\n') {
                true => problem,
                false => format!(
                    "its IR is invalid, which is a bug in gpu-compiler: {problem}\n    at {}",
                    self.module.format_location(statement.location)
                ),
            })?;
        }
        for statement in block {
            if let StatementKind::Let(local, _) = statement.kind {
                self.is_declared[local.index()] = false;
            }
        }
        Ok(())
    }

    fn check_labelled(&mut self, label: Label, is_loop: bool, body: &[Statement]) -> Result<()> {
        self.labels.push((label, is_loop));
        self.check_block(body)?;
        self.labels.pop();
        Ok(())
    }

    fn declare(&mut self, local: LocalId) -> Result<()> {
        let was_declared = std::mem::replace(&mut self.is_declared[local.index()], true);
        require(!was_declared, "a variable is declared twice")
    }

    fn check_statement(&mut self, statement: &Statement) -> Result<()> {
        match &statement.kind {
            StatementKind::Let(local, value) => {
                value
                    .iter()
                    .try_for_each(|value| self.expect(value, self.function.locals[*local].ty))?;
                self.declare(*local)
            }
            StatementKind::Assign { place, value } => {
                self.check_place(place)?;
                self.expect(value, place.ty)
            }
            StatementKind::Update { place, operator, value, .. } => {
                self.check_place(place)?;
                self.check_operands(place, value, operator.is_shift())
            }
            StatementKind::Evaluate(value) | StatementKind::Report { values: value, .. } => {
                self.check_expression(value)
            }
            StatementKind::If { branches, otherwise } => {
                for branch in branches {
                    self.expect(&branch.condition, Types::BOOL)?;
                    self.check_block(&branch.body)?;
                }
                self.check_block(otherwise)
            }
            StatementKind::Loop(repeat) => {
                let LoopKind::Counted(crate::ir::Counted { counter, start, end, step, .. }) =
                    &repeat.kind
                else {
                    return self.check_labelled(repeat.label, true, &repeat.body);
                };
                self.expect(start, self.function.locals[*counter].ty)?;
                self.expect(end, start.ty)?;
                self.expect(step, Types::USIZE)?;
                self.declare(*counter)?;
                self.check_labelled(repeat.label, true, &repeat.body)?;
                self.is_declared[counter.index()] = false;
                Ok(())
            }
            StatementKind::Block(label, body) => self.check_labelled(*label, false, body),
            StatementKind::Break(label) => {
                require(self.labels.iter().any(|(own, _)| own == label), "a `break` has no target")
            }
            StatementKind::Continue(label) => {
                require(self.labels.contains(&(*label, true)), "a `continue` has no loop")
            }
            StatementKind::Return(value) => self.expect(value, self.function.result),
            StatementKind::SelectThread(index) => self.expect(index, Types::U32),
            StatementKind::Unreachable => Ok(()),
        }
    }

    fn check_place(&self, place: &Expr) -> Result<()> {
        require(place.is_place(), "a value is used as a place")?;
        self.check_expression(place)
    }

    fn check_operands(&self, left: &Expr, right: &Expr, is_shift: bool) -> Result<()> {
        let is_scalar = |operand: &Expr| self.module.types.get_scalar(operand.ty).is_some();
        require(is_scalar(left) && is_scalar(right), "an operand is no scalar")?;
        self.expect(right, if is_shift { right.ty } else { left.ty })
    }

    fn expect(&self, expr: &Expr, expected: Ty) -> Result<()> {
        self.compare(expr.ty, Some(expected))?;
        self.check_expression(expr)
    }

    fn compare(&self, found: Ty, expected: Option<Ty>) -> Result<()> {
        let format = |ty| self.module.types.format(ty);
        match expected {
            Some(expected) if expected == found => Ok(()),
            Some(expected) => {
                Err(format!("expected `{}`, found `{}`", format(expected), format(found)))
            }
            None => Err(format!("an operand of a `{}` has the wrong kind of type", format(found))),
        }
    }

    fn check_expression(&self, expr: &Expr) -> Result<()> {
        let types = &self.module.types;
        let scalar = |ty| types.get_scalar(ty).map(|_| ty);
        let get_field = |ty, index: usize| Some(types.get_record(ty)?.fields.get(index)?.ty);
        let expected = match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Tag(..) => scalar(expr.ty),
            ExprKind::Register(_) => Some(Types::U32),
            ExprKind::Zeroed | ExprKind::Shared(_) => Some(expr.ty),
            ExprKind::Local(local) => {
                require(self.is_declared[local.index()], "a variable is out of scope")?;
                Some(self.function.locals[*local].ty)
            }
            ExprKind::Global(global) => Some(self.module.globals[*global].ty),
            ExprKind::Dereference(pointer) => {
                self.get_type(pointer).map(|ty| types.get_target(ty))?
            }
            ExprKind::Field(base, index) => get_field(self.get_type(base)?, *index),
            ExprKind::Index { base, index, .. } => {
                self.check_place(base)?;
                self.expect(index, Types::USIZE)?;
                types.get_element(base.ty)
            }
            ExprKind::Slice { base, start, end, .. } => {
                self.check_place(base)?;
                [start]
                    .into_iter()
                    .chain(end)
                    .try_for_each(|bound| self.expect(bound, Types::USIZE))?;
                types.is_unsized(base.ty).then_some(base.ty)
            }
            ExprKind::Subarray(base, _) => {
                self.check_place(base)?;
                (types.get_element(base.ty) == types.get_element(expr.ty)).then_some(expr.ty)
            }
            ExprKind::Borrow(place) => {
                self.check_place(place)?;
                return self.compare(place.ty, types.get_target(expr.ty));
            }
            ExprKind::Unsize(array) => {
                let get_element = |ty| types.get_element(types.get_target(ty)?);
                (get_element(self.get_type(array)?) == get_element(expr.ty)).then_some(expr.ty)
            }
            ExprKind::Length(place) => {
                types.is_unsized(self.get_type(place)?).then_some(Types::USIZE)
            }
            ExprKind::LoopCopy(place) => self.check_place(place).map(|()| Some(place.ty))?,
            ExprKind::Unary { operand, .. } => scalar(self.get_type(operand)?),
            ExprKind::Binary { operator, left, right, .. } => {
                self.check_expression(left)?;
                self.check_operands(left, right, operator.is_shift())?;
                require(
                    !left.effects.conflicts_with(right.effects),
                    "two operands do not commute",
                )?;
                Some(if operator.is_comparison() { Types::BOOL } else { left.ty })
            }
            ExprKind::Cast(operand) => scalar(self.get_type(operand)?).and(scalar(expr.ty)),
            ExprKind::Conditional(operands) => {
                self.expect(&operands[0], Types::BOOL)?;
                self.expect(&operands[1], expr.ty)?;
                Some(self.get_type(&operands[2])?)
            }
            ExprKind::Record(fields) => {
                for (index, value) in fields {
                    self.compare(self.get_type(value)?, get_field(expr.ty, *index))?;
                }
                types.get_record(expr.ty).map(|_| expr.ty)
            }
            ExprKind::Array(elements) => {
                let Type::Array(element, length) = types[expr.ty] else {
                    return self.compare(expr.ty, None);
                };
                elements.iter().try_for_each(|value| self.expect(value, element))?;
                (elements.len() == length).then_some(expr.ty)
            }
            ExprKind::Repeat(element) => {
                return self.compare(self.get_type(element)?, types.get_element(expr.ty));
            }
            ExprKind::Call { function, arguments, .. } => {
                require(function.index() < self.index, "a callee follows its caller")?;
                let callee = &self.module.functions[*function];
                require(
                    arguments.len() == callee.parameter_count,
                    "an argument is missing or extra",
                )?;
                for (argument, (_, parameter)) in arguments.iter().zip(callee.parameters()) {
                    self.expect(argument, parameter.ty)?;
                }
                Some(callee.result)
            }
        };
        self.compare(expr.ty, expected)
    }

    fn get_type(&self, expr: &Expr) -> Result<Ty> {
        self.check_expression(expr).map(|()| expr.ty)
    }
}

fn require(holds: bool, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Handle;
    use crate::ir::testing::*;
    use StatementKind::{Assign, Block, Break, Continue, Let};

    fn validate(statements: Vec<StatementKind>) -> Result<()> {
        let mut module = create_module();
        add_function(&mut module, &[Types::USIZE], statements);
        validate_module(&module)
    }

    #[test]
    fn a_variable_needs_one_declaration_and_values_of_its_type() {
        let declare = |value| Let(Handle::new(0), Some(value));
        let assign = |value| Assign { place: read_local(0, Types::USIZE), value };
        assert_eq!(validate(vec![declare(Expr::usize(1)), assign(Expr::usize(2))]), Ok(()));
        assert!(validate(vec![declare(Expr::bool(true))]).is_err());
        assert!(validate(vec![declare(Expr::usize(1)), assign(Expr::bool(true))]).is_err());
        assert!(validate(vec![assign(Expr::usize(2))]).is_err());
        assert!(validate(vec![declare(Expr::usize(1)), declare(Expr::usize(1))]).is_err());
    }

    #[test]
    fn a_jump_needs_an_enclosing_target() {
        let in_block = |kind| Block(1, vec![Statement { kind, location: Default::default() }]);
        assert_eq!(validate(vec![in_block(Break(1))]), Ok(()));
        assert!(validate(vec![in_block(Break(2))]).is_err());
        assert!(validate(vec![in_block(Continue(1))]).is_err());
    }

    #[test]
    fn a_function_cannot_call_itself() {
        assert!(validate(vec![create_call(Handle::new(0))]).is_err());
    }
}
