//! The state of one function while it is instantiated: its variables, its statements so far, and
//! the order in which operands are evaluated.

use super::control::Destination;
use super::loops::Target;
use super::{Instance, Instantiator, describe_bug};
use crate::Result;
use crate::analysis::effects;
use crate::describe::Placeholder;
use crate::ir::{
    Arena, Block, Body, Effects, Expr, ExprKind, Function, InlineHint, Label, Local, LocalId,
    Location, Statement, StatementKind, Ty, Types,
};
use crate::template::{self, LabelIndex, LocationIndex, PlaceholderIndex, VariableIndex};
use std::collections::{HashMap, HashSet};

/// Why lowering gives no value.
pub(super) enum Interruption {
    /// Control does not get past the emitted statements.
    Diverges,
    Error(String),
}

impl From<String> for Interruption {
    fn from(reason: String) -> Self {
        Self::Error(reason)
    }
}

pub(super) type Lowered<T = Expr> = std::result::Result<T, Interruption>;

/// The function itself, or a closure in it.
pub(super) struct Frame {
    pub locals: Arena<Local>,
    pub result: Ty,
    /// The innermost open block.
    pub block: Block,
    /// Declarations for the top of the function.
    prologue: Block,
    /// Whether every declaration goes to the prologue, so that it outlives its block.
    pub hoists_declarations: bool,
    pub targets: HashMap<LabelIndex, Target>,
    label_count: usize,
    /// The local that stands for each variable of an outer frame.
    upvars: Vec<(VariableIndex, LocalId)>,
    /// The temporaries that hold constant expressions.
    pub constants: HashSet<LocalId>,
    /// Whether a reference can leave through the result or a parameter.
    pub may_leak_reference: bool,
    location: Location,
}

pub(super) struct Builder<'a, 'b> {
    pub context: &'a mut Instantiator<'b>,
    pub instance: &'a Instance,
    pub checks_overflow: bool,
    /// The line of the current statement.
    pub location: Location,
    file: u32,
    frames: Vec<Frame>,
    /// The frame index and the local of each variable that has been declared.
    variables: Vec<Option<(usize, LocalId)>>,
}

/// An operand whose statements have not been emitted yet.
pub(super) struct Deferred {
    statements: Block,
    /// `None` if it diverges.
    pub value: Option<Expr>,
    /// The effects of the statements and of the value.
    pub effects: Effects,
}

impl Deferred {
    pub fn is_single_expression(&self) -> bool {
        self.statements.is_empty()
    }
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(
        context: &'a mut Instantiator<'b>,
        instance: &'a Instance,
        checks_overflow: bool,
    ) -> Self {
        let (files, name) = (&mut context.module.files, instance.definition.source.file);
        let file = files.iter().position(|file| *file == name).unwrap_or_else(|| {
            files.push(name);
            files.len() - 1
        });
        Self {
            context,
            instance,
            checks_overflow,
            location: Location::default(),
            file: file as u32,
            frames: Vec::new(),
            variables: vec![None; instance.template.variables.len()],
        }
    }

    pub fn types(&self) -> &Types {
        &self.context.module.types
    }

    pub fn types_mut(&mut self) -> &mut Types {
        &mut self.context.module.types
    }

    pub fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a frame is open while a body is lowered")
    }

    pub fn get_placeholder(&self, index: PlaceholderIndex) -> Result<&'a Placeholder> {
        match self.instance.definition.placeholders.get(index) {
            Some(Placeholder::Error(reason)) => Err(reason.clone()),
            found => found.ok_or_else(|| describe_bug("a placeholder is missing")),
        }
    }

    pub fn get_location(&self, index: LocationIndex) -> Location {
        let lines = self.instance.definition.source.lines;
        let line = lines.get(self.instance.template.line_indices[index]);
        Location { file: self.file, line: line.copied().unwrap_or(index as u32) }
    }

    pub fn open_frame(&mut self, result: Ty, location: LocationIndex) {
        self.location = self.get_location(location);
        let inherits_leak = self.frames.last().is_some_and(|outer| outer.may_leak_reference);
        self.frames.push(Frame {
            locals: Arena::default(),
            result,
            block: Block::new(),
            prologue: Block::new(),
            hoists_declarations: false,
            targets: HashMap::new(),
            label_count: 0,
            upvars: Vec::new(),
            constants: HashSet::new(),
            may_leak_reference: inherits_leak || self.types().contains_reference(result),
            location: self.location,
        });
    }

    /// The innermost frame as a function, and the variables that it uses from outer frames.
    pub fn close_frame(
        &mut self,
        name: &str,
        parameter_count: usize,
    ) -> (Function, Vec<(VariableIndex, LocalId)>) {
        let mut frame = self.frames.pop().expect("each frame is closed once");
        frame.prologue.append(&mut frame.block);
        let is_standard = self.instance.template.is_standard;
        let function = Function {
            name: name.into(),
            location: frame.location,
            locals: frame.locals,
            parameter_count,
            result: frame.result,
            body: Body::Rust(frame.prologue),
            intrinsic: None,
            group: None,
            effects: Effects::NONE,
            inline: InlineHint::Unspecified,
            tracks_caller: is_standard,
            is_standard,
        };
        (function, frame.upvars)
    }

    pub fn declare_parameters(&mut self, parameters: &[template::Parameter]) -> Result<Vec<Expr>> {
        let mut values = Vec::new();
        for parameter in parameters {
            let ty = self.get_type(parameter.ty)?;
            let types = self.types();
            let can_store_reference = |part| {
                types.is_mutable_reference(part)
                    && types.get_target(part).is_some_and(|to| types.contains_reference(to))
                    || types.get_record(part).is_some_and(|record| record.function.is_some())
            };
            self.frame_mut().may_leak_reference |=
                types.find_part(ty, &can_store_reference).is_some();
            let local = match parameter.pattern.as_variable() {
                Some(variable) => self.add_variable(variable, ty),
                None => self.add_temporary("argument", ty),
            };
            values.push(self.read_local(local));
        }
        Ok(values)
    }

    /// Binds the patterns of `parameters` to `values`, and returns the value of `body`.
    pub fn lower_body(
        &mut self,
        parameters: &[template::Parameter],
        values: Vec<Expr>,
        body: &template::Expr,
    ) -> Result<()> {
        let lower = || {
            for (parameter, value) in parameters.iter().zip(values) {
                if parameter.pattern.as_variable().is_none() {
                    self.bind_irrefutable(&parameter.pattern, value)?;
                }
            }
            self.lower_into(body, Destination::Return)
        };
        match { lower }() {
            Err(Interruption::Error(reason)) => Err(reason),
            _ => Ok(()),
        }
    }

    pub fn create(&self, kind: ExprKind, ty: Ty) -> Expr {
        let functions = &self.context.module.functions;
        let effects = effects::get_expression_effects(&kind, &self.frame().locals, functions);
        Expr { kind, ty, effects }
    }

    pub fn emit(&mut self, kind: StatementKind) {
        let location = self.location;
        self.frame_mut().block.push(Statement { kind, location });
    }

    pub fn emit_all(&mut self, mut statements: Block) {
        self.frame_mut().block.append(&mut statements);
    }

    pub fn create_label(&mut self) -> Label {
        self.frame_mut().label_count += 1;
        self.frame().label_count
    }

    pub fn add_temporary(&mut self, name: &str, ty: Ty) -> LocalId {
        let local = Local { name: name.into(), ty, is_mutable: false, is_temporary: true };
        self.frame_mut().locals.push(local)
    }

    fn add_local(&mut self, variable: VariableIndex, ty: Ty) -> LocalId {
        let template::Variable { name, is_mutable } = &self.instance.template.variables[variable];
        let local = Local { name: name.clone(), ty, is_mutable: *is_mutable, is_temporary: false };
        self.frame_mut().locals.push(local)
    }

    pub fn add_variable(&mut self, variable: VariableIndex, ty: Ty) -> LocalId {
        let local = self.add_local(variable, ty);
        self.variables[variable] = Some((self.frames.len() - 1, local));
        local
    }

    pub fn read_local(&self, local: LocalId) -> Expr {
        self.create(ExprKind::Local(local), self.frame().locals[local].ty)
    }

    pub fn read_variable(&mut self, variable: VariableIndex) -> Result<Expr> {
        let declared = self.variables[variable];
        let (depth, local) = declared.ok_or_else(|| describe_bug("a variable is undeclared"))?;
        if depth == self.frames.len() - 1 {
            return Ok(self.read_local(local));
        }
        let known = self.frame().upvars.iter().find(|(upvar, _)| *upvar == variable).copied();
        let upvar = known.map(|(_, upvar)| upvar).unwrap_or_else(|| {
            let upvar = self.add_local(variable, self.frames[depth].locals[local].ty);
            // The captured value takes no memory of its own.
            self.frame_mut().locals[upvar].is_temporary = true;
            self.frame_mut().upvars.push((variable, upvar));
            upvar
        });
        Ok(self.read_local(upvar))
    }

    pub fn declare(&mut self, local: LocalId, value: Option<Expr>) {
        match self.frame().hoists_declarations {
            true => self.declare_in_prologue(local, value),
            false => self.emit(StatementKind::Let(local, value)),
        }
    }

    /// Declares `local` for the whole function, and assigns `value` here.
    pub fn declare_in_prologue(&mut self, local: LocalId, value: Option<Expr>) {
        let frame = self.frame_mut();
        let location = frame.location;
        frame.prologue.push(Statement { kind: StatementKind::Let(local, None), location });
        if let Some(value) = value {
            self.emit(StatementKind::Assign { place: self.read_local(local), value });
        }
    }

    /// Evaluates `value` here, into a temporary.
    pub fn spill(&mut self, value: Expr) -> Expr {
        let temporary = self.add_temporary("t", value.ty);
        if self.is_constant(&value) {
            self.frame_mut().constants.insert(temporary);
        }
        self.declare(temporary, Some(value));
        self.read_local(temporary)
    }

    pub fn spill_in_place(&mut self, value: &mut Expr) {
        *value = self.spill(std::mem::replace(value, Expr::unit()));
    }

    /// Makes `value` cheap to evaluate again, with the same result.
    pub fn stabilize(&mut self, value: &mut Expr) {
        let is_trivial = matches!(value.kind, ExprKind::Local(_) | ExprKind::Literal(_));
        if !is_trivial || value.effects != Effects::NONE {
            self.spill_in_place(value);
        }
    }

    /// Runs `lower`, and returns its statements in place of emitting them, and its result unless
    /// it diverges.
    pub fn collect<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Result<(Block, Option<T>)> {
        let (outer, location) = (std::mem::take(&mut self.frame_mut().block), self.location);
        let result = match lower(self) {
            Ok(result) => Some(result),
            Err(Interruption::Diverges) => None,
            Err(Interruption::Error(reason)) => return Err(reason),
        };
        self.location = location;
        Ok((std::mem::replace(&mut self.frame_mut().block, outer), result))
    }

    /// Lowers an operand, so that earlier ones can still be evaluated before its statements.
    pub fn defer(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Result<Deferred> {
        let (statements, value) = self.collect(lower)?;
        let get_effects = |statement: &Statement| match &statement.kind {
            StatementKind::Let(_, Some(value)) => value.effects,
            _ => Effects::WRITES,
        };
        let initial = value.as_ref().map_or(Effects::WRITES, |value| value.effects);
        let effects = statements.iter().map(get_effects).fold(initial, |all, more| all | more);
        Ok(Deferred { statements, value, effects })
    }

    pub fn resume(&mut self, operand: Deferred) -> Lowered {
        self.emit_all(operand.statements);
        operand.value.ok_or(Interruption::Diverges)
    }

    /// Lowers an operand that follows `earlier`, and spills those that do not commute with it.
    pub fn lower_after(
        &mut self,
        earlier: &mut [Expr],
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let operand = self.defer(lower)?;
        if operand.effects != Effects::NONE {
            for value in earlier.iter_mut().filter(|v| v.effects.conflicts_with(operand.effects)) {
                self.spill_in_place(value);
            }
        }
        self.resume(operand)
    }

    /// Lowers `count` operands from left to right.
    pub fn lower_operands(
        &mut self,
        count: usize,
        mut lower: impl FnMut(&mut Self, usize) -> Lowered,
    ) -> Lowered<Vec<Expr>> {
        let mut operands = Vec::with_capacity(count);
        for index in 0..count {
            let operand = self.lower_after(&mut operands, |this| lower(this, index))?;
            operands.push(operand);
        }
        Ok(operands)
    }
}
