//! Functions, their calls, and hand-written CUDA.

use super::ModuleWriter;
use super::expression::Text;
use super::names::NameScope;
use super::source::Lines;
use crate::ir::{
    Body, Effects, Expr, ExprKind, Function, FunctionId, InlineHint, Intrinsic, Label, Location,
    Piece, StatementKind, Ty, Types,
};
use std::collections::HashSet;

/// What a caller must know of a function's C++.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    /// Whether its first parameter is the `rs::Site` by which it reports.
    pub takes_site: bool,
}

pub(super) struct FunctionWriter<'a> {
    pub writer: &'a ModuleWriter<'a>,
    pub function: &'a Function,
    pub signature: Signature,
    pub names: NameScope,
    pub locals: Vec<String>,
    /// Declarations for the top of the function.
    pub prologue: Lines,
    /// The innermost loop, which a plain `break` leaves.
    pub innermost_loop: Option<Label>,
    /// The targets of `goto`: a label, and whether it is for `continue`.
    pub used_labels: HashSet<(Label, bool)>,
    /// Whether the current loop reads what other threads write.
    pub polls: bool,
    /// The functions whose calls have been written.
    pub callees: Vec<FunctionId>,
}

/// Whether the C++ function returns `void`.
fn is_void(function: &Function) -> bool {
    match function.body {
        Body::Cuda { has_result, .. } => !has_result,
        _ => function.result == Types::UNIT,
    }
}

/// Whether the hand-written expression `pieces` is one call, and so needs no parentheses.
fn is_single_call(pieces: &[Piece]) -> bool {
    let texts =
        pieces.iter().map(|piece| if let Piece::Text(text) = piece { text.trim() } else { "x" });
    let text: String = texts.collect();
    let Some((name, arguments)) = text.split_once('(') else { return false };
    let mut depth = 1;
    let closing = arguments.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    });
    closing == Some(arguments.len() - 1)
        && name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c))
}

impl<'a> FunctionWriter<'a> {
    pub fn new(writer: &'a ModuleWriter<'a>, function: &'a Function) -> Self {
        // Hand-written CUDA declares variables of its own, which must not clash with these.
        let suffix = if let Body::Cuda { .. } = function.body { "_" } else { "" };
        let mut this = Self { function, ..Self::for_constant(writer) };
        // The user's variables keep their names where they can.
        this.locals = vec![String::new(); function.locals.len()];
        for is_temporary in [false, true] {
            for (id, local) in
                function.locals.iter().filter(|(_, own)| own.is_temporary == is_temporary)
            {
                this.locals[id.index()] = this.claim_name(&format!("{}{suffix}", local.name));
            }
        }
        this
    }

    /// A writer for expressions that use no variable and call nothing.
    pub fn for_constant(writer: &'a ModuleWriter<'a>) -> Self {
        Self {
            writer,
            function: writer.module.kernel(),
            signature: Signature::default(),
            names: NameScope::default(),
            locals: Vec::new(),
            prologue: Lines::default(),
            innermost_loop: None,
            used_labels: HashSet::new(),
            polls: false,
            callees: Vec::new(),
        }
    }

    pub fn types(&self) -> &'a Types {
        &self.writer.module.types
    }

    pub fn get_type_name(&self, ty: Ty) -> String {
        self.writer.types.get_name(ty)
    }

    pub fn claim_name(&mut self, requested: &str) -> String {
        self.names.claim(requested, Some(&self.writer.names))
    }

    /// The site at which a fault on the line `location` is reported.
    pub fn write_site(&mut self, Location { file, line }: Location) -> String {
        self.signature.takes_site = true;
        match file {
            _ if self.function.tracks_caller => "site".into(),
            0 => format!("site({line})"),
            _ => format!("site({line}, {file})"),
        }
    }

    pub fn write_function(&mut self, name: &str) -> Lines {
        let (function, body) = (self.function, self.write_body());
        let site = self.signature.takes_site.then(|| "rs::Site site".to_owned());
        let parameters = function.parameters().map(|(id, parameter)| {
            format!("{} {}", self.get_type_name(parameter.ty), self.locals[id.index()])
        });
        let parameters = site.into_iter().chain(parameters).collect::<Vec<_>>().join(", ");
        let qualifier =
            if function.inline == InlineHint::Never { "__device__ __noinline__" } else { "RS_FN" };
        let result =
            if is_void(function) { "void".into() } else { self.get_type_name(function.result) };
        let mut lines = Lines::default();
        lines.location = Some(function.location);
        lines.push_nested(format!("{qualifier} {result} {name}({parameters}) {{"), body);
        lines.push("}");
        lines
    }

    pub fn write_body(&mut self) -> Lines {
        let function = self.function;
        self.prologue.location = Some(function.location);
        let mut body = match &function.body {
            Body::Cuda { pieces, is_expression, .. } => {
                self.write_cuda_body(pieces, *is_expression)
            }
            _ => {
                let statements = function.statements();
                match (statements.split_last(), is_void(function)) {
                    (Some((last, rest)), true) if last.kind.is_plain_return() => {
                        self.write_block(rest)
                    }
                    _ => self.write_block(statements),
                }
            }
        };
        let ends_in_return = function
            .statements()
            .last()
            .is_none_or(|last| matches!(last.kind, StatementKind::Return(_)));
        if !is_void(function) && !ends_in_return {
            body.push("rs::unreachable();");
        }
        let mut lines = std::mem::take(&mut self.prologue);
        lines.append(body);
        lines
    }

    fn write_cuda_body(&mut self, pieces: &[Piece], is_expression: bool) -> Lines {
        let mut parameters = Vec::new();
        for (id, parameter) in self.function.parameters() {
            let name = self.locals[id.index()].clone();
            parameters.push(self.write_callable(&name, parameter.ty).unwrap_or(name));
        }
        let text = self.write_pieces(pieces, &parameters, self.function.location);
        let text = if is_expression { format!("return {};", text.trim()) } else { text };
        let mut lines = Lines::default();
        lines.location = Some(self.function.location);
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .for_each(|line| lines.push(line));
        lines
    }

    /// If `ty` is a closure, declares a C++ lambda that calls the parameter `name`, and returns it.
    fn write_callable(&mut self, name: &str, mut ty: Ty) -> Option<String> {
        let mut pointer = format!("&{name}");
        while let Some(target) = self.types().get_target(ty) {
            (ty, pointer) = (target, format!("*{pointer}"));
        }
        let id = self.types().get_record(ty)?.function?;
        let closure = &self.writer.module.functions[id];
        let (mut declarations, mut arguments) = (Vec::new(), vec![pointer]);
        for (_, parameter) in closure.parameters().skip(1) {
            arguments.push(self.claim_name("argument_"));
            declarations.push(format!(
                "{} {}",
                self.get_type_name(parameter.ty),
                arguments[arguments.len() - 1]
            ));
        }
        let (lambda, call) =
            (self.claim_name("call_"), self.write_plain_call(id, arguments, closure.location));
        self.prologue.push(format!(
            "auto {lambda} = [&]({}) {{ return {call}; }};",
            declarations.join(", ")
        ));
        Some(lambda)
    }

    fn write_pieces(
        &mut self,
        pieces: &[Piece],
        parameters: &[String],
        location: Location,
    ) -> String {
        let write = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Parameter(index) => parameters[*index].clone(),
            Piece::Type(ty) => self.writer.types.get_qualified_name(*ty),
            Piece::Site => self.write_site(location),
        };
        pieces.iter().map(write).collect()
    }

    pub fn write_call(&mut self, id: FunctionId, arguments: &[Expr], location: Location) -> Text {
        let callee = &self.writer.module.functions[id];
        self.polls |= callee.effects.contains(Effects::POLLS);
        if let Some(pieces) = self.get_inline_pieces(callee, arguments) {
            let arguments: Vec<_> =
                arguments.iter().map(|own| self.write_expression(own).as_primary()).collect();
            return Text::primary(self.write_pieces(pieces, &arguments, location).trim());
        }
        let arguments =
            arguments.iter().map(|own| self.write_expression(own).to_string()).collect();
        Text::primary(self.write_plain_call(id, arguments, location))
    }

    /// The text of `callee`, if it is one call of CUDA that can take `arguments` as they are. A
    /// profiler then shows the caller's line.
    fn get_inline_pieces(&self, callee: &'a Function, arguments: &[Expr]) -> Option<&'a [Piece]> {
        let Body::Cuda { pieces, is_expression: true, .. } = &callee.body else { return None };
        let fits = |(index, argument): (usize, &Expr)| {
            let use_count = pieces
                .iter()
                .filter(|p| matches!(p, Piece::Parameter(own) if *own == index))
                .count();
            let is_closure = self
                .types()
                .get_record(self.types().get_referent(argument.ty))
                .is_some_and(|r| r.function.is_some());
            !is_closure
                && (use_count == 1
                    || matches!(argument.kind, ExprKind::Local(_) | ExprKind::Literal(_)))
        };
        let is_declared = callee.intrinsic.is_some_and(|own| own != Intrinsic::UNDECLARED);
        (is_declared && is_single_call(pieces) && arguments.iter().enumerate().all(fits))
            .then_some(pieces)
    }

    fn write_plain_call(
        &mut self,
        id: FunctionId,
        mut arguments: Vec<String>,
        location: Location,
    ) -> String {
        self.callees.push(id);
        if self.writer.signatures[id.index()].takes_site {
            let site = self.write_site(location);
            arguments.insert(
                0,
                if self.writer.module.functions[id].tracks_caller { site } else { "site".into() },
            );
        }
        format!("{}({})", self.writer.function_names[id.index()], arguments.join(", "))
    }
}
