//! The IR's text form, for snapshots and error messages.

use super::{
    Body, Class, Expr, ExprKind, Function, Location, LoopKind, Module, Statement, StatementKind,
    Ty, Type, Types,
};
use std::fmt;

impl Types {
    /// `ty` much as Rust writes it.
    pub fn format(&self, ty: Ty) -> String {
        match self[ty] {
            Type::Unknown => "_".into(),
            Type::Unit => "()".into(),
            Type::Scalar(scalar) => scalar.name.into(),
            Type::Reference { target, is_mutable } => {
                format!("&{}{}", if is_mutable { "mut " } else { "" }, self.format(target))
            }
            Type::Array(element, length) => format!("[{}; {length}]", self.format(element)),
            Type::Slice(element) => format!("[{}]", self.format(element)),
            Type::Cells(element) => format!("Cells<{}>", self.format(element)),
            Type::Record(record) => {
                let record = &self.records[record];
                match join(record.arguments.iter().map(|&argument| self.format(argument))) {
                    arguments if arguments.is_empty() => record.name.clone(),
                    arguments => format!("{}<{arguments}>", record.name),
                }
            }
        }
    }
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

/// A `?` follows each operation that can fault.
fn format_check(check: &Option<Location>) -> &'static str {
    if check.is_some() { "?" } else { "" }
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Printer<'_> {
    fn format_local(&self, local: super::LocalId) -> String {
        format!("{}%{}", self.function.locals[local].name, local.index())
    }

    fn format_declaration(&self, local: super::LocalId) -> String {
        let ty = self.module.types.format(self.function.locals[local].ty);
        format!("{}: {ty}", self.format_local(local))
    }

    fn format_field(&self, ty: Ty, index: usize) -> String {
        let record = self.module.types.get_record(ty);
        let field = record.and_then(|record| record.fields.get(index));
        field.map_or_else(|| index.to_string(), |field| field.name.clone())
    }

    fn format_expression(&self, expr: &Expr) -> String {
        let (types, format) = (&self.module.types, |operand| self.format_expression(operand));
        let ty = || types.format(expr.ty);
        match &expr.kind {
            ExprKind::Literal(bits) => match types.get_scalar(expr.ty).map(|s| (s.class, s.size)) {
                Some((Class::Bool, _)) => (*bits != 0).to_string(),
                Some((Class::Signed, _)) => format!("{}{}", bits.cast_signed(), ty()),
                Some((Class::Float, 4)) => format!("{:?}f32", f32::from_bits(*bits as u32)),
                Some((Class::Float, _)) => format!("{:?}f64", f64::from_bits(*bits)),
                _ => format!("{bits}{}", ty()),
            },
            ExprKind::Tag(owner, variant) => {
                types.get_record(*owner).map_or("_", |record| record.variants[*variant].0).into()
            }
            ExprKind::Zeroed if expr.ty == Types::UNIT => "()".into(),
            ExprKind::Zeroed => format!("zeroed::<{}>", ty()),
            ExprKind::Local(local) => self.format_local(*local),
            ExprKind::Global(global) => format!("global%{}", global.index()),
            ExprKind::Register(register) => format!("{register:?}"),
            ExprKind::Shared(array) => format!("shared%{}", array.index()),
            ExprKind::Dereference(pointer) => format!("(*{})", format(pointer)),
            ExprKind::Field(base, index) => {
                format!("{}.{}", format(base), self.format_field(base.ty, *index))
            }
            ExprKind::Index { base, index, check } => {
                format!("{}[{}]{}", format(base), format(index), format_check(check))
            }
            ExprKind::Slice { base, start, end, is_inclusive, check } => {
                let (dots, check) = (if *is_inclusive { "..=" } else { ".." }, format_check(check));
                let end = end.as_deref().map(format).unwrap_or_default();
                format!("{}[{}{dots}{end}]{check}", format(base), format(start))
            }
            ExprKind::Subarray(base, start) => format!("subarray({}, {start})", format(base)),
            ExprKind::Borrow(place) if types.is_mutable_reference(expr.ty) => {
                format!("&mut {}", format(place))
            }
            ExprKind::Borrow(place) => format!("&{}", format(place)),
            ExprKind::Unsize(operand) => format!("unsize({})", format(operand)),
            ExprKind::Length(place) => format!("length({})", format(place)),
            ExprKind::LoopCopy(place) => format!("loop_copy({})", format(place)),
            ExprKind::Unary { operator, operand, check } => {
                format!("({}{}){}", operator.symbol(), format(operand), format_check(check))
            }
            ExprKind::Binary { operator, left, right, check } => {
                let (symbol, check) = (operator.symbol(), format_check(check));
                format!("({} {symbol} {}){check}", format(left), format(right))
            }
            ExprKind::Cast(operand) => format!("({} as {})", format(operand), ty()),
            ExprKind::Conditional(operands) => {
                format!("select({})", join(operands.iter().map(format)))
            }
            ExprKind::Record(fields) => {
                let fields = fields.iter().map(|(index, value)| {
                    format!("{}: {}", self.format_field(expr.ty, *index), format(value))
                });
                format!("{} {{ {} }}", ty(), join(fields))
            }
            ExprKind::Array(elements) => format!("[{}]", join(elements.iter().map(format))),
            ExprKind::Repeat(element) => format!("[{}; _]", format(element)),
            ExprKind::Call { function, arguments, .. } => {
                let name = &self.module.functions[*function].name;
                format!("{name}%{}({})", function.index(), join(arguments.iter().map(format)))
            }
        }
    }

    /// `block` in braces, of which the closing one is indented by `depth` levels.
    fn format_block(&self, block: &[Statement], depth: usize) -> String {
        let indentation = "    ".repeat(depth);
        let lines = block.iter().map(|statement| {
            format!("{indentation}    {}\n", self.format_statement(statement, depth + 1))
        });
        format!("{{\n{}{indentation}}}", lines.collect::<String>())
    }

    fn format_statement(&self, statement: &Statement, depth: usize) -> String {
        let format = |expr| self.format_expression(expr);
        match &statement.kind {
            StatementKind::Let(local, None) => format!("let {}", self.format_declaration(*local)),
            StatementKind::Let(local, Some(value)) => {
                format!("let {} = {}", self.format_declaration(*local), format(value))
            }
            StatementKind::Assign { place, value } => {
                format!("{} = {}", format(place), format(value))
            }
            StatementKind::Update { place, operator, value, check } => {
                let (symbol, check) = (operator.symbol(), format_check(check));
                format!("{} {symbol}={check} {}", format(place), format(value))
            }
            StatementKind::Evaluate(value) => format(value),
            StatementKind::If { branches, otherwise } => {
                let branches = branches.iter().map(|branch| {
                    let body = self.format_block(&branch.body, depth);
                    format!("if {} {body}", format(&branch.condition))
                });
                let last = (!otherwise.is_empty()).then(|| self.format_block(otherwise, depth));
                branches.chain(last).collect::<Vec<_>>().join(" else ")
            }
            StatementKind::Loop(repeat) => {
                let head = match &repeat.kind {
                    LoopKind::Counted(super::Counted {
                        counter,
                        start,
                        end,
                        step,
                        is_inclusive,
                        ..
                    }) => {
                        let counter = self.format_declaration(*counter);
                        let [start, end, step] = [start, end, step].map(format);
                        let dots = if *is_inclusive { "..=" } else { ".." };
                        format!("for {counter} in {start}{dots}{end} by {step}")
                    }
                    LoopKind::Bounded | LoopKind::Unbounded => "loop".into(),
                };
                format!("'{}: {head} {}", repeat.label, self.format_block(&repeat.body, depth))
            }
            StatementKind::Block(label, body) => {
                format!("'{label}: {}", self.format_block(body, depth))
            }
            StatementKind::Break(label) => format!("break '{label}"),
            StatementKind::Continue(label) => format!("continue '{label}"),
            StatementKind::Return(value) => format!("return {}", format(value)),
            StatementKind::Report { kind, message, values } => {
                format!("report {kind:?}(message%{message}, {})", format(values))
            }
            StatementKind::SelectThread(index) => format!("select_thread {}", format(index)),
            StatementKind::Unreachable => "unreachable".into(),
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (id, function) in self.functions.iter() {
            let printer = Printer { module: self, function };
            let parameters =
                join(function.parameters().map(|(p, _)| printer.format_declaration(p)));
            let body = match &function.body {
                Body::Rust(block) => printer.format_block(block, 0),
                Body::Cuda { .. } => "= cuda".into(),
                Body::Unknown => "= unknown".into(),
            };
            let (name, result) = (&function.name, self.types.format(function.result));
            writeln!(f, "fn {name}%{}({parameters}) -> {result} {body}", id.index())?;
        }
        Ok(())
    }
}
