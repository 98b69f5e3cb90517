//! Statements.

use super::expression::Text;
use super::function::FunctionWriter;
use super::operator::get_operator_function;
use super::source::Lines;
use crate::ir::{
    BinaryOperator, Branch, Class, Counted, Expr, ExprKind, Label, Location, Loop, LoopKind,
    ReportKind, Statement, StatementKind, Types, Unroll,
};
use crate::program::CHECKS;

fn get_label_name(label: Label, is_continue: bool) -> String {
    format!("{}_{label}", if is_continue { "continue" } else { "break" })
}

impl FunctionWriter<'_> {
    pub fn write_block(&mut self, block: &[Statement]) -> Lines {
        let mut lines = Lines::default();
        for statement in block {
            lines.location = Some(statement.location);
            self.write_statement(statement, &mut lines);
        }
        lines
    }

    fn write_statement(&mut self, statement: &Statement, lines: &mut Lines) {
        let line = match &statement.kind {
            StatementKind::Let(local, value) => {
                let (ty, name) = (
                    self.get_type_name(self.function.locals[*local].ty),
                    self.locals[local.index()].clone(),
                );
                match value {
                    Some(Expr { kind: ExprKind::LoopCopy(source), .. }) => {
                        format!("{ty} {name}; rs::copy({name}, {});", self.write_place(source))
                    }
                    Some(Expr { kind: ExprKind::Repeat(element), .. }) => {
                        format!("{ty} {name}; {name}.fill({});", self.write_expression(element))
                    }
                    Some(value) => format!("{ty} {name} = {};", self.write_expression(value)),
                    None => format!("{ty} {name};"),
                }
            }
            StatementKind::Assign {
                place,
                value: Expr { kind: ExprKind::LoopCopy(source), .. },
            } => {
                // As in an assignment, the source comes first.
                let (name, source) = (self.claim_name("source"), self.write_place(source));
                format!(
                    "{{ auto& {name} = {source}; rs::copy({}, {name}); }}",
                    self.write_place(place)
                )
            }
            StatementKind::Assign { place, value } => {
                format!("{} = {};", self.write_place(place), self.write_expression(value))
            }
            StatementKind::Update { place, operator, value, check } => {
                self.write_update(place, *operator, value, *check)
            }
            StatementKind::Evaluate(value) => match value.kind {
                ExprKind::Call { .. } => format!("{};", self.write_expression(value)),
                _ => format!("(void){};", self.write_expression(value).as_operand()),
            },
            StatementKind::If { branches, otherwise } => {
                return self.write_if(branches, otherwise, lines);
            }
            StatementKind::Loop(repeat) => return self.write_loop(repeat, lines),
            StatementKind::Block(label, body) => {
                lines.push_nested("{", self.write_block(body));
                lines.push("}");
                return self.write_label(*label, false, lines);
            }
            StatementKind::Break(label) => self.write_jump(*label, false),
            StatementKind::Continue(label) => self.write_jump(*label, true),
            StatementKind::Return(value) if value.ty == Types::UNIT => match *value == Expr::unit()
            {
                true => "return;".into(),
                false => format!("return (void){};", self.write_expression(value).as_operand()),
            },
            StatementKind::Return(value) => format!("return {};", self.write_expression(value)),
            StatementKind::Report { kind, message, values } => {
                let function = match kind {
                    ReportKind::Panic => "panic",
                    ReportKind::Reject => "reject",
                    ReportKind::Print => "print",
                };
                let (site, values) =
                    (self.write_site(statement.location), self.write_expression(values));
                format!("rs::{function}({site}, {}, {values});", CHECKS.len() + message)
            }
            StatementKind::SelectThread(index) => {
                format!("site.select_thread({});", self.write_expression(index))
            }
            StatementKind::Unreachable => "rs::unreachable();".into(),
        };
        lines.push(line);
    }

    fn write_update(
        &mut self,
        place: &Expr,
        operator: BinaryOperator,
        value: &Expr,
        check: Option<Location>,
    ) -> String {
        let (scalar, mut target) = (self.get_scalar(place.ty), self.write_place(place));
        if scalar.class == Class::Bool && place.is_in_cells(self.types()) {
            target = Text::primary(format!("rs::repair({target})"));
        }
        if scalar.class != Class::Half
            && get_operator_function(operator, scalar, value, check.is_some()).is_none()
        {
            return format!("{target} {}= {};", operator.symbol(), self.write_expression(value));
        }
        let is_variable = matches!(place.kind, ExprKind::Local(_));
        if is_variable {
            return format!(
                "{target} = {};",
                self.write_binary(operator, target.clone(), place.ty, value, check)
            );
        }
        let alias = self.claim_name("target");
        let result = self.write_binary(operator, Text::primary(&alias), place.ty, value, check);
        format!("{{ auto& {alias} = {target}; {alias} = {result}; }}")
    }

    fn write_if(&mut self, branches: &[Branch], otherwise: &[Statement], lines: &mut Lines) {
        if let [only] = branches
            && only.body.is_empty()
        {
            let condition = self.write_negation(&only.condition);
            lines.push_nested(format!("if ({condition}) {{"), self.write_block(otherwise));
            return lines.push("}");
        }
        for (index, branch) in branches.iter().enumerate() {
            let (start, condition) =
                (if index == 0 { "" } else { "} else " }, self.write_expression(&branch.condition));
            lines.location = Some(branch.location);
            lines
                .push_nested(format!("{start}if ({condition}) {{"), self.write_block(&branch.body));
        }
        if !otherwise.is_empty() {
            lines.push_nested("} else {", self.write_block(otherwise));
        }
        lines.push("}");
    }

    fn write_negation(&mut self, condition: &Expr) -> Text {
        match &condition.kind {
            ExprKind::Binary { operator: BinaryOperator::Eq, left, right, .. } => {
                let text = self.write_expression(left);
                self.write_binary(BinaryOperator::Ne, text, left.ty, right, None)
            }
            _ => Text::prefix("!", self.write_expression(condition)),
        }
    }

    fn write_loop(&mut self, Loop { label, kind, unroll, body }: &Loop, lines: &mut Lines) {
        let (outer_loop, outer_polls) =
            (self.innermost_loop.replace(*label), std::mem::take(&mut self.polls));
        let is_counted = matches!(kind, LoopKind::Counted(_));
        let condition =
            body.first().and_then(|first| first.get_loop_condition(*label)).filter(|_| !is_counted);
        let mut inner = self.write_block(&body[usize::from(condition.is_some())..]);
        if self.used_labels.contains(&(*label, true)) {
            let statements = std::mem::take(&mut inner);
            inner.location = lines.location;
            inner.push_nested("{", statements);
            inner.push("}");
            self.write_label(*label, true, &mut inner);
        }
        let condition = condition
            .map_or("true".into(), |condition| self.write_expression(condition).to_string());
        let head = match kind {
            LoopKind::Counted(counted) => self.write_counted_head(counted),
            // A loop that may wait for another thread ends once the launch has faulted.
            LoopKind::Unbounded if self.polls => {
                self.signature.takes_site = true;
                let count = self.claim_name("iterations");
                format!("for (u32 {count} = 0; {condition}; rs::watch(site, {count})) {{")
            }
            _ => format!("while ({condition}) {{"),
        };
        (self.innermost_loop, self.polls) = (outer_loop, self.polls || outer_polls);
        match unroll {
            Unroll::Unspecified => {}
            Unroll::Full => lines.push("#pragma unroll"),
            Unroll::Factor { count } => lines.push(format!("#pragma unroll {count}")),
        }
        lines.push_nested(head, inner);
        lines.push("}");
        self.write_label(*label, false, lines);
    }

    fn write_counted_head(&mut self, counted: &Counted) -> String {
        let (ty, counter) =
            (self.get_type_name(counted.start.ty), self.locals[counted.counter.index()].clone());
        let [start, end, step] = [&counted.start, &counted.end, &counted.step]
            .map(|own| self.write_expression(own).as_operand());
        let comparison = if counted.is_inclusive { "<=" } else { "<" };
        let condition = format!("{counter} {comparison} {end}");
        if counted.may_wrap {
            let has_item = self.claim_name("has_item");
            return format!(
                "for ({ty} {counter} = {start}, {has_item} = {condition}; {has_item}; \
                 {has_item} = {step} {comparison} rs::distance<{ty}>({counter}, {end}), \
                 {counter} = rs::wrapping_add({counter}, {ty}({step}))) {{"
            );
        }
        let increment = match counted.step.as_literal() {
            Some(1) => format!("++{counter}"),
            _ => format!("{counter} += {ty}({step})"),
        };
        format!("for ({ty} {counter} = {start}; {condition}; {increment}) {{")
    }

    fn write_jump(&mut self, label: Label, is_continue: bool) -> String {
        if self.innermost_loop == Some(label) {
            return if is_continue { "continue;" } else { "break;" }.into();
        }
        self.used_labels.insert((label, is_continue));
        format!("goto {};", get_label_name(label, is_continue))
    }

    fn write_label(&mut self, label: Label, is_continue: bool, lines: &mut Lines) {
        if self.used_labels.contains(&(label, is_continue)) {
            lines.push(format!("{}:;", get_label_name(label, is_continue)));
        }
    }
}
